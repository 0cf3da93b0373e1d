"""Runs a `BackPropagation` on the batched engine.

Its `w`, `b`, `phi` and data are plain attributes that anyone may have changed, so every call here
builds a network from them as they are now.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Shape, float_type, require_finite
from backprop.engine.layers.activations import Activation
from backprop.engine.layers.base import Layer
from backprop.engine.layers.dense import Dense
from backprop.engine.layers.reshaping import Rescaling
from backprop.engine.network import Network
from backprop.errors import BackpropError
from backprop.graded.functions import PAIRS, Function, as_layer, takes_batches

if TYPE_CHECKING:
    from backprop.graded.network import BackPropagation

CENTRE = 0.5


def input_scale(x: Array) -> float:
    """Bytes are raw pixels; anything else is taken as it is."""
    return 1 / 255 if x.dtype == np.uint8 else 1.0


def shape_of(bp: BackPropagation) -> Shape:
    return (np.shape(bp.w[1])[-1], *(len(w) for w in bp.w[1 : bp.L]))


def parameters(bp: BackPropagation, l: int) -> tuple[Array, Array]:
    """Layer l's w and b as a dense layer takes them: (size, fan_in) and (1, size)."""
    w, b = np.asarray(bp.w[l], np.float64), np.asarray(bp.b[l], np.float64).reshape(1, -1)
    fan_in = len(bp.w[l - 1]) if l > 1 else w.shape[-1]
    if w.shape != (b.size, fan_in):
        raise BackpropError(
            f"w[{l}] has shape {w.shape}, but b[{l}] and the layer before make it {b.size, fan_in}"
        )
    return w, b


def new_network(shape: Shape, phi: Function, phi_d: Function, x: Array | None = None) -> Network:
    """The coursework's architecture, for inputs like x; without x, for float64 inputs."""
    x = np.zeros(0) if x is None else x
    layers: list[Layer] = [Rescaling(input_scale(x), -CENTRE)]
    for size in shape[1:]:
        dense = Dense(size, kernel_initializer="coursework_kernel", bias_initializer="coursework_bias")
        layers += [dense, as_layer(phi, phi_d)]
    layers[-1] = Activation("softmax")
    return Network(_Numbered(layers, shape[:1]), float_type(x))


def layer_of(architecture: Architecture, step: int) -> int:
    """The l of `w[l]` and `a[l]` that a step belongs to: the centring is 0, then two layers make each l."""
    return (architecture.owners[step] + 1) // 2


class _Numbered(Architecture):
    def describe(self, step: int) -> str:
        return f"layer {layer_of(self, step)}"


def to_network(bp: BackPropagation, x: Array | None = None) -> Network:
    network = new_network(shape_of(bp), bp.phi, bp.phi_d, x)
    fetch(bp, network)
    return network


def fetch(bp: BackPropagation, network: Network) -> None:
    """Copy `w` and `b` into the network."""
    for l, work in enumerate((work for work in network.workspaces() if work.params), 1):
        for name, tensor, values in zip("wb", work.params, parameters(bp, l)):
            require_finite(f"{name}[{l}]", values)
            tensor[...] = values


def store(network: Network, bp: BackPropagation) -> None:
    """Copy the network's weights into `w` and `b`."""
    bp.set_weights(network.weights())


def overrides(bp: BackPropagation, ours: Mapping[str, Any], methods: Sequence[str]) -> bool:
    """Whether any of these methods has been replaced, in a subclass, the class or the instance."""
    return any(getattr(getattr(bp, name), "__func__", None) is not ours[name] for name in methods)


def needs_single_examples(bp: BackPropagation, ours: Mapping[str, Any], methods: Sequence[str]) -> bool:
    """Whether the user's own code stands in the way of computing a batch at once."""
    if overrides(bp, ours, methods):
        return True
    if (bp.phi, bp.phi_d) in PAIRS.values():
        return False
    return not all(takes_batches(f, width) for f in (bp.phi, bp.phi_d) for width in {*shape_of(bp)[1:-1]})

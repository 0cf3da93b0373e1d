"""The engine's activations as plain functions `phi` and `phi_d`, and such functions as a layer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.layers.activations import ELEMENTWISE, Activation
from backprop.engine.layers.base import Workspace

Function = Callable[[Any], Any]


@dataclass(frozen=True)
class Phi:
    """φ, or with `derivative` φ', as a function of the pre-activation: a number or an array."""

    name: str
    derivative: bool = False

    def __call__(self, x: ArrayLike) -> Any:
        x = np.asarray(x)
        z = np.atleast_1d(x if x.dtype.kind == "f" else x.astype(np.float64))
        layer = ELEMENTWISE[self.name]()
        a = layer.forward(z, Workspace())
        result = layer.slope(z, a, None) if self.derivative else a.copy()
        return result if x.ndim else result[0]


def sigmoid(x: ArrayLike) -> Any:
    """σ(x) = 1 / (1 + e^-x)."""
    return Phi("sigmoid")(x)


def sigmoid_d(x: ArrayLike) -> Any:
    """σ'(x) = σ(x) (1 - σ(x))."""
    return Phi("sigmoid", derivative=True)(x)


def relu(x: ArrayLike) -> Any:
    """max(x, 0)."""
    return Phi("relu")(x)


def relu_d(x: ArrayLike) -> Any:
    """1 where x > 0, else 0."""
    return Phi("relu", derivative=True)(x)


PAIRS: dict[str, tuple[Function, Function]] = {
    **{name: (Phi(name), Phi(name, derivative=True)) for name in ELEMENTWISE},
    "relu": (relu, relu_d),
    "sigmoid": (sigmoid, sigmoid_d),
}


def as_layer(phi: Function, phi_d: Function) -> Activation:
    """The engine's own activation if that is what the pair is; otherwise one that calls them."""
    for name, pair in PAIRS.items():
        if pair == (phi, phi_d):
            return Activation(name)
    return Activation(phi, phi_d)


def takes_batches(function: Function, width: int) -> bool:
    """Whether a function that was written for one vector gives the same on a matrix of them."""
    z = np.random.default_rng(0).standard_normal((6, width)) * np.logspace(-2, 1.5, 6)[:, None]
    z[0], z[1] = -np.abs(z[0]), np.abs(z[1])
    with np.errstate(all="ignore"):
        one_by_one = [np.broadcast_to(function(row.copy()), row.shape) for row in z]
        try:
            return bool(np.allclose(np.broadcast_to(function(z.copy()), z.shape), one_by_one, 1e-12, 0))
        except Exception:  # whatever it dislikes about a matrix, it will be given vectors
            return False

"""A model's weights, when its layers may lie in other models too.

As in Keras, a layer has one set of weights. But each model has its own flat vector. So the layer notes which
copy is up to date (its `home`), and the other models fetch from there before they compute.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, generator
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.network import Network
from backprop.errors import BackpropError

type Weighted = list[tuple[Layer, Workspace]]  # each step that has weights, with one network's views of them


class SharedWeights:
    """`network` is None until it is built. Call `fetch` before reading it, and `claim` before writing."""

    def __init__(self, seed: int) -> None:
        self.network: Network | None = None
        self._rng = generator(seed)
        self._weighted: Weighted = []
        self._other_precision: Network | None = None

    def __getstate__(self) -> dict[str, Any]:
        self.fetch()
        return {**vars(self), "_other_precision": None, "_weighted": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.network is not None:  # a copied view no longer looks into the copied vector
            self.use(self.network)

    def build(self, architecture: Architecture) -> None:
        """Layers that have weights keep them, and the others draw theirs."""
        network = Network(architecture, np.float64 if self.network is None else self.network.dtype)
        weighted = _with_weights(network)
        for step, work in weighted:
            layer = architecture.describe(architecture.steps.index(step))
            if architecture.steps.count(step) > 1:
                raise BackpropError(f"{layer} is listed twice, and weights cannot be tied; make a new layer")
            if step.home and [a.shape for a in _arrays(step.home)] != [a.shape for a in _arrays(work)]:
                raise BackpropError(f"{layer} has weights for inputs of another shape; make a new layer")
        at_home = {id(work) for _, work in self._weighted}
        for step, work in weighted:
            if step.home is None:
                step.initialize(work, self._rng)
            else:
                _copy(step.home, work)
        for step, work in weighted:
            if step.home is None or id(step.home) in at_home:  # another model may be training it just now
                step.home = work
        self._hold(network, weighted)

    def use(self, network: Network) -> None:
        """Take a network whose numbers are the layers' latest."""
        self._hold(network, _with_weights(network))
        self.claim()

    def fetch(self) -> None:
        for step, work in self._weighted:
            if step.home is not work:
                _copy(step.home, work)

    def claim(self) -> None:
        for step, work in self._weighted:
            step.home = work

    def in_precision(self, dtype: DTypeLike) -> Network:
        """The network with its latest numbers, or a copy of it in `dtype`."""
        assert self.network is not None
        self.fetch()
        if self.network.dtype == dtype:
            return self.network
        if self._other_precision is None:
            self._other_precision = Network(self.network.architecture, dtype)
        return self._other_precision.copy_from(self.network)

    def _hold(self, network: Network, weighted: Weighted) -> None:
        self.network, self._other_precision, self._weighted = network, None, weighted
        for step, shape in zip(network.architecture.steps, network.architecture.shapes, strict=False):
            step.built_for = shape


def _with_weights(network: Network) -> Weighted:
    pairs = zip(network.architecture.steps, network.workspaces(), strict=True)
    return [(step, work) for step, work in pairs if _arrays(work)]


def _arrays(work: Workspace) -> list[Array]:
    return [*work.params, *work.state]


def _copy(source: Workspace, destination: Workspace) -> None:
    for values, array in zip(_arrays(source), _arrays(destination), strict=True):
        array[...] = values

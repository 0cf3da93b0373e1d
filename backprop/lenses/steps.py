"""A map is a chain of steps, each one an engine layer. `Run` goes forward and back through them once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.layers import Dense
from backprop.engine.protocol import Layer, Workspace
from backprop.lenses.composition import spans


class Step(NamedTuple):
    layer: Layer
    parameters: int = 0

    def tensors(self, theta: Array) -> list[Array]:
        """The step's part of θ, as views in the shapes that its layer works on."""
        if isinstance(self.layer, Dense):
            units = theta.reshape(self.layer.units, -1)  # each unit's weights, then its bias
            return [units[:, :-1], units[:, -1:].T]
        return [theta] if self.parameters else []


def tensors(steps: Sequence[Step], theta: Array) -> list[list[Array]]:
    """For each step, views of its part of θ."""
    return [step.tensors(theta[span]) for step, span in zip(steps, spans(s.parameters for s in steps))]


class Run:
    """`forward` keeps every step's value, so `backward` computes nothing twice. It fills in `dtheta`."""

    def __init__(self, steps: Sequence[Step], theta: Array, dtheta: Array, needs_dx: bool = True) -> None:
        self._works = []
        for step, params, grads in zip(steps, tensors(steps, theta), tensors(steps, dtheta)):
            work = Workspace(params, grads)
            work.needs_dx = needs_dx
            needs_dx = needs_dx or bool(params)
            self._works.append((step.layer, work))
        self._values: list[Array] = []

    @classmethod
    def without_parameters(cls, steps: Sequence[Step]) -> Run:
        return cls(steps, np.empty(0), np.empty(0))

    def forward(self, x: Array) -> Array:
        self._values = values = [x]
        for layer, work in self._works:
            values.append(layer.forward(values[-1], work).view(type(x)))  # symbols stay symbols
        return values[-1]

    def backward(self, dy: Array) -> Array:
        """dx, unless it is not needed."""
        for index in reversed(range(len(self._works))):
            layer, work = self._works[index]
            if work.params:
                if work.ones is None or work.ones.size != len(dy):
                    work.ones = np.ones((1, len(dy)))
            elif not work.needs_dx:
                break
            dy = layer.backward(self._values[index], self._values[index + 1], dy, work)
        return dy


class Piece(Layer):
    """A layer of the lenses' own: `target` outputs, and its `parameters` in one flat vector."""

    def __init__(self, target: int, parameters: int = 0) -> None:
        super().__init__()
        self.target = target
        self.parameters = parameters

    def output_shape(self, input_shape: Shape) -> Shape:
        return (self.target,)

    def parameter_shapes(self, input_shape: Shape) -> list[Shape]:
        return [(self.parameters,)] if self.parameters else []

    def vectors(self, x: Array, work: Workspace) -> tuple[Array, Array]:
        """θ and dθ, which may be empty."""
        return (work.params[0], work.grads[0]) if self.parameters else (x[0, :0], x[0, :0])


class Function(Piece):
    """y = function(x) and dx = reverse(x, y, dy), on rows."""

    def __init__(
        self, target: int, function: Callable[[Array], Array], reverse: Callable[[Array, Array, Array], Array]
    ) -> None:
        super().__init__(target)
        self.function = function
        self.reverse = reverse

    def forward(self, x: Array, work: Workspace) -> Array:
        return self.function(x)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return self.reverse(x, y, dy)

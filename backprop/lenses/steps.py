"""A map is a chain of steps, each one an engine layer. `Run` goes forward and back through them once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array, Shape, ones
from backprop.engine.chain import Chain
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.dense import Dense
from backprop.lenses.composition import Rope, spans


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
    own = spans(step.parameters for step in steps)
    return [step.tensors(theta[span]) for step, span in zip(steps, own, strict=True)]


class Composite:
    """Steps that take ℝ^source to ℝ^target, with θ in ℝ^parameters. `Para` adds the operators."""

    def __init__(self, parameters: int, source: int, target: int, steps: Rope[Step]) -> None:
        self.parameters, self.source, self.target = parameters, source, target
        self._steps = steps

    @property
    def steps(self) -> list[Step]:
        return self._steps.items


class Run(Chain):
    """The engine's chain on a flat θ, with no buffers, so that it takes symbols too. It fills in `dtheta`."""

    def __init__(self, steps: Sequence[Step], theta: Array, dtheta: Array, needs_dx: bool = True) -> None:
        self._works = list(map(Workspace, tensors(steps, theta), tensors(steps, dtheta)))
        super().__init__(zip((step.layer for step in steps), self._works, strict=True), needs_dx)

    @classmethod
    def without_parameters(cls, steps: Sequence[Step]) -> Run:
        return cls(steps, np.empty(0), np.empty(0))

    def backward(self, dy: Array) -> Array:
        row_of_ones = ones((1, len(dy)), np.dtype(np.float64))
        for work in self._works:
            work.ones = row_of_ones
        return super().backward(dy)


class UsersLayer(Layer):
    """An activation that someone else wrote, which may turn an array of symbols into a plain one."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Array, work: Workspace) -> Array:
        return self.layer.forward(x, work).view(type(x))

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return self.layer.backward(x, y, dy, work)


class MapLayer(Layer):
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


class Function(MapLayer):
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

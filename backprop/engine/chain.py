"""Backpropagation itself: forward through a chain of layers, and back again."""

from collections.abc import Callable, Iterable

from backprop.engine.arrays import Array
from backprop.engine.layers.base import Layer, Workspace


class Chain:
    """Layers, each with the arrays that it works on.

    Unless `needs_dx` asks for the gradient by the input, the way back ends at the first parameters.
    """

    def __init__(self, steps: Iterable[tuple[Layer, Workspace]], needs_dx: bool = False) -> None:
        self.values: list[Array] = []  # from the last forward: the input, then each step's output
        self._forwards: list[tuple[Callable[..., Array], Workspace]] = []
        self._backwards: list[tuple[Callable[..., Array], int, Workspace]] = []
        for index, (layer, work) in enumerate(steps):
            work.needs_dx = needs_dx
            needs_dx = needs_dx or bool(work.params)
            self._forwards.append((layer.forward, work))
            if needs_dx:
                self._backwards.append((layer.backward, index, work))
        self._backwards.reverse()

    def forward(self, x: Array) -> Array:
        """Hand x up the chain, keeping each value for the way back."""
        self.values = values = [x]
        for forward, work in self._forwards:
            x = forward(x, work)
            values.append(x)
        return x

    def backward(self, dy: Array) -> Array:
        """The chain rule: hand dy down the chain, and each step fills in its part of the gradient."""
        values = self.values
        for backward, index, work in self._backwards:
            dy = backward(values[index], values[index + 1], dy, work)
        return dy

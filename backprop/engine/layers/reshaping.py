"""The layers that only rescale, reshape or group."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, Shape, as_numbers, as_shape, require_finite
from backprop.engine.layers.base import Layer, Workspace
from backprop.errors import BackpropError


class Rescaling(Layer):
    """y = x * scale + offset, each a number or one number for each feature. Nothing is trained."""

    stackable = True

    def __init__(self, scale: ArrayLike, offset: ArrayLike = 0.0, **common: Any) -> None:
        super().__init__(**common)
        self.scale = _constants("scale", scale)
        self.offset = _constants("offset", offset)

    def output_shape(self, input_shape: Shape) -> Shape:
        for values in (self.scale, self.offset):
            if np.shape(values) not in ((), input_shape[-1:]):
                raise BackpropError(f"Rescaling has {len(values)} values for {input_shape[-1]} features")
        return input_shape

    def _cast(self, x: Array, work: Workspace) -> Any:
        if work.scratch is None:  # float64 constants would promote float32 data
            work.scratch = np.array(self.scale, x.dtype), np.array(self.offset, x.dtype)
        return work.scratch

    def forward(self, x: Array, work: Workspace) -> Array:
        scale, offset = self._cast(x, work)
        scaled = x if self.scale == 1 else np.multiply(x, scale, out=work.y)
        return np.add(scaled, offset, out=work.y)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return np.multiply(dy, self._cast(x, work)[0], out=work.dx)


def _constants(name: str, values: ArrayLike) -> Any:
    array = as_numbers(name, values).astype(np.float64)
    require_finite(name, array)
    return array.tolist()


class Reshape(Layer):
    """The same numbers in another shape. One size may be -1, for whatever is left."""

    keeps_values = True

    def __init__(self, target_shape: Sequence[int], **common: Any) -> None:
        super().__init__(**common)
        as_shape("target_shape", [1 if size == -1 else size for size in np.atleast_1d(target_shape)])
        self.target_shape = tuple(np.atleast_1d(target_shape).tolist())

    def output_shape(self, input_shape: Shape) -> Shape:
        size = math.prod(input_shape)
        rest = size // abs(math.prod(self.target_shape))
        shape = tuple(rest if length == -1 else length for length in self.target_shape)
        if math.prod(shape) != size or self.target_shape.count(-1) > 1:
            raise BackpropError(f"cannot reshape {input_shape} to {self.target_shape}")
        return shape

    def forward(self, x: Array, work: Workspace) -> Array:
        return x.reshape(len(x), *self.target_shape)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return dy.reshape(x.shape)


class Flatten(Reshape):
    """(batch, ...) -> (batch, features)."""

    def __init__(self, **common: Any) -> None:
        super().__init__((-1,), **common)


class Input(Layer):
    """States the shape of one example, and computes nothing."""

    def __init__(self, shape: Sequence[int], *, name: str | None = None) -> None:
        super().__init__(input_shape=shape, name=name)
        self.shape = self.input_shape

    def parts(self) -> list[Layer]:
        return []


class Group(Layer):
    """Several layers that stand as one: what a `Sequential` is when it lies inside another."""

    def __init__(self, layers: Sequence[Layer], **common: Any) -> None:
        super().__init__(**common)
        self.layers = list(layers)

    def parts(self) -> list[Layer]:
        return [part for layer in self.layers for part in layer.parts()]

"""The layer that standardises inputs, by a mean and variance that are measured once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, Shape, as_numbers, require_finite
from backprop.engine.layers.base import Layer, Workspace
from backprop.errors import BackpropError

_LEAST_DEVIATION = 1e-7
_BLOCK = 2**16  # values at a time, so that no float64 copy of all the data is made


class Normalization(Layer):
    """y = (x - mean) / √variance, for each feature or channel, or with `axis=None` for all together.

    Call `adapt(x)` to measure them on the training data. Nothing is trained.
    """

    def __init__(self, axis: int | None = -1, **common: Any) -> None:
        super().__init__(**common)
        if axis not in (-1, None):
            raise BackpropError(f"Normalization takes axis=-1 (each feature) or None, not {axis!r}")
        self.axis = axis

    def adapt(self, data: ArrayLike) -> None:
        x = as_numbers("the data", data)
        require_finite("the data", x)
        if not x.ndim or not x.size:
            raise BackpropError("adapt needs rows of data")
        example = x.shape[1:] or (1,)
        shape = self.state_shapes(example)[0]
        if self.home and self.home.state[0].shape != shape:
            raise BackpropError(
                f"the layer has {self.home.state[0].size} features, but the data has {shape[0]}"
            )
        rows = x.reshape(-1, *shape)
        blocks = np.array_split(rows, min(len(rows), 1 + rows.size // _BLOCK))
        mean = rows.mean(axis=0, dtype=np.float64)
        variance = sum(((block - mean) ** 2).sum(axis=0) for block in blocks) / len(rows)
        self.home = Workspace(state=[np.array(mean), np.array(variance), np.zeros(())])
        if self.axis is not None:
            self.built_for = example

    @property
    def mean(self) -> Array:
        return self._weight(0)

    @property
    def variance(self) -> Array:
        return self._weight(1)

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        shape = () if self.axis is None else input_shape[-1:]
        return [shape, shape, ()]  # the mean, the variance, and a count that Keras lists but leaves at 0

    def initialize(self, work: Workspace, rng: np.random.Generator) -> None:
        work.state[1][...] = 1

    def forward(self, x: Array, work: Workspace) -> Array:
        mean, variance, _ = work.state
        work.scratch = deviation = np.maximum(np.sqrt(variance), _LEAST_DEVIATION).astype(x.dtype)
        return np.divide(np.subtract(x, mean, out=work.y), deviation, out=work.y)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return np.divide(dy, work.scratch, out=work.dx)

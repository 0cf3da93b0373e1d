"""Layers that shrink images."""

from __future__ import annotations

from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.windows import Window, require_images

CHUNK_BYTES = 2**19


class MaxPooling2D(Layer):
    """y is the largest value in each window; dy goes back to the first place that held it."""

    def __init__(
        self,
        pool_size: int | tuple[int, int] = 2,
        strides: int | tuple[int, int] | None = None,
        padding: str = "valid",
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.window = Window(pool_size, pool_size if strides is None else strides, padding)
        self.pool_size, self.strides, self.padding = self.window.size, self.window.strides, padding

    def output_shape(self, input_shape: Shape) -> Shape:
        require_images(self, input_shape)
        return (*self.window.positions(input_shape), input_shape[2])

    def _places(self, padded: Array) -> list[Array]:
        """For each place in the window, a view shaped like y of what every window has there."""
        windows = self.window.slide(padded)
        return [windows[:, :, :, row, column] for row, column in np.ndindex(self.pool_size)]

    def forward(self, x: Array, work: Workspace) -> Array:
        shape, (rows, columns) = self.window.frame(x.shape[1:])
        padded = x
        if shape != x.shape[1:]:
            padded = np.full((len(x), *shape), -np.inf, x.dtype)
            padded[:, rows, columns] = x
        first, *others = self._places(padded)
        winner = work.scratch = np.zeros(first.shape, np.min_scalar_type(len(others)))
        for chunk in _chunks(x):
            best = work.y[chunk]
            best[...] = first[chunk]
            for number, place in enumerate(others, 1):
                values = place[chunk].copy()  # read twice below, and faster once contiguous
                np.maximum(winner[chunk], (values > best) * winner.dtype.type(number), out=winner[chunk])
                np.maximum(best, values, out=best)
        return work.y

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        shape, (rows, columns) = self.window.frame(x.shape[1:])
        padded: Array = work.dx if shape == x.shape[1:] else np.zeros((len(x), *shape), x.dtype)
        overlapping = any(stride < size for stride, size in zip(self.strides, self.pool_size))
        if overlapping:
            padded[...] = 0
        places = self._places(padded)
        for chunk in _chunks(x):
            for number, place in enumerate(places):
                share = (work.scratch[chunk] == number).astype(dy.dtype)
                share *= dy[chunk]
                place[chunk] = place[chunk] + share if overlapping else share
        return padded[:, rows, columns]


def _chunks(images: Array) -> list[slice]:
    """Groups of images small enough to stay in the cache over several passes."""
    count = 1 + CHUNK_BYTES // images[0].nbytes
    return [slice(start, start + count) for start in range(0, len(images), count)]


class GlobalAveragePooling2D(Layer):
    """The mean of each channel: (batch, height, width, channels) -> (batch, channels)."""

    def output_shape(self, input_shape: Shape) -> Shape:
        require_images(self, input_shape)
        return input_shape[2:]

    def forward(self, x: Array, work: Workspace) -> Array:
        return x.mean(axis=(1, 2), out=work.y)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        work.dx[...] = dy[:, None, None] / (x.shape[1] * x.shape[2])
        return work.dx

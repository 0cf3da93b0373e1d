"""Layers that shrink or enlarge images."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.windows import Window, require_images
from backprop.engine.tuning.chunks import cut, for_each, temporary


class Pooling(Layer):
    """One number for each window of each channel. Write `pool` and `shares`, for a chunk of the batch."""

    uses_threads = True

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

    def pool(self, x: Array, out: Array) -> Array:
        """Fill `out` with y, and return what `shares` will need."""
        raise NotImplementedError

    def shares(self, dy: Array, kept: Array) -> Iterator[Array]:
        """For each place in the window, the part of dy that goes to it."""
        raise NotImplementedError

    def forward(self, x: Array, work: Workspace) -> Array:
        chunks = cut(len(x), x.nbytes)
        kept = for_each(lambda chunk: self.pool(x[chunk], out=work.y[chunk]), chunks)
        work.scratch = {chunk.start: each for chunk, each in zip(chunks, kept, strict=True)}
        return work.y

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        has_border = self.window.frame(x.shape[1:])[0] != x.shape[1:]
        overlapping = any(stride < size for stride, size in zip(self.strides, self.pool_size, strict=True))

        def hand_back(chunk: slice) -> None:
            dx = work.dx[chunk]  # pixels that lie in no window keep the 0 that they started with
            padded = self.window.blank(dx, 0) if has_border or overlapping else dx
            shares = self.shares(dy[chunk], work.scratch[chunk.start])
            for place, share in zip(self.window.places(padded), shares, strict=True):
                if overlapping:
                    place += share
                else:
                    place[...] = share
            if padded is not dx:
                dx[...] = self.window.crop(padded, x.shape[1:])

        for_each(hand_back, cut(len(x), x.nbytes))
        return work.dx


class MaxPooling2D(Pooling):
    """y is the largest value in each window; dy goes back to the first place that held it."""

    def pool(self, x: Array, out: Array) -> Array:
        first, *others = self.window.places(self.window.pad(x, -np.inf))
        winner = np.zeros(out.shape, np.min_scalar_type(len(others)))
        values = temporary("values", out.shape, out.dtype)
        out[...] = first
        for number, place in enumerate(others, 1):
            values[...] = place  # read twice below, and faster once contiguous
            np.maximum(winner, (values > out).view(np.uint8) * winner.dtype.type(number), out=winner)
            np.maximum(out, values, out=out)
        return winner

    def shares(self, dy: Array, kept: Array) -> Iterator[Array]:
        share = temporary("values", dy.shape, dy.dtype)
        for number in range(self.pool_size[0] * self.pool_size[1]):
            share[...] = (kept == number).view(np.uint8)
            share *= dy
            yield share


class AveragePooling2D(Pooling):
    """y is the mean of each window, not counting padding; each of its n pixels gets dy / n."""

    def pool(self, x: Array, out: Array) -> Array:
        counts = np.sum(self.window.places(self.window.pad(np.ones_like(x[:1]), 0)), axis=0)
        out[...] = 0
        for place in self.window.places(self.window.pad(x, 0)):
            out += place
        out /= counts
        return counts

    def shares(self, dy: Array, kept: Array) -> Iterator[Array]:
        return iter([dy / kept] * (self.pool_size[0] * self.pool_size[1]))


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


class UpSampling2D(Layer):
    """Repeats each pixel `size` times down and across; its dx is the sum of its copies' dy."""

    def __init__(self, size: int | tuple[int, int] = 2, **common: Any) -> None:
        super().__init__(**common)
        self.window = Window(size, size, "valid")
        self.size = self.window.size

    def output_shape(self, input_shape: Shape) -> Shape:
        require_images(self, input_shape)
        return input_shape[0] * self.size[0], input_shape[1] * self.size[1], input_shape[2]

    def forward(self, x: Array, work: Workspace) -> Array:
        for place in self.window.places(work.y):
            place[...] = x
        return work.y

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        work.dx[...] = sum(self.window.places(dy))
        return work.dx

"""Convolution, as a dense layer applied to every window of an image."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape, buffer, column_sums
from backprop.engine.initializers import Initializer
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.dense import Affine
from backprop.engine.layers.windows import Window, require_images
from backprop.errors import whole_number

CHUNK_BYTES = 2**22


class Patches:
    """Lays out the windows of a batch as the rows of a matrix, a few images at a time.

    The matrix is nine times the images for a 3 x 3 window; in chunks it stays in the cache.
    """

    def __init__(self, window: Window, padded: Shape, inside: tuple[slice, ...], like: Array) -> None:
        floats_an_image = math.prod(window.size) * math.prod(padded) // math.prod(window.strides)
        images = min(len(like), 1 + CHUNK_BYTES // (1 + floats_an_image * like.itemsize))
        frame = buffer((images, *padded), like.dtype)
        self.inside = frame[:, inside[0], inside[1]]
        self.windows = window.slide(frame)
        self.matrix = buffer(self.windows.shape, like.dtype)

    def chunks(self, images: Array) -> Iterator[tuple[slice, Array]]:
        """Yield which images, and their (windows, numbers in a window) matrix."""
        for start in range(0, len(images), len(self.inside)):
            count = min(len(self.inside), len(images) - start)
            which = slice(start, start + count)
            self.inside[:count] = images[which]
            self.matrix[:count] = self.windows[:count]
            yield which, self.matrix[:count].reshape(-1, math.prod(self.matrix.shape[3:]))

    def convolve(self, images: Array, kernel: Array, out: Array) -> Array:
        """out = windows(images) K."""
        matrix = _rows(kernel)
        for which, patches in self.chunks(images):
            np.matmul(patches, matrix, _rows(out[which]))
        return out


def _rows(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])


class Conv2D(Affine):
    """y = windows(x) K + b, with x (batch, height, width, channels) and K (height, width, channels, filters).

    As for a dense layer, dK = windows(x)ᵀ dy and db = Σ dy. Each pixel collects dy from every
    window that saw it, so dx is a convolution too: of dy, with the kernel turned by 180 degrees.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int | tuple[int, int],
        strides: int | tuple[int, int] = 1,
        padding: str = "valid",
        *,
        activation: str | Layer | None = None,
        kernel_initializer: Initializer = "glorot_uniform",
        bias_initializer: Initializer = "zeros",
        **common: Any,
    ) -> None:
        super().__init__(activation, kernel_initializer, bias_initializer, **common)
        self.filters = whole_number("filters", filters)
        self.window = Window(kernel_size, strides, padding)
        self.kernel_size, self.strides, self.padding = self.window.size, self.window.strides, padding

    def output_shape(self, input_shape: Shape) -> Shape:
        require_images(self, input_shape)
        return (*self.window.positions(input_shape), self.filters)

    def parameter_shapes(self, input_shape: Shape) -> list[Shape]:
        return [(*self.kernel_size, input_shape[2], self.filters), (self.filters,)]

    def forward(self, x: Array, work: Workspace) -> Array:
        kernel, bias = work.params
        if work.scratch is None:
            work.scratch = Patches(self.window, *self.window.frame(x.shape[1:]), x), self._dy_patches(x)
        y: Array = work.scratch[0].convolve(x, kernel, work.y)
        image_rows = y.reshape(-1, y.shape[2] * self.filters)  # long rows add faster than short ones
        image_rows += np.tile(bias, y.shape[2])
        return y

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        x_patches, dy_patches = work.scratch
        d_kernel, d_bias = work.grads
        d_bias[...] = column_sums(_rows(dy))
        _rows(d_kernel)[...] = sum(patches.T @ _rows(dy[which]) for which, patches in x_patches.chunks(x))
        if work.needs_dx:
            dy_patches.convolve(dy, work.params[0][::-1, ::-1].swapaxes(2, 3), work.dx)
        return work.dx

    def _dy_patches(self, x: Array) -> Patches:
        """Spreads dy out by the strides and pads it, so that it has one window for each pixel of x."""
        image = x.shape[1:]
        padded, inside = [], []
        for axis, place in enumerate(self.window.frame(image)[1]):
            size, stride = self.kernel_size[axis], self.strides[axis]
            first = size - 1 - place.start
            padded.append(image[axis] + size - 1)
            inside.append(slice(first, first + stride * self.window.positions(image)[axis], stride))
        return Patches(Window(self.kernel_size, 1, "valid"), (*padded, self.filters), tuple(inside), x)

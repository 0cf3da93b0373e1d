"""Convolution, as a dense layer applied to every window of an image."""

import math
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.initializers import Initializer
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.dense import Affine
from backprop.engine.layers.windows import Window, require_images
from backprop.engine.tuning import winograd
from backprop.engine.tuning.channels import along_rows, channel_sums, long_rows, window_matrix
from backprop.engine.tuning.chunks import cut, for_each, temporary
from backprop.errors import whole_number


class Conv2D(Affine):
    """y = windows(x) K + b, with x (batch, height, width, channels) and K (height, width, channels, filters).

    As for a dense layer, dK = windows(x)ᵀ dy,  db = Σ dy,  d windows = dy Kᵀ. A pixel lies in several
    windows, and its dx is the sum of what each gives it. `ByWindows`, below, computes just that.
    """

    uses_threads = True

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
        kernel = (*self.kernel_size, input_shape[2], self.filters)
        return [kernel, (self.filters,)] if self.use_bias else [kernel]

    def forward(self, x: Array, work: Workspace) -> Array:
        if work.scratch is None:
            faster = winograd.is_faster(self.window, x, self.filters)
            work.scratch = (winograd.ByTiles if faster else ByWindows)(self.window, x, self.filters)
        method, y = work.scratch, work.y
        method.use(work.params[0])
        biases = [along_rows(bias, y) for bias in work.params[1:]]

        def convolve(chunk: slice) -> None:
            method.forward(chunk, x, y)
            for bias in biases:
                long_rows(y[chunk])[...] += bias

        for_each(convolve, method.chunks)
        return work.y

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        method, dx = work.scratch, work.dx if work.needs_dx else None

        def gradients(chunk: slice) -> list[Array]:
            d_kernel = method.backward(chunk, x, dy, dx)
            return [d_kernel, channel_sums(dy[chunk])] if len(work.grads) > 1 else [d_kernel]

        for gradient, *parts in zip(work.grads, *for_each(gradients, method.chunks), strict=True):
            gradient[...] = np.reshape(sum(parts), gradient.shape)
        return work.dx


class ByWindows:
    """The definition, for batches shaped like x. It works on a chunk of images at a time, because the
    matrix of their windows is nine times their size for a 3 x 3 kernel.
    """

    def __init__(self, window: Window, x: Array, filters: int) -> None:
        self.window = window
        windows = len(x) * math.prod(window.positions(x.shape[1:]))
        inputs = math.prod(window.size) * x.shape[3]
        kernel_bytes = inputs * filters * x.itemsize
        self.chunks = cut(len(x), windows * (inputs + filters) * x.itemsize, at_least=4 * kernel_bytes)

    def use(self, kernel: Array) -> None:
        self.kernel = kernel

    def forward(self, chunk: slice, x: Array, y: Array) -> None:
        """y = windows(x) K."""
        np.matmul(self._windows(x[chunk]), _matrix(self.kernel), out=_matrix(y[chunk]))

    def backward(self, chunk: slice, x: Array, dy: Array, dx: Array | None) -> Array:
        """Fill in this chunk of dx, if it is wanted, and return the chunk's part of dK."""
        x, dy = x[chunk], dy[chunk]
        if dx is not None:
            d_padded = self.window.blank(x, 0)
            d_place = temporary("values", (*dy.shape[:3], x.shape[3]), x.dtype)
            by_place = self.kernel.reshape(-1, *self.kernel.shape[2:])
            for place, weights in zip(self.window.places(d_padded), by_place, strict=True):
                np.matmul(_matrix(dy), weights.T, out=_matrix(d_place))
                place += d_place
            dx[chunk] = self.window.crop(d_padded, x.shape[1:])
        return self._windows(x).T.dot(_matrix(dy))

    def _windows(self, images: Array) -> Array:
        """A matrix with a row for each window."""
        return window_matrix(self.window.pad(images, 0), self.window.slide)


def _matrix(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])

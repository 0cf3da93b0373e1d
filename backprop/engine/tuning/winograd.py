"""The same convolution in a fifth of the multiplications, for kernels such as 3 x 3 that move by one pixel.

Convolving is multiplying polynomials, which can be done by evaluating both at a few points, multiplying
the values, and interpolating (Toom and Cook; Winograd). Along one axis, a tile of m outputs of a kernel of
k numbers then takes m + k - 1 products instead of m k:

    y = Aᵀ [(G kernel) * (Bᵀ x)]

An image is treated so both down and across. With channels, each `*` is a matrix product, and these are
most of the work. Every step is linear, so the way back is the same steps transposed.
In float32 the result is within about 2e-5 of the largest output.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array, Shape, buffer
from backprop.engine.layers.windows import Window
from backprop.engine.tuning.chunks import cut, temporary

MOST_POINTS = 9  # along one axis; each one more would about triple the rounding error
COPY = 16  # moving a number through memory takes as long as this many multiply-adds in BLAS
TRANSFORM = 24  # likewise, for each number that a transform reads or writes
TILES_A_CHUNK = 64  # the rows of each matrix product; with fewer, BLAS mostly copies the kernel


# For each tile along an axis: its pixels, and a (points, pixels) matrix.
type Transform = list[tuple[slice, Array]]


class Axis(NamedTuple):
    inputs: Transform  # Bᵀ
    kernel: Array  # G
    outputs: Transform  # A


def _evaluation(points: int, terms: int) -> Array:
    """From a polynomial's coefficients to its values. Its value "at infinity" is its last coefficient."""
    # Tangents of even angles, drawn in a little, round within a tenth of the best that a search finds.
    tangents = np.tan(np.pi * (np.arange(1, points) / points - 0.5))
    finite = np.sign(tangents) * np.abs(tangents) ** 0.8
    return np.vstack([np.vander(finite, terms, increasing=True), np.eye(terms)[-1]])


def _tiling(outputs: int, size: int) -> tuple[int, int]:
    """How many tiles cover these outputs, and how many points each takes."""
    tiles = math.ceil(outputs / (MOST_POINTS + 1 - size))
    return tiles, math.ceil(outputs / tiles) + size - 1


@functools.lru_cache(maxsize=64)
def _axis(inputs: int, outputs: int, size: int, padding: int, dtype: np.dtype[np.floating]) -> Axis:
    """For `inputs` pixels that have `padding` zeros before them, and a kernel of `size`."""
    tiles, points = _tiling(outputs, size)
    tile = points - size + 1

    def along(matrix: Array, first: int, pixels: int) -> Transform:
        """Pixels outside the image are zeros or unwanted, so their columns are left out."""
        transform = []
        for start in range(first, first + tiles * tile, tile):
            inside = slice(max(start, 0), min(start + matrix.shape[1], pixels))
            transform.append((inside, matrix[:, inside.start - start : inside.stop - start].astype(dtype)))
        return transform

    b_transposed = np.linalg.inv(_evaluation(points, points)).T
    g, a = _evaluation(points, size), _evaluation(points, tile)
    return Axis(along(b_transposed, -padding, inputs), g.astype(dtype), along(a, 0, outputs))


class ByTiles:
    """Stands in for `convolution.ByWindows`, on batches shaped like x."""

    def __init__(self, window: Window, x: Array, filters: int) -> None:
        image = x.shape[1:]
        sides = zip(image, window.positions(image), window.size, window.frame(image)[1], strict=False)
        down, across = (_axis(n, count, size, inside.start, x.dtype) for n, count, size, inside in sides)
        self.inputs, self.outputs = (down.inputs, across.inputs), (down.outputs, across.outputs)
        self.points = len(across.kernel), len(down.kernel)
        both_ways = np.einsum("ai,bj->baij", down.kernel, across.kernel)
        self.kernel_to_points = both_ways.reshape(math.prod(self.points), -1)
        self.tiles = len(down.inputs) * len(across.inputs)
        tile_bytes = math.prod(self.points) * max(image[2], filters) * x.itemsize
        self.chunks = cut(len(x), len(x) * self.tiles * tile_bytes, at_least=TILES_A_CHUNK * tile_bytes)
        self.kernel_values = buffer((math.prod(self.points), image[2], filters), x.dtype)
        # Kept for the way back.
        self.x_values = {chunk.start: buffer(self._shape(x[chunk]), x.dtype) for chunk in self.chunks}

    def use(self, kernel: Array) -> None:
        flat = self.kernel_values.reshape(len(self.kernel_values), -1)
        np.matmul(self.kernel_to_points, kernel.reshape(-1, flat.shape[1]), out=flat)

    def forward(self, chunk: slice, x: Array, y: Array) -> None:
        x_values = self._to_points(x[chunk], *self.inputs, out=self.x_values[chunk.start])
        y_values = temporary("values", self._shape(y[chunk]), y.dtype)
        np.matmul(x_values, self.kernel_values, out=y_values)
        self._to_pixels(y_values, *self.outputs, out=y[chunk])

    def backward(self, chunk: slice, x: Array, dy: Array, dx: Array | None) -> Array:
        x_values = self.x_values[chunk.start]
        dy_values = temporary("values", self._shape(dy[chunk]), dy.dtype)
        self._to_points(dy[chunk], *self.outputs, out=dy_values)
        if dx is not None:
            dx_values = temporary("gradient", x_values.shape, x.dtype)
            np.matmul(dy_values, self.kernel_values.swapaxes(1, 2), out=dx_values)
            self._to_pixels(dx_values, *self.inputs, out=dx[chunk])
        d_kernel_values = temporary("gradient", self.kernel_values.shape, x.dtype)
        np.matmul(x_values.swapaxes(1, 2), dy_values, out=d_kernel_values)
        return self.kernel_to_points.T @ d_kernel_values.reshape(len(x_values), -1)

    def _shape(self, images: Array) -> Shape:
        return math.prod(self.points), self.tiles * len(images), images.shape[3]

    def _stages(self, images: Array, across: Transform, values: Array) -> tuple[Array, Array, Array, Array]:
        """With images and channels together as the last axis, each transform is a plain matrix product."""
        count, height, width, channels = images.shape
        pixels = temporary("pixels", (height, width, count * channels), images.dtype)
        halfway = temporary("halfway", (height, self.points[0], len(across), count * channels), images.dtype)
        by_point = halfway.reshape(height, self.points[0], -1).swapaxes(0, 1)
        return pixels, halfway, by_point, values.reshape(*self.points, -1, by_point.shape[2])

    def _to_points(self, images: Array, down: Transform, across: Transform, out: Array) -> Array:
        """(images, height, width, channels) -> (points, tiles x images, channels)."""
        pixels, halfway, by_point, values = self._stages(images, across, out)
        _as_images(pixels, len(images))[...] = images
        _apply(across, pixels, out=halfway)
        _apply(down, by_point, out=values)
        return out

    def _to_pixels(self, values: Array, down: Transform, across: Transform, out: Array) -> None:
        """The transpose of `_to_points`."""
        pixels, halfway, by_point, values = self._stages(out, across, values)
        _apply_transposed(down, values, out=by_point)
        _apply_transposed(across, halfway, out=pixels)
        out[...] = _as_images(pixels, len(out))


def _apply(transform: Transform, pixels: Array, out: Array) -> None:
    """(m, pixels, n) -> (m, points, tiles, n)."""
    for tile, (inside, matrix) in enumerate(transform):
        np.matmul(matrix, pixels[:, inside], out=out[:, :, tile])


def _apply_transposed(transform: Transform, values: Array, out: Array) -> None:
    """(m, points, tiles, n) -> (m, pixels, n). Where tiles overlap, they add up."""
    filled = 0
    for tile, (inside, matrix) in enumerate(transform):
        overlap = out[:, inside.start : filled]
        earlier = overlap.copy()
        np.matmul(matrix.T, values[:, :, tile], out=out[:, inside])
        overlap += earlier
        filled = inside.stop


def _as_images(pixels: Array, count: int) -> Array:
    return pixels.reshape(*pixels.shape[:2], count, -1).transpose(2, 0, 1, 3)


def is_faster(window: Window, x: Array, filters: int) -> bool:
    """Compares the two methods' multiply-adds on a batch. Tiles lose with few channels or few images."""
    if window.strides != (1, 1) or max(window.size) > 5:
        return False
    count, height, width, channels = x.shape
    positions, places = window.positions(x.shape[1:]), math.prod(window.size)
    (down, points_down), (across, points_across) = map(_tiling, positions, window.size)
    values = down * points_down * across * points_across
    transform = TRANSFORM * (height * width + values)
    by_tiles = count * (values * channels * filters + transform * (channels + filters))
    by_tiles += points_down * points_across * channels * filters * (places + COPY)
    return by_tiles < count * math.prod(positions) * places * channels * (filters + COPY)

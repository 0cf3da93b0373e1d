"""The geometry of a window that slides over channels-last images, for convolution and pooling."""

from typing import Any

from numpy.lib.stride_tricks import as_strided

from backprop.engine.arrays import Array, Shape, as_shape
from backprop.engine.layers.base import Layer
from backprop.engine.tuning.chunks import temporary
from backprop.errors import BackpropError, unknown


def require_images(layer: Layer, shape: Shape) -> None:
    if len(shape) != 3:
        raise BackpropError(
            f"{type(layer).__name__} needs (height, width, channels), not {shape}; put a Reshape before it"
        )


def _pair(name: str, value: Any) -> Shape:
    pair = as_shape(name, value if isinstance(value, (tuple, list)) else (value, value))
    if len(pair) != 2:
        raise BackpropError(f"{name} must be one size or (height, width), not {value!r}")
    return pair


class Window:
    """A window of `size` that moves by `strides`, inside the image ("valid") or past its edges ("same")."""

    def __init__(self, size: Any, strides: Any, padding: str) -> None:
        if padding not in ("valid", "same"):
            raise unknown("padding", padding, ("valid", "same"))
        self.size = _pair("the window's size", size)
        self.strides = _pair("strides", strides)
        self.padding = padding
        self._frames: dict[Shape, tuple[Shape, tuple[slice, ...]]] = {}

    def positions(self, image: Shape) -> Shape:
        """How many times the window fits down and across an image of (height, width, ...)."""
        overhang = self.size if self.padding == "valid" else (1, 1)
        counts = tuple((image[axis] - overhang[axis]) // self.strides[axis] + 1 for axis in (0, 1))
        if min(counts) < 1:
            raise BackpropError(f"a window of {self.size} does not fit in an image of {image[:2]}")
        return counts

    def frame(self, image: Shape) -> tuple[Shape, tuple[slice, ...]]:
        """The padded image's shape, and the rows and columns where the image lies in it."""
        if image not in self._frames:
            spans = zip(image, self.positions(image), self.strides, self.size, strict=False)
            padded = [max(n, (count - 1) * stride + k) for n, count, stride, k in spans]
            inside = [slice((p - n) // 2, (p - n) // 2 + n) for p, n in zip(padded, image, strict=False)]
            self._frames[image] = (*padded, image[2]), tuple(inside)
        return self._frames[image]

    def blank(self, images: Array, fill: float) -> Array:
        """A temporary array of `fill`, the size of the images with their padding."""
        padded = temporary("padded", (len(images), *self.frame(images.shape[1:])[0]), images.dtype)
        padded[...] = fill
        return padded

    def pad(self, images: Array, fill: float) -> Array:
        """The images, with a border of `fill` if the window goes past their edges."""
        if self.frame(images.shape[1:])[0] == images.shape[1:]:
            return images
        padded = self.blank(images, fill)
        self.crop(padded, images.shape[1:])[...] = images
        return padded

    def crop(self, padded: Array, image: Shape) -> Array:
        """A view of the images without their padding."""
        rows, columns = self.frame(image)[1]
        return padded[:, rows, columns]

    def slide(self, padded: Array) -> Array:
        """A view of every window: (batch, down, across, window height, window width, channels)."""
        count, height, width, channels = padded.shape
        image, row, pixel, channel = padded.strides  # bytes from one to the next
        (high, wide), (down, across) = self.size, self.strides
        shape = count, (height - high) // down + 1, (width - wide) // across + 1, high, wide, channels
        return as_strided(padded, shape, (image, down * row, across * pixel, row, pixel, channel))

    def places(self, padded: Array) -> list[Array]:
        """For each place in the window, a view of what every window has there, shaped like the output."""
        down, across = (
            [slice(first, first + n - size + 1, stride) for first in range(size)]
            for n, size, stride in zip(padded.shape[1:], self.size, self.strides, strict=False)
        )
        return [padded[:, rows, columns] for rows in down for columns in across]

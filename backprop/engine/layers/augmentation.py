"""Layers that vary images at random while training, and pass them on unchanged otherwise.

Each varies a share `rate` of the images; a callback may set it to 0 to finish on plain images.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from backprop.engine.arrays import Array, Shape
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.windows import require_images
from backprop.errors import BackpropError, look_up, real_number, whole_number

_FLIP_AXES = {"horizontal": (2,), "vertical": (1,), "horizontal_and_vertical": (1, 2)}


class Augmentation(Layer):
    keeps_values = True

    def __init__(self, rate: float, **common: Any) -> None:
        super().__init__(**common)
        self.rate = 1.0 if rate == 1 else real_number("rate", rate, below=1)

    def output_shape(self, input_shape: Shape) -> Shape:
        require_images(self, input_shape)
        return input_shape


class RandomFlip(Augmentation):
    """Mirrors images. Mirroring twice changes nothing, so dx is dy mirrored in the same way."""

    def __init__(self, mode: str = "horizontal_and_vertical", *, rate: float = 0.5, **common: Any) -> None:
        super().__init__(rate, **common)
        self._axes = look_up("flip mode", mode, _FLIP_AXES)
        self.mode = mode

    def _flip(self, images: Array, chosen: Array, out: Array) -> Array:
        out[...] = images
        for axis, which in zip(self._axes, chosen, strict=True):
            out[which] = np.flip(out[which], axis)
        return out

    def forward(self, x: Array, work: Workspace) -> Array:
        if not work.training:
            return x
        work.scratch = work.rng.random((len(self._axes), len(x))) < self.rate
        return self._flip(x, work.scratch, work.y)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return self._flip(dy, work.scratch, work.dx) if work.training else dy


class RandomShift(Augmentation):
    """Moves images by up to `pixels` each way and fills the gap with zeros; dx is dy moved back."""

    def __init__(self, pixels: int = 2, *, rate: float = 1.0, **common: Any) -> None:
        super().__init__(rate, **common)
        self.pixels = whole_number("pixels", pixels)

    def output_shape(self, input_shape: Shape) -> Shape:
        super().output_shape(input_shape)
        if self.pixels >= max(input_shape[:2]):
            raise BackpropError(f"a shift of {self.pixels} pixels would empty an image of {input_shape[:2]}")
        return input_shape

    def _shift(self, images: Array, moves: Array) -> Array:
        margin = (self.pixels, self.pixels)
        crops = sliding_window_view(np.pad(images, ((0, 0), margin, margin, (0, 0))), (1, *images.shape[1:]))
        return crops[np.arange(len(images)), self.pixels - moves[0], self.pixels - moves[1], 0, 0]

    def forward(self, x: Array, work: Workspace) -> Array:
        if not work.training:
            return x
        moves = work.rng.integers(-self.pixels, self.pixels + 1, (2, len(x)))
        work.scratch = moves * (work.rng.random(len(x)) < self.rate)
        return self._shift(x, work.scratch)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return self._shift(dy, -work.scratch) if work.training else dy


class RandomErasing(Augmentation):
    """Paints a rectangle of the image with `fill_value` (Zhong and others, 2020); there, dx is 0.

    Its share of the image's area is drawn from `scale`, and it is up to three times as long as wide.
    """

    def __init__(
        self,
        rate: float = 0.5,
        scale: tuple[float, float] = (0.02, 0.33),
        fill_value: float = 0.0,
        **common: Any,
    ) -> None:
        super().__init__(rate, **common)
        ends = [real_number("scale", share) for share in np.ravel(scale)]
        if len(ends) != 2 or not ends[0] <= ends[1] <= 1:
            raise BackpropError(f"scale must be the least and the greatest share of the area, not {scale!r}")
        self.scale = ends[0], ends[1]
        self.fill_value = real_number("fill_value", fill_value, -np.inf)

    def forward(self, x: Array, work: Workspace) -> Array:
        if not work.training:
            return x
        rng, count = work.rng, len(x)
        area = rng.uniform(*self.scale, count) * (rng.random(count) < self.rate)
        tallness = 3 ** rng.uniform(-1, 1, count)
        rows = _random_spans(np.sqrt(area * tallness), x.shape[1], rng)
        columns = _random_spans(np.sqrt(area / tallness), x.shape[2], rng)
        work.scratch = rows[:, :, None, None] & columns[:, None, :, None]
        return np.where(work.scratch, x.dtype.type(self.fill_value), x)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return dy * ~work.scratch if work.training else dy


def _random_spans(shares: Array, pixels: int, rng: np.random.Generator) -> Array:
    """(images, pixels): for each image, True along a run of that share of the pixels."""
    lengths = np.rint(np.minimum(shares, 1) * pixels).astype(int)
    along = np.arange(pixels) - rng.integers(pixels - lengths + 1)[:, None]
    return (along >= 0) & (along < lengths[:, None])

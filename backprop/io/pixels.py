"""Images as arrays: the range of their pixels, and how their subjects are framed."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from backprop.engine.arrays import Array, Shape

type Range = tuple[float, float]  # black and white
BYTES: Range = (0, 255)

BEYOND_NOISE = 16  # no noise takes a pixel from [0, 1] to here


def spans_bytes(low: float, high: float) -> bool:
    """Whether values from `low` to `high` are on the scale of byte pixels, with some above mid-grey."""
    return low >= 0 and 127 < high <= 255


def pixel_range(x: Array) -> Range:
    """Black and white in these images: those of bytes, or 0 and 1, or else their own lowest and highest."""
    low, high = float(x.min()), float(x.max())
    if spans_bytes(low, high) or (low >= 0 and 0.5 < high <= 1):
        return BYTES if high > 1 else (0, 1)
    return low, high if high - low > 1e-30 else low + max(1.0, abs(low))


def to_unit_range(x: Array, black_and_white: Range, dtype: DTypeLike = np.float32) -> Array:
    """Unscaled pixels as floats in [0, 1]."""
    low, high = black_and_white
    scaled: Array = np.divide(x if low == 0 else x - float(low), high - low, dtype=dtype)
    return scaled


def from_unit_range(x: Array, black_and_white: Range) -> Array:
    low, high = black_and_white
    return x if (low, high) == (0, 1) else x * (high - low) + low


def centring(black_and_white: Range) -> tuple[float, float]:
    """The scale and offset that take black to -0.5 and white to 0.5."""
    low, high = black_and_white
    return 1 / (high - low), -low / (high - low) - 0.5


def image_shape(shape: Shape, smallest_side: int = 16) -> Shape | None:
    """The images that inputs of this shape could be. A flat row must make a square."""
    if len(shape) != 1:
        return shape if len(shape) in (2, 3) else None
    side = math.isqrt(shape[0])
    return (side, side) if side >= smallest_side and side * side == shape[0] else None


def with_channels(shape: Shape) -> Shape:
    """(height, width, channels), where a grey image has one."""
    return (*shape, 1)[:3]


def as_bytes(x: Array) -> Array | None:
    """`x` as uint8, if that changes no value."""
    if not 0 <= x.min() <= x.max() <= 255:
        return None
    pixels = x.astype(np.uint8, copy=False)
    return pixels if (pixels == x).all() else None


class Framing(NamedTuple):
    """What a set of images on a plain background, such as MNIST, have in common."""

    background: float  # from 0 for black to 1 for white
    extent: float | None = None  # the share of the side that a subject spans, if all are centred and alike


def background_of(image: Array) -> float:
    """The usual level in the corners of a (height, width) image."""
    rows, columns = (np.r_[: 1 + side // 30, -1 - side // 30 : 0] for side in image.shape)
    return float(np.median(image[np.ix_(rows, columns)]))


def subject_box(image: Array) -> tuple[int, int, int, int] | None:
    """(left, top, right, bottom) of what stands out from the background of a (height, width) image."""
    contrast = np.abs(image - np.float32(background_of(image)))
    stands_out = contrast > contrast.max() / 5
    rows, columns = np.flatnonzero(stands_out.any(axis=1)), np.flatnonzero(stands_out.any(axis=0))
    return (int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1) if len(rows) else None


def placement(box: tuple[int, int, int, int], shape: Shape) -> tuple[float, float]:
    """A box's extent, and how far it is off centre, both as shares of the image's side."""
    (left, top, right, bottom), (height, width) = box, shape
    off_centre = max(abs((left + right) / width - 1), abs((top + bottom) / height - 1)) / 2
    return max((right - left) / width, (bottom - top) / height), off_centre


def framing(x: Array, shape: Shape | None) -> Framing | None:
    """The framing of a sample of the images in `x`, if they are grey and share a plain background."""
    if shape is None or len(shape) < 2 or math.prod(shape[2:]) != 1:
        return None
    sample = x[:: 1 + len(x) // 50].reshape(-1, *shape[:2]).astype(np.float32)
    images = (sample - sample.min()) / (np.ptp(sample) or 1)
    edges = np.hstack([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]])
    background = float(np.median(edges))
    if np.mean(np.abs(edges - background) < 0.1) < 0.7:
        return None
    boxes = filter(None, map(subject_box, images))
    extents, off_centre = np.array([placement(box, shape[:2]) for box in boxes] or [(0, 1)]).T
    extent = float(np.median(extents))
    alike = np.mean((np.abs(extents - extent) < 0.1) & (off_centre < 0.15)) >= 0.9
    return Framing(background, extent if alike else None)

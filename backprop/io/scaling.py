"""Turning a file's raw values into good inputs for a network: `x * scale + offset`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Scaling = tuple[NDArray[np.float64], NDArray[np.float64]]

_BLOCK = 1 << 16  # values at a time, so that no float64 copy of the whole table is made


def centring_pixels(x: NDArray[Any]) -> Scaling:
    """The scale and offset, each (features,), that take all the pixels of `x` onto [-0.5, 0.5]."""
    low, high = pixel_range(x)
    scale = 1 / (high - low)
    return np.full(x.shape[1], scale), np.full(x.shape[1], -low * scale - 0.5)


def pixel_range(x: NDArray[Any]) -> tuple[float, float]:
    """Black and white: 0 and 255 for bytes that use that range, otherwise the extremes of `x`."""
    if x.dtype == np.uint8 and x.max() > 127:
        return 0.0, 255.0
    low, high = float(x.min()), float(x.max())
    return low, high if high - low > 1e-30 else low + max(1.0, abs(low))


def standardising(x: NDArray[Any]) -> Scaling:
    """The scale and offset that give each column of `x` mean 0 and standard deviation 1.

    A constant column teaches nothing, so it gets scale 0, whatever it may hold later.
    """
    low, high = x.min(axis=0).astype(float), x.max(axis=0).astype(float)
    centre, radius = low / 2 + high / 2, high / 2 - low / 2
    varies = radius > np.maximum(4 * np.finfo(float).eps * np.abs(centre), 1e-290)  # beyond rounding error
    radius[~varies] = 1.0
    # The moments are of values in [-1, 1], where neither overflow nor a large mean can spoil them.
    total, squares = np.zeros((2, x.shape[1]))
    for rows in _blocks(x):
        block = (x[rows] - centre) / radius
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    mean = total / len(x)
    deviation = radius * np.sqrt(np.maximum(squares / len(x) - mean**2, 0))
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
    return scale, -(centre + radius * mean) * scale


def scaled(
    x: NDArray[Any], scale: ArrayLike, offset: ArrayLike, dtype: DTypeLike = np.float32
) -> NDArray[Any]:
    """`x * scale + offset` as `dtype`, worked out in float64: float32 cannot tell timestamps apart."""
    result = np.empty(x.shape, dtype)
    for rows in _blocks(x):
        block = x[rows].astype(float)
        block *= scale
        block += offset
        result[rows] = block
    return result


def _blocks(x: NDArray[Any]) -> list[slice]:
    step = max(1, _BLOCK * len(x) // max(x.size, 1))
    return [slice(start, start + step) for start in range(0, len(x), step)]

"""Arithmetic by channel, in long rows.

NumPy pays for each row that it starts, and a pixel's channels make a short one. So an array of images
(batch, height, width, channels) is worked on as a matrix with a row for each row of pixels.
"""

import math
from collections.abc import Callable

import numpy as np

from backprop.engine.arrays import Array, ones
from backprop.engine.tuning.chunks import temporary


def long_rows(x: Array) -> Array:
    return x if x.ndim == 2 else x.reshape(-1, x.shape[-2] * x.shape[-1])


def along_rows(by_channel: Array, x: Array) -> Array:
    """One number for each channel, repeated to fit `long_rows(x)`."""
    return by_channel if x.ndim == 2 else by_channel[None].repeat(x.shape[-2], axis=0).ravel()


def channel_sums(x: Array, times: Array | None = None) -> Array:
    """Σ x, or Σ x * times, over all but the last axis."""
    rows = long_rows(x)
    sums = ones(len(rows), x.dtype) @ rows if times is None else np.einsum("ij,ij->j", rows, long_rows(times))
    return sums if x.ndim == 2 else sums.reshape(-1, x.shape[-1]).sum(axis=0)


def window_matrix(images: Array, slide: Callable[[Array], Array]) -> Array:
    """`slide(images)`, a view of their windows, copied into a temporary matrix with a row for each."""
    windows = slide(images)
    by_column = windows.shape[4] * windows.shape[5] < windows.shape[2]
    if by_column:  # with few channels, the long runs lie along the image and not along the window
        planes = np.ascontiguousarray(images.transpose(3, 0, 1, 2))
        windows = slide(planes.transpose(1, 2, 3, 0)).transpose(3, 4, 5, 0, 1, 2)
    copy = temporary("windows", windows.shape, images.dtype)
    copy[...] = windows
    matrix = copy.reshape(math.prod(windows.shape[:3]), -1)
    return matrix.T if by_column else matrix

"""Arithmetic by channel, in long rows.

NumPy pays for each row that it starts, and a pixel's channels make a short one. So an array of images
(batch, height, width, channels) is worked on as a matrix with a row for each row of pixels.
"""

from __future__ import annotations

import numpy as np

from backprop.engine.arrays import Array, ones


def long_rows(x: Array) -> Array:
    return x if x.ndim == 2 else x.reshape(-1, x.shape[-2] * x.shape[-1])


def along_rows(by_channel: Array, x: Array) -> Array:
    """One number for each channel, repeated to fit `long_rows(x)`."""
    return by_channel if x.ndim == 2 else by_channel[None].repeat(x.shape[-2], axis=0).ravel()


def channel_sums(x: Array, times: Array | None = None) -> Array:
    """Σ x, or Σ x * times, over all but the last axis."""
    rows = long_rows(x)
    sums: Array = (
        ones(len(rows), x.dtype).dot(rows) if times is None else np.einsum("ij,ij->j", rows, long_rows(times))
    )
    return sums if x.ndim == 2 else sums.reshape(-1, x.shape[-1]).sum(axis=0)

"""Bringing a table's columns to the size that a network learns from best: about -1 to 1."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from backprop.engine.arrays import Array

_BLOCK = 1 << 16  # values at a time, so that no float64 copy of the whole table is made


@dataclass(frozen=True)
class Scaling:
    """z = (x - centre) * scale, with one number of each for a column."""

    centre: tuple[float, ...]
    scale: tuple[float, ...]

    @functools.cached_property
    def _arrays(self) -> tuple[Array, Array]:
        return np.array(self.centre), np.array(self.scale)

    def apply(self, x: Array) -> Array:
        """z as float32, worked out in float64: float32 cannot tell timestamps apart."""
        centre, scale = self._arrays
        z = np.empty(x.shape, np.float32)
        for rows in _blocks(x):
            z[rows] = (x[rows] - centre) * scale
        return z

    def undo(self, z: Array) -> Array:
        centre, scale = self._arrays
        x: Array = z / scale + centre
        return x


def filling(x: Array, is_category: Array | bool = False) -> tuple[float, ...]:
    """What stands in for NaN in each column: its mean, or a category's share of all the rows."""
    if not _has_gaps(x):
        return standardising(x).centre
    known = ~np.isnan(x)
    counts = np.where(is_category, len(x), np.maximum(known.sum(axis=0), 1))
    return tuple(np.sum(x / counts, axis=0, where=known).tolist())


def filled(x: Array, fill: tuple[float, ...]) -> Array:
    return np.where(np.isnan(x), fill, x) if _has_gaps(x) else x


def _has_gaps(x: Array) -> bool:
    return bool(x.dtype.kind == "f" and x.size and np.isnan(x.min()))


def input_scaling(x: Array, is_category: Array) -> Scaling:
    """Standardising, but a category's 0-or-1 input keeps its size: a rare one would become huge."""
    standard = standardising(x)
    return Scaling(
        standard.centre, tuple(np.where(is_category, np.sign(standard.scale), standard.scale).tolist())
    )


def standardising(x: Array) -> Scaling:
    """What gives each column of `x` mean 0 and standard deviation 1.

    A constant column teaches nothing, so it gets scale 0, whatever it may hold later.
    """
    low, high = x.min(axis=0).astype(float), x.max(axis=0).astype(float)
    middle, radius = low / 2 + high / 2, high / 2 - low / 2
    varies = radius > np.maximum(4 * np.finfo(float).eps * np.abs(middle), 1e-290)  # beyond rounding error
    radius[~varies] = 1.0
    # The moments are of values in [-1, 1], where neither overflow nor a large mean can spoil them.
    total, squares = np.zeros((2, x.shape[1]))
    for rows in _blocks(x):
        block = (x[rows] - middle) / radius
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    mean = total / len(x)
    deviation = radius * np.sqrt(np.maximum(squares / len(x) - mean**2, 0))
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
    return Scaling(tuple((middle + radius * mean).tolist()), tuple(scale.tolist()))


def _blocks(x: Array) -> list[slice]:
    step = max(1, _BLOCK * len(x) // max(x.size, 1))
    return [slice(start, start + step) for start in range(0, len(x), step)]

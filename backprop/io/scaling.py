"""Bringing a table's columns to the size that a network learns from best: about -1 to 1."""

import functools
from dataclasses import dataclass

import numpy as np

from backprop.engine.arrays import Array
from backprop.io.features import filled, has_gaps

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
        with np.errstate(over="ignore", invalid="ignore"):  # whoever uses z refuses infinities
            for rows in _blocks(x):
                np.multiply(x[rows] - centre, scale, out=z[rows], casting="same_kind")
        return z

    def undo(self, z: Array) -> Array:
        centre, scale = self._arrays
        x: Array = z / scale + centre
        return x


def filling_and_scaling(x: Array, is_category: Array | bool = False) -> tuple[tuple[float, ...], Scaling]:
    """What stands in for NaN in each column, and what then standardises the columns.

    The stand-in is the column's mean, or a category's share of all the rows. A category's 0-or-1 input
    is centred but keeps its size, since a rare one would become huge.
    """
    fill = None
    if has_gaps(x):
        known = ~np.isnan(x)
        counts = np.where(is_category, len(x), np.maximum(known.sum(axis=0), 1))
        fill = tuple(np.sum(x / counts, axis=0, where=known).tolist())
    standard = standardising(x if fill is None else filled(x, fill))
    scale = np.where(is_category, np.sign(standard.scale), standard.scale)
    return fill or standard.centre, Scaling(standard.centre, tuple(scale.tolist()))


def standardising(x: Array) -> Scaling:
    """What gives each column of `x` mean 0 and standard deviation 1.

    A constant column teaches nothing, so it gets scale 0, whatever it may hold later.
    """
    ends = np.array([(x[rows].min(axis=0), x[rows].max(axis=0)) for rows in _blocks(x)], float)
    low, high = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
    middle, radius = low / 2 + high / 2, high / 2 - low / 2
    varies = radius > np.maximum(4 * np.finfo(float).eps * np.abs(middle), 1e-290)  # beyond rounding error
    radius[~varies] = 1.0
    # The moments are of values in [-1, 1], where neither overflow nor a large mean can spoil them.
    total, squares, shrink = *np.zeros((2, x.shape[1])), 1 / radius
    for rows in _blocks(x):
        block = x[rows] - middle
        block *= shrink
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    mean = total / len(x)
    deviation = radius * np.sqrt(np.maximum(squares / len(x) - mean**2, 0))
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
    return Scaling(tuple((middle + radius * mean).tolist()), tuple(scale.tolist()))


def _blocks(x: Array) -> list[slice]:
    step = max(16, _BLOCK * len(x) // max(x.size, 1))
    return [slice(start, start + step) for start in range(0, len(x), step)]

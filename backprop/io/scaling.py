"""Bringing a table's columns to the form that a network learns from best: about -1 to 1, and in bins.

Bins let a network bend its answer at many points along a column of numbers. The column is cut at its
quantiles, and each bin gets an input that ramps from low to high across it: the piecewise linear encoding of
Gorishniy, Rubachev and Babenko (2022). It wins back much of what boosted trees gain from their thresholds.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from backprop.engine.arrays import Array, blocks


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
            for rows in blocks(x):
                np.multiply(x[rows] - centre, scale, out=z[rows], casting="same_kind")
        return z

    def undo(self, z: Array) -> Array:
        centre, scale = self._arrays
        x: Array = z / scale + centre
        return x


def measure(x: Array, is_category: Array | bool = False) -> tuple[Scaling, Array]:
    """What gives each column of x mean 0 and standard deviation 1; and (2, columns), its lowest and highest.

    A missing value counts as its column's mean, or a category's share. A category's 0-or-1 input is centred
    but keeps its size, since a rare one would become huge. A constant column teaches nothing, so it gets
    scale 0, whatever it may hold later.
    """
    ends = np.array([(np.fmin.reduce(x[rows]), np.fmax.reduce(x[rows])) for rows in blocks(x)], float)
    low, high = np.nan_to_num([np.fmin.reduce(ends[:, 0]), np.fmax.reduce(ends[:, 1])])
    middle, radius = low / 2 + high / 2, high / 2 - low / 2
    varies = radius > np.maximum(4 * np.finfo(float).eps * np.abs(middle), 1e-290)  # beyond rounding error
    radius[~varies] = 1.0
    # The moments are of values in [-1, 1], where neither overflow nor a large mean can spoil them.
    total, squares, gaps = np.zeros((3, x.shape[1]))
    for rows in blocks(x):
        block = (x[rows] - middle) / radius
        if (is_gap := np.isnan(block)).any():
            block[is_gap] = 0
            gaps += is_gap.sum(axis=0)
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    known = np.maximum(len(x) - gaps, 1)
    centre = middle + radius * total / known
    deviation = radius * np.sqrt(np.maximum(squares - total**2 / known, 0) / len(x))
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
    scale = np.where(is_category, np.sign(scale), scale)
    return Scaling(tuple(centre.tolist()), tuple(scale.tolist())), np.array([low, high])


MOST_BINS = 16
_MOST_RAMPS = 512  # in a row
_MOST_VALUES = 32_000_000  # rows times ramps
_HEIGHT = 0.25  # of a ramp, so that a column's ramps together weigh about as much as the column
_TAIL = 8  # standard deviations, beyond which a value grows only as its logarithm


@dataclass(frozen=True)
class Binning:
    """For each ramp, its column, and where it starts and stops rising, in standard units."""

    columns: tuple[int, ...]
    starts: tuple[float, ...]
    stops: tuple[float, ...]

    @functools.cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        starts, stops = np.array(self.starts), np.array(self.stops)
        middles, slopes = (starts + stops) / 2, _HEIGHT / (stops - starts)
        return np.array(self.columns), middles.astype(np.float32), slopes.astype(np.float32)

    def apply(self, z: Array) -> Array:
        """(n, columns) -> (n, columns + ramps). The columns' far tails are drawn in."""
        columns, middles, slopes = self._arrays
        ramps = (z.take(columns, axis=1) - middles) * slopes
        return np.hstack([_TAIL * np.arcsinh(z / _TAIL), ramps.clip(-_HEIGHT / 2, _HEIGHT / 2, out=ramps)])


def default_bins(rows: int, is_category: Array) -> int:
    """As many as the table's size allows. One or two inputs get none, so that they can be drawn."""
    numbers = max(int(np.count_nonzero(~is_category)), 1)
    bins = min(MOST_BINS, _MOST_RAMPS // numbers, _MOST_VALUES // (rows * numbers))
    return bins if bins >= 4 and len(is_category) > 2 else 0


def quantile_bins(z: Array, is_category: Array, bins: int) -> Binning | None:
    """Up to `bins` for each column of numbers in the standardised z, with about as many rows in each."""
    numeric = np.flatnonzero(~is_category)
    if bins < 2 or not len(numeric):
        return None
    ramps = []
    quantiles = np.quantile(z[:, numeric], np.linspace(0, 1, bins + 1), axis=0)
    for column, edges in zip(numeric.tolist(), quantiles.T, strict=True):
        different = np.unique(edges.astype(float).round(4)).tolist()
        if len(different) > 2:
            ramps += [(column, start, stop) for start, stop in itertools.pairwise(different)]
    return Binning(*zip(*ramps, strict=True)) if ramps else None

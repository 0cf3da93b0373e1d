"""Extra inputs that let a network bend its answer at many points along a column of numbers.

A column is cut at its quantiles, and each bin gets an input that ramps from low to high across it: the
piecewise linear encoding of Gorishniy, Rubachev and Babenko (2022). It wins back much of what boosted trees
gain from their thresholds.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from backprop.engine.arrays import Array

MOST_BINS = 16
_MOST_RAMPS = 512  # in a row
_MOST_VALUES = 100_000_000  # rows times ramps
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
        inputs = np.empty((len(z), z.shape[1] + len(columns)), np.float32)
        for start in range(0, len(z), 1024):  # in blocks that stay in the cache
            block, out = z[start : start + 1024], inputs[start : start + 1024]
            ramps = (block.take(columns, axis=1) - middles) * slopes
            out[:, : z.shape[1]] = _TAIL * np.arcsinh(block / _TAIL)
            np.clip(ramps, -_HEIGHT / 2, _HEIGHT / 2, out=out[:, z.shape[1] :])
        return inputs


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

"""Checked training data: weighting its classes, and holding some of it back."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, real_number

_COMMON = 0.05  # of all the rows. A row with more copies than this is a common case, and no slip


class Examples(NamedTuple):
    """Checked inputs, targets and each row's weight in the loss."""

    x: Array
    y: Array
    weight: Array | None = None

    def take(self, rows: Array | slice) -> Examples:
        return Examples(self.x[rows], self.y[rows], None if self.weight is None else self.weight[rows])

    def classes(self) -> Array:
        """Each row's class, from class numbers, one-hot rows or a single 0/1 output."""
        y = self.y
        return y.argmax(axis=1) if y[0].size > 1 else np.rint(y.ravel().astype(float)).astype(np.intp)

    def with_class_weights(self, class_weight: Mapping[int, float], count: int) -> Examples:
        """Each row's weight times that of its class, which is one of `count`."""
        classes = self.classes()
        if not isinstance(class_weight, Mapping) or classes.min() < 0 or classes.max() >= count:
            raise BackpropError("class_weight needs classes as targets, and is a dict such as {0: 1, 1: 5}")
        weights = np.ones(count)
        for label, weight in class_weight.items():
            if label not in range(count):
                raise BackpropError(f"class_weight has {label!r}, but the classes are 0 to {count - 1}")
            weights[int(label)] = real_number(f"class_weight[{label}]", weight)
        return self._replace(weight=weights[classes] * (1 if self.weight is None else self.weight))


def row_hashes(x: Array) -> Array:
    """64 bits for each row, from its bytes."""
    rows = np.ascontiguousarray(x).reshape(len(x), -1)
    words: Array = rows.view(np.uint32 if rows[0].nbytes % 4 == 0 else np.uint8)
    return np.einsum("ij,j->i", words, _multipliers(words.shape[1]))


@functools.lru_cache(maxsize=4)
def _multipliers(count: int) -> Array:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)


def copies(x: Array) -> Array:
    """A key for each row, which its copies share, or remembering them would pass for learning.

    But new rows will repeat a common case too, so each copy of one has a key of its own.
    """
    keys = row_hashes(x)
    different, counts = np.unique(keys, return_counts=True)
    for key in different[counts > max(_COMMON * len(x), 1)]:
        rows = np.flatnonzero(keys == key)
        keys[rows] += np.arange(len(rows), dtype=np.uint64)
    return keys


def places(keys: Array, seed: int, classes: Array | None = None) -> Array:
    """Each row's place from 0 to 1 in its class. Any range of places is a fair sample to hold out.

    Rows that share a key share a place. The order is that of a hash of the keys and the seed, so when rows
    are added or reordered, almost none moves far.
    """
    different, first, group, sizes = np.unique_all(keys)
    mixed = different.astype(np.uint64) + np.random.default_rng(seed).integers(2**64, dtype=np.uint64)
    for multiplier in _multipliers(3) | np.uint64(1):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * multiplier
    strata = np.zeros(len(first), int) if classes is None else np.asarray(classes)[first]
    order, totals = np.lexsort((mixed, strata)), np.bincount(strata, sizes)
    before = np.cumsum(sizes[order]) - sizes[order] - (np.cumsum(totals) - totals)[strata[order]]
    found = np.empty(len(first))
    found[order] = (before + sizes[order] / 2) / totals[strata[order]]
    return found[group]


def split_at(place: Array, share: float) -> tuple[Array, Array]:
    """(training rows, held-out rows), each in their original order."""
    is_held = place < real_number("validation_split", share, below=1)
    if is_held.all() or not is_held.any():
        raise BackpropError(f"a validation split of {share:.3g} of {len(place)} rows leaves one side empty")
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)

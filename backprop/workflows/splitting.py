"""Which rows are held out for validation."""

from __future__ import annotations

import numpy as np

from backprop.engine.arrays import Array, generator
from backprop.engine.examples import split_rows
from backprop.errors import real_number
from backprop.io.datasets import Dataset

FEWEST_ROWS_TO_SPLIT = 50
_FEWEST_GROUPS = 10  # below this the inputs are a few cases, such as XOR's, and each must be trained on


def split(data: Dataset, share: float | None = None, seed: int | None = None) -> tuple[Array, Array]:
    """(training rows, validation rows), drawn at random with each class in proportion.

    Rows with the same inputs stay on one side, or remembering them would pass for learning.
    By default a fifth is held out: a tenth of a large data set, and none of a tiny one.
    """
    count = len(data.train_x)
    if share is not None and real_number("validation_split", share, below=1) == 0:
        return np.arange(count), np.arange(0)
    first_copy = _first_copies(data.train_x)
    originals = np.flatnonzero(first_copy == np.arange(count))
    if share is None:
        if len(originals) < FEWEST_ROWS_TO_SPLIT:
            return np.arange(count), np.arange(0)
        share = 0.2 if count < 10_000 else 0.1
    elif len(originals) < _FEWEST_GROUPS:
        first_copy = originals = np.arange(count)

    classes = None if data.labels is None else np.asarray(data.train_y)
    _, held = split_rows(
        len(originals), share, generator(seed), None if classes is None else classes[originals]
    )
    is_held = np.zeros(count, bool)
    is_held[originals[held]] = True
    if classes is not None:  # a rare class's only row must be trained on
        untrained = np.bincount(classes[~is_held[first_copy]], minlength=data.classes or 0) == 0
        is_held[first_copy[untrained[classes]]] = False
    return np.flatnonzero(~is_held[first_copy]), np.flatnonzero(is_held[first_copy])


def _first_copies(x: Array) -> Array:
    """For each row, the first that is the same, found by a 64-bit hash of its bytes."""
    rows = np.ascontiguousarray(x).reshape(len(x), -1)
    words: Array = rows.view(np.uint32 if rows[0].nbytes % 4 == 0 else np.uint8)
    weights = np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    hashes = np.einsum("ij,j->i", words, weights)
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    copies: Array = first[inverse]
    return copies

"""Which rows are held out for validation."""

from __future__ import annotations

import numpy as np

from backprop.engine.arrays import Array, generator
from backprop.engine.examples import split_rows
from backprop.errors import real_number
from backprop.io.datasets import Dataset

FEWEST_ROWS_TO_SPLIT = 50


def split(data: Dataset, share: float | None = None, seed: int | None = None) -> tuple[Array, Array]:
    """(training rows, validation rows), drawn at random with each class in proportion.

    By default a fifth is held out: a tenth of a large data set, and none of a tiny one.
    """
    count = len(data.train_x)
    if share is None:
        share = 0.0 if count < FEWEST_ROWS_TO_SPLIT else 0.2 if count < 10_000 else 0.1
    if real_number("validation_split", share, below=1) == 0:
        return np.arange(count), np.arange(0)
    if data.labels is None:
        return split_rows(count, share, generator(seed))
    training, held = split_rows(count, share, generator(seed), data.train_y)
    learnable = np.isin(data.train_y[held], data.train_y[training])  # a rare class's only row is trained on
    return np.sort(np.concatenate([training, held[~learnable]])), held[learnable]

"""Which rows are held out for validation."""

import numpy as np

from backprop.engine.arrays import Array, generator
from backprop.engine.training_data import first_copies, split_for_validation
from backprop.errors import real_number
from backprop.io.datasets import Dataset

FEWEST_ROWS_TO_SPLIT = 50


def split(data: Dataset, share: float | None = None, seed: int | None = None) -> tuple[Array, Array]:
    """(training rows, validation rows), drawn at random with each class in proportion.

    By default a fifth is held out: a tenth of a large data set, and none of a tiny one.
    """
    count = len(data.train_x)
    if share is not None and real_number("validation_split", share, below=1) == 0:
        return np.arange(count), np.arange(0)
    first_copy = first_copies(data.train_x)
    if share is None:
        if len(np.unique(first_copy)) < FEWEST_ROWS_TO_SPLIT:
            return np.arange(count), np.arange(0)
        share = 0.2 if count < 10_000 else 0.1
    classes = None if data.labels is None else np.asarray(data.train_y)
    return split_for_validation(first_copy, share, generator(seed), classes)

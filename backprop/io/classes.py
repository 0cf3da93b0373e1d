"""Class labels that come as arrays, from idx files or from Python."""

from collections.abc import Sequence

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError

MAX_CLASSES = 1000


def is_one_hot(y: Array) -> bool:
    """Whether y is (n, 2 or more), with one 1 in each row and otherwise 0."""
    return y.ndim == 2 and y.shape[1] > 1 and bool(np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all())


def number_classes(name: object, ys: Sequence[Array], for_regression: str) -> tuple[Array, list[Array]]:
    """The different labels in `ys`, sorted, and each of `ys` as indices into them.

    Too many of them are probably numbers to regress on, and the error says what to do `for_regression`.
    """
    labels = np.unique(np.concatenate(ys))
    if len(labels) > MAX_CLASSES:
        raise BackpropError(
            f"{name} has {len(labels):,} different labels, and the limit is {MAX_CLASSES} classes;"
            f" for regression, {for_regression}"
        )
    return labels, [np.searchsorted(labels, y) for y in ys]

"""A data set from arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, as_numbers, require_finite
from backprop.errors import BackpropError
from backprop.io.classes import is_one_hot, number_classes
from backprop.io.datasets import Dataset


def from_arrays(inputs: Sequence[Any], targets: Sequence[Any], task: str | None) -> Dataset:
    """The training set and perhaps a test set. By default, floats in y are regressed on and all else is classes."""
    xs, ys = [as_numbers("x", x) for x in inputs], [_one_a_row(np.asarray(y)) for y in targets]
    for x, y in zip(xs, ys):
        if x.ndim == 0 or not x.size or len(x) != len(y) or x.shape[1:] != xs[0].shape[1:]:
            raise BackpropError(f"x of shape {x.shape} does not fit {len(y)} targets and the other rows")
        require_finite("x", x)
        require_finite("y", y)
    labels = None
    if task == "regress" or (task is None and ys[0].dtype.kind == "f"):
        ys = [y if y.dtype.kind == "f" else as_numbers("y", y).astype(float) for y in ys]
    else:
        values, ys = number_classes("y", ys, 'give task="regress"')
        if task is None and len(values) > max(len(ys[0]) // 2, 2):
            raise BackpropError(
                f"y has {len(values):,} different values in {len(ys[0]):,} rows;"
                ' for regression, give task="regress"'
            )
        labels = tuple(map(str, values))
    rows = [x.reshape(len(x), -1) for x in xs]
    test_x, test_y = (rows[1], ys[1]) if len(xs) > 1 else (None, None)
    return Dataset(
        rows[0], ys[0], test_x, test_y, labels, labels, xs[0].shape[1:] if xs[0].ndim > 2 else None
    )


def _one_a_row(y: Array) -> Array:
    if y.ndim == 1 or y.shape[1:] == (1,):
        return y.ravel()
    if is_one_hot(y):
        return np.nonzero(y)[1]
    raise BackpropError(f"y needs a class, a one-hot row or a number for each row, not shape {y.shape}")

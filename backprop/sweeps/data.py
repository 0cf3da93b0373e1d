"""The data of a sweep, and its fixed validation split."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np

from backprop.engine.arrays import Array, as_numbers, require_finite
from backprop.errors import BackpropError
from backprop.io.classes import is_one_hot, number_classes
from backprop.io.datasets import Dataset, Source
from backprop.io.loading import load_dataset
from backprop.io.tables.targets import check_task
from backprop.workflows import fitting

VALIDATION_SPLIT = 1 / 6  # of Fashion-MNIST, as many images as its test set has


def as_dataset(source: Source, target: str | None, task: str | None, ignore: Sequence[str]) -> Dataset:
    if source is None or isinstance(source, (str, os.PathLike)):
        return load_dataset(source, target, task, ignore=ignore)
    if target is not None or ignore or (task is not None and isinstance(source, Dataset)):
        raise BackpropError(
            "target, task and ignore say how to read a file; give its path as data, or drop them"
        )
    if isinstance(source, Dataset):
        return source
    check_task(task)
    if not isinstance(source, (tuple, list)) or len(source) not in (2, 4):
        raise BackpropError("data must be a path, a Dataset, (x, y) or (x, y, test_x, test_y)")
    return _from_arrays(
        [as_numbers("x", x) for x in source[::2]], [np.asarray(y) for y in source[1::2]], task
    )


def split(data: Dataset, share: float) -> tuple[Array, Array]:
    """(training rows, validation rows): the same for every trial, whatever its seed."""
    training, held = fitting.split(data, share, seed=0)
    if not len(held):
        raise BackpropError("a sweep chooses on validation rows and has none; raise validation_split")
    return training, held


def _from_arrays(xs: list[Array], ys: list[Array], task: str | None) -> Dataset:
    """By default, floats in y are amounts; whole numbers, text and one-hot rows are classes."""
    ys = [_one_a_row(y) for y in ys]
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
                ' for amounts, give task="regress"'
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
    raise BackpropError(f"y needs a class, a one-hot row or an amount for each row, not shape {y.shape}")

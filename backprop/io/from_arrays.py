"""A data set from arrays: in Python, or in a `.npz` file."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, as_numbers, require_finite
from backprop.errors import BackpropError, listed, option
from backprop.io.array_files import read_npz
from backprop.io.classes import is_one_hot, number_classes
from backprop.io.datasets import Dataset
from backprop.io.features import names_of
from backprop.io.tables.inputs import feature_of, input_matrix, table_of, values_of

# Training inputs and targets, then the test set's, under the names that Keras and others give them.
_NPZ_NAMES = (
    ("x_train", "y_train", "x_test", "y_test"),
    ("train_x", "train_y", "test_x", "test_y"),
    ("train_images", "train_labels", "test_images", "test_labels"),
    ("x", "y"),
    ("images", "labels"),
)


def from_arrays(inputs: Sequence[Any], targets: Sequence[Any], task: str | None) -> Dataset:
    """A training set and perhaps a test set, as their types say.

    By default, floats in y are for regression.
    """
    data = Dataset(np.zeros(0), np.zeros(0), features=names_of(inputs[0]))
    if hasattr(inputs[0], "columns"):
        table = table_of(inputs[0], "x")
        table.refuse_faults()
        columns = range(len(table.header.names))
        data = replace(
            data, features=tuple(feature_of(table, c, c in table.texts) for c in columns), missing=()
        )
        inputs = [input_matrix(table, columns, data.features or ())[0], *inputs[1:]]
    if data.features and len(inputs) > 1 and (hasattr(inputs[1], "columns") or names_of(inputs[1])):
        inputs = [inputs[0], values_of(inputs[1], "test_x", data.features, True)]
    if task != "regress" and all(map(names_of, targets)):  # each file numbers its own classes
        targets = [y.labels() for y in targets]
    xs, ys = [as_numbers("x", x) for x in inputs], [_one_a_row(np.asarray(y)) for y in targets]
    for x, y in zip(xs, ys, strict=True):
        if x.ndim == 0 or not x.size or len(x) != len(y) or x.shape[1:] != xs[0].shape[1:]:
            raise BackpropError(f"x of shape {x.shape} does not fit {len(y)} targets and the other rows")
        if x.dtype.kind == "f" and not math.isfinite(np.vdot(x, x)):  # in a table, NaN is a missing value
            require_finite("x", x if x.ndim > 2 else np.where(np.isnan(x), 0, x))
        require_finite("y", y)
    labels = None
    if task == "regress" or (task is None and ys[0].dtype.kind == "f"):
        ys = [y if y.dtype.kind == "f" else as_numbers("y", y).astype(float) for y in ys]
    else:
        values, ys = number_classes("y", ys, f"give {option('task', 'regress')}")
        if task is None and len(values) > max(len(ys[0]) // 2, 2):
            raise BackpropError(
                f"y has {len(values):,} different values in {len(ys[0]):,} rows;"
                f" for regression, give {option('task', 'regress')}"
            )
        labels = tuple(map(str, values))
    rows = [x.reshape(len(x), -1) for x in xs]
    return replace(
        data,
        train_x=rows[0],
        train_y=ys[0],
        test_x=rows[1] if len(xs) > 1 else None,
        test_y=ys[1] if len(xs) > 1 else None,
        labels=labels,
        class_names=labels,
        image_shape=xs[0].shape[1:] if xs[0].ndim > 2 else None,
    )


def _one_a_row(y: Array) -> Array:
    if y.dtype == object and len({isinstance(value, str) for value in y.flat}) > 1:
        raise BackpropError("y has gaps, or numbers among its words; drop the rows that have no label")
    if y.ndim == 1 or y.shape[1:] == (1,):
        return y.ravel()
    if is_one_hot(y):
        return np.nonzero(y)[1]
    raise BackpropError(f"y needs a class, a one-hot row or a number for each row, not shape {y.shape}")


def from_npz(path: Path, task: str | None) -> Dataset:
    """The data set among a file's arrays."""
    arrays = read_npz(path)
    for names in _NPZ_NAMES:
        found = [arrays[name] for name in names if name in arrays]
        if names[0] in arrays and names[1] in arrays and len(found) != 3:
            is_whole = found[0].ndim > 2 and found[1].dtype.kind == "f" and not (found[1] % 1).any()
            try:
                targets = [y.astype(int) if is_whole else y for y in found[1::2]]
                return replace(from_arrays(found[::2], targets, task), files=(path,))
            except BackpropError as error:
                raise BackpropError(f"{path}: {error}") from None
    raise BackpropError(
        f"{path} holds {listed(list(arrays), 8)}; it needs x_train and y_train, and perhaps x_test and y_test"
    )

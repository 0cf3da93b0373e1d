"""The columns that a model learns from, its classes, and arrays that remember what they stand for."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from backprop.engine.arrays import Array, ExtendedArray, blocks
from backprop.errors import BackpropError, listed, plural


class Feature(NamedTuple):
    """A column of a table that a model learns from."""

    name: str
    categories: tuple[str, ...] | None = None  # each has a 0-or-1 input; None for a column of numbers
    unit: str = ""  # what follows each number, such as "mm"

    @property
    def width(self) -> int:
        return 1 if self.categories is None else len(self.categories)


def unnamed(column: int) -> str:
    """What we call a column that has no name."""
    return f"column {column + 1}"


def is_unnamed(name: str) -> bool:
    """Whether `name` is one that `unnamed` gives."""
    return bool(re.fullmatch(r"column [1-9][0-9]{0,8}", name))


def unnamed_features(count: int) -> list[Feature]:
    return [Feature(unnamed(column)) for column in range(count)]


def input_names(features: Sequence[Feature] | None) -> tuple[str, ...] | None:
    """A name for each number in a row, such as `mass` or `skin = red`."""
    if features is None:
        return None
    return tuple(
        each
        for name, categories, _ in features
        for each in ([name] if categories is None else [f"{name} = {value}" for value in categories])
    )


def first_inputs(features: Sequence[Feature]) -> list[int]:
    """Where in a row each feature starts."""
    return [0, *itertools.accumulate(feature.width for feature in features)][:-1]


def category_inputs(features: Sequence[Feature]) -> Array:
    """Which numbers in a row stand for a category."""
    return np.repeat([f.categories is not None for f in features], [f.width for f in features])


def has_gaps(x: Array) -> bool:
    """Whether x has a missing value, which is NaN."""
    return bool(x.dtype.kind == "f" and x.size and np.isnan(x.min()))


def filled(x: Array, fill: Sequence[float]) -> Array:
    return np.where(np.isnan(x), fill, x) if has_gaps(x) else x


def count_missing(x: Array, features: Sequence[Feature]) -> Array:
    """How many rows of x have NaN for each feature."""
    starts, counts = np.array(first_inputs(features), np.intp), np.zeros(len(features), int)
    for rows in blocks(x) if has_gaps(x) else ():
        counts += np.isnan(x[rows].take(starts, axis=1)).sum(axis=0)
    return counts


def counted(counts: Sequence[int] | Array, features: Sequence[Feature], what: str) -> str:
    """Such as "5 missing values ('age' 4, 'sex' 1)"."""
    most_first = sorted(zip(counts, features, strict=True), key=lambda pair: -pair[0])
    each = [f"{feature.name!r} {count:,}" for count, feature in most_first if count]
    return f"{plural(sum(counts), what)} ({listed(each, 8)})"


class Named(ExtendedArray):
    """An array that knows its features, or its classes, so that a model can match them to its own.

    Each file numbers its own categories and classes. The names last through copying and a choice of
    rows, but not through arithmetic.
    """

    names: tuple[Any, ...] | None = None

    @staticmethod
    def of(array: Array, names: tuple[Any, ...] | None) -> Array:
        if names is None:
            return array
        named = array.view(Named)
        named.names = names
        return named

    def __array_finalize__(self, original: Any) -> None:
        self.names = names_of(original) if np.shape(original) == self.shape else None

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        return Named.of(part, self.names) if self._still_fit(key, np.ndim(part)) else part

    def _still_fit(self, key: Any, dimensions: int) -> bool:
        """Whether the names describe what `key` picks, which has that many dimensions."""
        if self.ndim == 1 and self.names and isinstance(self.names[0], Feature):
            return key is None  # this is one row, so any other index picks columns
        columns = key[1:] if isinstance(key, tuple) else ()
        all_columns = all(k is ... or (isinstance(k, slice) and k == slice(None)) for k in columns)
        return all_columns and 0 < dimensions <= self.ndim

    def labels(self) -> Array:
        """Class numbers as their file spelt them."""
        labels: Array = np.array(self.names)[np.asarray(self, np.intp)]
        return labels

    def __reduce__(self) -> tuple[Any, ...]:
        return Named.of, (np.asarray(self), self.names)


def names_of(array: Any) -> tuple[Any, ...] | None:
    return array.names if isinstance(array, Named) else None


def features_of(x: Any) -> tuple[Feature, ...] | None:
    """Those that a data set's x knows, or a DataFrame's columns if they have names."""
    if hasattr(x, "columns") and all(isinstance(name, str) for name in x.columns):
        return tuple(map(Feature, x.columns))
    return names_of(x)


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

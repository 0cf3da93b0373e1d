"""A table's input columns as one array, from a file or from Python.

Numbers stay as they are, and each category has a 0-or-1 input. A missing value is NaN in all its inputs.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, blocks
from backprop.errors import BackpropError, listed
from backprop.io.features import Feature, Named, count_missing, counted, first_inputs, is_unnamed, unnamed
from backprop.io.tables import cells, kinds
from backprop.io.tables.table import Header, Table, Text

MAX_VALUES = 500_000_000


def feature_of(table: Table, column: int, has_categories: bool) -> Feature:
    name = table.header.names[column]
    if not has_categories:
        return Feature(name, unit=table.unit(column))
    text = table.read_labels(column)
    return Feature(name, kinds.sorted_labels(text, table.header.source, kinds.MAX_CATEGORIES))


def input_matrix(
    table: Table, columns: Sequence[int], features: Sequence[Feature]
) -> tuple[Array, list[int]]:
    """(rows, inputs), and for each feature how many cells are none of its categories.

    The columns of numbers must have been through `table.read_numbers`. The inputs may be a view of them.
    """
    unknown = [0] * len(features)
    if all(feature.categories is None for feature in features):
        span = slice(columns[0], columns[0] + len(columns))
        are_adjacent = list(columns) == list(range(span.start, span.stop))
        return table.numbers[:, span] if are_adjacent else table.numbers.take(columns, axis=1), unknown
    widths = [feature.width for feature in features]
    if len(table) * sum(widths) > MAX_VALUES:
        raise BackpropError(
            f"{table.header.source}: {len(table):,} rows of {sum(widths):,} inputs, one a category, pass the"
            f" limit of {MAX_VALUES:,} values; use fewer rows or columns"
        )
    starts, x = first_inputs(features), np.zeros((len(table), sum(widths)))
    numeric = [index for index, feature in enumerate(features) if feature.categories is None]
    for rows in blocks(x):  # a whole column at a time would miss the cache at every row
        x[rows, np.array(starts)[numeric]] = table.numbers[rows, np.array(columns)[numeric]]
    for index, (column, feature, start) in enumerate(zip(columns, features, starts, strict=True)):
        if feature.categories is not None:
            text = table.read_labels(column)
            found = kinds.match_labels(text, feature.categories, table.header.source)
            x[np.arange(len(x)), start + np.maximum(found, 0)] = 1
            x[found < 0, start : start + feature.width] = np.nan
            unknown[index] = int(np.count_nonzero((found < 0) & (text.codes >= 0)))
    return x, unknown


def inputs_for_model(table: Table, columns: list[int], features: Sequence[Feature], can_fill: bool) -> Array:
    """A trained model's inputs. A category that it does not know counts as missing, with a warning."""
    for column, feature in zip(columns, features, strict=True):
        if feature.categories is None:
            words = table.read_numbers(column, feature.unit, truths=True)
            kinds.blame_words(table, words, column, "or leave the cell blank")
    table.refuse_faults()
    x, unknown = input_matrix(table, columns, features)
    missing = count_missing(x, features)
    if not can_fill:
        for column, start in compress(zip(columns, first_inputs(features), strict=True), missing):
            problem = "is missing or unknown, and this model cannot fill it in; give a value"
            table.blame(np.flatnonzero(np.isnan(x[:, start])), column, problem)
        table.refuse_faults()
    said = [counted(unknown, features, "unknown category value")] if any(unknown) else []
    if (missing - unknown).any():
        said.append(counted(missing - unknown, features, "missing value"))
    if said:
        warnings.warn(f"{table.header.source}: filled in, as missing: {'; '.join(said)}", stacklevel=2)
    return x


def lacking(header: Header, names: Sequence[str], found: Sequence[int | None]) -> BackpropError:
    """The error for a table in which some of a model's columns were not `found`."""
    missing = [cells.shown(name) for name, column in zip(names, found, strict=True) if column is None]
    problem = f"{header.source} lacks {len(missing)} of the model's columns: {listed(missing, 5)}"
    return BackpropError(f"{problem}; add or rename them")


def table_of(frame: Any, source: str) -> Table:
    """A pandas or Polars DataFrame, a data set's `train_x`, or rows of numbers and words. Types are kept."""
    if isinstance(frame, Named):
        return _from_values(np.atleast_2d(np.asarray(frame)), frame.names or (), source)
    labels = list(frame.columns) if hasattr(frame, "columns") else list(range(frame.shape[1]))
    has_names = any(isinstance(label, str) for label in labels)
    names = (cells.tidy(str(label)) if has_names else unnamed(n) for n, label in enumerate(labels))
    header = Header(source, tuple(names))
    header.find(header.names)  # refuses a name that two columns share
    table = Table(header, np.full(frame.shape, np.nan, order="F"), {}, _row_numbers, missing=())
    for column, label in enumerate(labels):
        series = frame[label] if hasattr(frame, "columns") else frame[:, column]
        kind = getattr(series.dtype, "kind", None) or np.asarray(series).dtype.kind
        if kind in "mM":  # in seconds
            times = np.asarray(series, f"{kind}8[us]")
            table.numbers[:, column] = np.where(np.isnat(times), np.nan, times.astype(np.int64) / 1e6)
        elif kind in "buif":
            table.numbers[:, column] = np.asarray(series.astype(float) if hasattr(series, "iloc") else series)
            table.blame(np.flatnonzero(np.isinf(table.numbers[:, column])), column, "is not finite")
        else:
            table.texts[column] = text_of(series)
    return table


def text_of(values: Any) -> Text:
    """Any values as text. None and NaN are blank."""
    if hasattr(values, "factorize"):
        codes, different = values.factorize()
        return Text(np.asarray(codes), list(map(str, different)))
    found: dict[str, int] = {}
    spelt = ("" if value is None or value != value else str(value) for value in np.asarray(values).tolist())
    return Text(np.array([found.setdefault(cell, len(found)) for cell in spelt], np.int32), list(found))


def _from_values(x: Array, features: Sequence[Feature], source: str) -> Table:
    starts = first_inputs(features)
    header = Header(source, tuple(feature.name for feature in features))
    table = Table(header, x[:, starts].astype(float), {}, _row_numbers)
    for column, (feature, start) in enumerate(zip(features, starts, strict=True)):
        if feature.categories is not None:
            codes = np.where(np.isnan(x[:, start]), -1, x[:, start : start + feature.width].argmax(axis=1))
            table.texts[column] = Text(codes, list(feature.categories))
    return table


def _row_numbers(rows: list[int]) -> list[str]:
    return [f"row {row}" for row in rows]


def values_of(frame: Any, source: str, features: Sequence[Feature], can_fill: bool, **spelling: Any) -> Array:
    """A frame's values for a model with these `features`: by name, or in order if either has no names.

    A model that cannot fill in gaps is a plain one, which like Keras' also takes a frame of other names.
    `spelling` has the `decimal` mark and the `missing` values that the model learnt.
    """
    table, names = replace(table_of(frame, source), **spelling), [feature.name for feature in features]
    found = table.header.find(names)
    columns = [column for column in found if column is not None]
    if len(columns) < len(names):
        nameless = table.header.is_blank or all(map(is_unnamed, names)) or not (can_fill or columns)
        if not nameless or len(table.header.names) != len(names):
            raise lacking(table.header, names, found)
        columns = list(range(len(names)))
    x = inputs_for_model(table, columns, features, can_fill)
    types = list(frame.dtypes) if hasattr(frame, "dtypes") else [frame.dtype] * len(table.header.names)
    are_integers = not can_fill and all(getattr(types[c], "kind", "") in ("i", "u") for c in columns)
    return x.astype(np.int64) if are_integers else x  # pixels mean what their type says

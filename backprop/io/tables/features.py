"""A table's input columns as one array: numbers as they are, and a 0-or-1 input for each category.

A missing value is NaN, in all the inputs of its column.
"""

import warnings
from collections.abc import Sequence
from itertools import compress

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, listed
from backprop.io.features import Feature, count_missing, counted, first_inputs
from backprop.io.tables import cells, kinds
from backprop.io.tables.table import Header, Table

MAX_VALUES = 500_000_000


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
    x = np.zeros((len(table), sum(widths)))
    for index, (column, feature, start) in enumerate(
        zip(columns, features, first_inputs(features), strict=True)
    ):
        if feature.categories is None:
            x[:, start] = table.numbers[:, column]
            continue
        text = table.read_labels(column)
        found = kinds.match_labels(text, feature.categories)
        known = found >= 0
        x[known, start + found[known]] = 1
        x[~known, start : start + feature.width] = np.nan
        unknown[index] = int(np.count_nonzero(~known & (text.codes >= 0)))
    return x, unknown


def inputs_for_model(
    table: Table, columns: Sequence[int], features: Sequence[Feature], can_fill: bool, *, count_gaps: bool
) -> Array:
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
    if count_gaps and (missing - unknown).any():
        said.append(counted(missing - unknown, features, "missing value"))
    if said:
        warnings.warn(
            f"{table.header.source}: treated as missing, and filled in: {'; '.join(said)}", stacklevel=2
        )
    return x


def lacking(header: Header, names: Sequence[str], found: Sequence[int | None]) -> BackpropError:
    """The error for a table in which some of a model's columns were not `found`."""
    missing = [cells.shown(name) for name, column in zip(names, found, strict=True) if column is None]
    return BackpropError(
        f"{header.source} lacks {len(missing)} of the model's columns: {listed(missing, 5)};"
        " add or rename them"
    )

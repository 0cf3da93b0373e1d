"""A table's input columns: choosing them for training, and finding them again for a trained model.

A column of categories becomes one 0-or-1 input for each, named like `colour = red`.
"""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backprop.errors import BackpropError
from backprop.io.datasets import Feature
from backprop.io.tables import cells
from backprop.io.tables.columns import Table
from backprop.io.tables.layout import Layout, unnamed
from backprop.io.tables.targets import known_labels, read_labels

MAX_CATEGORIES = 100
MAX_VALUES = 500_000_000

_ID_NAME = re.compile(r"(?i:id|index|#|unnamed: 0|.*[ _.-]id)|.*[a-z]I[dD]")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)

Categories = Mapping[int, Sequence[str]]  # for each text column


def refuse_totals(layout: Layout, table: Table, columns: Sequence[int]) -> None:
    """Refuse a last row that sums up the others, as a spreadsheet's often does."""
    others, last = table.values[:-1], table.values[-1]
    numbers = [column for column in columns if column not in table.texts]
    flagged = [
        column
        for column, spellings in table.texts.items()
        if _TOTAL.fullmatch(spellings[int(last[column])].strip()) and last[column] not in others[:, column]
    ]
    with np.errstate(over="ignore", invalid="ignore"):
        if len(numbers) > 1 and all(_is_sum(last[column], others[:, column]) for column in numbers):
            flagged = numbers
    if flagged:
        raise layout.error_at_row(len(others), flagged[0], "this row is a total, not an example; remove it")


def _is_sum(value: float, terms: NDArray[np.float64]) -> bool:
    return math.isclose(value, terms.sum(), rel_tol=1e-6) and value != 0 and int(np.count_nonzero(terms)) >= 4


def useful_columns(layout: Layout, table: Table, columns: Sequence[int]) -> list[int]:
    """`columns`, less constant text and row ids. In a file sorted by class, ids give the answer away."""
    kept = []
    for column in columns:
        name = layout.names[column]
        if named_as_id(layout, column) and _all_different_whole_numbers(table.values[:, column]):
            warnings.warn(f"{layout.path}: leaving out {name!r}, which only names the rows", stacklevel=2)
        elif column in table.texts and len(table.texts[column]) == 1:
            warnings.warn(
                f"{layout.path}: leaving out {name!r}, which is the same on every row", stacklevel=2
            )
        else:
            kept.append(column)
    return kept


def named_as_id(layout: Layout, column: int) -> bool:
    """Whether the header calls a column an id, or leaves the first unnamed as pandas and R do their index."""
    name = layout.names[column]
    return bool(_ID_NAME.fullmatch(name)) or (layout.has_header and name == unnamed(0))


def _all_different_whole_numbers(values: NDArray[np.float64]) -> bool:
    return bool((values == np.round(values)).all() and np.diff(np.sort(values)).all())


def find_categories(layout: Layout, table: Table, columns: Sequence[int]) -> Categories:
    """The categories of each text column. Text that seldom repeats is refused."""
    categories = {}
    for column in filter(table.texts.__contains__, columns):
        spellings = list(dict.fromkeys(map(str.strip, table.texts[column])))
        if len(spellings) > min(MAX_CATEGORIES, max(len(table.values) // 2, 2)):
            raise layout.error_at_row(
                0,
                column,
                f"{cells.shown(spellings[0])} is not a number, and {len(spellings):,} different values are"
                f" too many to be categories; write plain numbers, or drop it with --ignore {column + 1}",
            )
        categories[column] = read_labels(layout, table, column)[0]
    return categories


def named(layout: Layout, columns: Sequence[int], categories: Categories) -> tuple[Feature, ...]:
    names = [layout.names[column] for column in columns]
    layout.find(names)  # refuses a name that two columns share
    return tuple(
        Feature(name, tuple(categories[column]) if column in categories else None)
        for column, name in zip(columns, names)
    )


def input_matrix(
    layout: Layout, table: Table, columns: Sequence[int], categories: Categories
) -> NDArray[Any]:
    """The inputs, (rows, inputs), in the order of `columns`. It may be a view of the table."""
    if not categories:
        first = columns[0]
        adjacent = list(columns) == list(range(first, first + len(columns)))
        return (
            table.values[:, first : first + len(columns)] if adjacent else table.values.take(columns, axis=1)
        )
    rows = len(table.values)
    widths = [len(categories[column]) if column in categories else 1 for column in columns]
    if rows * sum(widths) > MAX_VALUES:
        raise BackpropError(
            f"{layout.path}: {rows:,} rows of {sum(widths):,} inputs, one a category, pass the limit of"
            f" {MAX_VALUES:,} values; use fewer rows or columns"
        )
    x = np.zeros((rows, sum(widths)))
    for column, start in zip(columns, np.cumsum([0, *widths])):
        if column in categories:
            x[np.arange(rows), start + known_labels(layout, table, column, categories[column])] = 1
        else:
            x[:, start] = table.values[:, column]
    return x


def as_pixels(x: NDArray[np.float64], brighter_than: int = 127) -> NDArray[np.uint8] | None:
    """`x` as uint8, if its rows are square images, at least 16 x 16, of whole numbers from 0 to 255."""
    side = math.isqrt(x.shape[1])
    if side < 16 or side * side != x.shape[1] or x.min() < 0 or not brighter_than < x.max() <= 255:
        return None
    pixels = x.astype(np.uint8)
    return pixels if (pixels == x).all() else None

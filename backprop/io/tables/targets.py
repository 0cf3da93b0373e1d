"""A table's target column: which it is, whether it holds classes or amounts, and its labels."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backprop.errors import BackpropError, listed, unknown
from backprop.io.classes import MAX_CLASSES
from backprop.io.tables import cells
from backprop.io.tables.columns import Table, read_table
from backprop.io.tables.layout import TARGET_NAMES, Layout

TASKS = ("classify", "regress")

_FEW_NUMBERS = 20  # whole numbers are classes when there are this few,
_FEW_COUNTED = 100  # or this few that count up from 0 or 1 with no gaps
_MNIST_WIDTH = 1 + 28 * 28


def check_task(task: str | None) -> None:
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)


def default_target(layout: Layout, ignored: Collection[int] = ()) -> int:
    """The column called label, target or class; failing that, the last."""
    for column in layout.find(TARGET_NAMES):
        if column is not None and column not in ignored:
            return column
    last = max({*range(len(layout.names))}.difference(ignored), default=0)
    # MNIST's tables put the label at either end. The other end is a corner pixel, which is nearly always 0.
    if last + 1 == _MNIST_WIDTH and layout.first_cells(0).count("0") < layout.first_cells(last).count("0"):
        return 0
    return last


def read_with_target(
    layout: Layout, numbers: Sequence[int], texts: Sequence[int], target: int, task: str | None
) -> tuple[Table, tuple[str, ...] | None, NDArray[Any]]:
    """The table, the target's labels (None for amounts), and each row's label index or amount."""
    if task == "classify" or (task is None and _may_hold_classes(layout, target)):
        table = read_table(layout, numbers, [*texts, target])  # as text, to keep the user's spelling
        if task == "classify" or _holds_classes(layout, table, target):
            return (table, *read_labels(layout, table, target))
        amounts = [cells.whole_value(cell) for cell in table.texts[target]]
        if None not in amounts:  # spares a second reading
            return table, None, np.array(amounts)[table.codes(target)]
    table = read_table(layout, sorted([*numbers, target]), texts)
    return table, None, table.values[:, target].copy()


def _may_hold_classes(layout: Layout, column: int) -> bool:
    """False if the first rows already show that the column holds amounts."""
    different = set(layout.first_cells(column))
    if not all(map(cells.is_number, different)):
        return True
    few = len(different) <= _FEW_COUNTED or _named_as_classes(layout, column)
    return few and all(cells.whole_value(cell) is not None for cell in different)


def _holds_classes(layout: Layout, table: Table, column: int) -> bool:
    """Whether a column, read as text, holds classes: words, or a few whole numbers that repeat."""
    spellings, rows = [cell.strip() for cell in table.texts[column]], len(table.values)
    words = [code for code, cell in enumerate(spellings) if not cells.is_number(cell)]
    if words:
        codes = table.codes(column)
        is_word = np.isin(codes, words)
        if 2 * is_word.sum() < rows:
            problem = "is not a number like the rest of the column"
        elif len(spellings) > max(rows / 2, _FEW_NUMBERS) or all(map(_looks_like_amount, spellings)):
            problem = "is neither a plain number nor one of a few classes"
        else:
            return True
        raise layout.error_at_row(
            int(is_word.argmax()),
            column,
            f"{cells.shown(spellings[words[0]])} {problem}; correct it, or set --target or --task",
        )
    values = set(map(cells.whole_value, spellings))
    if None in values:
        return False
    if _named_as_classes(layout, column):
        return len(values) <= MAX_CLASSES
    counted = values in ({*range(len(values))}, {*range(1, len(values) + 1)})
    return len(values) <= min(_FEW_COUNTED if counted else _FEW_NUMBERS, max(rows // 2, 2))


def _named_as_classes(layout: Layout, column: int) -> bool:
    return cells.name_key(layout.names[column]) in ("label", "class")


def _looks_like_amount(cell: str) -> bool:
    return cells.is_number(cell.strip("$£€¥%() "))


def read_labels(layout: Layout, table: Table, column: int) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """A text column's sorted labels, each in its commonest spelling, and every row's index among them."""
    spellings, codes = table.texts[column], table.codes(column)
    if len(spellings) > MAX_CLASSES:
        raise BackpropError(
            f"{layout.path}: {cells.shown(layout.names[column])} has {len(spellings):,} different values, and"
            f" the limit is {MAX_CLASSES} classes; choose another --target, or --task regress"
        )
    keys = [cells.label_key(spelling) for spelling in spellings]
    labels: dict[Decimal | str, str] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        spelling = cells.tidy(spellings[code])
        label = labels.setdefault(keys[code], spelling)
        if label != spelling and isinstance(keys[code], str):
            warnings.warn(f"{layout.path}: reading {spelling!r} as {label!r}", stacklevel=2)
    order = sorted(labels, key=lambda key: (isinstance(key, str), key))
    index = {key: position for position, key in enumerate(order)}
    return tuple(labels[key] for key in order), np.array([index[key] for key in keys])[codes]


def match_labels(spellings: Sequence[str], labels: Sequence[str]) -> NDArray[np.intp]:
    """The index of each spelling among `labels`, or -1."""
    index = {cells.label_key(label): position for position, label in enumerate(labels)}
    return np.array([index.get(cells.label_key(spelling), -1) for spelling in spellings], np.intp)


def known_labels(layout: Layout, table: Table, column: int, labels: Sequence[str]) -> NDArray[np.intp]:
    """Every row's index among a model's `labels`. One that the model has never seen is an error."""
    indices = match_labels(table.texts[column], labels)[table.codes(column)]
    if indices.min() < 0:
        row = int(indices.argmin())
        cell = cells.shown(table.texts[column][int(table.values[row, column])].strip())
        known = listed(labels, 10)
        raise layout.error_at_row(
            row, column, f"{cell} is none of the model's values ({known}); correct it, or train on such rows"
        )
    return indices

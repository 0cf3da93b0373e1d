"""From a table to a data set: choosing the target, and deciding what becomes of each other column."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, listed, option
from backprop.io.datasets import Dataset
from backprop.io.options import Reading
from backprop.io.tables import cells, kinds, targets
from backprop.io.tables.inputs import feature_of, input_matrix
from backprop.io.tables.kinds import Kind
from backprop.io.tables.layout import Layout, read_layout
from backprop.io.tables.reading import read_table
from backprop.io.tables.table import Fault, Table

_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def load_table(path: Path, options: Reading) -> Dataset:
    """The data set in a CSV file or a spreadsheet."""
    named = [*options.ignore, *options.categorical, *options.keep]
    named += filter(None, [options.target, options.group])
    layout, task = read_layout(path, options, named), options.task
    header = layout.header
    ignored, categorical, kept = map(header.columns, (options.ignore, options.categorical, options.keep))
    group = [header.column(options.group)] if options.group else []
    ignored |= {*group}
    target = header.column(options.target) if options.target else targets.default_target(layout, ignored)
    if clash := ignored & (categorical | kept):
        raise BackpropError(f"{path}: {header.describe(min(clash))} is both ignored and asked for; drop one")
    columns = [column for column in range(len(header.names)) if column != target and column not in ignored]
    if target in categorical:
        task = task or "classify"
    may_be_classes = task != "regress" and len(set(layout.first_cells(target))) <= 2 * kinds.FEW_VALUES
    as_text = {*categorical, *group, *[target] * may_be_classes}
    table = read_table(layout, [*columns, target, *group], as_text, options)
    skipped = targets.drop_rows_with_no_target(table, target)

    data = _inputs_of(table, columns, categorical, kept, options.pixels)
    labels = targets.labels_of(table, target, task, beside_image=data.has_pixels)
    _blame_totals(table, [*columns, target])
    table.refuse_faults()
    y = targets.target_values(table, target, labels)
    doubts = _lone_classes(table, y, labels) if labels else _far_values(table, [target])
    return replace(
        data,
        train_y=y,
        train_x=np.ascontiguousarray(data.train_x),  # last, to keep the peak of memory down
        labels=labels,
        class_names=labels,
        target=header.names[target],
        files=(path,),
        file_columns=header.names,
        decimal=table.decimal,
        missing=table.missing,
        groups=kinds.group_numbers(table.read_labels(group[0])) if group else None,
        layout=_in_words(layout, table),
        notes=(*data.notes, *skipped, *doubts),
    )


def _in_words(layout: Layout, table: Table) -> str:
    sheet = [f"the sheet {layout.file.sheet_name!r}"] if layout.file.sheet_name else []
    header = "no header" if layout.header.is_blank else f"a header on line {layout.first_line - 1}"
    return ", ".join([*sheet, header, f"decimal {'commas' if table.decimal == ',' else 'points'}"])


def _inputs_of(
    table: Table, columns: list[int], categorical: set[int], kept: set[int], are_pixels: bool | None
) -> Dataset:
    """A data set of these columns, as yet with no target."""
    names = table.header.names
    found = {column: _kind(table, column, column in categorical, column in kept) for column in columns}
    used = [column for column in columns if found[column] in (Kind.NUMBERS, Kind.CATEGORIES)]
    used = used or [column for column in columns if found[column] is Kind.COUNTER]
    left_out = [f"{cells.shown(names[c])} ({found[c].value})" for c in sorted({*columns}.difference(used))]
    if not used:
        table.refuse_faults()
        cure = f"{listed(left_out, 5)} would need {option('keep')}" if columns else "add some, with commas"
        raise BackpropError(f"{table.header.source} has no column to learn from besides the target; {cure}")
    table.header.find(names[column] for column in used)  # refuses a name that two columns share
    features = tuple(feature_of(table, column, found[column] is Kind.CATEGORIES) for column in used)
    x, rare = input_matrix(table, used, features)
    has_words = any(feature.categories for feature in features)
    if are_pixels and has_words:
        raise BackpropError(f"{table.header.source} has columns of words, which cannot be pixels")
    data = Dataset(x, np.zeros(0), features=features).as_images(False if has_words else are_pixels)

    notes = [f"left out: {listed(left_out, 20)}; {option('keep')} brings a column back"] if left_out else []
    numeric = [column for column in used if found[column] is Kind.NUMBERS and not data.has_pixels]
    if crowded := [cells.shown(feature.name) for feature, count in zip(features, rare, strict=True) if count]:
        notes.append(
            f"treated as missing: all but the {kinds.MAX_CATEGORIES} commonest of {listed(crowded, 8)}"
        )
    return replace(data, notes=(*notes, *_far_values(table, numeric)))


def _far_values(table: Table, columns: Sequence[int]) -> list[str]:
    found = {table.header.names[column]: kinds.far_value(table, column) for column in columns}
    far = {name: cells.spell(value) for name, value in found.items() if value is not None}
    where = listed([f"{value} in {cells.shown(name)}" for name, value in far.items()], 5)
    cure = option("missing", next(iter(far.values()), ""))
    return [f"far from all other values, and repeated: {where}; if it marks a gap, give {cure}"] * bool(far)


def _lone_classes(table: Table, y: Array, labels: Sequence[str]) -> list[str]:
    """Such a class is often a slip, or a second row of the header."""
    rows = np.flatnonzero(np.bincount(y)[y] == 1)[:6].tolist() if len(y) > 4 * len(labels) else []
    places = zip(rows, table.locate(rows), strict=True) if rows else ()
    lone = [f"{cells.shown(labels[y[row]])} ({place})" for row, place in places]
    return [f"a class with only one row: {listed(lone, 5)}"] if lone else []


def _kind(table: Table, column: int, is_categorical: bool, is_kept: bool) -> Kind:
    if is_categorical:
        return Kind.CATEGORIES if table.read_labels(column).spellings else Kind.EMPTY
    kind = kinds.kind_of(table, column, f"or give {option('categorical')} or {option('ignore')} for it")
    if is_kept:
        return Kind.CATEGORIES if kind is Kind.NAMES else kind
    return Kind.COUNTER if kind is Kind.NUMBERS and kinds.counts_rows(table, column) else kind


def _blame_totals(table: Table, columns: Sequence[int]) -> None:
    """Note a fault if the last row sums up the others, as a spreadsheet's often does."""
    last = len(table) - 1
    lone = [column for column, text in table.texts.items() if text.codes[last] not in text.codes[:last]]
    flagged = [column for column in lone if _TOTAL.fullmatch(table.cell(last, column))]
    numbers = [column for column in columns if not np.isnan(table.numbers[last, column])]
    if len(numbers) > 1 and all(_ends_in_sum(table.numbers[:, column]) for column in numbers):
        flagged = numbers
    if flagged:
        table.faults.insert(0, Fault(last, flagged[0], "this row is a total, not an example; remove it"))


def _ends_in_sum(values: Array) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        adds_up = values[-1] != 0 and math.isclose(values[-1], np.nansum(values[:-1]), rel_tol=1e-6)
    return bool(adds_up and np.count_nonzero(values[:-1]) >= 4)

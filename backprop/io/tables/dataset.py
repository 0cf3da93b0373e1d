"""From a table to a data set: choosing the target, and deciding what becomes of each other column."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, listed
from backprop.io import pixels
from backprop.io.datasets import Dataset
from backprop.io.features import Feature
from backprop.io.tables import cells, kinds, targets
from backprop.io.tables.features import input_matrix
from backprop.io.tables.kinds import Kind
from backprop.io.tables.layout import read_layout
from backprop.io.tables.reading import read_table
from backprop.io.tables.table import Fault, Table

_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class TableOptions:
    """What a user can say about a table. A column is given by its name, or its number from 1."""

    target: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()
    decimal: str | None = None


def load_table(path: Path, task: str | None, options: TableOptions) -> Dataset:
    """The data set in a CSV or .xlsx file."""
    named = [*options.ignore, *options.categorical, *options.keep, *filter(None, [options.target])]
    layout = read_layout(path, named)
    header = layout.header
    ignored, categorical, kept = map(header.columns, (options.ignore, options.categorical, options.keep))
    target = header.column(options.target) if options.target else targets.default_target(layout, ignored)
    if clash := ignored & (categorical | kept):
        raise BackpropError(f"{path}: {header.describe(min(clash))} is both ignored and asked for; drop one")
    columns = [column for column in range(len(header.names)) if column != target and column not in ignored]
    if target in categorical:
        task = task or "classify"
    may_be_classes = task != "regress" and len(set(layout.first_cells(target))) <= 2 * kinds.FEW_VALUES
    table = read_table(
        layout, [*columns, target], categorical | ({target} if may_be_classes else set()), options.decimal
    )
    skipped = targets.drop_rows_with_no_target(table, target)

    data = inputs_of(table, columns, categorical, kept)
    labels = targets.labels_of(table, target, task, beside_image=data.has_pixels)
    _blame_totals(table, [*columns, target])
    table.refuse_faults()
    return replace(
        data,
        train_y=targets.target_values(table, target, labels),
        train_x=np.ascontiguousarray(data.train_x),  # last, to keep the peak of memory down
        labels=labels,
        class_names=labels,
        target=header.names[target],
        files=(path,),
        file_columns=header.names,
        notes=(*data.notes, *skipped),
    )


def inputs_of(
    table: Table, columns: Sequence[int], categorical: Collection[int] = (), kept: Collection[int] = ()
) -> Dataset:
    """A data set of these columns, as yet with no target."""
    names = table.header.names
    found = {column: _kind(table, column, column in categorical, column in kept) for column in columns}
    used = [column for column in columns if found[column] in (Kind.NUMBERS, Kind.CATEGORIES)]
    used = used or [column for column in columns if found[column] is Kind.COUNTER]
    left_out = [f"{cells.shown(names[c])} ({found[c].value})" for c in sorted({*columns}.difference(used))]
    if not used:
        table.refuse_faults()
        cure = f"{listed(left_out, 5)} would need --keep" if columns else "add some, with commas between them"
        raise BackpropError(f"{table.header.source} has no column to learn from besides the target; {cure}")
    table.header.find(names[column] for column in used)  # refuses a name that two columns share
    features = tuple(_feature(table, column, found[column]) for column in used)
    x, rare = input_matrix(table, used, features)

    notes = [f"left out: {listed(left_out, 20)}; --keep brings a column back"] if left_out else []
    rising = [names[c] for c in used if found[c] is Kind.NUMBERS and kinds.may_count_rows(table, c)]
    for name in rising if len(used) > 1 else ():
        notes.append(
            f"{cells.shown(name)} always rises, so it is a measurement that the file is sorted by, or a row"
            " number; it is used, so --ignore it if it is a row number"
        )
    if crowded := [cells.shown(feature.name) for feature, count in zip(features, rare, strict=True) if count]:
        notes.append(
            f"treated as missing: all but the {kinds.MAX_CATEGORIES} commonest of {listed(crowded, 8)}"
        )
    x, shape = pixels.as_square_images(x) if x.shape[1] == len(features) else (x, None)
    return Dataset(x, np.zeros(0), image_shape=shape, features=features, notes=tuple(notes))


def _kind(table: Table, column: int, is_categorical: bool, is_kept: bool) -> Kind:
    if is_categorical:
        return Kind.CATEGORIES if table.read_labels(column).spellings else Kind.EMPTY
    kind = kinds.kind_of(table, column, "or give --categorical or --ignore for the column")
    if is_kept:
        return Kind.CATEGORIES if kind is Kind.NAMES else kind
    return Kind.COUNTER if kind is Kind.NUMBERS and kinds.counts_rows(table, column) else kind


def _feature(table: Table, column: int, kind: Kind) -> Feature:
    name = table.header.names[column]
    if kind is not Kind.CATEGORIES:
        return Feature(name, unit=table.unit(column))
    return Feature(
        name, kinds.sorted_labels(table.read_labels(column), table.header.source, kinds.MAX_CATEGORIES)
    )


def _blame_totals(table: Table, columns: Sequence[int]) -> None:
    """Note a fault if the last row sums up the others, as a spreadsheet's often does."""
    last = len(table) - 1
    flagged = [
        column
        for column, text in table.texts.items()
        if _TOTAL.fullmatch(table.cell(last, column)) and text.codes[last] not in text.codes[:last]
    ]
    numbers = [column for column in columns if not np.isnan(table.numbers[last, column])]
    if len(numbers) > 1 and all(_ends_in_sum(table.numbers[:, column]) for column in numbers):
        flagged = numbers
    if flagged:
        table.faults.insert(0, Fault(last, flagged[0], "this row is a total, not an example; remove it"))


def _ends_in_sum(values: Array) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        adds_up = values[-1] != 0 and math.isclose(values[-1], np.nansum(values[:-1]), rel_tol=1e-6)
    return bool(adds_up and np.count_nonzero(values[:-1]) >= 4)

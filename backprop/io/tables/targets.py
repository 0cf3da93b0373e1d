"""A table's target column: which it is, whether it holds classes or numbers, and its values."""

from collections.abc import Collection, Sequence

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, listed, option, plural
from backprop.io.features import MAX_CLASSES
from backprop.io.tables import cells, kinds
from backprop.io.tables.kinds import Kind
from backprop.io.tables.layout import TARGET_NAMES, Layout
from backprop.io.tables.table import Table

_MNIST_WIDTH = 1 + 28 * 28


def default_target(layout: Layout, ignored: Collection[int] = ()) -> int:
    """The column called label, target or class; failing that, the last."""
    for column in layout.header.find(TARGET_NAMES):
        if column is not None and column not in ignored:
            return column
    last = max({*range(len(layout.header.names))}.difference(ignored), default=0)
    # MNIST's tables put the label at either end. The other end is a corner pixel, which is nearly always 0.
    if last + 1 == _MNIST_WIDTH and layout.first_cells(0).count("0") < layout.first_cells(last).count("0"):
        return 0
    return last


def drop_rows_with_no_target(table: Table, column: int) -> list[str]:
    """Returns a line that counts them, if there were any."""
    missing = np.isnan(table.numbers[:, column])
    if text := table.texts.get(column):
        blank = [table.is_missing(cell) for cell in text.spellings]
        words = [cell for cell in text.spellings if not (table.is_missing(cell) or cells.is_number(cell))]
        has_numbers = (~missing & (text.codes < 0)).any() or len(words) + sum(blank) < len(blank)
        if has_numbers and all(map(cells.is_placeholder, words)):  # among numbers, "-" is no class
            blank = [table.is_missing(cell) or cell in words for cell in text.spellings]
        missing = (missing & (text.codes < 0)) | text.where(blank)
    if missing.all():
        table.refuse_faults()
        raise BackpropError(
            f"{table.header.source}: the target, {table.header.describe(column)}, is empty; fill it in,"
            f" or choose another {option('target')}"
        )
    if not (count := int(missing.sum())):
        return []
    spelt = {table.cell(row, column) for row in np.flatnonzero(missing)[:100].tolist()} - {""}
    table.keep_rows(~missing)
    doubt = f" ({listed(sorted(map(repr, spelt)), 3)}); if that is a value, give {option('missing')}"
    return [f"skipped: {plural(count, 'row')} with no target{doubt if spelt else ''}"]


def labels_of(table: Table, column: int, task: str | None, beside_image: bool) -> tuple[str, ...] | None:
    """The target's classes, or None if it is a number to regress on."""
    if task is None:
        kind = kinds.kind_of(table, column, f"or give {option('task', 'classify')}")
        if kind is Kind.NAMES and len(table.texts[column].spellings) > max(len(table) / 2, kinds.FEW_VALUES):
            problem = f"is neither a number nor a class; set {option('target')} or {option('task')}"
            table.blame(table.read_numbers(column)[:1], column, problem)
            return None
        if kind is Kind.NUMBERS and not _are_classes(table, column, beside_image):
            return None
    elif task == "regress":
        read_as_numbers(table, column)
        return None
    text = table.read_labels(column)
    if len(text.spellings) > MAX_CLASSES:
        raise BackpropError(
            f"{table.header.source}: {cells.shown(table.header.names[column])} has {len(text.spellings):,}"
            f" different values, and the limit is {MAX_CLASSES} classes; choose another {option('target')},"
            f" or {option('task', 'regress')}"
        )
    return kinds.sorted_labels(text, table.header.source, MAX_CLASSES)


def read_as_numbers(table: Table, column: int) -> None:
    """Read a target that must be numbers."""
    kinds.blame_words(table, table.read_numbers(column, table.unit(column)), column, "or leave it blank")


def _are_classes(table: Table, column: int, beside_image: bool) -> bool:
    """Whole numbers are classes if they are few and repeat, are named so, or label images."""
    by_role = beside_image or cells.name_key(table.header.names[column]) in ("label", "class")
    for values in (table.numbers[:2000, column], table.numbers[:, column]):  # the first spares most a sort
        different = np.unique(values[~np.isnan(values)])
        are_few = len(different) <= kinds.FEW_VALUES and kinds.repeat(len(different), len(table))
        are_whole = not (different % 1).any()
        if not ((are_few and (are_whole or by_role)) or (by_role and are_whole)):
            return False
    return len(different) <= MAX_CLASSES


def target_values(table: Table, column: int, labels: Sequence[str] | None) -> Array:
    """Each row's index among `labels`, or for None its number."""
    if labels is None:
        return table.numbers[:, column].copy()
    indices = kinds.match_labels(table.read_labels(column), labels, table.header.source)
    problem = f"is none of the model's classes ({listed(labels, 10)}); correct it, or train on such rows"
    table.blame(np.flatnonzero(indices < 0), column, problem)
    return indices

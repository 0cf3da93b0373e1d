"""Whether a table's numbers have a decimal point or a decimal comma."""

import re
from collections.abc import Iterable, Iterator, Sequence

from backprop.errors import BackpropError, look_up
from backprop.io.tables import cells
from backprop.io.tables.layout import Layout
from backprop.io.tables.rows import Row

MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def decimal_mark(layout: Layout, columns: Sequence[int], given: str | None) -> str:
    """The mark that is `given`, or else that of the first number that reads only one way.

    `1,5` and `0.250` do; `1,500` and `1.700` do not.
    """
    if given is not None:
        return look_up("decimal mark", given, MARKS)
    if layout.file.sheet is not None:
        return "."
    if layout.separator == "," and not any("," in "".join(row.cells) for row in layout.sample):
        return "."
    doubtful = None
    for row, column, point, comma in _readings(layout.rows() if _has_marks(layout) else (), columns):
        if point is None or comma is None:
            return "," if point is None else "."
        # Spreadsheets separate with semicolons where the comma is decimal, and otherwise use a point.
        if doubtful is None and ("." if layout.separator == ";" else ",") in row.cell(column):
            doubtful = (
                f"{layout.file.path}, line {row.line}, {layout.header.describe(column)}:"
                f" {cells.shown(row.cell(column))} is ambiguous; give --decimal point if it is"
                f" {cells.spell(point)}, or --decimal comma if it is {cells.spell(comma)}"
            )
    if doubtful:
        raise BackpropError(doubtful)
    return "," if layout.separator == ";" else "."


def _has_marks(layout: Layout) -> bool:
    """False for whole numbers only, which is much quicker to see in the bytes."""
    with open(layout.file.path, "rb") as file:
        return any(b"." in block or b"," in block for block in iter(lambda: file.read(1 << 20), b""))


def _readings(
    rows: Iterable[Row], columns: Sequence[int]
) -> Iterator[tuple[Row, int, float | None, float | None]]:
    """(row, column, value with a point, value with a comma) for each cell where the two differ."""
    for row in rows:
        if re.search("[.,]", "".join(map(row.cell, columns))):
            for column in columns:
                point, comma = (cells.read_number(row.cell(column), mark) for mark in ".,")
                if point != comma:
                    yield row, column, point, comma

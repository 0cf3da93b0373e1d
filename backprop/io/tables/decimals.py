"""Whether a table's numbers have a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from backprop.io.tables import cells
from backprop.io.tables.layout import Layout
from backprop.io.tables.rows import Row

_GROUPED = re.compile(r"-?(\d{1,3}|[1-9]\d{0,2}(\.\d{3})+)")


def decimal_mark(layout: Layout, columns: Sequence[int]) -> str:
    """The mark that the numbers in `columns` use, or an error if nothing in the file tells."""
    if mark := _proven_mark(layout, columns):
        return mark
    for row, column, point, comma in _readings(layout, columns):
        if "," in row.cell(column):
            if layout.separator == ";":  # spreadsheets use it because the comma is their decimal mark
                return ","
            raise layout.bad_cell(row, column, f"could be {point:g} or {comma:g}; write it with no comma")
    return "."


def refuse_doubtful_points(layout: Layout, columns: Sequence[int]) -> None:
    """Where semicolons are used, `950` above `1.200` may well mean 1200, unless a decimal says otherwise."""
    for column in columns:
        first = [cell.strip() for cell in layout.first_cells(column)]
        if all(map(_GROUPED.fullmatch, first)) and any(cell.isdigit() and len(cell) == 3 for cell in first):
            row = next((row for row in layout.sample if "." in row.cell(column)), None)
            if row and _proven_mark(layout, columns) is None:
                raise layout.bad_cell(row, column, "could be thousands or decimals; write 1200 or 1,2")


def _proven_mark(layout: Layout, columns: Sequence[int]) -> str | None:
    """The mark of the first number that can be read only one way: `1,5` can, `1,500` cannot."""
    for _, _, point, comma in _readings(layout, columns):
        if point is None or comma is None:
            return "," if point is None else "."
    return None


def _readings(
    layout: Layout, columns: Sequence[int]
) -> Iterator[tuple[Row, int, float | None, float | None]]:
    """(row, column, value with a point, value with a comma) for each cell where the two differ."""
    with open(layout.path, "rb") as file:
        marks = [mark for mark in (b".", b",") if mark != layout.separator.encode()] + [b'"']
        if not any(mark in block for block in iter(lambda: file.read(1 << 20), b"") for mark in marks):
            return  # whole numbers only, which is much quicker to see in the bytes
    for row in layout.rows():
        if re.search("[.,]", "".join(row.cells)):
            for column in columns:
                point, comma = (cells.read_number(row.cell(column), mark) for mark in ".,")
                if point != comma:
                    yield row, column, point, comma

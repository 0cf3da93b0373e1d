"""Telling a table's header from the titles above it and the data below."""

from __future__ import annotations

import itertools
from pathlib import Path

from backprop.errors import BackpropError
from backprop.io.tables import cells
from backprop.io.tables.rows import Row, usual_width


def find_header(path: Path, rows: list[Row], expected: set[str]) -> tuple[Row | None, list[Row]]:
    """Split a file's first rows into the header, if there is one, and the data. Titles are dropped.

    `expected` holds the keys of names that would mark a row as the header.
    """
    width = usual_width(rows)
    tail = rows[len(rows) // 2 :][-5:]
    numeric = [c for c in range(width) if 2 * sum(cells.is_number(row.cell(c)) for row in tail) >= len(tail)]

    def is_complete(row: Row) -> bool:
        full = row.width >= width and 2 * row.filled >= width
        return full and all(cells.is_number(row.cell(column)) for column in numeric)

    start = next((index for index, row in enumerate(rows) if is_complete(row)), 0)
    first = rows[start]
    candidates = [
        row
        for index, row in enumerate(rows[: start + 1])
        if (row.filled > 1 or row.width == width) and _holds_names(row, rows[index + 1 :], numeric, expected)
    ]
    if candidates:
        # The first of the fullest, so that a row of units below the names is an error and not the header.
        header = max(candidates, key=lambda row: (row.width <= len(first.cells), row.filled))
        return header, [row for row in rows if row.line > header.line]

    titles = itertools.takewhile(lambda row: row.filled == 1 and cells.is_word(row.cells[0]), rows[:start])
    data = rows[len(list(titles)) :]
    if doubtful := _doubtful_cells(data[0], data[1:], numeric):
        column = doubtful[0]
        raise BackpropError(
            f"{path}, line {data[0].line}, column {column + 1}: {cells.shown(data[0].cell(column))} is unlike"
            " the cells below it; correct it, or give the file a header with a letter in every name"
        )
    return None, data


def _holds_names(row: Row, below: list[Row], numeric: list[int], expected: set[str]) -> bool:
    words = [column for column, cell in enumerate(row.cells) if cells.is_word(cell)]
    if any(cells.name_key(row.cells[c]) in expected and _is_unique(row, below, c) for c in words):
        return True
    if not numeric:
        return bool(words) and all(_is_unique(row, below, column) for column in words)
    word_over_numbers = not set(words).isdisjoint(numeric)
    if not any(cells.is_number(row.cell(column)) for column in numeric):
        return word_over_numbers
    # pandas calls unnamed columns 0, 1, 2, ..., which a short row of data could also be.
    numbers = [cell.strip() for cell in row.cells if cells.is_number(cell)]
    if len(numbers) < 2 or numbers != [str(n) for n in range(len(numbers))]:
        return False
    fractions = sum(cells.whole_value(other.cell(c)) is None for other in below[:10] for c in numeric[:2])
    return len(numbers) >= 8 or not row.cells[0] or word_over_numbers or fractions >= 12


def _doubtful_cells(row: Row, below: list[Row], numeric: list[int]) -> list[int]:
    """The columns in which `row` could be either a header or faulty data."""
    words = [column for column, cell in enumerate(row.cells) if cells.is_word(cell)]
    if over_numbers := sorted(set(words).intersection(numeric)):
        return over_numbers
    # Years or wavelengths as names, beside the name of a column of classes.
    values = [cells.whole_value(row.cell(column)) for column in numeric]
    whole = [value for value in values if value is not None]
    if len(whole) < max(len(values), 3) or whole != sorted(set(whole)):
        return []
    few = [column for column in words if 4 * len({other.cell(column) for other in below}) <= len(below)]
    return [column for column in few if below and _is_unique(row, below, column)]


def _is_unique(row: Row, below: list[Row], column: int) -> bool:
    return all(other.cell(column) != row.cells[column] for other in below)

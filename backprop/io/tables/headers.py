"""Telling a table's header from the titles above it and the data below."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from backprop.errors import BackpropError
from backprop.io.tables import cells
from backprop.io.tables.rows import Row, usual_length


def holds_numbers(rows: Sequence[Row], column: int) -> bool:
    """Whether a column has numbers in these rows, and no more words than numbers."""
    numbers = sum(cells.is_number(row.cell(column)) for row in rows)
    return numbers == len(rows) or numbers >= max(1, sum(cells.is_word(row.cell(column)) for row in rows))


def find_header(path: Path, rows: list[Row], expected: set[str]) -> tuple[Row | None, list[Row]]:
    """Split a file's first rows into the header, if there is one, and the data. Titles are dropped.

    `expected` holds the keys of names that would mark a row as the header.
    """
    length, tail = usual_length(rows), rows[len(rows) // 2 :][-8:]
    numeric = [column for column in range(length) if holds_numbers(tail, column)]
    usually_filled = sorted(row.filled for row in tail)[len(tail) // 2]

    def is_data(row: Row) -> bool:
        numbers = sum(cells.is_number(row.cell(column)) for column in numeric)
        full = len(row.cells) >= length and 2 * row.filled > usually_filled
        return full and (2 * numbers > len(numeric) or not numeric)

    start = next((index for index, row in enumerate(rows) if is_data(row)), 0)
    candidates = [
        row
        for index, row in enumerate(rows[: start + 1])
        if (row.filled > 1 or usually_filled == 1) and _holds_names(row, rows[index + 1 :], numeric, expected)
    ]
    if candidates:
        # The first of the fullest, so that a row of units below the names is a fault and not the header.
        header = max(candidates, key=lambda row: (row.width <= length, row.filled))
        return header, [row for row in rows if row.line > header.line]

    titles = itertools.takewhile(lambda row: row.filled == 1 and cells.is_word(row.cells[0]), rows[:start])
    first, *below = data = rows[len(list(titles)) :]
    for column in _lone_words(first, below):
        if column in numeric or _could_name_years(first, below, numeric, column):
            raise BackpropError(
                f"{path}, line {first.line}, column {column + 1}: {cells.shown(first.cell(column))} is unlike"
                " the cells below it; correct it, or give the file a header with a letter in every name"
            )
    return None, data


def _holds_names(row: Row, below: list[Row], numeric: list[int], expected: set[str]) -> bool:
    words = _lone_words(row, below)
    if any(cells.name_key(row.cells[column]) in expected for column in words):
        return True
    if not numeric:
        return bool(words) and len(words) == sum(map(_could_be_name, row.cells))
    word_over_numbers = not set(words).isdisjoint(numeric)
    numbers = [row.cell(column).strip() for column in numeric if cells.is_number(row.cell(column))]
    if not numbers or 2 * len(numbers) < len(set(words).intersection(numeric)):
        return word_over_numbers
    # pandas calls unnamed columns 0, 1, 2, ..., which a short row of data could also be.
    numbers = [cell.strip() for cell in row.cells if cells.is_number(cell)]
    if len(numbers) < 2 or numbers != [str(n) for n in range(len(numbers))]:
        return False
    fractions = sum(not _is_whole(other.cell(column)) for other in below[:10] for column in numeric[:2])
    return len(numbers) >= 8 or not row.cells[0] or word_over_numbers or fractions >= 12


def _could_be_name(cell: str) -> bool:
    return cells.is_word(cell) and not cells.is_placeholder(cell)


def _lone_words(row: Row, below: list[Row]) -> list[int]:
    """The columns in which `row` has a word that, like a name, hardly comes again."""
    return [
        column
        for column, cell in enumerate(row.cells)
        if _could_be_name(cell)
        and not any(other.cell(column) == cell and other.cells != row.cells for other in below)
        and 10 * sum(other.cell(column) == cell for other in below) <= len(below)
    ]


def _could_name_years(row: Row, below: list[Row], numeric: list[int], column: int) -> bool:
    """Whether `row` could be years or wavelengths, beside the name of a column of classes."""
    years = [int(row.cell(c)) for c in numeric if row.cell(c).strip().isdecimal()]
    rising = len(years) >= max(len(numeric), 3) and years == sorted(set(years))
    return rising and 0 < 4 * len({other.cell(column) for other in below}) <= len(below)


def _is_whole(cell: str) -> bool:
    return cell.strip().lstrip("-").isdecimal()

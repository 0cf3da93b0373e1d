"""Telling what separates a table's cells."""

from __future__ import annotations

import itertools
from pathlib import Path

from backprop.errors import BackpropError
from backprop.io.tables import cells
from backprop.io.tables.rows import MAX_COLUMNS, Row, read_rows, usual_width

_SAMPLE_ROWS, _SAMPLE_CHARACTERS, _FEWEST_SAMPLE_ROWS = 200, 1 << 16, 20


def _sample(path: Path, separator: str) -> list[Row]:
    rows: list[Row] = []
    characters = 0
    for row in itertools.islice(read_rows(path, separator), _SAMPLE_ROWS):
        rows.append(row)
        characters += sum(map(len, row.cells)) + len(row.cells)
        if (characters > _SAMPLE_CHARACTERS and len(rows) >= _FEWEST_SAMPLE_ROWS) or row.width > MAX_COLUMNS:
            break
    return rows


def find_separator(path: Path, expected: set[str]) -> tuple[str, list[Row]]:
    """The separator that splits the rows so that most characters fall in numbers, and the first rows."""
    samples, failures = {}, []
    for separator in "\t;,| ":
        try:
            samples[separator] = _sample(path, separator)
        except BackpropError as error:  # to the wrong separator, a wide row is one overlong cell
            failures.append(error)
    samples = {separator: rows for separator, rows in samples.items() if rows}
    if failures and not any(usual_width(rows) > 1 for rows in samples.values()):
        raise failures[0]
    if not samples:
        raise BackpropError(f"{path} is empty; export the table again")
    whole = samples.get(";", [])
    if whole and cells.name_key(";".join(whole[0].cells)) in expected and usual_width(whole) == 1:
        return ";", whole  # one column, so any commas are decimal

    def characters_in_numbers(separator: str) -> int:
        tail = [cell for row in samples[separator][-10:] for cell in row.cells[:50]]
        return -1 if separator == " " else sum(len(cell) for cell in tail if cells.is_number(cell))

    splitting = [separator for separator, rows in samples.items() if usual_width(rows) > 1]
    best = max(splitting, key=characters_in_numbers, default=next(iter(samples)))
    return best, samples[best]

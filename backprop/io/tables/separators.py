"""Telling what separates a table's cells."""

import itertools

from backprop.errors import BackpropError
from backprop.io.tables import cells
from backprop.io.tables.rows import MAX_COLUMNS, Row, TableFile, usual_length

_SAMPLE_ROWS, _SAMPLE_CHARACTERS, _FEWEST_SAMPLE_ROWS = 200, 1 << 16, 20


def find_separator(file: TableFile, expected: set[str]) -> tuple[str, list[Row]]:
    """The separator that splits the rows so that most characters fall in numbers, and the first rows."""
    samples, failures = {}, []
    for separator in "\t;,| " if file.sheet is None else ",":
        try:
            if rows := _sample(file, separator):
                samples[separator] = rows
        except BackpropError as error:  # to the wrong separator, a wide row is one overlong cell
            failures.append(error)
    splitting = [separator for separator, rows in samples.items() if usual_length(rows) > 1]
    if failures and not splitting:
        raise failures[0]
    if not samples:
        raise BackpropError(f"{file.path} is empty; export the table again")
    whole = samples.get(";", [])
    if whole and cells.name_key(";".join(whole[0].cells)) in expected and usual_length(whole) == 1:
        return ";", whole  # one column, so any commas are decimal

    def characters_in_numbers(separator: str) -> float:
        rows = samples[separator][1:] or samples[separator]  # less what may be a header
        tail = [cell for row in rows[-10:] for cell in row.cells[:50]]
        numbers = [cell for cell in tail if cells.is_number(cell) and not cell.endswith(",")]
        if separator == " ":  # spaces also fall inside cells, so they must do far better than the others
            return sum(map(len, numbers)) / 2 if 2 * len(numbers) > len(tail) else -1
        return sum(map(len, numbers))

    best = max(splitting, key=characters_in_numbers, default=next(iter(samples)))
    return best, samples[best]


def _sample(file: TableFile, separator: str) -> list[Row]:
    rows: list[Row] = []
    characters = 0
    for row in itertools.islice(file.rows(separator), _SAMPLE_ROWS):
        rows.append(row)
        characters += sum(map(len, row.cells)) + len(row.cells)
        if (characters > _SAMPLE_CHARACTERS and len(rows) >= _FEWEST_SAMPLE_ROWS) or row.width > MAX_COLUMNS:
            break
    return rows

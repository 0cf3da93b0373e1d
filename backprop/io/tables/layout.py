"""How a CSV file is laid out: its separator, its header if it has one, and where the data starts."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from backprop.errors import BackpropError, unknown
from backprop.io.tables import cells
from backprop.io.tables.headers import find_header
from backprop.io.tables.rows import MAX_COLUMNS, Row, read_rows, usual_width
from backprop.io.tables.separators import find_separator

MAX_BYTES = 1 << 30
TARGET_NAMES = ("label", "target", "class")


@dataclass(frozen=True)
class Layout:
    """What the first rows of a table say about the rest."""

    path: Path
    separator: str
    names: tuple[str, ...]  # a column that has none is called "column 3"
    has_header: bool
    sample: tuple[Row, ...]  # the first rows of data

    def rows(self) -> Iterator[Row]:
        """Every row of data."""
        return read_rows(self.path, self.separator, first_line=self.sample[0].line)

    def first_cells(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.sample]

    def holds_text(self, column: int) -> bool:
        """Whether the column starts with more words than numbers."""
        first = self.first_cells(column)
        if all(map(cells.is_number, first[:5])):  # spares a wide table the count
            return False
        return sum(map(cells.is_word, first)) > sum(map(cells.is_number, first))

    def find(self, names: Iterable[str]) -> list[int | None]:
        """Where each name is, or None. Case and spaces count only when two columns differ in nothing else."""
        places: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            places.setdefault(cells.name_key(name), []).append(column)
        found = []
        for name in names:
            alike = places.get(cells.name_key(name), [])
            alike = [column for column in alike if self.names[column] == name] or alike
            if len(alike) > 1:
                raise BackpropError(
                    f"{self.path}: columns {alike[0] + 1} and {alike[1] + 1} are both called"
                    f" {cells.shown(name)}; the header must be one row of different names"
                )
            found.append(alike[0] if alike else None)
        return found

    def column(self, name: str) -> int:
        """The column that a user means by a name, or by a number counted from 1."""
        (found,) = self.find([name])
        if found is not None:
            return found
        if re.fullmatch(r"[0-9]{1,9}", name) and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise BackpropError(f"{self.path}: {unknown('column', name, self.names)}")

    def error(self, line: int, column: int, problem: str) -> BackpropError:
        """The error for one cell."""
        name = self.names[column]
        named = "" if name == unnamed(column) else f" ({cells.shown(name)})"
        return BackpropError(f"{self.path}, line {line}, column {column + 1}{named}: {problem}")

    def bad_cell(self, row: Row, column: int, problem: str) -> BackpropError:
        """The error that quotes a cell and says its `problem`, unless the cell is simply missing."""
        cell = row.cells[column].strip()
        if cells.is_missing(cell):
            problem = "is a missing value; fill it in, remove the line, or train with --ignore for the column"
        return self.error(row.line, column, f"{cells.shown(cell) if cell else 'a blank cell'} {problem}")

    def error_at_row(self, index: int, column: int, problem: str) -> BackpropError:
        """The error for a cell in the `index`th row of data."""
        return self.error(next(itertools.islice(self.rows(), index, None)).line, column, problem)


def unnamed(column: int) -> str:
    """What we call a column that has no name."""
    return f"column {column + 1}"


def is_unnamed(name: str) -> bool:
    """Whether `name` is one that `unnamed` gives."""
    return bool(re.fullmatch(r"column [1-9][0-9]{0,8}", name))


def read_layout(path: Path, expected_names: Sequence[str] = ()) -> Layout:
    """Work out the layout from the first rows. Names that the caller expects help to recognise the header."""
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise BackpropError(f"{path} {problem}; give a CSV file or a folder of idx files")
    if path.stat().st_size > MAX_BYTES:
        raise BackpropError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB; use some of its rows")
    expected = set(map(cells.name_key, expected_names))
    separator, rows = find_separator(path, expected)
    if usual_width(rows) > MAX_COLUMNS:
        raise BackpropError(
            f"{path} has more than the limit of {MAX_COLUMNS:,} columns; put one example a line"
        )
    header, data = find_header(path, rows, expected | set(TARGET_NAMES))
    if not data:
        raise BackpropError(f"{path} has no rows of data; put one example a line below the header")
    if header is None:
        names = [unnamed(column) for column in range(usual_width(data))]
    else:
        if any(map(cells.is_garbled, header.cells)):
            raise BackpropError(
                f'{path}, line {header.line}: control characters; save the table as "CSV UTF-8"'
            )
        # np.savetxt starts its header with "# ". Spaces round "=" are kept for one-hot columns' names.
        names = [
            re.sub(" ?= ?", "=", cells.tidy(name)).removeprefix("# ") for name in header.cells[: header.width]
        ]
        names = [name or unnamed(column) for column, name in enumerate(names)]
    return Layout(path, separator, tuple(names), header is not None, tuple(data))

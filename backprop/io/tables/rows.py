"""The rows of a CSV file, with their line numbers."""

from __future__ import annotations

import csv
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from backprop.errors import BackpropError

ENCODING = "utf-8-sig"
MAX_LINE_LENGTH = 1 << 22
MAX_COLUMNS = 100_000


class Row(NamedTuple):
    """A row that is not empty."""

    line: int  # where it starts, counting from 1 as an editor does
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def width(self) -> int:
        """The number of cells, less any blank ones at the end."""
        width = len(self.cells)
        while not self.cells[width - 1].strip():
            width -= 1
        return width

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest width among `rows`."""
    widths = Counter(row.width for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def read_rows(path: Path, separator: str, first_line: int = 1) -> Iterator[Row]:
    """The rows from `first_line` on, less the empty ones."""
    line = first_line
    with open(path, encoding=ENCODING) as file:
        lines = itertools.islice(_lines(file), first_line - 1, None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    yield Row(line, row)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise BackpropError(
                f"{path}, line {line}: {error}; is it a table, with every quote closed?"
            ) from None
        except UnicodeDecodeError:
            raise BackpropError(f'{path} is not UTF-8 text; save the table as "CSV UTF-8"') from None


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise csv.Error(f"line longer than the limit of {MAX_LINE_LENGTH:,} characters")
        yield line

"""The rows of a CSV file or an Excel sheet, with their line numbers."""

import csv
import io
import itertools
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from backprop.errors import BackpropError, require
from backprop.io.tables import cells

ENCODING = "utf-8-sig"
MAX_BYTES = 1 << 30
MAX_SHEET_BYTES = 1 << 28  # unpacked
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


def usual_length(rows: Sequence[Row]) -> int:
    """The commonest number of cells among `rows`."""
    lengths = Counter(len(row.cells) for row in rows)
    return max(lengths, key=lambda length: (lengths[length], length))


class TableFile:
    """A table's text. A workbook's first sheet becomes CSV in memory, so that one reader serves both."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise BackpropError(
                f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB; use some of its rows"
            )
        self.path = path
        self.sheet = _first_sheet(path) if path.suffix.lower() in (".xlsx", ".xlsm") else None

    def open(self) -> TextIO:
        return open(self.path, encoding=ENCODING) if self.sheet is None else io.StringIO(self.sheet)

    def rows(self, separator: str, first_line: int = 1) -> Iterator[Row]:
        """The rows from `first_line` on, less the empty ones. A space stands for any spaces and tabs."""
        line = first_line
        with self.open() as file:
            lines: Iterator[str] = itertools.islice(_lines(file), first_line - 1, None)
            if separator == " ":
                lines = (text.replace("\t", " ").strip() + "\n" for text in lines)
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            try:
                for row in reader:
                    if any(map(str.strip, row)):
                        yield Row(line, row)
                    line = first_line + reader.line_num
            except csv.Error as error:
                raise BackpropError(
                    f"{self.path}, line {line}: {error}; is it a table, with every quote closed?"
                ) from None
            except UnicodeDecodeError:
                raise BackpropError(f'{self.path} is not UTF-8 text; save the table as "CSV UTF-8"') from None


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise csv.Error(f"line longer than the limit of {MAX_LINE_LENGTH:,} characters")
        yield line


def _first_sheet(path: Path) -> str:
    openpyxl = require("openpyxl", "xlsx")
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and other things that we do not read
        try:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_SHEET_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_SHEET_BYTES >> 20} MiB")
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
            sheet.reset_dimensions()  # some programs record the wrong size
            rows = [["" if v is None else cells.tidy(str(v)) for v in row] for row in sheet.values]
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise BackpropError(f'cannot read {path} as .xlsx ({error}); save it as "CSV UTF-8"') from None
    width, text = max(map(len, rows), default=0), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()

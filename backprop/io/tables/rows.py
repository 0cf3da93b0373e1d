"""The rows of a CSV file or an Excel sheet, with their line numbers."""

import codecs
import csv
import io
import itertools
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from backprop.errors import BackpropError, option, require, unknown
from backprop.io.options import Reading
from backprop.io.tables import cells
from backprop.io.writing import csv_text

SPREADSHEETS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
MAX_BYTES = 1 << 30
MAX_SHEET_BYTES = 1 << 28  # unpacked
MAX_LINE_LENGTH = 1 << 22
MAX_COLUMNS = 100_000


class Row(NamedTuple):
    line: int  # where it starts, counting from 1 as an editor does
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def width(self) -> int:
        """The number of cells, less any blank ones at the end."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def usual_length(rows: Sequence[Row]) -> int:
    """The commonest number of cells among `rows`."""
    lengths = Counter(len(row.cells) for row in rows)
    return max(lengths, key=lambda length: (lengths[length], length))


class TableFile:
    """A table's text. A workbook's sheet becomes CSV in memory, so that one reader serves both."""

    def __init__(self, path: Path, options: Reading) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise BackpropError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB; use fewer rows")
        self.path, self.encoding = path, options.encoding or "utf-8"
        try:
            self.encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
        except LookupError:
            raise unknown("encoding", self.encoding, ["utf-8", "cp1252", "latin-1", "utf-16"]) from None
        self.sheet: str | None = None
        self.sheet_name = ""
        if path.suffix.lower() in SPREADSHEETS:
            self.sheet_name, self.sheet = _sheet(path, options.sheet)
        if options.sheet is not None and self.sheet is None:
            raise BackpropError(f"{option('sheet')} is for a spreadsheet, and {path} is text; drop it")

    def open(self) -> TextIO:
        return open(self.path, encoding=self.encoding) if self.sheet is None else io.StringIO(self.sheet)

    def rows(self, separator: str, first_line: int = 1, blanks: bool = False) -> Iterator[Row]:
        """The rows from `first_line` on. A space stands for any spaces and tabs.

        Empty lines are skipped. So are rows of only separators, unless `blanks` and other rows follow.
        """
        line, waiting = first_line, list[Row]()
        with self.open() as file:
            lines: Iterator[str] = itertools.islice(_lines(file), first_line - 1, None)
            if separator == " ":
                lines = (text.replace("\t", " ").strip() + "\n" for text in lines)
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            try:
                for row in reader:
                    if any(map(str.strip, row)):
                        yield from (*waiting, Row(line, row))
                        waiting = []
                    elif blanks and len(row) > 1:
                        waiting.append(Row(line, row))
                    line = first_line + reader.line_num
            except csv.Error as error:
                raise BackpropError(f"{self.path}, line {line}: {error}; is every quote closed?") from None
            except UnicodeError:
                raise BackpropError(
                    f"{self.path} is not {self.encoding.removesuffix('-sig').upper()} text; save the table as"
                    f' "CSV UTF-8", or name its encoding, as in {option("encoding", "cp1252")}'
                ) from None


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise csv.Error(f"line longer than the limit of {MAX_LINE_LENGTH:,} characters")
        yield line


def _sheet(path: Path, name: str | None) -> tuple[str, str]:
    """The name and the CSV text of that sheet, or else of the first that is visible."""
    calamine = require("python_calamine", "xlsx")
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                if sum(member.file_size for member in packed.infolist()) > MAX_SHEET_BYTES:
                    raise ValueError(f"it unpacks to more than the limit of {MAX_SHEET_BYTES >> 20} MiB")
        with calamine.load_workbook(path) as book:
            sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
            visible = (each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible)
            if (name := name or next(visible, sheets[0].name)) not in book.sheet_names:
                raise unknown("sheet", name, book.sheet_names)
            has_merges = path.suffix.lower() != ".ods"  # calamine cannot see that format's
            sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            above, rows = sheet.start or (0, 0), sheet.to_python()
            merged = sheet.merged_cell_ranges if has_merges else ()
            for (top, left), (bottom, _) in merged:  # each fills all its rows
                top, bottom, left = top - above[0], bottom - above[0], left - above[1]
                for row in rows[top + 1 : bottom + 1] if top >= 0 and 0 <= left < sheet.width else ():
                    row[left] = rows[top][left]
    except (calamine.CalamineError, zipfile.BadZipFile, ValueError, IndexError) as error:
        raise BackpropError(f"cannot read {path} as {path.suffix} ({error})") from None
    text = csv_text(rows, lambda cell: cells.spell(cell) if type(cell) is float else cells.tidy(str(cell)))
    return name, "\n" * above[0] + text  # so that a line's number is the sheet's own

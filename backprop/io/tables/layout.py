"""How a table's file is laid out: its separator, its header if it has one, and where the data starts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from backprop.errors import BackpropError
from backprop.io.features import unnamed
from backprop.io.tables import cells
from backprop.io.tables.headers import find_header
from backprop.io.tables.rows import MAX_COLUMNS, Row, TableFile, usual_length
from backprop.io.tables.separators import find_separator
from backprop.io.tables.table import Header

TARGET_NAMES = ("label", "target", "class")


class Layout(NamedTuple):
    """What the first rows of a table say about the rest."""

    file: TableFile
    separator: str
    header: Header
    sample: list[Row]  # the first rows of data

    def rows(self) -> Iterator[Row]:
        """Every row of data."""
        return self.file.rows(self.separator, first_line=self.sample[0].line)

    def first_cells(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.sample]


def read_layout(path: Path, expected_names: Sequence[str] = ()) -> Layout:
    """Work out the layout from the first rows. Names that the caller expects help to recognise the header."""
    file, expected = TableFile(path), set(map(cells.name_key, expected_names))
    separator, rows = find_separator(file, expected)
    if usual_length(rows) > MAX_COLUMNS:
        raise BackpropError(
            f"{path} has more than the limit of {MAX_COLUMNS:,} columns; put one example a line"
        )
    header, data = find_header(path, rows, expected | set(TARGET_NAMES))
    if not data:
        raise BackpropError(f"{path} has no rows of data; put one example a line below the header")
    if header is None:
        names = [""] * min(usual_length(data), max(row.width for row in data))
    elif any(map(cells.is_garbled, header.cells)):
        raise BackpropError(f'{path}, line {header.line}: control characters; save the table as "CSV UTF-8"')
    else:
        names = [cells.tidy(name).removeprefix("# ") for name in header.cells[: header.width]]  # np.savetxt's
    names = [name or unnamed(column) for column, name in enumerate(names)]
    return Layout(file, separator, Header(str(path), tuple(names)), data)

"""How a table's file is laid out: its separator, its header if it has one, and its decimal mark."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from backprop.errors import BackpropError, look_up, option
from backprop.io.features import unnamed
from backprop.io.options import Reading
from backprop.io.tables import cells
from backprop.io.tables.rows import MAX_COLUMNS, Row, TableFile, usual_length
from backprop.io.tables.table import Header

TARGET_NAMES = ("label", "target", "class")
MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}

_SAMPLE_ROWS, _SAMPLE_CHARACTERS, _FEWEST_SAMPLE_ROWS = 200, 1 << 16, 20


class Layout(NamedTuple):
    """What the first rows of a table say about the rest."""

    file: TableFile
    separator: str
    header: Header
    sample: list[Row]  # the first rows of data
    first_line: int
    blanks: bool = False  # whether a row of only separators is a row

    def rows(self) -> Iterator[Row]:
        """Every row of data."""
        return self.file.rows(self.separator, self.first_line, self.blanks)

    def first_cells(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.sample]


def read_layout(
    path: Path, options: Reading, names: Iterable[str] = (), values: Iterable[str] = ()
) -> Layout:
    """Work it out from the first rows. `names` would mark a row as the header, and `values` as data."""
    file, expected = TableFile(path, options), set(map(cells.name_key, names))
    separator, rows = _find_separator(file, expected)
    if usual_length(rows) > MAX_COLUMNS:
        raise BackpropError(f"{path} passes the limit of {MAX_COLUMNS:,} columns; put one example a line")
    header, data = _find_header(path, rows, options.header, expected | {*TARGET_NAMES}, {*values})
    if not data:
        raise BackpropError(f"{path} has no rows of data; put one example a line below the header")
    if header is None:
        names = [""] * min(usual_length(data), max(row.width for row in data))
    elif any(map(cells.is_garbled, header.cells)):
        raise BackpropError(f'{path}, line {header.line}: control characters; save the table as "CSV UTF-8"')
    else:
        names = [cells.tidy(name).removeprefix("# ") for name in header.cells[: header.width]]  # np.savetxt's
    names = [name or unnamed(column) for column, name in enumerate(names)]
    first_line = data[0].line if header is None else header.line + 1 + "".join(header.cells).count("\n")
    return Layout(file, separator, Header(str(path), tuple(names)), data, first_line)


def _find_separator(file: TableFile, expected: set[str]) -> tuple[str, list[Row]]:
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

    def splits_quotes(separator: str) -> bool:
        rows = samples[separator]
        return 2 * sum('"' in "".join(row.cells) for row in rows) > len(rows)

    def characters_in_numbers(separator: str) -> float:
        rows = samples[separator][1:] or samples[separator]  # less what may be a header
        tail = [cell for row in rows[-10:] for cell in row.cells[:50]]
        numbers = [cell for cell in tail if cells.is_number(cell) and not cell.endswith(",")]
        if separator == " ":  # spaces also fall inside cells, so they must do far better than the others
            return sum(map(len, numbers)) / 2 if 2 * len(numbers) > len(tail) else -1
        return sum(map(len, numbers))

    merit = {each: (not splits_quotes(each), characters_in_numbers(each)) for each in splitting}
    best = max(merit, key=merit.__getitem__, default=next(iter(samples)))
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


def holds_numbers(rows: Sequence[Row], column: int) -> bool:
    """Whether a column has numbers in these rows, and no more words than numbers."""
    numbers = sum(cells.is_number(row.cell(column)) for row in rows)
    return numbers == len(rows) or numbers >= max(1, sum(cells.is_word(row.cell(column)) for row in rows))


def _find_header(
    path: Path, rows: list[Row], has_header: bool | None, expected: set[str], values: set[str]
) -> tuple[Row | None, list[Row]]:
    """Split a file's first rows into the header, if there is one, and the data. Titles are dropped."""
    length, tail = usual_length(rows), rows[len(rows) // 2 :][-8:]
    numeric = [column for column in range(length) if holds_numbers(tail, column)]
    usually_filled = sorted(row.filled for row in tail)[len(tail) // 2]

    def is_data(row: Row) -> bool:
        numbers = sum(cells.is_number(row.cell(column)) for column in numeric)
        full = len(row.cells) >= length and 2 * row.filled > usually_filled
        return full and (2 * numbers > len(numeric) or not numeric)

    start = next((index for index, row in enumerate(rows) if is_data(row)), 0)
    is_one_short = start and len(rows[start - 1].cells) == length - 1 == rows[start].width - 1
    if is_one_short and _name_rows([row.cell(0) for row in rows[start:]]):
        rows[start - 1].cells.insert(0, "")  # R writes no name above the rows' names
    verdicts = {
        index: has_header or _is_header(row, rows[index + 1 :], numeric, expected, values)
        for index, row in enumerate(rows[: start + 1])
        if row.filled > 1 or usually_filled == 1
    }
    if has_header is not False and (found := [rows[index] for index in verdicts if verdicts[index]]):
        # The first of the fullest, so that a row of units below the names is a fault and not the header.
        header = max(found, key=lambda r: (r.width <= length, min(r.filled + (not r.cells[0]), length)))
        return header, [row for row in rows if row.line > header.line]
    titles = list(itertools.takewhile(lambda r: r.filled == 1 and cells.is_word(r.cells[0]), rows[:start]))
    for index in [index for index in verdicts if verdicts[index] is None and has_header is None]:
        raise BackpropError(
            f"{path}, line {rows[index].line}: {cells.shown(', '.join(rows[index].cells))} could be the"
            f" header or a row of data; give {option('header', True)} or {option('header', False)}"
        )
    return None, rows[len(titles) :]


def _is_header(
    row: Row, below: list[Row], numeric: list[int], expected: set[str], values: set[str]
) -> bool | None:
    """Whether its cells are names, unlike those below them. None if it could be either."""
    if 10 * sum(other.cells == row.cells for other in below) <= len(below):  # joined files repeat the header
        below = [other for other in below if other.cells != row.cells]
    words = [c for c, cell in enumerate(row.cells) if cells.is_word(cell) and not cells.is_placeholder(cell)]
    new = [c for c in words if row.cells[c] not in {*values, *(other.cell(c) for other in below)}]
    numbers = [column for column in numeric if cells.is_number(row.cell(column))]
    over_numbers, like_data = len({*new} & {*numeric}), len(numbers) + len(words) - len(new)
    # Years, wavelengths and pandas' 0, 1, 2 are names too.
    is_unlike = over_numbers or (below and words == new and not _count_up(below[0], numbers, 1))
    counts_up = bool(is_unlike) and _count_up(row, numbers, over_numbers)
    if any(cells.name_key(row.cells[column]) in expected for column in new + numbers * counts_up):
        return True
    if counts_up:
        return bool(over_numbers) or not row.cells[0] or None
    if not numbers:
        return bool(over_numbers) or len(new) > like_data or (bool(new) and not like_data)
    # A word that a column of a few labels never has again may be that column's name.
    is_odd = any(len({other.cell(c) for other in below}) <= len(below) / 10 for c in new)
    return over_numbers > like_data or (None if over_numbers or is_odd else False)


def _count_up(row: Row, columns: list[int], others: int) -> bool:
    """Whether these cells are whole numbers in even steps: three of them, or two beside `others`."""
    numbers = [int(cell) for c in columns if (cell := row.cell(c).strip()).isdecimal() and len(cell) < 9]
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    return len(numbers) == len(columns) >= 3 - bool(others) and len(steps) == 1 and min(steps) > 0


def _name_rows(first_cells: list[str]) -> bool:
    are_counted = first_cells == [str(n + 1) for n in range(len(first_cells))]
    are_distinct = len({*first_cells}) == len(first_cells) > 2
    return are_distinct and (are_counted or len(first_cells) > 20 or all(map(cells.is_word, first_cells)))


def decimal_mark(
    layout: Layout, columns: Collection[int], given: str | None, learnt: str | None
) -> str | None:
    """The mark that is `given`, or else that of the first number that reads only one way, as `1,5` does.

    A number such as `1.700` reads two ways. It takes the mark that a model has `learnt`, or else is refused
    where spreadsheets would have used the other mark. None if no number depends on the mark.
    """
    if given is not None:
        return look_up("decimal mark", given, MARKS)
    if layout.file.sheet is not None:
        return "."
    if layout.separator == "," != learnt and not any("," in "".join(row.cells) for row in layout.sample):
        return "."
    with layout.file.open() as file, suppress(UnicodeError):  # whole numbers are much quicker to see this way
        if not any("." in block or "," in block for block in iter(lambda: file.read(1 << 20), "")):
            return None
    shown, doubtful = None, ""
    for row in layout.rows():
        for column in columns if re.search("[.,]", "".join(map(row.cell, columns))) else ():
            cell = row.cell(column)
            point, comma = cells.read_number(cell, "."), cells.read_number(cell, ",")
            if point is None or comma is None:
                shown = shown or (None if point == comma else "," if point is None else ".")
            elif point != comma and (learnt or ("." if layout.separator == ";" else ",") in cell):
                doubtful = doubtful or (
                    f"{layout.file.path}, line {row.line}, {layout.header.describe(column)}: {cell!r}"
                    f" is ambiguous; give {option('decimal', 'point')} if it is {cells.spell(point)},"
                    f" or {option('decimal', 'comma')} if it is {cells.spell(comma)}"
                )
            if shown and learnt in (None, shown):
                return shown
    if doubtful and (shown or not learnt):
        raise BackpropError(doubtful)
    return shown or learnt or ("," if layout.separator == ";" else ".")

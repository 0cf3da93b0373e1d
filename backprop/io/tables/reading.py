"""Reading a file's cells into a `Table`.

`_read_carefully` reads any table, and says where it is wrong. `_read_quickly` hands the text to
NumPy's parser, which is several times faster, and gives up on anything unusual.
"""

import array
import itertools
import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import plural
from backprop.io.options import Reading
from backprop.io.tables import cells
from backprop.io.tables.cells import sentinels
from backprop.io.tables.layout import Layout, decimal_mark, holds_numbers
from backprop.io.tables.rows import Row
from backprop.io.tables.table import Fault, Table, Text

_PLAIN = {mark: re.compile(rf"[-+0-9eE{mark} ]*") for mark in ".,"}
_SWAP_MARKS = str.maketrans(".,", ",.")
_BLANK = "+nAn"  # NumPy reads this as NaN, and refuses a blank

type Coders = dict[int, dict[str, int]]  # for each column, its spellings, numbered as they are first met
type Cells = tuple[Array, dict[int, Text], list[Fault]]


def read_table(
    layout: Layout, columns: list[int], as_text: set[int], options: Reading, learnt: str | None = None
) -> Table:
    """Read these `columns`. Those `as_text` keep their spelling. `learnt` is a model's decimal mark."""
    numeric = [column for column in sorted(columns) if holds_numbers(layout.sample[-20:], column)]
    numbers = [column for column in numeric if column not in as_text]
    texts = sorted({*columns}.difference(numbers))
    decimal = decimal_mark(layout, numeric, options.decimal, learnt)
    missing, mark = None if options.missing is None else tuple(map(str, options.missing)), decimal or "."
    values, spelt, faults = (
        _read_quickly(layout, numbers, texts, mark, None)
        or _read_quickly(layout, numbers, texts, mark, partial(_number_or_gap, missing))
        or _read_carefully(layout, numbers, texts, mark)
    )
    for number in sentinels(missing, mark):
        values[values == number] = np.nan
    table = Table(layout.header, values, spelt, partial(_lines_of, layout), decimal, missing, faults)
    for column, text in spelt.items():
        if cells.is_garbled("".join(text.spellings)):
            rows = np.flatnonzero(text.where([cells.is_garbled(cell) for cell in text.spellings]))
            table.blame(rows, column, "holds control characters; retype it")
    return table


def _lines_of(layout: Layout, indices: list[int]) -> list[str]:
    lines = [row.line for row in itertools.islice(layout.rows(), max(indices) + 1)]
    return [f"line {lines[index]}" for index in indices]


def _coders(columns: Sequence[int]) -> Coders:
    return {column: defaultdict(itertools.count().__next__) for column in columns}


def _read_quickly(
    layout: Layout, numbers: list[int], texts: list[int], mark: str, convert: Callable[[str], float] | None
) -> Cells | None:
    width = len(layout.header.names)
    if not numbers or mark == "," == layout.separator:
        return None
    coders = _coders(texts)
    unused = set(range(width)).difference(numbers, texts)
    spare = range(width, len(layout.sample[0].cells))  # after a trailing separator
    converters: dict[Any, Any] = {
        **dict.fromkeys(unused, operator.methodcaller("count", "\n")),
        **dict.fromkeys(spare, _BLANK.__ne__),
        **dict.fromkeys(numbers if convert else (), convert),
        **{column: coder.__getitem__ for column, coder in coders.items()},
    }
    swap = _SWAP_MARKS if mark == "," else {}
    try:
        values = np.loadtxt(
            itertools.chain.from_iterable(_for_numpy(layout, swap)),
            delimiter=None if layout.separator == " " else layout.separator,
            skiprows=layout.first_line - 1,
            converters=converters or None,
            comments=None,
            quotechar='"',
            ndmin=2,
            encoding="utf-8",
        )
    except ValueError:
        return None
    if values.shape[1] != width + len(spare) or values[:, [*unused, *spare]].any() or np.isinf(values).any():
        return None
    if any('"' in cell or "\n" in cell or _BLANK in cell != _BLANK for c in coders.values() for cell in c):
        return None
    spellings = {c: [cell.replace(_BLANK, "").translate(swap) for cell in coders[c]] for c in texts}
    spelt = {column: Text(values[:, column].astype(np.int32), spellings[column]) for column in texts}
    gaps = np.flatnonzero(np.isnan(values[:, numbers[0]]))  # an empty row would pass for a row of gaps
    blanks = [text.where([not cell.strip() for cell in text.spellings])[gaps] for text in spelt.values()]
    if np.all([*blanks, np.isnan(values[gaps][:, numbers]).all(axis=1)], axis=0).any():
        return None
    return values[:, :width], spelt, []


def _number_or_gap(missing: Sequence[str] | None, cell: str) -> float:
    try:
        return math.inf if "_" in cell else float(cell)  # Python reads 1_0 as 10
    except ValueError:
        if cells.is_missing(cell, missing):
            return math.nan
        raise


def _for_numpy(layout: Layout, swap: dict[int, int]) -> Iterator[list[bytes]]:
    """The file's lines in blocks, with `swap`'s characters exchanged, and `_BLANK` in each blank cell."""
    with layout.file.open() as file:
        while block := file.read(1 << 18) + file.readline():
            text = ("\n" + (block.translate(swap) if swap else block).removesuffix("\n") + "\n").encode()
            codes = np.frombuffer(text, np.uint8)
            is_edge = (codes == ord(layout.separator)) | (codes == ord("\n"))
            blanks = 1 + np.flatnonzero(is_edge[:-1] & is_edge[1:] & (layout.separator != " "))
            blanks = blanks[(codes[blanks - 1] != ord("\n")) | (codes[blanks] != ord("\n"))]  # no empty line
            cuts = itertools.pairwise([1, *blanks.tolist(), len(text)])
            yield _BLANK.encode().join([text[start:stop] for start, stop in cuts]).splitlines(keepends=True)


def _read_carefully(layout: Layout, numbers: list[int], texts: list[int], mark: str) -> Cells:
    """Cell by cell. In a column of numbers, whatever is not a plain one is kept as text."""
    width, coders, faults = len(layout.header.names), _coders([*numbers, *texts]), []
    values, codes = array.array("d"), array.array("i")
    for index, row in enumerate(layout.rows()):
        if problem := _misshapen(layout, row):
            faults.append(Fault(index, None, problem))
        given, read, coded = [""] * width if problem else row.cells, [math.nan] * width, [-1] * width
        for column in numbers:
            read[column] = _plain_number(given[column], mark)
        for column, coder in coders.items():
            if math.isnan(read[column]):
                coded[column] = coder[given[column]]
        values.extend(read)
        codes.extend(coded)
    by_column = np.frombuffer(codes, np.int32).reshape(-1, width).T
    spelt = {column: Text(by_column[column], list(coder)) for column, coder in coders.items() if coder}
    return np.frombuffer(values).reshape(-1, width), spelt, faults


def _plain_number(cell: str, mark: str) -> float:
    """NaN unless the cell is just digits, a sign, a decimal mark and an exponent."""
    try:
        number = float(cell.replace(mark, ".")) if _PLAIN[mark].fullmatch(cell) else math.nan
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _misshapen(layout: Layout, row: Row) -> str | None:
    """What is wrong with a row that has too few or too many cells, or has swallowed the rows below."""
    width = len(layout.header.names)
    for column, cell in enumerate(row.cells[:width]) if "\n" in "".join(row.cells) else ():
        more_lines = sum(map(bool, cell.split("\n")[1:]))
        if more_lines and cell.count(layout.separator) >= more_lines * (width - 1):
            return f"a quote opens in column {column + 1} and runs over the next rows; close it"
    if len(row.cells) == width or row.width <= width <= len(row.cells):
        return None
    count = row.width if row.width > width else len(row.cells)
    others = "most lines have" if layout.header.is_blank else "the header has"
    return (
        f"{plural(count, 'cell')}, but {others} {width}; give each column one value,"
        f" quote any that holds {layout.separator!r}, or remove the line"
    )

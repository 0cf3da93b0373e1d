"""Reading a file's cells into a `Table`.

`_read_carefully` reads any table, and says where it is wrong. `_read_quickly` hands the text to
NumPy's parser, which is several times faster, and gives up on anything unusual.
"""

import functools
import io
import itertools
import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import plural
from backprop.io.options import Reading
from backprop.io.tables import cells
from backprop.io.tables.layout import Layout, decimal_mark, holds_numbers
from backprop.io.tables.rows import Row
from backprop.io.tables.table import Fault, Table, Text

_PLAIN = {mark: re.compile(rf"[-+0-9eE{mark} ]*") for mark in ".,"}
_SWAP_MARKS = str.maketrans(".,", ",.")
_BLANK = "+nAn"  # NumPy reads this as NaN, and refuses a blank
_BLOCK_CELLS = 20_000

type Coders = dict[int, dict[str, int]]  # for each column, its spellings, numbered as they are first met
type Cells = tuple[Array, dict[int, Text], list[Fault]]


def read_table(
    layout: Layout,
    columns: Collection[int],
    as_text: Collection[int],
    options: Reading,
    learnt: str | None = None,
) -> Table:
    """Read these `columns`. Those `as_text` keep their spelling. `learnt` is a model's decimal mark."""
    numeric = [column for column in sorted(columns) if holds_numbers(layout.sample[-20:], column)]
    numbers = [column for column in numeric if column not in as_text]
    texts = sorted({*columns}.difference(numbers))
    decimal = decimal_mark(layout, numeric, options.decimal, learnt)
    missing, mark = None if options.missing is None else tuple(map(str, options.missing)), decimal or "."
    values, spelt, faults = (
        _read_quickly(layout, numbers, texts, mark, None)
        or _read_quickly(layout, numbers, texts, mark, functools.partial(_number_or_gap, missing))
        or _read_carefully(layout, numbers, texts, mark)
    )
    for number in sentinels(missing, mark):
        values[values == number] = np.nan
    table = Table(
        layout.header, values, spelt, functools.partial(_lines_of, layout), decimal, missing, faults
    )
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


def sentinels(missing: Sequence[str] | None, mark: str | None) -> list[float]:
    """The numbers, such as -999, among the spellings of a missing value."""
    return [number for cell in missing or () if (number := cells.read_number(cell, mark or ".")) is not None]


def _read_quickly(
    layout: Layout,
    numbers: list[int],
    texts: list[int],
    mark: str,
    read_number: Callable[[str], float] | None,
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
        **dict.fromkeys(numbers if read_number else (), read_number),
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
        )
    except ValueError:
        return None
    if values.shape[1] != width + len(spare) or values[:, [*unused, *spare]].any() or np.isinf(values).any():
        return None
    if any('"' in cell or "\n" in cell or _BLANK in cell != _BLANK for c in coders.values() for cell in c):
        return None
    spelt = {
        column: Text(
            values[:, column].astype(np.int32), [c.replace(_BLANK, "").translate(swap) for c in coder]
        )
        for column, coder in coders.items()
    }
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


def _for_numpy(layout: Layout, swap: dict[int, int]) -> Iterator[list[str]]:
    """The file's lines in blocks, with `swap`'s characters exchanged, and `_BLANK` in each blank cell."""
    s = layout.separator
    pairs = [(s + s, s + _BLANK + s)] * 2 + [("\n" + s, "\n" + _BLANK + s), (s + "\n", s + _BLANK + "\n")]
    with layout.file.open() as file:
        while block := file.read(1 << 18) + file.readline():
            block = "\n" + (block.translate(swap) if swap else block).removesuffix("\n") + "\n"
            for blank, filled in pairs if s != " " else ():
                block = block.replace(blank, filled)
            yield io.StringIO(block[1:]).readlines()


def _read_carefully(layout: Layout, numbers: list[int], texts: list[int], mark: str) -> Cells:
    """A block of rows is read a column at a time, since most columns of most blocks are plain."""
    width = len(layout.header.names)
    coders = _coders([*numbers, *texts])
    blocks: list[Array] = []
    coded: dict[int, list[tuple[int, list[int]]]] = defaultdict(list)  # (first row, codes) of a block
    faults, count, rows = [], 0, layout.rows()
    while block := list(itertools.islice(rows, 20 + _BLOCK_CELLS // width)):
        grid = [row.cells for row in block]
        for index, row in enumerate(block):
            is_unusual = len(row.cells) != width or "\n" in "".join(row.cells)
            if is_unusual and (problem := _misshapen(layout, row)):
                faults.append(Fault(count + index, None, problem))
                grid[index] = [""] * width
        columns, values = list(zip(*grid, strict=False)), np.full((len(block), width), np.nan)
        for column in numbers:
            plain = _plain_numbers(columns[column], mark)
            if plain is None:
                plain = [_plain_number(cell, mark) for cell in columns[column]]
                coder = coders[column]
                codes = [
                    -1 if n is not None else coder[cell]
                    for n, cell in zip(plain, columns[column], strict=True)
                ]
                coded[column].append((count, codes))
            values[:, column] = plain
        for column in texts:
            coded[column].append((count, list(map(coders[column].__getitem__, columns[column]))))
        blocks.append(values)
        count += len(block)
    spelt = {column: Text(np.full(count, -1, np.int32), list(coders[column])) for column in coded}
    for column, pieces in coded.items():
        for start, codes in pieces:
            spelt[column].codes[start : start + len(codes)] = codes
    return np.concatenate(blocks), spelt, faults


def _plain_numbers(column: Sequence[str], mark: str) -> list[Any] | None:
    """The cells as numbers, if each is just digits, a sign, a decimal mark and an exponent."""
    if not _PLAIN[mark].fullmatch("".join(column)):
        return None
    try:
        numbers = list(map(float, column if mark == "." else ";".join(column).replace(",", ".").split(";")))
    except ValueError:
        return None
    return numbers if math.isfinite(sum(numbers)) else None


def _plain_number(cell: str, mark: str) -> float | None:
    try:
        number = float(cell.replace(mark, ".")) if _PLAIN[mark].fullmatch(cell) else math.inf
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _misshapen(layout: Layout, row: Row) -> str | None:
    """What is wrong with a row that has too few or too many cells, or has swallowed the rows below."""
    width = len(layout.header.names)
    for column, cell in enumerate(row.cells[:width]):
        more_lines = sum(map(bool, cell.split("\n")[1:]))
        if more_lines and cell.count(layout.separator) >= more_lines * (width - 1):
            return f"a quote opens in column {column + 1} and runs over the next rows; close it"
    if row.width <= width <= len(row.cells):
        return None
    count = row.width if row.width > width else len(row.cells)
    others = "most lines have" if layout.header.is_blank else "the header has"
    return (
        f"{plural(count, 'cell')}, but {others} {width}; give each column one value,"
        f" quote any that holds {layout.separator!r}, or remove the line"
    )

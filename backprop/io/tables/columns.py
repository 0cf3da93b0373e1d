"""Reading the columns of a CSV file.

`_read_carefully` says what a table means and where it is wrong. `_read_quickly` hands the text to
NumPy's parser, which is ten times faster, and gives up on anything unusual.
"""

from __future__ import annotations

import io
import itertools
import math
import operator
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backprop.errors import BackpropError
from backprop.io.tables import cells
from backprop.io.tables.decimals import decimal_mark, refuse_doubtful_points
from backprop.io.tables.layout import Layout
from backprop.io.tables.rows import ENCODING, Row

_PLAIN = {mark: re.compile(rf"[-+0-9eE{mark} ;]*") for mark in ".,"}
_SWAP_MARKS = str.maketrans(".,", ",.")
_UNPACKED_BY_NUMPY = (".gz", ".bz2", ".xz", ".lzma")


class Table(NamedTuple):
    """The columns that were asked for. The others hold nothing of use."""

    values: NDArray[np.float64]  # (rows, columns): numbers, or in a text column indices into its `texts`
    texts: dict[int, list[str]]  # each text column's different cells, in order of appearance

    def codes(self, column: int) -> NDArray[np.intp]:
        return self.values[:, column].astype(np.intp)


def read_table(layout: Layout, numbers: Sequence[int], texts: Sequence[int] = ()) -> Table:
    """Read some columns as finite numbers and some as text. A missing value in either is an error."""
    if layout.separator == ";":
        refuse_doubtful_points(layout, numbers)
    if layout.path.suffix not in _UNPACKED_BY_NUMPY and (
        table := _read_quickly(layout, numbers, texts, layout.path.absolute())
    ):
        return table
    mark = decimal_mark(layout, numbers)
    swap = _SWAP_MARKS if mark == "," and layout.separator != "," else {}
    if table := _read_quickly(layout, numbers, texts, itertools.chain.from_iterable(_cleaned(layout, swap))):
        restored = {column: [cell.translate(swap) for cell in table.texts[column]] for column in texts}
        return Table(table.values, restored)
    return _read_carefully(layout, numbers, texts, mark)


def _cleaned(layout: Layout, swap: dict[int, int]) -> Iterator[Iterable[str]]:
    """The file's lines in blocks, with empty rows made bare and the characters of `swap` exchanged."""
    empty_row = re.compile(rf"\n[ \t{layout.separator}]+(?=\n|\Z)")
    with open(layout.path, encoding=ENCODING) as file:
        while block := file.read(1 << 16) + file.readline():
            yield io.StringIO(empty_row.sub("\n", "\n" + block)[1:].translate(swap))


def _coders(columns: Sequence[int]) -> dict[int, dict[str, int]]:
    """For each column, a dictionary that numbers its keys as it first meets them."""
    return {column: defaultdict(itertools.count().__next__) for column in columns}


def _read_quickly(
    layout: Layout, numbers: Sequence[int], texts: Sequence[int], source: Path | Iterable[str]
) -> Table | None:
    width = len(layout.names)
    coders = _coders(texts)
    unused = set(range(width)).difference(numbers, texts)
    spare = range(width, len(layout.sample[0].cells))  # after a trailing separator
    converters: dict[Any, Callable[[str], Any]] = {
        **dict.fromkeys(unused, operator.methodcaller("count", "\n")),
        **dict.fromkeys(spare, len),
        **{column: coder.__getitem__ for column, coder in coders.items()},
    }
    try:
        values = np.loadtxt(
            source,
            delimiter=layout.separator,
            skiprows=layout.sample[0].line - 1,
            converters=converters or None,
            comments=None,
            quotechar='"',
            ndmin=2,
            encoding=ENCODING,
        )
    except ValueError:
        return None
    if values.shape[1] != width + len(spare) or values[:, [*unused, *spare]].any():
        return None
    for cell in itertools.chain(*coders.values()):
        if cells.is_missing(cell) or cells.is_garbled(cell) or "\n" in cell or '"' in cell:
            return None
    if not np.isfinite(values).all():
        return None
    return Table(values[:, :width], {column: list(coder) for column, coder in coders.items()})


def _read_carefully(layout: Layout, numbers: Sequence[int], texts: Sequence[int], mark: str) -> Table:
    width = len(layout.names)
    coders = _coders(texts)
    flat = array("d")
    for row in layout.rows():
        if len(row.cells) != width or "\n" in "".join(row.cells):
            _check_shape(layout, row)
        flat.extend(_numbers_in(layout, row, numbers, mark))
        for column, coder in coders.items():
            cell = row.cells[column]
            if cell not in coder and (cells.is_missing(cell) or cells.is_garbled(cell)):
                raise layout.bad_cell(row, column, "holds control characters; retype it")
            flat.append(coder[cell])
    wanted = np.frombuffer(flat).reshape(-1, len(numbers) + len(texts))
    values = np.zeros((len(wanted), width))
    values[:, [*numbers, *texts]] = wanted
    return Table(values, {column: list(coder) for column, coder in coders.items()})


def _check_shape(layout: Layout, row: Row) -> None:
    """Refuse a row with too few or too many cells, or one that has swallowed the rows below."""
    width = len(layout.names)
    for column, cell in enumerate(row.cells[:width]):
        more_lines = sum(map(bool, cell.split("\n")[1:]))
        if more_lines and cell.count(layout.separator) >= more_lines * (width - 1):
            raise layout.error(row.line, column, "a quote opens here and runs over the next rows; close it")
    if not row.width <= width <= len(row.cells):
        count = row.width if row.width > width else len(row.cells)
        others = "the header has" if layout.has_header else "most lines have"
        raise BackpropError(
            f"{layout.path}, line {row.line}: {count} cell{'s' * (count > 1)}, but {others} {width}; give"
            f" each column one value, quote any that holds {layout.separator!r}, or remove the line"
        )


def _numbers_in(layout: Layout, row: Row, columns: Sequence[int], mark: str) -> list[float]:
    chosen = [row.cells[column] for column in columns]
    joined = ";".join(chosen)
    if _PLAIN[mark].fullmatch(joined):  # nearly every row, and much quicker than cell by cell
        try:
            numbers = list(map(float, joined.replace(",", ".").split(";")))
            if len(numbers) == len(chosen) and math.isfinite(sum(numbers)):
                return numbers
        except ValueError:
            pass
    numbers = []
    for column, cell in zip(columns, chosen):
        number = cells.read_number(cell, mark)
        if number is None and cells.read_number(cell, "," if mark == "." else ".") is not None:
            raise layout.bad_cell(
                row, column, f"does not use {mark!r} for decimals, as other cells do; use one mark"
            )
        if number is None:
            raise layout.bad_cell(row, column, "is not a finite number; correct it or remove the line")
        numbers.append(number)
    return numbers

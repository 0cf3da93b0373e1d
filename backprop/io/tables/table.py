"""A table in memory, whether from a file or a DataFrame: its names, its cells and the faults found in it."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, unknown
from backprop.io.features import is_unnamed, unnamed
from backprop.io.tables import cells

_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class Header:
    """The names of a table's columns."""

    source: str  # the file or argument, for messages
    names: tuple[str, ...]

    @property
    def is_blank(self) -> bool:
        return all(map(is_unnamed, self.names))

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
                    f"{self.source}: columns {alike[0] + 1} and {alike[1] + 1} are both called"
                    f" {cells.shown(name)}; the header must be one row of different names"
                )
            found.append(alike[0] if alike else None)
        return found

    def column(self, name: str) -> int:
        """The column that a user means by a name, or by a number counted from 1."""
        (found,) = self.find([name])
        if found is not None:
            return found
        if re.fullmatch(r"[0-9]{1,9}", name.strip()) and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise BackpropError(f"{self.source}: {unknown('column', name, self.names)}")

    def columns(self, lists: Iterable[str]) -> set[int]:
        """The columns that a user means by names, numbers, or lists of them such as "age,sex"."""
        return {
            self.column(name)
            for given in lists
            for name in ([given] if self.find([given]) != [None] else given.split(","))
        }

    def describe(self, column: int) -> str:
        name = self.names[column]
        return unnamed(column) + ("" if name == unnamed(column) else f" ({cells.shown(name)})")


class Text(NamedTuple):
    """The cells of one column that are held as text."""

    codes: Array  # for each row an index into `spellings`, or -1
    spellings: list[str]

    def where(self, chosen: Sequence[bool]) -> Array:
        """Which rows have one of the `chosen` spellings."""
        rows: Array = np.array([*chosen, False])[self.codes]
        return rows


class Fault(NamedTuple):
    row: int
    column: int | None
    problem: str


@dataclass
class Table:
    """Each cell is in its column's `texts` if it has a code there, and otherwise in `numbers`."""

    header: Header
    numbers: Array  # (rows, columns), float64
    texts: dict[int, Text]
    locate: Callable[[list[int]], list[str]]  # from row numbers to places such as "line 5"
    decimal: str | None = None  # the mark, if any number showed it
    missing: tuple[str, ...] | None = None  # how a missing value is spelt, if not in the usual ways
    faults: list[Fault] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.numbers)

    def is_missing(self, cell: str) -> bool:
        return cells.is_missing(cell, self.missing)

    def keep_rows(self, kept: Array) -> None:
        """Drop the rows that are not `kept`. Faults are still reported in their old places."""
        rows, locate = np.flatnonzero(kept), self.locate
        self.numbers = self.numbers[rows]
        self.texts = {column: _compacted(text, rows) for column, text in self.texts.items()}
        self.locate = lambda wanted: locate([-1 - row if row < 0 else int(rows[row]) for row in wanted])
        self.faults = [fault._replace(row=-1 - fault.row) for fault in self.faults]

    def read_numbers(self, column: int, unit: str = "", truths: bool = False) -> Array:
        """Put a column's text into `numbers`, with NaN for all that is no number. Returns its words' rows."""
        if column not in self.texts:
            return np.arange(0)
        text = self.texts[column]
        read: list[float | None] = []
        for cell in map(str.strip, text.spellings):
            number = cells.read_number(cell.removesuffix(unit), self.decimal or ".")
            if truths:  # True and False, which a DataFrame holds as numbers
                number = cells.TRUTHS.get(cell.lower(), number)
            is_gap = (number is None or self.missing) and self.is_missing(cell)
            read.append(np.nan if is_gap else number)
        coded = text.codes >= 0
        self.numbers[coded, column] = np.array(read, float)[text.codes[coded]]
        return np.flatnonzero(text.where([number is None for number in read]))

    def unit(self, column: int) -> str:
        """The word that follows every number in a column, such as "mm"; usually there is none."""
        if column not in self.texts or self.texts[column].codes.min() < 0:
            return ""
        found = set()
        for cell in itertools.filterfalse(self.is_missing, self.texts[column].spellings):
            found.add(cells.unit_of(cell))
            if len(found) > 1 or "" in found:
                return ""
        return "".join(found)

    def read_labels(self, column: int) -> Text:
        """All a column's cells as text. Missing ones have the code -1."""
        codes, spellings = self.texts.get(column) or (np.full(len(self), -1), [])
        uncoded = np.flatnonzero((codes < 0) & ~np.isnan(self.numbers[:, column]))
        if len(uncoded):
            values, indices = np.unique(self.numbers[uncoded, column], return_inverse=True)
            codes = codes.copy()
            codes[uncoded] = len(spellings) + indices
            spellings = [*spellings, *map(cells.spell, values)]
        missing = [self.is_missing(cell) for cell in spellings]
        if not any(missing):
            return Text(codes, spellings)
        return _compacted(Text(np.where(Text(codes, spellings).where(missing), -1, codes), spellings))

    def cell(self, row: int, column: int) -> str:
        text = self.texts.get(column)
        if text is not None and text.codes[row] >= 0:
            return str(text.spellings[text.codes[row]].strip())
        return "" if np.isnan(self.numbers[row, column]) else cells.spell(self.numbers[row, column])

    def blame(self, rows: Array, column: int, problem: str) -> None:
        """Note a fault in these rows' cells. The first few are quoted."""
        for row in rows[:3].tolist():
            self.faults.append(Fault(row, column, f"{cells.shown(self.cell(row, column))} {problem}"))
        if len(rows) > 3:
            last = self.faults.pop()
            self.faults.append(last._replace(problem=f"{last.problem} ({len(rows) - 3:,} more like it)"))

    def refuse_faults(self) -> None:
        """Raise one error for all the faults that have been noted."""
        shown = self.faults[:_FAULTS_SHOWN]
        if not shown:
            return
        places, parts = self.locate([fault.row for fault in shown]), []
        for place, (_, column, problem) in zip(places, shown, strict=True):
            parts.append(f"{place}{'' if column is None else f', {self.header.describe(column)}'}: {problem}")
        more = [f"and {len(self.faults) - len(shown):,} more"] * (len(self.faults) > len(shown))
        raise BackpropError(f"{self.header.source}, " + " | ".join(parts + more))


def _compacted(text: Text, rows: Array | slice = slice(None)) -> Text:
    """Those rows of a text, with only the spellings that they use."""
    codes = text.codes[rows]
    used = np.bincount(codes + 1, minlength=len(text.spellings) + 1)[1:] > 0
    renumbered = np.append(np.cumsum(used) - 1, -1)
    return Text(renumbered[codes], list(itertools.compress(text.spellings, used)))

"""What one cell of a table means: a number, a missing value, a label or a column's name."""

from __future__ import annotations

import math
import re
import unicodedata
from decimal import Decimal

_MISSING = re.compile(
    r"|\?|[+-]?nan|na|n/a|null|<na>|#n/a|#name\?|#(div/0|value|ref|num|null)!", re.IGNORECASE
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")
# Keyed by the decimal mark. The other mark, a space or an apostrophe may group thousands, strictly in threes.
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other}'\s]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d{{1,4}})?"
    )
    for mark, other in (".,", ",.")
}


def read_number(cell: str, decimal_mark: str) -> float | None:
    """The finite number that `cell` spells with that decimal mark, if it spells one."""
    cell = cell.strip().replace("−", "-")
    if not _NUMBERS[decimal_mark].fullmatch(cell):
        return None
    other = "," if decimal_mark == "." else "."
    number = float(re.sub(rf"[{other}'\s]", "", cell).replace(decimal_mark, "."))
    return number if math.isfinite(number) else None


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with either decimal mark."""
    cell = cell.strip().replace("−", "-")
    return bool(_NUMBERS["."].fullmatch(cell) or _NUMBERS[","].fullmatch(cell))


def whole_value(cell: str) -> float | None:
    """The value of a cell such as `3`, `3.0` or `3,0`; None if it is not plainly a whole number."""
    readings = {read_number(cell, mark) for mark in ".,"} - {None}
    if re.fullmatch(r"\s*[+-]?\d+\.000\s*", cell):  # from a format such as %.3f, rather than thousands
        readings = {read_number(cell, ".")}
    value = readings.pop() if len(readings) == 1 else None
    return value if value is not None and value.is_integer() else None


def is_missing(cell: str) -> bool:
    """Whether `cell` is blank, or one of the usual ways to say that there is no value."""
    return bool(_MISSING.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    """Whether `cell` holds something other than a number."""
    return not (is_number(cell) or is_missing(cell))


def is_garbled(cell: str) -> bool:
    """Whether `cell` holds control characters, which no one types."""
    return bool(_CONTROL.search(cell))


def tidy(cell: str) -> str:
    """`cell` with single spaces, none at its ends, and accents joined to their letters."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def name_key(name: str) -> str:
    """Equal for column names that differ only in case, spaces or underscores."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def label_key(label: str) -> Decimal | str:
    """Equal for spellings of one label: `1` and `1.0`, or `Setosa` and `setosa.`, but not `A` and `a`."""
    label = unicodedata.normalize("NFKC", tidy(label))
    if re.fullmatch(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d{1,4})?", label) and not re.search(
        r",\d{3}", label
    ):
        return Decimal(label.replace(",", "."))
    word = label.rstrip(".")
    return word.casefold() if len(word) > 2 else label


def shown(cell: str) -> str:
    """`cell` as an error message quotes it: on one line, and short."""
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")

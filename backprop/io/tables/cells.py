"""What one cell of a table means: a number, a missing value, a label or a column's name."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal

# The last three kinds are spreadsheets' errors, in any language: #DIV/0!, #NV, Err:502.
_MISSING = re.compile(r"|\?|[+-]?nan|n/?a|null|<na>|#[^\s#]+[!?]|#n/?[avdb]|err:\d+", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\W*|none|unknown|missing", re.IGNORECASE)
_CURRENCY = re.compile(r"\s*[$£€¥₹]\s*")
_MEASUREMENT = re.compile(r"([-+\d.,\s]*\d) ?((?:°|[^\W\d_])(?:[^\W\d_]|[/²³])*)")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")
# Keyed by the decimal mark. The other mark, a space or an apostrophe may group thousands, strictly in threes.
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other}'\s]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d{{1,4}})?"
    )
    for mark, other in (".,", ",.")
}
_GROUPING = {".": re.compile(r"[,'\s]"), ",": re.compile(r"[.'\s]")}
_LONGEST_NUMBER = 400  # characters. The patterns above are slow on long runs of spaces
TRUTHS = {"false": 0, "true": 1}


def read_number(cell: str, decimal_mark: str) -> float | None:
    """The finite number that `cell` spells with that decimal mark, if any. `$5` is 5, and `5%` is 0.05."""
    if len(cell.strip()) > _LONGEST_NUMBER:
        return None
    cell = _CURRENCY.sub("", cell.strip().replace("−", "-"), count=1)
    if cell.startswith("(") and cell.endswith(")"):  # an accountant's minus
        cell = "-" + cell[1:-1]
    digits = cell.removesuffix("%").rstrip()
    if not _NUMBERS[decimal_mark].fullmatch(digits):
        return None
    number = float(_GROUPING[decimal_mark].sub("", digits).replace(decimal_mark, "."))
    return (number if digits == cell else number / 100) if math.isfinite(number) else None


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with either decimal mark."""
    return cell.isdecimal() or read_number(cell, ".") is not None or read_number(cell, ",") is not None


def unit_of(cell: str) -> str:
    """The word after a number, as in `39.1 mm`; empty if the cell is anything else."""
    match = len(cell) <= _LONGEST_NUMBER and _MEASUREMENT.fullmatch(cell.strip())
    return match[2] if match and is_number(match[1]) else ""


def spell(number: float) -> str:
    """`3` rather than `3.0`."""
    return repr(float(number)).removesuffix(".0")


def is_missing(cell: str, spellings: Collection[str] | None = None) -> bool:
    """Whether `cell` is blank, or one of these ways to say that there is no value; by default, the usual."""
    if spellings is None:
        return bool(_MISSING.fullmatch(cell.strip()))
    return not cell.strip() or label_key(cell) in map(label_key, spellings)


def is_placeholder(cell: str) -> bool:
    """Whether `cell` means "no value" among numbers, though among words it could be a category."""
    return bool(_PLACEHOLDER.fullmatch(cell.strip()))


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


def label_key(label: str) -> str:
    """A label as it is spelt, but for spaces around it, the `.0` of `1.0`, and a full stop after a word."""
    label = tidy(label)
    whole = re.fullmatch(r"(-?\d+)(\.0+|,00?)", label)
    return whole[1] if whole else re.sub(r"(?<=[^\W\d])\.$", "", label)


def twin_key(label: str) -> Decimal | str:
    """Equal for labels that may mean the same: `1.1` and `1.10`, or `Cat` and `cat`, but not `A` and `a`."""
    label = unicodedata.normalize("NFKC", tidy(label))
    is_numeric = re.fullmatch(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d{1,4})?", label)
    if is_numeric and not re.search(r",\d{3}", label):
        return Decimal(label.replace(",", "."))
    word = label.rstrip(".").casefold()
    if word in TRUTHS:
        return Decimal(TRUTHS[word])
    return word if len(word) > 2 else label


def shown(cell: str) -> str:
    """`cell` as an error message quotes it: on one line, and short."""
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


def sentinels(missing: Sequence[str] | None, mark: str | None) -> list[float]:
    """The numbers, such as -999, among the spellings of a missing value."""
    return [number for cell in missing or () if (number := read_number(cell, mark or ".")) is not None]

"""What a column holds: numbers, categories, or something that only names or counts the rows."""

import enum
import re
import warnings
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from backprop.engine.arrays import Array
from backprop.io.features import unnamed
from backprop.io.tables import cells
from backprop.io.tables.table import Table, Text

FEW_VALUES = 20  # this many different numbers can be classes or categories
MAX_CATEGORIES = 100

_ID_NAME = re.compile(r"(?i:id|index|#|unnamed: 0|row|rownames|serial|.*[ _.-]id)|.*[a-z]I[dD]|N[or]\.?")


class Kind(enum.Enum):
    """A column that is left out is explained by its kind's value."""

    NUMBERS = "numbers"
    CATEGORIES = "categories"
    NAMES = "seldom repeats"
    COUNTER = "counts the rows"
    EMPTY = "is empty"


def repeat(different: int, rows: int) -> bool:
    """Whether values come twice or more, on average."""
    return different <= max(rows // 2, 2)


def kind_of(table: Table, column: int, cure: str) -> Kind:
    """Any kind but COUNTER. Stray words among numbers are noted as faults, with this `cure`."""
    words, values = table.read_numbers(column, table.unit(column)), table.numbers[:, column]
    if not len(words):
        return Kind.EMPTY if np.isnan(values[0]) and np.isnan(values).all() else Kind.NUMBERS
    numbers = values[~np.isnan(values)]
    text = table.texts[column]
    counts = np.bincount(text.codes[words])
    different = [text.spellings[code] for code in np.flatnonzero(counts)]
    if len(numbers) and all(map(cells.is_placeholder, different)):
        return Kind.NUMBERS
    if all(map(cells.is_number, different)) or (
        len(numbers) >= len(words) and not _belong_together(numbers, different, len(words))
    ):
        blame_words(table, words, column, cure)
        return Kind.NUMBERS
    counts = np.append(counts[counts > 0], np.unique(numbers, return_counts=True)[1])
    commonest_cover_half = 2 * np.sort(counts)[-MAX_CATEGORIES:].sum() >= counts.sum()
    return Kind.CATEGORIES if repeat(len(counts), int(counts.sum())) and commonest_cover_half else Kind.NAMES


def _belong_together(numbers: Array, words: Sequence[str], word_rows: int) -> bool:
    """Whether the words in a column of mostly numbers are values like them, rather than slips."""
    rows, different = len(numbers) + word_rows, len(np.unique(numbers))
    are_grades = different <= FEW_VALUES and word_rows >= max(2 * len(words), rows / 100)  # 2, 3, 4, 5more
    are_codes = sum(bool(re.search(r"\d", word)) for word in words) > max(3, len(words) / 2, rows / 200)
    return are_codes or (are_grades and repeat(different + len(words), rows))


def blame_words(table: Table, rows: Array, column: int, cure: str) -> None:
    """Note a fault for the words in these rows of a column of numbers."""
    if len(rows):
        text = table.texts[column]
        rows = rows[text.where([not cells.is_placeholder(cell) for cell in text.spellings])[rows]]
    if len(rows) and cells.is_number(table.cell(rows[0], column)):
        table.blame(rows, column, f"does not use {table.decimal_mark!r} for decimals; use one mark, {cure}")
    else:
        table.blame(rows, column, f"is not a number; correct it, {cure}")


def named_as_id(names: Sequence[str], column: int) -> bool:
    """Whether the header calls a column an id, or leaves only the first unnamed as pandas and R do."""
    is_index = column == 0 and names[0] == unnamed(0) and len(names) > 1 and names[1] != unnamed(1)
    return is_index or bool(_ID_NAME.fullmatch(names[column]))


def counts_rows(table: Table, column: int) -> bool:
    """Whether a column of numbers is a row number. In a file sorted by class, that gives the class away."""
    values = table.numbers[:, column]
    head = values[:1000]  # spares most columns a sort
    if not (head == np.round(head)).all() or repeat(len(np.unique(head)), len(head)):
        return False
    if named_as_id(table.header.names, column):
        return True
    rows, span = len(values), np.ptp(values) + 1
    if rows < 5 or not span >= rows / 2:
        return False
    if np.mean(np.diff(values) == 1) >= 0.9:
        return True
    # Shuffled or sampled. Among this many measurements in this range, some would be equal.
    pairs_expected_equal = rows * (rows - 1) / (2 * span)
    if span > rows and pairs_expected_equal < 5:
        return False
    gaps = np.diff(np.sort(values))
    return bool(gaps.all() and np.gcd.reduce(gaps.astype(np.int64)) == 1)  # doses of 5, 10, 15 are measured


def may_count_rows(table: Table, column: int) -> bool:
    """Whether whole numbers rise unevenly all down the file. A thin sample of row numbers does that, and
    so does a measurement that the file is sorted by.
    """
    values = table.numbers[:, column]
    if len(values) < 30 or not (np.diff(values[:30]) > 0).all():  # spares most columns a pass
        return False
    steps = np.diff(values)
    return bool((steps > 0).all() and (values % 1 == 0).all() and np.ptp(steps))


def sorted_labels(text: Text, source: str, most: int) -> tuple[str, ...]:
    """The `most` commonest labels, sorted, each in its commonest spelling."""
    labels: dict[Decimal | str, str] = {}
    for code in np.argsort(-np.bincount(text.codes + 1)[1:], kind="stable"):
        spelling = cells.tidy(text.spellings[code])
        key = cells.label_key(spelling)
        if key not in labels and len(labels) == most:
            break
        if labels.setdefault(key, spelling) != spelling and isinstance(key, str):
            warnings.warn(f"{source}: reading {spelling!r} as {labels[key]!r}", stacklevel=2)
    return tuple(labels[key] for key in sorted(labels, key=lambda key: (isinstance(key, str), key)))


def match_labels(text: Text, labels: Sequence[str]) -> Array:
    """Each row's index among `labels`; -1 if it is missing, or none of them."""
    index = {cells.label_key(label): position for position, label in enumerate(labels)}
    found = [index.get(cells.label_key(spelling), -1) for spelling in text.spellings]
    indices: Array = np.array([*found, -1], np.intp)[text.codes]
    return indices

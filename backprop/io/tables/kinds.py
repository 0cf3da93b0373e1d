"""What a column holds: numbers, categories, or something that only names or counts the rows."""

import enum
import itertools
import re
import warnings
from collections.abc import Sequence

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import listed, option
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
    numbers, text = _known(values), table.texts[column]
    counts = np.bincount(text.codes[words])
    different = [text.spellings[code] for code in np.flatnonzero(counts)]
    if len(numbers) and all(map(cells.is_placeholder, different)):
        return Kind.NUMBERS
    are_slips = len(numbers) >= len(words) and not _belong_together(numbers, different, len(words))
    if are_slips or all(map(cells.is_number, different)):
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
    problem = "is not a number; correct it"
    if len(rows) and cells.is_number(table.cell(rows[0], column)):
        problem = f"does not use {table.decimal!r} for decimals; use one mark, give {option('decimal')}"
    table.blame(rows, column, f"{problem}, {cure}")


def named_as_id(names: Sequence[str], column: int) -> bool:
    """Whether the header calls a column an id, or leaves only the first unnamed as pandas and R do."""
    is_index = column == 0 and names[0] == unnamed(0) and len(names) > 1 and names[1] != unnamed(1)
    return is_index or bool(_ID_NAME.fullmatch(names[column]))


def _known(values: Array) -> Array:
    known: Array = values[~np.isnan(values)]
    return known


def counts_rows(table: Table, column: int) -> bool:
    """Whether a column of numbers is a row number. In a file sorted by class, that gives the class away."""
    head = _known(table.numbers[:1000, column])  # spares most columns a sort
    if not (head == np.round(head)).all() or repeat(len(np.unique(head)), len(head)):
        return False
    if named_as_id(table.header.names, column):
        return True
    values = _known(table.numbers[:, column])
    rows, span = len(values), np.ptp(values) + 1
    if rows < 5 or not span >= rows / 2:
        return False
    if max(np.mean(np.diff(values) == step) for step in (1, -1)) >= 0.9:
        return True
    # Shuffled or sampled. Among this many measurements in this range, some would be equal.
    pairs_expected_equal = rows * (rows - 1) / (2 * span)
    if span > rows and pairs_expected_equal < 5:
        return False
    gaps = np.diff(np.sort(values))
    return bool(gaps.all() and np.gcd.reduce(gaps.astype(np.int64)) == 1)  # doses of 5, 10, 15 are measured


def far_value(table: Table, column: int) -> float | None:
    """A value that repeats, far from all the others, as -999 does where it means "missing"."""
    sample = table.numbers[:: 1 + len(table) // 5000, column]
    different, counts = np.unique(_known(sample), return_counts=True)
    for end, rest in ((0, different[1:]), (-1, different[:-1])) if len(different) > 5 else ():
        if counts[end] > 1 and np.abs(rest / 4 - different[end] / 4).min() > rest[-1] / 2 - rest[0] / 2:
            return float(different[end])
    return None


def group_numbers(text: Text) -> Array:
    """A number for each row's group. A row that has none is a group of its own."""
    _, names = np.unique([*map(cells.label_key, text.spellings), ""], return_inverse=True)
    return np.where(text.codes < 0, len(names) + np.arange(len(text.codes)), names[text.codes])


def sorted_labels(text: Text, source: str, most: int) -> tuple[str, ...]:
    """The `most` commonest labels, sorted, each in its commonest spelling."""
    labels: dict[str, str] = {}
    for code in np.argsort(-np.bincount(text.codes + 1)[1:], kind="stable"):
        if len(labels) < most:
            labels.setdefault(cells.label_key(text.spellings[code]), cells.tidy(text.spellings[code]))
    keys = {label: cells.twin_key(label) for label in labels.values()}
    ordered = sorted(keys, key=lambda label: (isinstance(keys[label], str), keys[label], label))
    if twins := [f"{a!r} and {b!r}" for a, b in itertools.pairwise(ordered) if keys[a] == keys[b]]:
        warnings.warn(f"{source}: kept apart, though nearly alike: {listed(twins, 3)}", stacklevel=2)
    return tuple(ordered)


def match_labels(text: Text, labels: Sequence[str], source: str = "") -> Array:
    """Each row's index among `labels`; -1 if it is missing, or none of them.

    A new spelling of just one of them is taken for it, as pandas turns `01` into 1 and `TRUE` into True.
    """
    exact = {cells.label_key(label): position for position, label in enumerate(labels)}
    twins = list(map(cells.twin_key, labels))
    found = [exact.get(cells.label_key(spelling), -1) for spelling in text.spellings]
    for code, spelling in enumerate(text.spellings):
        if found[code] < 0 and twins.count(key := cells.twin_key(spelling)) == 1:
            found[code] = twins.index(key)
            if source and isinstance(key, str):
                warnings.warn(f"{source}: reading {spelling!r} as {labels[found[code]]!r}", stacklevel=2)
    indices: Array = np.array([*found, -1], np.intp)[text.codes]
    return indices

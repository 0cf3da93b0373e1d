"""A user's CSV file as points in the plane. The package reads it; we check that it suits the page."""

import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from backprop import BackpropError, load_dataset
from glue.examples import own_points

MOST_ROWS = 5000
MOST_CLASSES = 6  # each needs a colour
FORM = "The file needs three columns: two of numbers, then a label."


def read(name: str, content: bytes) -> dict[str, Any]:
    """Rows of (x₀, x₁, class) with each input scaled to ±1, and what the file calls things."""
    data, notes = _load(name, content)
    x, classes, columns = np.array(data.train_x, float), np.array(data.train_y), list(data.columns)
    if x.shape[1] != 2:
        found = ", ".join(columns[:4]) + ", …" * (len(columns) > 4)
        inputs = "1 input" if len(columns) == 1 else f"{len(columns)} inputs"
        raise BackpropError(" ".join([f"{name} gives {inputs} ({found}).", *notes, FORM]))
    if len(x) > MOST_ROWS:
        raise BackpropError(f"{name} has {len(x):,} rows; the limit is {MOST_ROWS:,}.")
    if len(data.labels) > MOST_CLASSES:
        raise BackpropError(f"{name} has {len(data.labels)} different labels; the limit is {MOST_CLASSES}.")
    whole = np.isfinite(x).all(axis=1)
    if not whole.all():
        notes.append(f"Rows left out for a missing input: {np.count_nonzero(~whole)}.")
    x, classes = x[whole], classes[whole]
    own_points(np.column_stack([x, classes]).tolist(), data.labels)  # refuses too few
    low, high = x.min(axis=0), x.max(axis=0)
    middle, half = high / 2 + low / 2, high / 2 - low / 2  # halved first, so that nothing overflows
    scaled = (x - middle) / np.where(half > 0, half, 1)
    return {
        "points": np.column_stack([scaled, classes]).tolist(),
        "labels": list(data.labels),
        "axes": [f"{column}, {a:g} to {b:g}" for column, a, b in zip(columns, low, high, strict=True)],
        "notes": notes,
    }


def _load(name: str, content: bytes) -> tuple[Any, list[str]]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        path = Path(folder, "upload.csv")  # the user's name for it may be anything
        path.write_bytes(content)
        try:
            data = load_dataset(path, task="classify")
        except BackpropError as error:
            raise BackpropError(f"{_for_the_page(error, path, name)} {FORM}") from None
    return data, [_for_the_page(warning.message, path, name) for warning in caught]


def _for_the_page(message: object, path: Path, name: str) -> str:
    """The package's message with the user's file name, and without advice on command-line flags."""
    first, *advice = str(message).split("; ")
    text = "; ".join([first, *(clause for clause in advice if not re.search(r"(?<!\S)--[a-z]", clause))])
    return text.replace(str(path), path.name).replace(path.name, name).rstrip(".") + "."

"""`load_dataset`: from a path to the reader of its format."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from backprop.errors import BackpropError
from backprop.io.datasets import Dataset, Source, load_idx_folder
from backprop.io.from_arrays import from_arrays
from backprop.io.idx import looks_like_idx
from backprop.io.tables import features, targets
from backprop.io.tables.layout import read_layout


def load_dataset(
    source: str | os.PathLike[str] | None = None,
    target: str | None = None,
    task: str | None = None,
    *,
    ignore: Sequence[str] = (),
) -> Dataset:
    """Load a CSV file or an idx folder; by default, Fashion-MNIST.

    `target` and `ignore` name a table's columns. `task` is "classify" or "regress"; left out, it follows
    from the target's values.
    """
    targets.check_task(task)
    if source is not None and not Path(source).is_dir():
        return _load_table(Path(source), target, task, [ignore] if isinstance(ignore, str) else ignore)
    if target is not None or ignore:
        raise BackpropError("idx files have no named columns; give a CSV file, or drop --target and --ignore")
    data = load_idx_folder(source)
    if task != "regress":
        return data
    values = np.array(data.labels, float)
    test_y = None if data.test_y is None else values[data.test_y]
    return replace(data, train_y=values[data.train_y], test_y=test_y, labels=None, class_names=None)


def as_dataset(source: Source, target: str | None = None, task: str | None = None, **options: Any) -> Dataset:
    """What a `data` argument stands for: a path, a Dataset, (x, y) or (x, y, test_x, test_y)."""
    if source is None or isinstance(source, (str, os.PathLike)):
        return load_dataset(source, target, task, **options)
    if target is not None or any(options.values()) or (task is not None and isinstance(source, Dataset)):
        raise BackpropError(
            "target, task and ignore say how to read a file; give its path as data, or drop them"
        )
    if isinstance(source, Dataset):
        return source
    targets.check_task(task)
    if not isinstance(source, (tuple, list)) or len(source) not in (2, 4):
        raise BackpropError("data must be a path, a Dataset, (x, y) or (x, y, test_x, test_y)")
    return from_arrays(source[::2], source[1::2], task)


def _load_table(path: Path, target: str | None, task: str | None, ignore: Sequence[str]) -> Dataset:
    if looks_like_idx(path):
        raise BackpropError(f"{path} is an idx or gzip file; give an idx folder, or an unpacked CSV file")
    layout = read_layout(path, [*ignore] if target is None else [*ignore, target])
    ignored = {layout.column(name) for name in ignore}
    goal = targets.default_target(layout, ignored) if target is None else layout.column(target)
    columns = [column for column in range(len(layout.names)) if column != goal and column not in ignored]
    texts = [column for column in columns if layout.holds_text(column)]
    table, labels, y = targets.read_with_target(layout, sorted({*columns} - {*texts}), texts, goal, task)
    features.refuse_totals(layout, table, [*columns, goal])
    columns = features.useful_columns(layout, table, columns)
    if not columns:
        raise BackpropError(
            f"{path} has no column to learn from besides the target {layout.names[goal]!r};"
            " add some, separated by commas, semicolons or tabs"
        )
    categories = features.find_categories(layout, table, columns)
    x = features.input_matrix(layout, table, columns, categories)
    pixels = None if categories else features.as_pixels(x)
    return Dataset(
        train_x=np.ascontiguousarray(x if pixels is None else pixels),
        train_y=y,
        labels=labels,
        class_names=labels,
        image_shape=None if pixels is None else (math.isqrt(x.shape[1]),) * 2,
        features=features.named(layout, columns, categories),
        target=layout.names[goal],
        files=(path,),
        file_columns=layout.names,
    )

"""Reading a file's examples in the form that an already trained model expects."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from backprop.errors import BackpropError
from backprop.io import cells, features, targets
from backprop.io.datasets import load_dataset
from backprop.io.idx import looks_like_idx, read_idx
from backprop.io.idx_folders import check_images
from backprop.io.layout import TARGET_NAMES, Layout, is_unnamed, read_layout, unnamed
from backprop.io.tables import read_table


@dataclass(frozen=True)
class Expected:
    """What a model knows of its data. One that was trained on bare arrays knows no names."""

    inputs: int
    columns: Sequence[str] | None = None
    target: str | None = None
    labels: Sequence[str] | None = None  # None for regression
    images: bool = False
    table_width: int | None = None  # of the training file, unused columns included


@dataclass(frozen=True)
class RawExamples:
    """Unscaled examples."""

    x: NDArray[Any]  # (n, inputs)
    y: NDArray[Any] | None = None  # (n,) indices into the model's labels, or amounts
    is_test_set: bool = False


def read_examples(
    source: str | os.PathLike[str] | None, expected: Expected, target: str | None = None, *, answers: bool
) -> RawExamples:
    """Read a CSV file, an idx file of images, or an idx folder's test set (failing that, its training set).

    With `answers`, the target must be there too; without, it is not looked at. `target` names it in a table
    where it is not the column that the model learnt.
    """
    if source is None or Path(source).is_dir():
        examples = _from_folder(source, expected, answers)
    elif looks_like_idx(Path(source)):
        if answers:
            raise BackpropError(f"{source} is one idx file; give its folder, which has the labels too")
        images = read_idx(source)
        check_images(images, Path(source))
        examples = RawExamples(images.reshape(len(images), -1))
    else:
        return _from_table(Path(source), expected, target, answers)
    if target is not None:
        raise BackpropError("idx files have no named columns; give a CSV file, or drop --target")
    if examples.x.shape[1] != expected.inputs:
        raise BackpropError(
            f"{source or 'Fashion-MNIST, the default data,'} has {examples.x.shape[1]} values an example but"
            f" the model takes {expected.inputs}; give data of the kind that it learnt"
        )
    return examples


def _from_folder(folder: str | os.PathLike[str] | None, expected: Expected, answers: bool) -> RawExamples:
    data = load_dataset(folder, task="regress" if expected.labels is None else None)
    if data.test_x is None or data.test_y is None:
        x, y = data.train_x, data.train_y
    else:
        x, y = data.test_x, data.test_y
    if answers and expected.labels and data.labels and x.shape[1] == expected.inputs:
        indices = targets.match_labels(data.labels, expected.labels)[y]
        if indices.min() < 0:
            raise BackpropError(
                f"{folder or 'Fashion-MNIST'} has the label {data.labels[y[indices.argmin()]]}, which the"
                " model never predicts; give data of the kind that it learnt"
            )
        y = indices
    return RawExamples(x, y if answers else None, is_test_set=data.test_x is not None)


def _from_table(path: Path, expected: Expected, named: str | None, answers: bool) -> RawExamples:
    sources = features.source_columns(expected.columns or [unnamed(n) for n in range(expected.inputs)])
    layout = read_layout(path, [*sources, *filter(None, [expected.target, named])])
    columns, target = _locate(
        layout, list(sources), None if named is None else layout.column(named), expected
    )
    categories = {column: values for column, values in zip(columns, sources.values()) if values}
    numbers, texts = sorted({*columns}.difference(categories)), [*categories]
    if answers:
        if target is None or target in columns:
            called = f" {expected.target!r}" if expected.target else ""
            raise BackpropError(
                f"{path} has no target column{called} to score against; name it with --target"
            )
        (numbers if expected.labels is None else texts).append(target)
    table = read_table(layout, numbers, texts)
    x = features.input_matrix(layout, table, columns, categories)
    if not answers or target is None:
        return RawExamples(x)
    if expected.labels is None:
        return RawExamples(x, table.values[:, target])
    return RawExamples(x, targets.known_labels(layout, table, target, expected.labels))


def _locate(
    layout: Layout, names: list[str], target: int | None, expected: Expected
) -> tuple[list[int], int | None]:
    """The columns of the model's inputs and target: by name if both sides have names, else in order."""
    found = layout.find(names)
    columns = [column for column in found if column is not None]
    if target is None and expected.target:
        (target,) = layout.find([expected.target])
    # A table with no header has positions for names, which hold only while its target is still there.
    positional = all(map(is_unnamed, names))
    width, given = expected.table_width or 0, len(layout.names)
    if positional and width > len(names) + 1 and given not in (width, len(names)):
        raise BackpropError(
            f"{layout.path} has {given} columns, and no names to say which they are; give all {width} of"
            f" the training file's, or just the {len(names)} that the model takes"
        )
    has_target = expected.columns and target is not None and target not in columns
    if len(columns) == len(names) and ((has_target and given > len(names)) or not positional):
        return columns, target
    if layout.has_header and not positional and (columns or not expected.images):
        missing = [cells.shown(name) for name, column in zip(names, found) if column is None]
        raise BackpropError(
            f"{layout.path} lacks {len(missing)} of the model's columns: {', '.join(missing[:5])}"
            f"{', ...' * (len(missing) > 5)}; add or rename them"
        )
    return _locate_in_order(layout, len(names), target, expected)


def _locate_in_order(
    layout: Layout, count: int, target: int | None, expected: Expected
) -> tuple[list[int], int | None]:
    columns = list(range(len(layout.names)))
    if len(columns) > count and features.named_as_id(layout, 0):
        del columns[0]
    if target is None and layout.has_header:
        target = next((column for column in layout.find(TARGET_NAMES) if column is not None), None)
    if target is None and len(columns) == count + 1:
        target = _guess_target(layout, columns, expected)
    if len(columns) == count and not layout.has_header:
        target = None
    columns = [column for column in columns if column != target]
    if len(columns) != count:
        raise BackpropError(
            f"{layout.path} has {len(columns)} input columns but the model takes {count};"
            " give it just the columns that the model was trained on"
        )
    return columns, target


def _guess_target(layout: Layout, columns: list[int], expected: Expected) -> int:
    """Which column is the target, when there is one too many and no name says."""
    if expected.target and is_unnamed(expected.target):
        return columns[min(int(expected.target.split()[1]), len(columns)) - 1]
    if expected.images or not expected.columns:
        return targets.default_target(layout)
    labels = expected.labels or ()
    fitting = [c for c in columns if targets.match_labels(layout.first_cells(c), labels).min() >= 0]
    if len(fitting) != 1:
        raise BackpropError(
            f"{layout.path} has no header to say which of its {len(columns)} columns is {expected.target!r};"
            " add the header that the training file had"
        )
    return fitting[0]

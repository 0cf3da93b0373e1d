"""`load_dataset`: from a path to the reader of its format."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from backprop.errors import BackpropError, unknown
from backprop.io import pictures
from backprop.io.classes import number_classes
from backprop.io.datasets import Dataset, Source, load_idx_folder
from backprop.io.features import Named
from backprop.io.formats import Format, format_of
from backprop.io.from_arrays import from_arrays, from_npz
from backprop.io.idx_folders import is_part_of_a_set
from backprop.io.pixels import BYTES
from backprop.io.tables.dataset import TableOptions, load_table

TASKS = ("classify", "regress")


def load_dataset(
    source: str | os.PathLike[str] | None = None,
    target: str | None = None,
    task: str | None = None,
    *,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    keep: Sequence[str] = (),
    decimal: str | None = None,
    image_size: int | None = None,
) -> Dataset:
    """Load a table, a `.npz` file, or a folder of pictures or idx files; by default, Fashion-MNIST.

    The arguments are the flags of `backprop train`. The arrays remember the file's columns and classes,
    so a model that was trained on another file matches them to its own.
    """
    options = {"ignore": ignore, "categorical": categorical, "keep": keep, "decimal": decimal}
    data = as_dataset(source, target, task, image_size=image_size, **options)
    if source is None:
        return data
    return replace(
        data,
        train_x=Named.of(data.train_x, data.features),
        train_y=Named.of(data.train_y, data.labels),
        test_y=None if data.test_y is None else Named.of(data.test_y, data.labels),
    )


def as_dataset(source: Source, target: str | None = None, task: str | None = None, **options: Any) -> Dataset:
    """What a `data` argument stands for: a path, a Dataset, (x, y) or (x, y, test_x, test_y).

    Whatever is left out of it gets a warning.
    """
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)
    if source is None or isinstance(source, (str, os.PathLike)):
        data = read_dataset(source, target, task, **options)
    elif target is not None or any(options.values()) or (task is not None and isinstance(source, Dataset)):
        raise BackpropError(
            "target, task and ignore say how to read a file; give its path as data, or drop them"
        )
    elif isinstance(source, Dataset):
        return source
    elif isinstance(source, (tuple, list)) and len(source) in (2, 4):
        data = from_arrays(source[::2], source[1::2], task)
    else:
        raise BackpropError("data must be a path, a Dataset, (x, y) or (x, y, test_x, test_y)")
    for note in data.notes:
        warnings.warn(f"{data.files[0] if data.files else 'x'}: {note}", stacklevel=3)
    return data


def read_dataset(
    source: str | os.PathLike[str] | None,
    target: str | None = None,
    task: str | None = None,
    *,
    image_size: int | None = None,
    decimal: str | None = None,
    **columns: Sequence[str],
) -> Dataset:
    """The data set in a file or folder. Its `notes` say what was left out."""
    kind, path = format_of(source), Path(source or "")
    if image_size is not None and kind is not Format.PICTURE_FOLDER:
        raise BackpropError("--image-size is for a folder of pictures; drop it")
    if kind is Format.TABLE:
        lists = {name: [given] if isinstance(given, str) else given for name, given in columns.items()}
        return load_table(path, task, TableOptions(target, decimal=decimal, **lists))
    if target is not None or decimal or any(columns.values()):
        raise kind.has_no_columns()
    if kind is Format.NPZ and not is_part_of_a_set(path):
        return from_npz(path, task)
    if kind is Format.PICTURE_FOLDER:
        data = _from_pictures(path, image_size)
    elif kind in (Format.IDX_FOLDER, Format.NPZ):
        data = load_idx_folder(path.parent if kind is Format.NPZ else source)
    else:
        raise BackpropError(f"{source} is {kind.value}; give the folder that has the whole data set")
    return _with_numeric_target(data) if task == "regress" else data


def _from_pictures(folder: Path, image_size: int | None) -> Dataset:
    parts = pictures.labelled_pictures(folder)
    if not parts:
        raise BackpropError(
            f"{folder} has pictures but no classes; put each class's in a sub-folder of its own"
        )
    labels, ys = number_classes(folder, [np.array([*part.values()]) for part in parts], "use a table")
    images = pictures.read_to_train([path for part in parts for path in part], image_size)
    train_x, test_x = np.split(images.reshape(len(images), -1), [len(ys[0])])
    names = tuple(labels.tolist())
    data = Dataset(
        train_x,
        ys[0],
        labels=names,
        class_names=names,
        image_shape=images.shape[1:],
        files=(folder,),
        pixel_range=BYTES,
    )
    return replace(data, test_x=test_x, test_y=ys[1]) if len(ys) > 1 else data


def _with_numeric_target(data: Dataset) -> Dataset:
    try:
        values = np.array(data.labels, float)
    except ValueError as error:
        raise BackpropError(f"regression needs labels that are numbers ({error}); drop --task") from None
    test_y = None if data.test_y is None else values[data.test_y]
    return replace(data, train_y=values[data.train_y], test_y=test_y, labels=None, class_names=None)

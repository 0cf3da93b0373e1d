"""`load_dataset`: from a path or arrays to a data set. Formats that we do not read are refused by name."""

import enum
import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, as_numbers, require_finite
from backprop.errors import BackpropError, listed, option, plural, unknown
from backprop.io import pictures
from backprop.io.array_files import read_npz
from backprop.io.datasets import Dataset, Location, Source
from backprop.io.features import Named, is_one_hot, names_of, number_classes
from backprop.io.idx_folders import is_part_of_a_set, load_idx_folder
from backprop.io.options import OPTIONS, Reading
from backprop.io.pixels import BYTES, image_shape
from backprop.io.tables.dataset import load_table
from backprop.io.tables.inputs import feature_of, input_matrix, table_of, values_of

_AS_CSV = "save it as CSV"
_REFUSED = {
    **dict.fromkeys([".arff", ".json", ".jsonl", ".xml", ".html", ".parquet", ".feather", ".mat"], _AS_CSV),
    **dict.fromkeys([".sav", ".dta", ".sas7bdat", ".rds", ".rdata", ".sqlite", ".db", ".h5"], _AS_CSV),
    **dict.fromkeys([".pkl", ".pickle", ".pt", ".pdf", ".docx"], _AS_CSV),
    ".numbers": "save it as .xlsx or CSV",
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz"], "unpack it"),
    **dict.fromkeys([".heic", ".svg"], "save it as PNG or JPEG"),
    ".npy": "save x_train and y_train together with np.savez",
}
_NEVER_IDX = ".csv", ".tsv", ".txt", ".data", ".tar"  # before .gz


# Training inputs and targets, then the test set's, under the names that Keras and others give them.
_NPZ_NAMES = (
    ("x_train", "y_train", "x_test", "y_test"),
    ("train_x", "train_y", "test_x", "test_y"),
    ("train_images", "train_labels", "test_images", "test_labels"),
    ("x", "y"),
    ("images", "labels"),
)


class Format(enum.Enum):
    TABLE = "a table"
    NPZ = "a .npz file"
    IDX_FILE = "an idx or gzip file"
    IDX_FOLDER = "a folder of idx files"
    PICTURE = "one picture"
    PICTURE_FOLDER = "a folder of pictures"


def format_of(source: Location) -> Format:
    if source is None:
        return Format.IDX_FOLDER
    path = Path(source)
    if path.is_dir():
        is_idx = any(map(is_part_of_a_set, path.iterdir())) or not pictures.pictures_in(path)
        return Format.IDX_FOLDER if is_idx else Format.PICTURE_FOLDER
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise BackpropError(f"{path} {problem}; give a table, a .npz file, or a folder of images")
    suffix = path.suffix.lower()
    if suffix in _REFUSED:
        raise BackpropError(f"{path}: we do not read {suffix[1:].upper()} files; {_REFUSED[suffix]}")
    with open(path, "rb") as file:
        start = file.read(3)
    if suffix in pictures.SUFFIXES or start in (b"\x89PN", b"\xff\xd8\xff"):
        return Format.PICTURE
    if start[:2] == b"\x1f\x8b" and Path(path.stem).suffix.lower() in _NEVER_IDX:
        raise BackpropError(f"{path} is a gzip file; unpack it")
    if start[:2] in (b"\0\0", b"\x1f\x8b"):  # as no text starts
        return Format.IDX_FILE
    return Format.NPZ if suffix == ".npz" else Format.TABLE


def load_dataset(
    source: Location = None, target: str | None = None, task: str | None = None, **options: Any
) -> Dataset:
    """Load a table, a `.npz` file, or a folder of pictures or idx files; by default, Fashion-MNIST.

    The `options` are the flags of `backprop train` that say how to read data. The arrays remember the
    file's columns and classes, so a model that was trained on another file matches them to its own.
    """
    data = as_dataset(source, target, task, **options)
    if source is None:
        return data
    x, y = Named.of(data.train_x, data.features), Named.of(data.train_y, data.labels)
    test_y = None if data.test_y is None else Named.of(data.test_y, data.labels)
    return replace(data, train_x=x, train_y=y, test_y=test_y)


def as_dataset(source: Source, target: str | None = None, task: str | None = None, **given: Any) -> Dataset:
    """What a `data` argument stands for: a path, a Dataset, (x, y) or (x, y, test_x, test_y).

    Whatever is left out of it gets a warning.
    """
    for name in given.keys() - OPTIONS:
        raise unknown("option", name, OPTIONS)
    options = Reading(target, task, **given)
    if isinstance(source, Dataset):
        options.only((), "a data set that has been read")
        return source
    if source is None or isinstance(source, (str, os.PathLike)):
        data = read_dataset(source, options)
    elif isinstance(source, (tuple, list)) and len(source) in (2, 4):
        options.only(("task", "pixels"), "arrays")
        data = from_arrays(source[::2], source[1::2], task)
        # A program's flat rows are images only by their type and shape, never by their values.
        is_square_of_bytes = data.train_x.dtype == np.uint8 and image_shape(data.train_x.shape[1:])
        if options.pixels is not None or is_square_of_bytes:
            data = data.as_images(options.pixels is not False)
    else:
        raise BackpropError("data must be a path, a Dataset, (x, y) or (x, y, test_x, test_y)")
    for note in data.notes:
        warnings.warn(f"{data.files[0] if data.files else 'x'}: {note}", stacklevel=3)
    return data


def read_dataset(source: Location, options: Reading) -> Dataset:
    """The data set in a file or folder. Its `notes` say what was left out."""
    kind, path = format_of(source), Path(source or "")
    if kind is Format.TABLE:
        options.only([name for name in OPTIONS if name != "image_size"], kind.value)
        return load_table(path, options)
    options.only(("task", "image_size" if kind is Format.PICTURE_FOLDER else "pixels"), kind.value)
    if kind is Format.NPZ and not is_part_of_a_set(path):
        return from_npz(path, options.task).as_images(options.pixels)
    if kind is Format.PICTURE_FOLDER:
        data = _from_pictures(path, options.image_size)
    elif kind in (Format.IDX_FOLDER, Format.NPZ):
        data = load_idx_folder(path.parent if kind is Format.NPZ else source)
        data = data if options.pixels is None else data.as_images(options.pixels)
    else:
        raise BackpropError(f"{source} is {kind.value}; give the folder that has the whole data set")
    return _with_numeric_target(data) if options.task == "regress" else data


def _from_pictures(folder: Path, image_size: int | None) -> Dataset:
    parts = pictures.labelled_pictures(folder)
    if not parts:
        raise BackpropError(f"{folder} has pictures but no classes; put each class's in a sub-folder")
    labels, ys = number_classes(folder, [np.array([*part.values()]) for part in parts], "use a table")
    images, white = pictures.read_to_train([path for part in parts for path in part], image_size)
    xs, others = np.split(images, [len(ys[0])])[: len(ys)], len(pictures.files_in(folder)) - len(images)
    notes = (f"left out: {plural(others, 'file')}, being no picture in a class's folder",) if others else ()
    data = Dataset.of(xs, ys, tuple(labels.tolist()), pixel_range=BYTES, picture_white=white)
    return replace(data, files=(folder,), notes=notes)


def _with_numeric_target(data: Dataset) -> Dataset:
    try:
        values = np.array(data.labels, float)
    except ValueError as error:
        raise BackpropError(f"regression needs numbers as labels ({error}); drop {option('task')}") from None
    test_y = None if data.test_y is None else values[data.test_y]
    return replace(data, train_y=values[data.train_y], test_y=test_y, labels=None, class_names=None)


def from_arrays(inputs: Sequence[Any], targets: Sequence[Any], task: str | None) -> Dataset:
    """A training set and perhaps a test set, as their types say: floats in y are for regression."""
    features, missing = names_of(inputs[0]), None
    if hasattr(inputs[0], "columns"):
        table, missing = table_of(inputs[0], "x"), ()
        table.refuse_faults()
        columns = range(len(table.header.names))
        features = tuple(feature_of(table, column, column in table.texts) for column in columns)
        inputs = [input_matrix(table, columns, features)[0], *inputs[1:]]
    if features and len(inputs) > 1 and (hasattr(inputs[1], "columns") or names_of(inputs[1])):
        inputs = [inputs[0], values_of(inputs[1], "test_x", features, True)]
    if task != "regress" and all(map(names_of, targets)):  # each file numbers its own classes
        targets = [y.labels() for y in targets]
    xs, ys = [as_numbers("x", x) for x in inputs], [_one_a_row(np.asarray(y)) for y in targets]
    for x, y in zip(xs, ys, strict=True):
        if x.ndim == 0 or not x.size or len(x) != len(y) or x.shape[1:] != xs[0].shape[1:]:
            raise BackpropError(f"x of shape {x.shape} does not fit {len(y)} targets and the other rows")
        if x.dtype.kind == "f" and not math.isfinite(np.vdot(x, x)):  # in a table, NaN is a missing value
            require_finite("x", x if x.ndim > 2 else np.where(np.isnan(x), 0, x))
        require_finite("y", y)
    labels = None
    if task == "regress" or (task is None and ys[0].dtype.kind == "f"):
        ys = [y if y.dtype.kind == "f" else as_numbers("y", y).astype(float) for y in ys]
    else:
        values, ys = number_classes("y", ys, f"give {option('task', 'regress')}")
        if task is None and len(values) > max(len(ys[0]) // 2, 2):
            raise BackpropError(
                f"y has {len(values):,} different values in {len(ys[0]):,} rows;"
                f" for regression, give {option('task', 'regress')}"
            )
        labels = tuple(map(str, values))
    return Dataset.of(xs, ys, labels, features=features, missing=missing)


def _one_a_row(y: Array) -> Array:
    if y.dtype == object and len({isinstance(value, str) for value in y.flat}) > 1:
        raise BackpropError("y has gaps, or numbers among its words; drop the rows that have no label")
    if y.ndim == 1 or y.shape[1:] == (1,):
        return y.ravel()
    if is_one_hot(y):
        return np.nonzero(y)[1]
    raise BackpropError(f"y needs a class, a one-hot row or a number for each row, not shape {y.shape}")


def from_npz(path: Path, task: str | None) -> Dataset:
    """The data set among a file's arrays."""
    arrays = read_npz(path)
    for names in _NPZ_NAMES:
        found = [arrays[name] for name in names if name in arrays]
        if names[0] in arrays and names[1] in arrays and len(found) != 3:
            is_whole = found[0].ndim > 2 and found[1].dtype.kind == "f" and not (found[1] % 1).any()
            try:
                targets = [y.astype(int) if is_whole else y for y in found[1::2]]
                return replace(from_arrays(found[::2], targets, task), files=(path,))
            except BackpropError as error:
                raise BackpropError(f"{path}: {error}") from None
    raise BackpropError(
        f"{path} holds {listed(list(arrays), 8)}; it needs x_train and y_train, and perhaps x_test and y_test"
    )

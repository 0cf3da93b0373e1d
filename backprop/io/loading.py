"""`load_dataset`: from a path to the reader of its format. Other formats are refused by name."""

import enum
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from backprop.errors import BackpropError, option, plural, unknown
from backprop.io import pictures
from backprop.io.classes import number_classes
from backprop.io.datasets import Dataset, Source, load_idx_folder
from backprop.io.features import Named
from backprop.io.from_arrays import from_arrays, from_npz
from backprop.io.idx_folders import is_part_of_a_set
from backprop.io.options import OPTIONS, Reading
from backprop.io.pixels import BYTES, image_shape
from backprop.io.tables.dataset import load_table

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


class Format(enum.Enum):
    TABLE = "a table"
    NPZ = "a .npz file"
    IDX_FILE = "an idx or gzip file"
    IDX_FOLDER = "a folder of idx files"
    PICTURE = "one picture"
    PICTURE_FOLDER = "a folder of pictures"


def format_of(source: str | os.PathLike[str] | None) -> Format:
    """None stands for the bundled Fashion-MNIST."""
    if source is None:
        return Format.IDX_FOLDER
    path = Path(source)
    if path.is_dir():
        is_idx = any(map(is_part_of_a_set, path.iterdir())) or not pictures.pictures_in(path)
        return Format.IDX_FOLDER if is_idx else Format.PICTURE_FOLDER
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise BackpropError(
            f"{path} {problem}; give a table, a .npz file, or a folder of pictures or idx files"
        )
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
    source: str | os.PathLike[str] | None = None,
    target: str | None = None,
    task: str | None = None,
    **options: Any,
) -> Dataset:
    """Load a table, a `.npz` file, or a folder of pictures or idx files; by default, Fashion-MNIST.

    The `options` are the flags of `backprop train` that say how to read data. The arrays remember the
    file's columns and classes, so a model that was trained on another file matches them to its own.
    """
    data = as_dataset(source, target, task, **options)
    if source is None:
        return data
    return replace(
        data,
        train_x=Named.of(data.train_x, data.features),
        train_y=Named.of(data.train_y, data.labels),
        test_y=None if data.test_y is None else Named.of(data.test_y, data.labels),
    )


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
        is_square_of_bytes = (
            data.train_x.dtype == np.uint8 and image_shape(data.train_x.shape[1:]) is not None
        )
        if options.pixels is not None or is_square_of_bytes:
            data = data.as_images(options.pixels is not False)
    else:
        raise BackpropError("data must be a path, a Dataset, (x, y) or (x, y, test_x, test_y)")
    for note in data.notes:
        warnings.warn(f"{data.files[0] if data.files else 'x'}: {note}", stacklevel=3)
    return data


def read_dataset(source: str | os.PathLike[str] | None, options: Reading) -> Dataset:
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
        raise BackpropError(
            f"{folder} has pictures but no classes; put each class's in a sub-folder of its own"
        )
    labels, ys = number_classes(folder, [np.array([*part.values()]) for part in parts], "use a table")
    images, white = pictures.read_to_train([path for part in parts for path in part], image_size)
    train_x, test_x = np.split(images.reshape(len(images), -1), [len(ys[0])])
    names, others = tuple(labels.tolist()), len(pictures.files_in(folder)) - len(images)
    data = Dataset(
        train_x,
        ys[0],
        labels=names,
        class_names=names,
        image_shape=images.shape[1:],
        files=(folder,),
        pixel_range=BYTES,
        picture_white=white,
        notes=(f"left out: {plural(others, 'file')}, being no picture in a class's folder",)
        if others
        else (),
    )
    return replace(data, test_x=test_x, test_y=ys[1]) if len(ys) > 1 else data


def _with_numeric_target(data: Dataset) -> Dataset:
    try:
        values = np.array(data.labels, float)
    except ValueError as error:
        raise BackpropError(
            f"regression needs labels that are numbers ({error}); drop {option('task')}"
        ) from None
    test_y = None if data.test_y is None else values[data.test_y]
    return replace(data, train_y=values[data.train_y], test_y=test_y, labels=None, class_names=None)

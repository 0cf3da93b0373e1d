"""Reading a file's examples in the form that an already trained model expects."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.errors import BackpropError
from backprop.io import pictures, pixels
from backprop.io.array_files import read_npz
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Location
from backprop.io.idx import read_idx
from backprop.io.idx_folders import check_images, is_on_its_side
from backprop.io.loading import Format, format_of, read_dataset
from backprop.io.options import Reading
from backprop.io.tables.matching import read_for_model
from backprop.io.tables.table import Text


class FileExamples(NamedTuple):
    """Examples for `model.predict` and `model.evaluate`."""

    x: Array  # (n, values)
    y: Array | None = None  # (n,) indices into the model's labels, or numbers
    is_test_set: bool = False
    copied: Mapping[str, Text] = {}  # columns to write beside the predictions


def read_examples(
    sources: Sequence[Location], info: DataInfo, shape: Shape, options: Reading, answers: bool
) -> FileExamples:
    """Read one table, some pictures, or a data set's test set (failing that, its training set).

    The model's inputs have that `shape`. With `answers`, the target must be there too; without, it is not
    looked at.
    """
    kinds, source = list(map(format_of, sources)), sources[0]
    width = len(info.columns or info.fill or ()) or math.prod(shape)
    are_pictures = {*kinds} <= {Format.PICTURE, Format.PICTURE_FOLDER}
    if len(sources) > 1 and not are_pictures:
        raise BackpropError("only pictures can be given several at a time; give one file")
    if kinds[0] is Format.TABLE:
        x, y, copied = read_for_model(Path(source or ""), info, width, options, answers)
        examples = FileExamples(x, y, False, copied)
    else:
        options.only((), kinds[0].value)
        paths = [Path(each or "") for each in sources]
        if are_pictures:
            examples = _from_pictures(paths, info, shape, answers)
        else:
            examples = _from_arrays(source, kinds[0], info, width, answers)
    name = str(source or "Fashion-MNIST")
    if info.fill is not None:
        x = info.values(examples.x)
        info.warn_if_far(x, name)
        return examples._replace(x=x)
    are_images = are_pictures or kinds[0] in (Format.IDX_FILE, Format.IDX_FOLDER)
    takes_images = pixels.image_shape(shape) is not None
    return examples._replace(x=_in_model_units(examples.x, info, name, are_images, takes_images))


def _from_pictures(sources: list[Path], info: DataInfo, shape: Shape, answers: bool) -> FileExamples:
    image_shape = info.image_shape or (None if info.fill else pixels.image_shape(shape))
    if image_shape is None or image_shape[2:] not in ((), (1,), (3,)):
        raise BackpropError("the model was not trained on grey or colour images; give it data of its kind")
    paths = [path for each in sources for path in (pictures.pictures_in(each) if each.is_dir() else [each])]
    y, parts = None, []
    if answers:
        parts = pictures.labelled_pictures(sources[0]) if sources[0].is_dir() else []
        if not parts or info.labels is None:
            raise BackpropError(f"{sources[0]} has no classes to score against; give a sub-folder for each")
        paths, names = list(parts[-1]), np.array([*parts[-1].values()])
        by_name = info.class_names and names[0] in info.class_names
        classes = replace(info, labels=info.class_names) if by_name else info
        y = classes.class_numbers(names, str(sources[0]))
    x = pictures.read_for_model(paths, image_shape, info.framing, info.picture_white).reshape(len(paths), -1)
    if info.pixel_range not in (None, pixels.BYTES):
        x = pixels.from_unit_range(x / np.float32(255), info.pixel_range)
    return FileExamples(x, y, len(parts) > 1, {"file": Text(np.arange(len(paths)), list(map(str, paths)))})


def _from_arrays(source: Location, kind: Format, info: DataInfo, width: int, answers: bool) -> FileExamples:
    path, name = Path(source or ""), str(source or "Fashion-MNIST, the default data,")
    alone = [read_idx(path)] if kind is Format.IDX_FILE and not answers else []
    if kind is Format.NPZ and not answers:
        alone = list(read_npz(path).values())
    if len(alone) == 1:
        check_images(alone[0], path)
        x, y, labels, is_test_set = alone[0], None, None, False
        shape, is_turned = x.shape[1:], is_on_its_side(path) and info.upright
    else:
        data = read_dataset(source, Reading(task="classify" if info.labels else "regress"))
        is_test_set, labels = data.test_x is not None, data.labels
        x, y = (data.train_x, data.train_y) if data.test_x is None else (data.test_x, data.test_y)
        shape, is_turned = data.image_shape or (), is_on_its_side(data.files[0]) and not info.upright
    if is_turned and len(shape) == 2:
        x = x.reshape(-1, *shape).swapaxes(1, 2)
    if x[0].size != width:
        raise BackpropError(f"{name} has {x[0].size} values an example but the model takes {width}")
    if answers and labels and y is not None:
        present, indices = np.unique(y, return_inverse=True)
        y = info.class_numbers(np.array(labels)[present], name)[indices]
    return FileExamples(x.reshape(len(x), -1), y if answers else None, is_test_set)


def _in_model_units(x: Array, info: DataInfo, name: str, are_images: bool, takes_images: bool) -> Array:
    """A file's pixels as the model takes them. They have one scale: bytes if all are whole, or 0 to 1."""
    if info.pixel_range is not None and not info.bytes_only:
        if info.unit_floats:
            return info.scaled(x if x.dtype.kind != "f" or (x % 1).any() else x.astype(np.int64), name)
        if info.pixel_range == (0, 1) and x.max() > 1 and (whole := pixels.as_bytes(x)) is not None:
            return pixels.to_unit_range(whole, pixels.BYTES)
        return x

    # The user scaled the training data, and at most we know the range of the result.
    low, high = info.input_range or (0, 1)
    is_scaled = high <= 1 and are_images if info.whole_inputs else high <= pixels.BEYOND_NOISE
    whole = pixels.as_bytes(x) if are_images or takes_images or x.dtype == np.uint8 else None
    if is_scaled and whole is not None:
        x = pixels.to_unit_range(whole, pixels.BYTES)
        return x if 0 <= low < high <= 1 else pixels.from_unit_range(x, (low, high))
    is_unit = takes_images and whole is None and 0 <= x.min() <= x.max() <= 1
    if is_unit and (pixels.spans_bytes(low, high) or low < 0 < high <= pixels.BEYOND_NOISE):
        return pixels.from_unit_range(x, pixels.BYTES if high > 127 else (low, high))
    if info.input_range and np.abs(x - (low + high) / 2).max() > 3 * (high - low):
        unlike = f"{name} has values unlike the {low:.3g} to {high:.3g} that the model was trained on"
        warnings.warn(f"{unlike}; scale them as the training data was scaled", stacklevel=2)
    return x if whole is None else whole

"""The four arrays of the coursework: images in [0, 1] and one-hot labels."""

from typing import Any

import numpy as np

from backprop.engine.arrays import Array, as_numbers
from backprop.engine.losses import one_hot
from backprop.errors import BackpropError
from backprop.io.classes import MAX_CLASSES
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Dataset, Source, load_idx_folder
from backprop.io.features import Named, features_of
from backprop.io.pixels import BEYOND_NOISE, BYTES, Range, spans_bytes

_FEWEST_PIXELS = 64  # whole numbers in narrower rows are counts or codes, unless they are bytes


class CourseData:
    """Data that is never changed, and so can be shared between instances."""

    def __init__(self, dataset: Dataset, info: DataInfo) -> None:
        self.dataset = dataset
        self.files = dataset.files
        self.info = info

    def __deepcopy__(self, memo: Any) -> CourseData:
        return self

    def copy_of(self, name: str) -> Array:
        """A new array for "trainX", "trainY", "testX" or "testY"."""
        data = self.dataset
        arrays = {"trainX": data.train_x, "trainY": data.train_y, "testX": data.test_x, "testY": data.test_y}
        source = arrays[name]
        if source is None:
            raise BackpropError(
                "the data has no test set; add t10k-images and t10k-labels files to its folder"
            )
        if self.info.labels is None:  # the user's own arrays
            return source.copy()
        if name.endswith("X"):
            inputs = self.info.scaled(self.info.values(source))
            return inputs.copy() if np.may_share_memory(inputs, source) else inputs
        return one_hot(
            self.info.targets(Named.of(np.asarray(source), data.labels)), len(self.info.labels)
        ).astype(np.float32)

    def sample(self, train_x: Any, inputs: int) -> Array | None:
        """Some of the rows that a network of `inputs` trains on, if the user gave them.

        `train_x` is the instance's, or None if it is unread.
        """
        if train_x is None and self.info.labels is None:
            train_x = self.dataset.train_x
        if train_x is None or not len(train_x) or np.size(train_x[0]) != inputs:
            return None
        return np.asarray(train_x[:: 1 + len(train_x) // 100])


def pixel_range(sample: Array | None, info: DataInfo) -> Range | None:
    """Black and white for whole numbers, to suit these training rows; None if nothing tells."""
    if sample is not None and sample.dtype.kind != "f":
        dark, bright = sample.min(), sample.max()
        is_image = sample[0].size >= _FEWEST_PIXELS and spans_bytes(dark, bright)
        return BYTES if is_image or (sample.dtype == np.uint8 and bright > 1) else (0, 1)
    if sample is not None and sample.max() > BEYOND_NOISE:  # it learns from values that are not scaled
        return 0, 1
    return None if info.bytes_only else info.pixel_range


def open_data(source: Source) -> CourseData:
    if isinstance(source, (tuple, list)):
        if len(source) != 4:
            raise BackpropError("data must be a folder or four arrays: (trainX, trainY, testX, testY)")
        info = DataInfo(features=features_of(source[0]))
        arrays = source[0], source[1], info.inputs(source[2], "testX"), source[3]
        train_x, train_y, test_x, test_y = (as_numbers("data", array).copy() for array in arrays)
        if all(y.ndim == 1 and y.dtype.kind in "biu" and y.min(initial=0) >= 0 for y in (train_y, test_y)):
            classes = 1 + int(max(train_y.max(initial=0), test_y.max(initial=0)))
            if classes > MAX_CLASSES:
                raise BackpropError(
                    f"the labels run up to {classes - 1:,}; the limit is {MAX_CLASSES} classes"
                )
            train_y, test_y = (
                one_hot(y.astype(np.intp), classes).astype(np.float32) for y in (train_y, test_y)
            )
        return CourseData(Dataset(train_x, train_y, test_x, test_y), info)
    data = source if isinstance(source, Dataset) else load_idx_folder(source)  # type: ignore[arg-type]
    if data.labels is None:
        raise BackpropError("BackPropagation classifies, and this data is for regression; use Sequential")
    return CourseData(data, DataInfo.of(data))

"""The four arrays of the coursework: images in [0, 1] and one-hot labels."""

from typing import Any, NamedTuple

import numpy as np

from backprop.engine.arrays import Array, as_numbers
from backprop.engine.losses import one_hot
from backprop.errors import BackpropError
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Dataset, Source
from backprop.io.features import MAX_CLASSES, Named, features_of
from backprop.io.idx_folders import load_idx_folder
from backprop.io.pixels import BEYOND_NOISE, BYTES, Range, spans_bytes

_FEWEST_PIXELS = 64  # whole numbers in narrower rows are counts or codes, unless they are bytes


class CourseData(NamedTuple):
    """Data that is never changed, and so can be shared between instances."""

    dataset: Dataset
    info: DataInfo

    def __deepcopy__(self, memo: Any) -> CourseData:
        return self

    def copy_of(self, name: str) -> Array:
        """A new array for "trainX", "trainY", "testX" or "testY"."""
        source: Array | None = getattr(self.dataset, f"{name[:-1]}_{name[-1].lower()}")
        if source is None:
            raise BackpropError("the data has no test set; add t10k-images and t10k-labels to its folder")
        if self.info.labels is None:  # the user's own arrays
            return source.copy()
        if name.endswith("X"):
            inputs = self.info.scaled(self.info.values(source))
            return inputs.copy() if np.may_share_memory(inputs, source) else inputs
        classes = self.info.targets(Named.of(np.asarray(source), self.dataset.labels))
        return one_hot(classes, len(self.info.labels)).astype(np.float32)

    def sample(self, train_x: Any, inputs: int) -> Array | None:
        """Some rows of `train_x`, or if that is unread of the user's own arrays, if they have `inputs`."""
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
                raise BackpropError(f"the labels run to {classes - 1:,}; the limit is {MAX_CLASSES} classes")
            train_y, test_y = (np.eye(classes, dtype=np.float32)[y.astype(int)] for y in (train_y, test_y))
        return CourseData(Dataset(train_x, train_y, test_x, test_y), info)
    data = source if isinstance(source, Dataset) else load_idx_folder(source)  # type: ignore[arg-type]
    if data.labels is None:
        raise BackpropError("BackPropagation classifies, and this data is for regression; use Sequential")
    return CourseData(data, DataInfo.of(data))

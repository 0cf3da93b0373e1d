"""The four arrays of the coursework: images in [0, 1] and one-hot labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from backprop.engine.arrays import Array, as_numbers
from backprop.engine.losses import one_hot
from backprop.errors import BackpropError
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Dataset, Source, load_idx_folder
from backprop.io.scaling import pixel_range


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
            return self.info.from_pixels(source)
        return one_hot(source, len(self.info.labels)).astype(np.float32)


def open_data(source: Source) -> CourseData:
    if isinstance(source, (tuple, list)):
        if len(source) != 4:
            raise BackpropError("data must be a folder or four arrays: (trainX, trainY, testX, testY)")
        train_x, train_y, test_x, test_y = (as_numbers("data", array).copy() for array in source)
        return CourseData(Dataset(train_x, train_y, test_x, test_y), DataInfo())
    data = source if isinstance(source, Dataset) else load_idx_folder(source)  # type: ignore[arg-type]
    if data.labels is None:
        raise BackpropError("BackPropagation classifies, and this data is for regression; use Sequential")
    return CourseData(data, DataInfo.of(data, pixel_range(data.train_x)))

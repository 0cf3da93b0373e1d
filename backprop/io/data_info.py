"""What a model remembers of its training data, so that it can read more of the same."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, as_numbers
from backprop.io.datasets import Dataset


@dataclass(frozen=True)
class DataInfo:
    """What a model knows of the data that it was trained on.

    Scaling is not here but in the model's own `Rescaling` layers, first (features) and last (regression
    targets), so that `predict` takes a table's raw values and answers in the target's units.
    The exception is images, which every model takes in [0, 1].
    """

    columns: tuple[str, ...] | None = None  # a table's feature names
    target: str | None = None
    labels: tuple[str, ...] | None = None  # each class as the file spells it
    class_names: tuple[str, ...] | None = None  # each class for display
    image_shape: tuple[int, ...] | None = None
    pixel_range: tuple[float, ...] | None = None  # the (low, high) of a file's pixels that map to 0 and 1
    table_width: int | None = None  # a table's columns, the target and unused ones included

    @classmethod
    def of(cls, data: Dataset, pixel_range: tuple[float, float] | None) -> DataInfo:
        return cls(
            data.columns,
            data.target,
            data.labels,
            data.class_names,
            data.image_shape,
            pixel_range,
            data.table_width,
        )

    def inputs(self, x: ArrayLike, name: str = "x") -> Array:
        """A user's values as the network takes them."""
        x = as_numbers(name, x)
        return self.from_pixels(x) if x.dtype == np.uint8 and self.pixel_range is not None else x

    def from_pixels(self, pixels: Array) -> Array:
        """A file's pixels as float32 in [0, 1]; bytes, unless `pixel_range` says otherwise."""
        low, high = self.pixel_range or (0, 255)
        scaled: Array = np.divide(pixels if low == 0 else pixels - float(low), high - low, dtype=np.float32)
        return scaled

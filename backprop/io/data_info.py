"""A model's description of its data: the one thing that turns a user's values into a network's inputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, as_numbers, as_rows
from backprop.io import pixels
from backprop.io.datasets import Dataset, Feature, input_names
from backprop.io.scaling import Scaling, standardising


@dataclass(frozen=True)
class DataInfo:
    """Measured on the training rows, and saved with the weights. An empty one changes nothing."""

    # A table
    features: tuple[Feature, ...] | None = None
    file_columns: tuple[str, ...] | None = None  # all the training file's, for reading one with no header
    scaling: Scaling | None = None
    # Images
    image_shape: tuple[int, ...] | None = None
    pixel_range: pixels.Range | None = None  # black and white, which the network takes as 0 and 1
    # The target
    target: str | None = None
    labels: tuple[str, ...] | None = None  # each class as the file spells it
    class_names: tuple[str, ...] | None = None  # each class for display
    target_scaling: Scaling | None = None  # a number is learnt in standard units, so that one rate suits all

    @classmethod
    def of(cls, data: Dataset, rows: Array | slice = slice(None)) -> DataInfo:
        """The description of these training rows."""
        x = data.train_x[rows]
        return cls(
            features=data.features,
            file_columns=data.file_columns,
            scaling=None if data.has_pixels else standardising(x),
            image_shape=data.image_shape,
            pixel_range=pixels.pixel_range(x) if data.has_pixels else None,
            target=data.target,
            labels=data.labels,
            class_names=data.class_names,
            target_scaling=None if data.labels else standardising(data.train_y[rows, None]),
        )

    def learnt_from(self, x: Any) -> DataInfo:
        return self

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The name of each number in a row of a table's values."""
        return input_names(self.features)

    def inputs(self, x: Any, name: str = "x") -> Array:
        """A user's values as the network takes them."""
        values = as_numbers(name, x)
        if self.scaling is not None:
            return self.scaling.apply(as_rows(name, values, (len(self.scaling.scale),)))
        if self.pixel_range is None or pixels.are_scaled(values, self.pixel_range):
            return values
        return pixels.to_unit_range(values, self.pixel_range)

    def targets(self, y: Any, name: str = "y") -> Any:
        """A user's targets as the network learns them."""
        if self.target_scaling is None:
            return y
        return self.target_scaling.apply(as_rows(name, y, (1,)))

    def outputs(self, predictions: Array) -> Array:
        """The network's outputs in the target's own units."""
        return predictions if self.target_scaling is None else self.target_scaling.undo(predictions)

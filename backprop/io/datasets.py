"""A data set, whatever it was read from."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, require_finite
from backprop.io.features import Feature, input_names
from backprop.io.pixels import Range, as_bytes, centring, image_shape, pixel_range, spans_bytes
from backprop.io.scaling import measure


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Examples as a file holds them: nothing is scaled."""

    train_x: Array  # (n, features), in the file's own dtype; NaN where a value is missing
    train_y: Array  # (n,) indices into `labels`, or float targets for regression
    test_x: Array | None = None
    test_y: Array | None = None
    labels: tuple[str, ...] | None = None  # as the file spells them; None for regression
    class_names: tuple[str, ...] | None = None  # for display
    image_shape: tuple[int, ...] | None = None
    features: tuple[Feature, ...] | None = None  # a table's input columns
    target: str | None = None  # the name of a table's target column
    files: tuple[Path, ...] = ()
    file_columns: tuple[str, ...] | None = None  # all a table's columns, the target and unused ones included
    pixel_range: Range | None = None  # black and white, where the format fixes them
    picture_white: int | None = None  # for picture files: the level of white in those of 16 bits
    decimal: str | None = None  # a table's decimal mark
    missing: tuple[str, ...] | None = None  # how it spells a missing value, if not in the usual ways
    groups: Array | None = None  # (n,) a number for each row; rows that share one belong together
    layout: str = ""  # how its file was read, in words
    notes: tuple[str, ...] = ()  # what was left out in reading, or is doubtful

    @classmethod
    def of(cls, xs: Sequence[Array], ys: Sequence[Array], labels: Any, **about: Any) -> Dataset:
        """From a training set and perhaps a test set. Examples of two dimensions or more are images."""
        rows = [x.reshape(len(x), -1) for x in xs]
        about = {"class_names": labels, "image_shape": xs[0].shape[1:] if xs[0].ndim > 2 else None} | about
        test_x, test_y = (rows[1], ys[1]) if len(rows) > 1 else (None, None)
        return cls(rows[0], ys[0], test_x, test_y, labels, **about)

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The name of each number in a row of a table's values."""
        return input_names(self.features)

    @property
    def classes(self) -> int | None:
        """How many there are; None for regression."""
        return None if self.labels is None else len(self.labels)

    @property
    def has_pixels(self) -> bool:
        """Whether the inputs are images, and so all share one scale."""
        return self.image_shape is not None or self.pixel_range is not None

    def as_images(self, are_pixels: bool | None) -> Dataset:
        """With a file's flat rows as pixels: if that is asked for, or by default a square of bytes."""
        x, shape = self.train_x, image_shape(self.train_x.shape[1:], 2 if are_pixels else 16)
        if are_pixels is False or not (are_pixels or shape or self.has_pixels):
            return replace(self, image_shape=None, pixel_range=None)
        whole = as_bytes(x) if spans_bytes(x.min(), x.max()) else None
        if not (are_pixels or self.has_pixels or whole is not None):
            return self
        require_finite("x", x)
        tests = self.test_x if whole is None or self.test_x is None else as_bytes(self.test_x)
        if whole is None or (tests is None and self.test_x is not None):
            whole, tests = x, self.test_x
        shape = self.image_shape or shape
        return replace(self, train_x=whole, test_x=tests, image_shape=shape, pixel_range=pixel_range(x))

    def scaling(self) -> tuple[Array, Array]:
        """The scale and offset, each (features,), that make `x * scale + offset` a good network input."""
        if self.has_pixels:
            scale, offset = centring(self.pixel_range or pixel_range(self.train_x))
            return np.full(self.train_x.shape[1], scale), np.full(self.train_x.shape[1], offset)

        standard, _ = measure(self.train_x)
        return np.array(standard.scale), -np.multiply(standard.centre, standard.scale)

    def __repr__(self) -> str:
        tests = "" if self.test_x is None else f" + {len(self.test_x)} test"
        task = "regression" if self.labels is None else f"{len(self.labels)} classes"
        rows, features = self.train_x.shape
        return f"<Dataset: {rows} training{tests} rows, {features} features, {task}>"


type Location = str | os.PathLike[str] | None  # of a file or folder; None is the bundled Fashion-MNIST
type Source = Location | Dataset | Sequence[ArrayLike]  # what a `data` argument takes

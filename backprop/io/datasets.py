"""Data sets: the bundled Fashion-MNIST, and any folder of idx files like it."""

import functools
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backprop.engine.arrays import require_finite
from backprop.io.classes import number_classes
from backprop.io.features import Feature, input_names
from backprop.io.idx_folders import read_folder
from backprop.io.pixels import BYTES, Range, as_bytes, centring, image_shape, pixel_range, spans_bytes

FASHION_NAMES = (
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
)
# CRC-32 of Fashion-MNIST's training labels and first image. MNIST and KMNIST use the same file names.
_FASHION_CHECKSUMS = (0x2ED6E46A, 0xF270BEB5)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Examples as a file holds them: nothing is scaled."""

    train_x: NDArray[Any]  # (n, features), in the file's own dtype; NaN where a value is missing
    train_y: NDArray[Any]  # (n,) indices into `labels`, or float targets for regression
    test_x: NDArray[Any] | None = None
    test_y: NDArray[Any] | None = None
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
    groups: NDArray[Any] | None = None  # (n,) a number for each row; rows that share one belong together
    layout: str = ""  # how its file was read, in words
    notes: tuple[str, ...] = ()  # what was left out in reading, or is doubtful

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
        """With a file's flat rows as pixels: if that is asked for, or by default if they are a square of
        bytes.
        """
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
        return replace(
            self,
            train_x=whole,
            test_x=tests,
            image_shape=self.image_shape or shape,
            pixel_range=pixel_range(x),
        )

    def scaling(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The scale and offset, each (features,), that make `x * scale + offset` a good network input."""
        if self.has_pixels:
            scale, offset = centring(self.pixel_range or pixel_range(self.train_x))
            return np.full(self.train_x.shape[1], scale), np.full(self.train_x.shape[1], offset)
        from backprop.io.scaling import measure

        standard, _ = measure(self.train_x)
        return np.array(standard.scale), -np.multiply(standard.centre, standard.scale)

    def __repr__(self) -> str:
        tests = "" if self.test_x is None else f" + {len(self.test_x)} test"
        task = "regression" if self.labels is None else f"{len(self.labels)} classes"
        return (
            f"<Dataset: {len(self.train_x)} training{tests} rows, {self.train_x.shape[1]} features, {task}>"
        )


type Source = str | os.PathLike[str] | Dataset | Sequence[ArrayLike] | None  # what a `data` argument takes


def bundled_folder() -> Path:
    """Where Fashion-MNIST is: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "fashion"
    return installed if installed.is_dir() else package.parent / "data" / "fashion"


def load_idx_folder(folder: str | os.PathLike[str] | None = None) -> Dataset:
    """Load a folder of idx images and labels; the test pair is optional. The arrays are read-only.

    The default, Fashion-MNIST, is read once a process. Any other folder is read afresh on every call.
    """
    return _bundled() if folder is None else _load_folder(Path(folder))


@functools.cache
def _bundled() -> Dataset:
    return _load_folder(bundled_folder())


def _load_folder(folder: Path) -> Dataset:
    images, classes, files = read_folder(folder)
    values, indices = number_classes(files[1], classes, "use a CSV file")
    labels = tuple(str(int(value)) for value in values)
    is_fashion = (zlib.crc32(classes[0].tobytes()), zlib.crc32(images[0][0].tobytes())) == _FASHION_CHECKSUMS
    xs = [_read_only(x).reshape(len(x), -1) for x in images]
    ys = [_read_only(y) for y in indices]
    return Dataset(
        train_x=xs[0],
        train_y=ys[0],
        test_x=xs[1] if len(xs) > 1 else None,
        test_y=ys[1] if len(ys) > 1 else None,
        labels=labels,
        class_names=FASHION_NAMES if is_fashion and len(labels) == len(FASHION_NAMES) else labels,
        image_shape=images[0].shape[1:] if images[0].ndim > 2 else None,
        files=files,
        pixel_range=BYTES if is_fashion else pixel_range(xs[0]) if xs[0].dtype == np.uint8 else None,
    )


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be made writeable again, since its owner is not."""
    if isinstance(array.base, np.ndarray):
        array.base.flags.writeable = False
    array.flags.writeable = False
    return array.view()

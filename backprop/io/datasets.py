"""Data sets: the bundled Fashion-MNIST, any folder of idx files like it, and CSV tables."""

from __future__ import annotations

import functools
import math
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backprop.errors import BackpropError
from backprop.io.classes import number_classes
from backprop.io.idx import looks_like_idx
from backprop.io.idx_folders import read_folder
from backprop.io.scaling import Scaling, centring_pixels, standardising
from backprop.io.tables import features, targets
from backprop.io.tables.layout import read_layout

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

    train_x: NDArray[Any]  # (n, features), in the file's own dtype
    train_y: NDArray[Any]  # (n,) indices into `labels`, or float targets for regression
    test_x: NDArray[Any] | None = None
    test_y: NDArray[Any] | None = None
    labels: tuple[str, ...] | None = None  # as the file spells them; None for regression
    class_names: tuple[str, ...] | None = None  # for display
    image_shape: tuple[int, ...] | None = None
    columns: tuple[str, ...] | None = None  # a table's feature names
    target: str | None = None  # the name of a table's target column
    files: tuple[Path, ...] = ()
    table_width: int | None = None  # a table's columns, the target and unused ones included

    @property
    def classes(self) -> int | None:
        """How many there are; None for regression."""
        return None if self.labels is None else len(self.labels)

    @property
    def has_pixels(self) -> bool:
        """Whether the inputs are images or bytes, and so all share one scale."""
        return self.image_shape is not None or self.train_x.dtype == np.uint8

    def scaling(self, rows: NDArray[np.intp] | slice = slice(None)) -> Scaling:
        """The scale and offset, each (features,), that make `x * scale + offset` a good network input.

        They are measured on `train_x[rows]`. Apply them with `backprop.io.scaling.scaled`.
        """
        return (centring_pixels if self.has_pixels else standardising)(self.train_x[rows])

    def __repr__(self) -> str:
        tests = "" if self.test_x is None else f" + {len(self.test_x)} test"
        task = "regression" if self.labels is None else f"{len(self.labels)} classes"
        return (
            f"<Dataset: {len(self.train_x)} training{tests} rows, {self.train_x.shape[1]} features, {task}>"
        )


Source = Union[None, str, "os.PathLike[str]", Dataset, Sequence[ArrayLike]]  # what a `data` argument takes


def bundled_folder() -> Path:
    """Where Fashion-MNIST is: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "fashion"
    return installed if installed.is_dir() else package.parent / "data" / "fashion"


def load_dataset(
    source: str | os.PathLike[str] | None = None,
    target: str | None = None,
    task: str | None = None,
    *,
    ignore: Sequence[str] = (),
) -> Dataset:
    """Load a CSV file or an idx folder; by default, Fashion-MNIST.

    `target` and `ignore` name a table's columns. `task` is "classify" or "regress"; left out, it follows
    from the target's values.
    """
    targets.check_task(task)
    if source is not None and not Path(source).is_dir():
        return _load_table(Path(source), target, task, [ignore] if isinstance(ignore, str) else ignore)
    if target is not None or ignore:
        raise BackpropError("idx files have no named columns; give a CSV file, or drop --target and --ignore")
    data = load_idx_folder(source)
    if task != "regress":
        return data
    amounts = np.array(data.labels, float)
    test_y = None if data.test_y is None else amounts[data.test_y]
    return replace(data, train_y=amounts[data.train_y], test_y=test_y, labels=None, class_names=None)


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
    )


def _load_table(path: Path, target: str | None, task: str | None, ignore: Sequence[str]) -> Dataset:
    if looks_like_idx(path):
        raise BackpropError(f"{path} is an idx or gzip file; give an idx folder, or an unpacked CSV file")
    layout = read_layout(path, [*ignore] if target is None else [*ignore, target])
    ignored = {layout.column(name) for name in ignore}
    goal = targets.default_target(layout, ignored) if target is None else layout.column(target)
    columns = [column for column in range(len(layout.names)) if column != goal and column not in ignored]
    texts = [column for column in columns if layout.holds_text(column)]
    table, labels, y = targets.read_with_target(layout, sorted({*columns} - {*texts}), texts, goal, task)
    features.refuse_totals(layout, table, [*columns, goal])
    columns = features.useful_columns(layout, table, columns)
    if not columns:
        raise BackpropError(
            f"{path} has no column to learn from besides the target {layout.names[goal]!r};"
            " add some, separated by commas, semicolons or tabs"
        )
    categories = features.find_categories(layout, table, columns)
    x = features.input_matrix(layout, table, columns, categories)
    pixels = None if categories else features.as_pixels(x)
    return Dataset(
        train_x=np.ascontiguousarray(x if pixels is None else pixels),
        train_y=y,
        labels=labels,
        class_names=labels,
        image_shape=None if pixels is None else (math.isqrt(x.shape[1]),) * 2,
        columns=features.input_names(layout, columns, categories),
        target=layout.names[goal],
        files=(path,),
        table_width=len(layout.names),
    )


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be made writeable again, since its owner is not."""
    if isinstance(array.base, np.ndarray):
        array.base.flags.writeable = False
    array.flags.writeable = False
    return array.view()

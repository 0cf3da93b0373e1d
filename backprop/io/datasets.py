"""Data sets: the bundled Fashion-MNIST and any folder of idx files like it."""

from __future__ import annotations

import functools
import os
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backprop.errors import BackpropError
from backprop.io.idx import read_idx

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

_IDX_NAME = re.compile(
    r"(?P<prefix>.*?)(?P<part>train|test|t10k)[-_.](?P<kind>images|labels)"
    r"([-_.]idx\d*)?([-_.](u?byte|short|int|float|double))?(\.gz)?",
    re.IGNORECASE,
)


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

    def __repr__(self) -> str:
        tests = "" if self.test_x is None else f" + {len(self.test_x)} test"
        task = "regression" if self.labels is None else f"{len(self.labels)} classes"
        return (
            f"<Dataset: {len(self.train_x)} training{tests} rows, {self.train_x.shape[1]} features, {task}>"
        )


def bundled_folder() -> Path:
    """Where Fashion-MNIST is: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "fashion"
    return installed if installed.is_dir() else package.parent / "data" / "fashion"


def load_idx_folder(folder: str | os.PathLike[str] | None = None) -> Dataset:
    """Load a folder of idx images and labels; the test pair is optional. The arrays are read-only.

    The default, Fashion-MNIST, is read once a process. Any other folder is read afresh on every call.
    """
    return _bundled() if folder is None else _load(Path(folder))


@functools.cache
def _bundled() -> Dataset:
    return _load(bundled_folder())


def _load(folder: Path) -> Dataset:
    candidates = _find_files(folder)
    with ThreadPoolExecutor(2) as pool:  # zlib releases the GIL, so the small files come for free
        arrays = list(pool.map(_read_copies, candidates))
    files = tuple(copies[0] for copies in candidates)
    images = arrays[::2]
    classes = [_class_column(array, path) for array, path in zip(arrays[1::2], files[1::2])]
    for x, y, x_path, y_path in zip(images, classes, files[::2], files[1::2]):
        check_images(x, x_path)
        if len(x) != len(y):
            raise BackpropError(
                f"{x_path} has {len(x)} images but {y_path.name} has {len(y)} labels; use files of one data set"
            )
        if x.shape[1:] != images[0].shape[1:]:
            raise BackpropError(
                f"{x_path} has images of shape {x.shape[1:]} but {files[0].name} has {images[0].shape[1:]};"
                " use files of one data set"
            )

    values = np.unique(np.concatenate(classes))
    labels = tuple(str(int(value)) for value in values)
    is_fashion = (zlib.crc32(arrays[1].tobytes()), zlib.crc32(images[0][0].tobytes())) == _FASHION_CHECKSUMS
    xs = [_read_only(x).reshape(len(x), -1) for x in images]
    ys = [_read_only(np.searchsorted(values, y)) for y in classes]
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


def _find_files(folder: Path) -> list[list[Path]]:
    """The copies of the training images, training labels and, if there are any, test images and labels."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise BackpropError(
            f"{folder} {problem}; give a folder with files such as train-images-idx3-ubyte.gz"
        )
    sets: dict[str, dict[tuple[str, str], list[Path]]] = {}
    for path in sorted(folder.iterdir()):
        name = _IDX_NAME.fullmatch(path.name)
        if name and path.is_file() and not path.name.startswith("."):
            role = (name["part"].lower().replace("t10k", "test"), name["kind"].lower())
            sets.setdefault(name["prefix"].lower(), {}).setdefault(role, []).append(path)
    if len(sets) > 1:
        examples = ", ".join(next(iter(roles.values()))[0].name for roles in sets.values())
        raise BackpropError(f"{folder} holds {len(sets)} data sets ({examples}); give each its own folder")
    found = next(iter(sets.values()), {})
    parts = ["train", "test"] if any(part == "test" for part, _ in found) else ["train"]
    roles = [(part, kind) for part in parts for kind in ("images", "labels")]
    for part, kind in roles:
        if (part, kind) not in found:
            example = f"{part}-{kind}-idx{3 if kind == 'images' else 1}-ubyte.gz"
            raise BackpropError(f"{folder} has no {part} {kind}; it needs a file named like {example}")
    return [found[role] for role in roles]


def _read_copies(paths: list[Path]) -> NDArray[Any]:
    """Read a file that may lie beside its own unpacked copy, as torchvision leaves it."""
    array = read_idx(paths[0])
    for other in paths[1:]:
        if not np.array_equal(array, read_idx(other)):
            raise BackpropError(f"{paths[0]} and {other.name} are two different data sets; move one away")
    return array


def check_images(images: NDArray[Any], path: Path) -> None:
    """Refuse an idx array that is not a stack of finite examples."""
    if images.ndim < 2 or images.size == 0:
        raise BackpropError(f"{path} holds no images: its shape is {images.shape}; is it the labels file?")
    if images.dtype.kind == "f" and not np.isfinite(images).all():
        first = np.argwhere(~np.isfinite(images))[0, 0]
        raise BackpropError(f"{path} has NaN or infinity in image {first}; remove or repair that image")


def _class_column(labels: NDArray[Any], path: Path) -> NDArray[Any]:
    """One class an example, from plain labels, one-hot rows, or rows with the class first (QMNIST)."""
    if labels.ndim > 2 or labels.size == 0:
        raise BackpropError(f"{path} holds no labels: its shape is {labels.shape}; is it the images file?")
    if labels.ndim == 2:
        one_hot = labels.shape[1] > 1 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()
        labels = labels.argmax(axis=1) if one_hot else labels[:, 0]
    if labels.dtype.kind == "f" and not (np.isfinite(labels).all() and (labels == np.round(labels)).all()):
        raise BackpropError(f"{path} has labels that are not whole numbers; for regression, use a CSV file")
    return labels


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be made writeable again, since its owner is not."""
    if isinstance(array.base, np.ndarray):
        array.base.flags.writeable = False
    array.flags.writeable = False
    return array.view()

"""Finding and checking the files of an MNIST-like folder: idx files, or KMNIST's `.npz` of one array each."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backprop.errors import BackpropError
from backprop.io.classes import is_one_hot
from backprop.io.idx import read_idx

_IDX_NAME = re.compile(
    r"(?P<prefix>.*?)(?P<part>train|test|t10k)[-_.](?P<kind>images|imgs|labels)"
    r"([-_.]idx\d*)?([-_.](u?byte|short|int|float|double))?(\.gz|\.npz)?",
    re.IGNORECASE,
)


def read_folder(folder: Path) -> tuple[list[NDArray[Any]], list[NDArray[Any]], tuple[Path, ...]]:
    """The images, their classes and the files read: for training and then, if it is there, for testing."""
    candidates = _find_files(folder)
    with ThreadPoolExecutor(2) as pool:  # zlib releases the GIL, so the small files come for free
        arrays = list(pool.map(_read_copies, candidates))
    files = tuple(copies[0] for copies in candidates)
    images = arrays[::2]
    classes = [_class_column(array, path) for array, path in zip(arrays[1::2], files[1::2], strict=True)]
    for x, y, x_path, y_path in zip(images, classes, files[::2], files[1::2], strict=True):
        check_images(x, x_path)
        if len(x) != len(y):
            raise BackpropError(
                f"{x_path} has {len(x)} images but {y_path.name} has {len(y)} labels; "
                "use files of one data set"
            )
        if x.shape[1:] != images[0].shape[1:]:
            raise BackpropError(
                f"{x_path} has images of shape {x.shape[1:]} but {files[0].name} has {images[0].shape[1:]};"
                " use files of one data set"
            )
    if is_on_its_side(files[0]) and images[0].ndim == 3:
        images = [np.ascontiguousarray(x.swapaxes(1, 2)) for x in images]
    return images, classes, files


def is_part_of_a_set(path: Path) -> bool:
    """Whether a file is named like one of the two or four of a data set."""
    return bool(_IDX_NAME.fullmatch(path.name)) and path.is_file() and not path.name.startswith(".")


def is_on_its_side(path: Path) -> bool:
    """EMNIST stores each image transposed."""
    return path.name.lower().startswith("emnist")


def _find_files(folder: Path) -> list[list[Path]]:
    """The copies of the training images, training labels and, if there are any, test images and labels."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise BackpropError(
            f"{folder} {problem}; give a folder with files such as train-images-idx3-ubyte.gz"
        )
    sets: dict[str, dict[tuple[str, str], list[Path]]] = {}
    for path in sorted(folder.iterdir()):
        if is_part_of_a_set(path) and (name := _IDX_NAME.fullmatch(path.name)):
            role = (
                name["part"].lower().replace("t10k", "test"),
                name["kind"].lower().replace("imgs", "images"),
            )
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
    array = _read_array(paths[0])
    for other in paths[1:]:
        if not np.array_equal(array, _read_array(other)):
            raise BackpropError(f"{paths[0]} and {other.name} are two different data sets; move one away")
    return array


def _read_array(path: Path) -> NDArray[Any]:
    if path.suffix.lower() != ".npz":
        return read_idx(path)
    from backprop.io.array_files import read_npz  # the coursework never needs it

    arrays = list(read_npz(path).values())
    if len(arrays) != 1:
        raise BackpropError(f"{path} holds {len(arrays)} arrays; a file of this name should hold one")
    return arrays[0]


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
        labels = labels.argmax(axis=1) if is_one_hot(labels) else labels[:, 0]
    if labels.dtype.kind == "f" and not (np.isfinite(labels).all() and (labels == np.round(labels)).all()):
        raise BackpropError(f"{path} has labels that are not whole numbers; for regression, use a CSV file")
    return labels

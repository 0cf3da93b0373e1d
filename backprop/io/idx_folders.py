"""The bundled Fashion-MNIST, and any folder like it: idx files, or KMNIST's `.npz` of one array each."""

import functools
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.io.datasets import Dataset, Location
from backprop.io.features import is_one_hot, number_classes
from backprop.io.idx import read_idx
from backprop.io.pixels import BYTES, pixel_range

_IDX_NAME = re.compile(
    r"(?P<prefix>.*?)(?P<part>train|test|t10k)[-_.](?P<kind>images|imgs|labels)"
    r"([-_.]idx\d*)?([-_.](u?byte|short|int|float|double))?(\.gz|\.npz)?",
    re.IGNORECASE,
)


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


def bundled_folder() -> Path:
    """Where Fashion-MNIST is: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "fashion"
    return installed if installed.is_dir() else package.parent / "data" / "fashion"


def load_idx_folder(folder: Location = None) -> Dataset:
    """Load a folder of idx images and labels; the test pair is optional. The arrays are read-only.

    The default, Fashion-MNIST, is read once a process. Any other folder is read afresh on every call.
    """
    return _bundled() if folder is None else _load_folder(Path(folder))


@functools.cache
def _bundled() -> Dataset:
    return _load_folder(bundled_folder())


def _load_folder(folder: Path) -> Dataset:
    candidates = _find_files(folder)
    with ThreadPoolExecutor(2) as pool:  # zlib releases the GIL, so the small files come for free
        arrays = list(pool.map(_read_copies, candidates))
    files = tuple(copies[0] for copies in candidates)
    images, cure = arrays[::2], "use files of one data set"
    classes = [_class_column(array, path) for array, path in zip(arrays[1::2], files[1::2], strict=True)]
    for x, y, x_path, y_path in zip(images, classes, files[::2], files[1::2], strict=True):
        check_images(x, x_path)
        if len(x) != len(y):
            raise BackpropError(f"{x_path} has {len(x)} images but {y_path.name} has {len(y)} labels; {cure}")
        if x.shape[1:] != images[0].shape[1:]:
            raise BackpropError(
                f"{x_path} has images of {x.shape[1:]} but {files[0].name} has {images[0].shape[1:]}; {cure}"
            )
    if is_on_its_side(files[0]) and images[0].ndim == 3:
        images = [np.ascontiguousarray(x.swapaxes(1, 2)) for x in images]

    values, indices = number_classes(files[1], classes, "use a CSV file")
    labels = tuple(str(int(value)) for value in values)
    is_fashion = (zlib.crc32(classes[0].tobytes()), zlib.crc32(images[0][0].tobytes())) == _FASHION_CHECKSUMS
    xs, ys = list(map(_read_only, images)), list(map(_read_only, indices))
    if is_fashion and len(labels) == len(FASHION_NAMES):
        return Dataset.of(xs, ys, labels, files=files, class_names=FASHION_NAMES, pixel_range=BYTES)
    ends = pixel_range(xs[0]) if xs[0].dtype == np.uint8 else None
    return Dataset.of(xs, ys, labels, files=files, pixel_range=ends)


def _read_only(array: Array) -> Array:
    """A view that cannot be made writeable again, since its owner is not."""
    if isinstance(array.base, np.ndarray):
        array.base.flags.writeable = False
    array.flags.writeable = False
    return array.view()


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
        raise BackpropError(f"{folder} {problem}; give one with files such as train-images-idx3-ubyte.gz")
    sets: dict[str, dict[tuple[str, str], list[Path]]] = {}
    for path in sorted(folder.iterdir()):
        if is_part_of_a_set(path) and (name := _IDX_NAME.fullmatch(path.name)):
            part, kind = name["part"].lower(), name["kind"].lower()
            role = part.replace("t10k", "test"), kind.replace("imgs", "images")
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


def _read_copies(paths: list[Path]) -> Array:
    """Read a file that may lie beside its own unpacked copy, as torchvision leaves it."""
    array = _read_array(paths[0])
    for other in paths[1:]:
        if not np.array_equal(array, _read_array(other)):
            raise BackpropError(f"{paths[0]} and {other.name} are two different data sets; move one away")
    return array


def _read_array(path: Path) -> Array:
    if path.suffix.lower() != ".npz":
        return read_idx(path)
    from backprop.io.array_files import read_npz  # the coursework never needs it

    arrays = list(read_npz(path).values())
    if len(arrays) != 1:
        raise BackpropError(f"{path} holds {len(arrays)} arrays; a file of this name should hold one")
    return arrays[0]


def check_images(images: Array, path: Path) -> None:
    """Refuse an idx array that is not a stack of finite examples."""
    if images.ndim < 2 or images.size == 0:
        raise BackpropError(f"{path} holds no images: its shape is {images.shape}; is it the labels file?")
    if images.dtype.kind == "f" and not np.isfinite(images).all():
        first = np.argwhere(~np.isfinite(images))[0, 0]
        raise BackpropError(f"{path} has NaN or infinity in image {first}; remove or repair that image")


def _class_column(labels: Array, path: Path) -> Array:
    """One class an example, from plain labels, one-hot rows, or rows with the class first (QMNIST)."""
    if labels.ndim > 2 or labels.size == 0:
        raise BackpropError(f"{path} holds no labels: its shape is {labels.shape}; is it the images file?")
    if labels.ndim == 2:
        labels = labels.argmax(axis=1) if is_one_hot(labels) else labels[:, 0]
    if labels.dtype.kind == "f" and not (np.isfinite(labels).all() and (labels == np.round(labels)).all()):
        raise BackpropError(f"{path} has labels that are not whole numbers; for regression, use a CSV file")
    return labels

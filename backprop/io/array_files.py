"""Named arrays in a `.npz` or `.h5` file, whose shapes can be seen before they are read."""

import io
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.errors import BackpropError, require
from backprop.io.idx import MAX_BYTES
from backprop.io.writing import check_file, write_bytes

# What zipfile, h5py, json and NumPy raise on a damaged file, and we on a manifest of the wrong form.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, tokenize.TokenError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def is_hdf5(path: Path) -> bool:
    """Which of the two formats a file name asks for. A `.keras` file of ours is an `.npz`."""
    if path.suffix.lower() not in (".npz", ".keras", ".h5", ".hdf5"):
        raise BackpropError(f"{path}: a model file's name must end in .npz or .h5 (or .keras)")
    return path.suffix.lower() in (".h5", ".hdf5")


def check_destination(path: Path) -> None:
    """Refuse now, rather than after training, a name that cannot be saved to or that holds no model."""
    if is_hdf5(path):
        require("h5py", "h5")
    check_file(path, ours=_holds_a_model)


def _holds_a_model(path: Path) -> bool:
    try:
        with open_archive(path) as archive:
            return "manifest" in archive
    except BackpropError:
        return False


def write_archive(path: Path, arrays: dict[str, Any]) -> None:
    """The file is made in memory, as HDF5 crashes on a full disk."""
    write_bytes(path, (_Hdf5 if is_hdf5(path) else _Npz).pack(arrays))


class _Npz:
    def __init__(self, path: Path) -> None:
        self.file = zipfile.ZipFile(path)

    @staticmethod
    def pack(arrays: dict[str, Any]) -> bytes:
        content = io.BytesIO()
        np.savez(content, **arrays)
        return content.getvalue()

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self.file.namelist()

    def header(self, name: str) -> tuple[Shape, np.dtype[Any]]:
        """An array's shape and type."""
        with self.file.open(f"{name}.npy") as stream:
            np.lib.format.read_magic(stream)
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        return shape, dtype

    def read(self, name: str) -> Array:
        with self.file.open(f"{name}.npy") as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)


class _Hdf5:
    def __init__(self, path: Path) -> None:
        self.file = require("h5py", "h5").File(path, "r")

    @staticmethod
    def pack(arrays: dict[str, Any]) -> bytes:
        with require("h5py", "h5").File(os.urandom(8).hex(), "w", driver="core", backing_store=False) as file:
            for name, array in arrays.items():  # each with a checksum, which a scalar cannot take
                file.create_dataset(name, data=array, fletcher32=np.ndim(array) > 0)
            file.flush()
            return bytes(file.id.get_file_image())

    def __contains__(self, name: str) -> bool:
        return name in self.file

    def header(self, name: str) -> tuple[Shape, np.dtype[Any]]:
        stored = self.file[name]
        if stored.file != self.file or stored.external or stored.is_virtual:
            raise BackpropError(f"its {name} is kept in another file")
        return stored.shape, stored.dtype

    def read(self, name: str) -> Array:
        return np.asarray(self.file[name])


type Archive = _Npz | _Hdf5
_BY_FIRST_BYTES: dict[bytes, type[Archive]] = {b"PK\x03\x04": _Npz, b"\x89HDF": _Hdf5}


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Open either kind of file. Anything wrong with it, inside the block too, becomes one clear error."""
    if not path.is_file():
        raise BackpropError(f"cannot load {path}: there is no such file")
    with open(path, "rb") as stream:
        start = stream.read(4)
    try:
        if start not in _BY_FIRST_BYTES:
            kind = "a pickle, which we never open" if start[:1] == b"\x80" else "not a .npz or .h5 model file"
            raise BackpropError(f"it is {kind}; save models with model.save")
        archive = _BY_FIRST_BYTES[start](path)
        with archive.file:
            yield archive
    except BackpropError as error:
        raise BackpropError(f"cannot load {path}: {error}") from error
    except _DAMAGE as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise BackpropError(f"cannot load {path}: it is cut short or damaged ({cause})") from error


def read_npz(path: Path) -> dict[str, Array]:
    """A file's arrays, by lower-case name. Their sizes are checked first, and nothing is unpickled."""
    with open_archive(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.file.namelist()]
        if "manifest" in names:
            raise BackpropError("it is a model; give the data here")
        if sum(math.prod(shape) * dtype.itemsize for shape, dtype in map(archive.header, names)) > MAX_BYTES:
            raise BackpropError(f"its arrays pass the limit of {MAX_BYTES >> 30} GiB")
        return {name.lower(): archive.read(name) for name in names}

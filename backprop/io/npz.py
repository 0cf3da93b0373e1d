"""Arrays of data in a `.npz` file."""

import math
from pathlib import Path

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.io.array_files import open_archive
from backprop.io.idx import MAX_BYTES


def read_npz(path: Path) -> dict[str, Array]:
    """A file's arrays, by lower-case name. Their sizes are checked first, and nothing is unpickled."""
    with open_archive(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.file.namelist()]
        if "manifest" in names:
            raise BackpropError("it is a model; give the data here")
        if sum(math.prod(shape) * dtype.itemsize for shape, dtype in map(archive.header, names)) > MAX_BYTES:
            raise BackpropError(f"its arrays pass the limit of {MAX_BYTES >> 30} GiB")
        return {name.lower(): archive.read(name) for name in names}

"""Idx files, the format of MNIST and its relatives.

The header is two zero bytes, a type byte, the number of dimensions, and a 32-bit size for each
dimension. The values follow, last index fastest. Everything is big-endian.
"""

import gzip
import io
import math
import os
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backprop.errors import BackpropError

TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_BYTES = 8 << 30
MAX_DIMENSIONS = 32

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_BEST_RATIO = 1032  # no gzip file unpacks to more than this many times its size
_LONGEST_HEADER = 4 + 4 * MAX_DIMENSIONS
_CHUNK = 1 << 18  # small enough to stay in the processor's cache


def read_idx(path: str | os.PathLike[str]) -> NDArray[Any]:
    """The array in an idx file, gzipped or not, with the file's own element type and shape."""
    path = Path(path)
    with open(path, "rb") as file:
        packed = file.peek(2).startswith(_GZIP_MAGIC)
        capacity = path.stat().st_size * (_GZIP_BEST_RATIO if packed else 1)
        try:
            return _read_array(gzip.open(file) if packed else file, capacity)
        except (gzip.BadGzipFile, zlib.error) as error:
            cause = "its checksum is wrong" if "CRC" in str(error) else str(error)
            raise BackpropError(f"{path} is a damaged gzip file ({cause}); download it again") from None
        except EOFError as error:
            raise BackpropError(f"{path} is cut short: {error}; download it again") from None
        except BackpropError as error:
            raise BackpropError(f"{path} {error}") from None


def write_idx(path: str | os.PathLike[str], array: ArrayLike) -> None:
    """Write an idx file, whole or not at all. It is gzipped if its name ends in `.gz`."""
    from backprop.io.writing import write_bytes  # the coursework only reads, and loads no more than it needs

    content = idx_bytes(array)
    write_bytes(path, gzip.compress(content, 6, mtime=0) if Path(path).suffix == ".gz" else content)


def idx_bytes(array: ArrayLike) -> bytes:
    """The content of an idx file that holds `array`."""
    array = np.asarray(array)
    big_endian = array.dtype.newbyteorder(">")
    codes = [code for code, name in TYPES.items() if np.dtype(name) == big_endian]
    if not codes:
        names = ", ".join(np.dtype(name).name for name in TYPES.values())
        raise BackpropError(f"an idx file cannot hold {array.dtype}; use astype with one of: {names}")
    if not 1 <= array.ndim <= MAX_DIMENSIONS:
        raise BackpropError(f"an idx file holds 1 to {MAX_DIMENSIONS} dimensions, not {array.ndim}")
    header = struct.pack(f">HBB{array.ndim}I", 0, codes[0], array.ndim, *array.shape)
    return header + np.ascontiguousarray(array, big_endian).data


def _read_array(stream: io.BufferedIOBase, capacity: int) -> NDArray[Any]:
    """The array in `stream`, which cannot hold more than `capacity` bytes."""
    dtype, shape = _parse_header(start := stream.read(_LONGEST_HEADER))
    size = math.prod(shape) * dtype.itemsize
    promise = f"its header promises {' x '.join(map(str, shape))} values ({size:,} bytes)"
    if math.prod(filter(None, shape)) * dtype.itemsize > MAX_BYTES:
        raise BackpropError(f"is damaged or too large: {promise}, and the limit is {MAX_BYTES >> 30} GiB")
    capacity -= 4 + 4 * len(shape)
    if size > capacity:
        raise EOFError(f"{promise} but it holds at most {capacity:,} bytes")

    values, filled, chunk = np.empty(size, np.uint8), 0, start[4 + 4 * len(shape) :]
    with suppress(EOFError):
        while chunk or (chunk := stream.read1(_CHUNK)):  # reading to the end makes gzip verify the checksum
            if filled + len(chunk) > size:
                raise BackpropError(f"is damaged: {promise} but it holds at least {filled + len(chunk):,}")
            values.data[filled : filled + len(chunk)] = chunk
            filled, chunk = filled + len(chunk), b""
        if filled == size:
            return values.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
    raise EOFError(f"{promise} and it breaks off after {filled:,}")


def _parse_header(start: bytes) -> tuple[np.dtype[Any], tuple[int, ...]]:
    """The element type and shape, or an error that says what the file is instead."""
    if not start:
        raise BackpropError("is empty; download it again")
    if start.startswith(b"version https://git-lfs"):
        raise BackpropError("is a Git LFS pointer, not the data; run `git lfs pull`")
    if start.lstrip().startswith(b"<"):
        raise BackpropError("is an HTML page, not the data; download the raw file")
    if start.startswith(_GZIP_MAGIC):
        raise BackpropError("has been gzipped twice; unpack it once")
    if len(start) < 4 or start[:2] != b"\0\0" or start[2] not in TYPES or not 1 <= start[3] <= MAX_DIMENSIONS:
        raise BackpropError(f"is not an idx file: it starts {start[:4].hex(' ')}, not like 00 00 08 03")
    dimensions = start[3]
    if len(start) < 4 + 4 * dimensions:
        raise EOFError(f"{len(start)} bytes of a {4 + 4 * dimensions}-byte header")
    return np.dtype(TYPES[start[2]]), struct.unpack_from(f">{dimensions}I", start, 4)

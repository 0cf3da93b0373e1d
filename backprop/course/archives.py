"""Packing and unpacking a hand-in: plain files only, inside one folder, and within fixed limits."""

import bz2
import errno
import gzip
import lzma
import os
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from backprop.course.rules import DATA_FILES
from backprop.errors import BackpropError, listed


class Limits(NamedTuple):
    files: int
    size: int  # bytes, unpacked


HAND_IN_LIMITS = Limits(5000, 300 * 2**20)
CLASS_LIMITS = Limits(200_000, 20 * 2**30)
MAX_DEPTH = 20
SUFFIXES = ".tar", ".tgz", ".gz", ".xz", ".bz2", ".zst", ".zip", ".rar", ".7z"

_MAX_HEADER = 2**16
_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7": lzma.open,
    b"BZ": bz2.open,
    b"(\xb5": zstd.open,
}
_DAMAGE = tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError
_BAD_NAMES = (None, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.EINVAL, errno.ENOENT)


class _Member(NamedTuple):
    name: str
    size: int
    is_folder: bool
    open: Callable[[], Any] | None  # None for a link, a device and the like


def is_archive(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not name.endswith(DATA_FILES)


def unpack(archive: Path, folder: Path, limits: Limits = HAND_IN_LIMITS) -> list[str]:
    """Unpack a zip or tar file, whatever it is called, into `folder`. Returns notes on what was left out."""
    with open(archive, "rb") as file:
        start = file.read(2)
        file.seek(0)
        try:
            stream = _COMPRESSIONS[start](file) if start in _COMPRESSIONS else file
            members = _zip_members(file) if start == b"PK" else _tar_members(_Bounded(stream, limits))
            refused = _extract(members, folder, limits)
        except BackpropError as error:
            raise BackpropError(f"{archive.name} is refused: {error}") from error
        except (*_DAMAGE, OSError, EOFError, ValueError, IndexError, RuntimeError) as error:
            if getattr(error, "errno", None) not in _BAD_NAMES:  # our own disk's trouble
                raise
            cause = getattr(error, "strerror", None) or error
            raise BackpropError(
                f"{archive.name} is not a sound tar or zip file ({cause}); "
                "make it again with backprop submit, or with tar czf"
            ) from error
    names = listed([repr(name[:80]) for name in refused], 5)
    return [f"left out links, special files and paths that lead outside it: {names}"] if refused else []


def write_placeholder(path: Path, size: int) -> None:
    """An empty stand-in for a copy of the data set, as the host supplies the data wherever it is opened."""
    path.touch()
    os.truncate(path, size)


def _extract(members: Iterator[_Member], folder: Path, limits: Limits) -> list[str]:
    refused, total = [], 0
    for count, member in enumerate(members, start=1):
        if count > limits.files:
            raise BackpropError(f"it holds over {limits.files} files; leave out any virtual environment")
        _check_size(total := total + member.size, limits)
        name = re.sub(r"^[A-Za-z]:/", "/", member.name.replace("\\", "/"))  # from a drive, it is absolute
        path = PurePosixPath(re.sub(r'[:*?"<>|]', "_", name))  # Windows allows none of these in a name
        if member.is_folder or path.name.startswith("._") or "__MACOSX" in path.parts:
            continue  # folders are made as needed, and the others are macOS's notes about the real files
        leads_outside = path.is_absolute() or ".." in path.parts
        if not member.open or leads_outside or not 0 < len(path.parts) <= MAX_DEPTH:
            refused.append(member.name)
            continue
        target = folder.joinpath(*path.parts)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.name in DATA_FILES:
            write_placeholder(target, member.size)
        else:
            with member.open() as source, open(target, "wb") as copy:
                shutil.copyfileobj(source, copy)
    return refused


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.size:
        raise BackpropError(f"it unpacks to over {limits.size // 2**20} MB; leave the large files out")


def _zip_members(file: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:  # it reads no more of a file than the size that is declared
        for info in archive.infolist():
            opener = None if stat.S_ISLNK(info.external_attr >> 16) else partial(archive.open, info)
            yield _Member(info.filename, info.file_size, info.filename.endswith(("/", "\\")), opener)


class _Bounded:
    """A stream that cannot be read past `end`: tarfile would swallow a header of any length it claims."""

    def __init__(self, stream: IO[bytes], limits: Limits) -> None:
        self._stream, self._limits = stream, limits
        self.tell, self.seek = stream.tell, stream.seek
        self.end = _MAX_HEADER
        self.latest = b""

    def read(self, size: int) -> bytes:
        if size < 0 or self.tell() + size > self.end:
            raise tarfile.ReadError("a header is impossibly long")
        self.latest = self._stream.read(size)
        return self.latest

    def allow(self, position: int) -> None:
        """Allow reading up to `position`, and one header more."""
        _check_size(position, self._limits)
        self.end = position + _MAX_HEADER


def _tar_members(stream: Any) -> Iterator[_Member]:
    with tarfile.open(fileobj=stream, mode="r:") as tar:
        for info in tar:
            if len(tar.pax_headers) > 100:  # these are copied into every later member
                raise tarfile.ReadError("too many extended headers")
            if info.size < 0:
                raise tarfile.ReadError("a file's size is negative")
            stream.allow(max(tar.offset, info.offset_data + info.size))
            info.pax_headers = {}  # tarfile keeps every member
            opener = partial(tar.extractfile, info) if info.isfile() and not info.issparse() else None
            yield _Member(info.name, info.size, info.isdir(), opener)
    if any(stream.latest):  # tarfile takes a bad header for the end, which is marked by zeros
        raise tarfile.ReadError("a header is damaged")
    while stream.latest:  # the checksum is at the very end
        stream.allow(stream.tell())
        stream.read(_MAX_HEADER)


def pack(files: dict[str, Path], archive: Path, folder: str) -> None:
    """Write one folder of plain files, with none of this computer's user names or permissions."""
    with tarfile.open(str(archive), "w|gz", compresslevel=1) as tar:
        top = tarfile.TarInfo(folder)
        top.type, top.mode = tarfile.DIRTYPE, 0o755
        top.mtime = int(next(iter(files.values())).stat().st_mtime)
        tar.addfile(top)
        for name, file in sorted(files.items()):
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size, member.mtime = file.stat().st_size, int(file.stat().st_mtime)
            with open(file, "rb") as stream:
                tar.addfile(member, stream)

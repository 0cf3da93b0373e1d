"""Packing and unpacking a hand-in: plain files only, inside one folder, and within fixed limits."""

from __future__ import annotations

import gzip
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Any

from backprop.course.rules import HAND_IN, SCRIPT
from backprop.errors import BackpropError, listed

MAX_BYTES = 300 * 2**20
MAX_FILES = 5000
MAX_DEPTH = 20
_MAX_HEADER = 2**16
_DAMAGE = tarfile.TarError, OSError, EOFError, zlib.error, ValueError, IndexError, RecursionError


class _Bounded:
    """A stream that cannot be read past `end`: tarfile would swallow a header of any length it claims."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self._stream = stream
        self.tell = stream.tell
        self.seek = stream.seek
        self.end = _MAX_HEADER

    def read(self, size: int) -> bytes:
        if size < 0 or self.tell() + size > self.end:
            raise tarfile.ReadError("a header is impossibly long")
        return self._stream.read(size)

    def allow(self, position: int) -> None:
        """Allow reading up to `position`, and one header more."""
        if position > MAX_BYTES:
            raise BackpropError(f"it unpacks to over {MAX_BYTES // 2**20} MB; leave the large files out")
        self.end = position + _MAX_HEADER


def unpack(archive: Path, folder: Path) -> list[str]:
    """Unpack a tar file, gzipped or not, into `folder`. Returns notes on what was left out."""
    with open(archive, "rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        stream: Any = _Bounded(gzip.GzipFile(fileobj=file) if zipped else file)
        try:
            with tarfile.open(fileobj=stream, mode="r:") as tar:
                refused = _extract(tar, stream, folder)
            while True:  # gzip's checksum is at the very end
                stream.allow(stream.tell())
                if not stream.read(_MAX_HEADER):
                    break
        except BackpropError as error:
            raise BackpropError(f"{archive.name} is refused: {error}") from error
        except _DAMAGE as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else error
            raise BackpropError(
                f"{archive.name} is not a sound .tar.gz file ({cause}); make it again with backprop submit, "
                f"or: tar czf {HAND_IN}.tar.gz {HAND_IN}"
            ) from error
    names = listed([repr(name[:80]) for name in refused], 5)
    return (
        [f"left out links, special files and paths that lead outside the archive: {names}"] if refused else []
    )


def _extract(tar: tarfile.TarFile, stream: _Bounded, folder: Path) -> list[str]:
    refused = []
    for count, member in enumerate(tar, start=1):
        if count > MAX_FILES:
            raise BackpropError(
                f"it holds over {MAX_FILES} files; leave out virtual environments and the like"
            )
        if len(tar.pax_headers) > 100:  # these are copied into every later member
            raise tarfile.ReadError("too many extended headers")
        if member.size < 0:
            raise tarfile.ReadError("a file's size is negative")
        stream.allow(max(tar.offset, member.offset_data + member.size))
        member.pax_headers = {}  # tarfile keeps every member
        path = PurePosixPath(member.name.replace("\\", "/"))
        if member.isdir() or path.name.startswith("._") or "__MACOSX" in path.parts:
            continue  # folders are made as needed, and the others are macOS's notes about the real files
        inside = not path.is_absolute() and not any(part == ".." or ":" in part for part in path.parts)
        if not (member.isfile() and inside and 0 < len(path.parts) <= MAX_DEPTH) or member.issparse():
            refused.append(member.name)
            continue
        target = folder.joinpath(*path.parts)
        target.parent.mkdir(parents=True, exist_ok=True)
        source = tar.extractfile(member)
        assert source is not None
        with open(target, "wb") as copy:
            shutil.copyfileobj(source, copy)
    return refused


def pack(files: dict[str, Path], archive: Path) -> None:
    """Write one folder of plain files, with none of this computer's user names or permissions."""
    with gzip.open(archive, "wb", compresslevel=6) as zipped, tarfile.open(fileobj=zipped, mode="w") as tar:
        top = tarfile.TarInfo(HAND_IN)
        top.type, top.mode, top.mtime = tarfile.DIRTYPE, 0o755, int(files[SCRIPT].stat().st_mtime)
        tar.addfile(top)
        for name, file in sorted(files.items()):
            member = tarfile.TarInfo(f"{HAND_IN}/{name}")
            member.size, member.mtime = file.stat().st_size, int(file.stat().st_mtime)
            with open(file, "rb") as stream:
                tar.addfile(member, stream)

"""Writing files so that nothing is lost and text stays text."""

import csv
import io
import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from backprop.errors import BackpropError

_NUMBER_OR_SIGN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class WriteError(BackpropError, OSError):
    """A file could not be written: the disk is full, say."""


@contextmanager
def writing_to(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's refusal, which seldom names the file, into one line that does."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        cause = error.strerror or str(error)
        locked = os.name == "nt" and isinstance(error, PermissionError) and os.path.isfile(path)
        hint = "; if it is open in Excel or another program, close it there and try again" if locked else ""
        raise WriteError(f"cannot write {path}: {cause[:1].lower()}{cause[1:].rstrip('.')}{hint}") from error


def check_folder(path: str | os.PathLike[str]) -> None:
    """Refuse a folder that cannot be made or written in, before the work starts. Nothing is left behind."""
    with writing_to(path):
        _try_writing_in(Path(os.path.realpath(path)))


def check_file(path: str | os.PathLike[str], ours: Callable[[Path], bool] | None = None) -> None:
    """Refuse a file that cannot be written, before the work starts. Nothing is changed.

    If the file is there and holds anything, `ours(path)` says whether it may be replaced.
    """
    path = Path(path)
    with writing_to(path):
        existing = _existing_file(path)
        if existing and not stat.S_ISREG(existing.st_mode):
            return
        if existing and existing.st_size and ours and not ours(path):
            raise WriteError(f"{path} holds something else, so it is not replaced; move or rename it")
        _try_writing_in(Path(os.path.realpath(path)).parent)


@contextmanager
def atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` only once the block has finished.

    The file keeps its permissions, and a symbolic link keeps pointing to it.
    """
    path = Path(path)
    with writing_to(path):
        existing = _existing_file(path)
        if existing and not stat.S_ISREG(existing.st_mode):  # /dev/null or a pipe must not be replaced
            yield path
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = _temporary_in(target.parent, path.suffix)
        try:
            if existing:
                temporary.touch(0o600)  # private while it is written, as the old file may be
            yield temporary
            with open(temporary, "rb+") as written:
                os.fsync(written.fileno())
            if existing:
                with suppress(OSError):  # a memory stick has no permissions to set
                    temporary.chmod(stat.S_IMODE(existing.st_mode))
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)


def _existing_file(path: Path) -> os.stat_result | None:
    """What is at `path` now, if anything. It raises if that must not be written."""
    try:
        existing = path.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(existing.st_mode):
        raise WriteError(f"{path} is a folder; give the name of a file")
    if stat.S_ISREG(existing.st_mode):
        open(path, "rb+").close()  # fails if it is read-only, or if Excel holds it
    return existing


def _temporary_in(folder: Path, suffix: str = "") -> Path:
    return folder / f".partial-{os.urandom(4).hex()}{suffix}"


def _try_writing_in(folder: Path) -> None:
    """Write a byte in `folder` or, if it is yet to be made, in the nearest one above it."""
    nearest = next((each for each in (folder, *folder.parents) if each.exists()), folder)
    if nearest.is_file():
        raise NotADirectoryError(f"the folder's name is taken by the file {nearest}")
    probe = _temporary_in(nearest)
    try:
        probe.write_bytes(b"\n")
    finally:
        probe.unlink(missing_ok=True)


def as_text(cell: object) -> object:
    """A CSV cell that a spreadsheet will not run as a formula. Numbers and a lone sign are left alone."""
    if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _NUMBER_OR_SIGN.fullmatch(cell):
        return "'" + cell
    return cell


def csv_text(rows: Iterable[Sequence[object]], spell: Callable[[Any], object] = as_text) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(spell, row) for row in rows)
    return text.getvalue()


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a file, whole or not at all. So do the three below."""
    with atomically(path) as temporary:
        temporary.write_bytes(content)


def write_csv(path: str | os.PathLike[str], rows: Iterable[Sequence[object]]) -> None:
    write_bytes(path, csv_text(rows).encode())


def write_text(path: str | os.PathLike[str], text: str) -> None:
    write_bytes(path, f"{text}\n".encode())


def write_json(path: str | os.PathLike[str], content: object) -> None:
    write_text(path, json.dumps(content, indent=1))


@contextmanager
def locked(folder: Path, rival: str) -> Iterator[None]:
    """Make the folder, and keep it for this run alone. `rival` is what another run is called."""
    import sqlite3

    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # SQLite is the standard library's one lock that works on every system and dies with its process.
    path = folder / ".lock"
    path.touch()
    with closing(sqlite3.connect(path, timeout=0)) as lock:
        try:
            lock.execute("PRAGMA journal_mode=OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise BackpropError(f"{rival} is writing to {folder}; wait, or give another folder") from None
        try:
            yield
        finally:
            lock.close()
            with suppress(OSError):
                path.unlink()

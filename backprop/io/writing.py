"""Writing files so that nothing is lost and text stays text."""

from __future__ import annotations

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from backprop.errors import BackpropError

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` only once the block has finished."""
    path = Path(path)
    if path.is_dir():
        raise BackpropError(f"{path} is a folder; give the name of a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield temporary
        with open(temporary, "rb+") as written:
            os.fsync(written.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def as_text(cell: object) -> object:
    """A CSV cell that a spreadsheet will not run as a formula. Numbers are left as they are."""
    if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def write_rows(stream: IO[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV rows to an open stream."""
    csv.writer(stream, lineterminator="\n").writerows([as_text(cell) for cell in row] for row in rows)


def write_csv(path: str | os.PathLike[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file, whole or not at all."""
    with atomically(path) as temporary, open(temporary, "w", encoding="utf-8", newline="") as stream:
        write_rows(stream, rows)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write `text` and a line end, whole or not at all."""
    with atomically(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def write_json(path: str | os.PathLike[str], content: object) -> None:
    write_text(path, json.dumps(content, indent=1))

"""What makes a sweep survive a kill: a journal of finished trials, and the weights that may yet win."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.io.writing import atomically, locked, writing_to

JOURNAL = "trials.jsonl"

type Record = dict[str, Any]


class Store:
    """Records by key. Each is one line of the journal, and counts only once its line is whole."""

    def __init__(self, folder: Path) -> None:
        self.journal = folder / JOURNAL
        self.records: dict[str, Record] = {}
        self._weights = folder / ".weights"
        with writing_to(self.journal), open(self.journal, "a+b") as stream:
            stream.seek(0)
            whole = 0
            for number, line in enumerate(stream, 1):
                if line.endswith(b"\n"):
                    self._read(line, number)
                    whole += len(line)
            stream.truncate(whole)  # a kill may have cut the last line short

    def _read(self, line: bytes, number: int) -> None:
        try:
            record = json.loads(line)
            self.records[record["key"]] = record
        except ValueError, KeyError, TypeError:
            raise BackpropError(
                f"{self.journal}, line {number}, is damaged; delete the line, and its trial will run again"
            ) from None

    def add(self, records: Sequence[Record]) -> None:
        with writing_to(self.journal), open(self.journal, "ab") as stream:
            stream.write("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records).encode())
            stream.flush()
            os.fsync(stream.fileno())
        self.records.update((record["key"], record) for record in records)

    def keep_weights(self, key: str, weights: Sequence[Array]) -> None:
        with atomically(self._weights / f"{key}.npz") as temporary:
            np.savez(temporary, *weights)

    def has_weights(self, key: str) -> bool:
        return (self._weights / f"{key}.npz").exists()

    def weights(self, key: str) -> list[Array]:
        with np.load(self._weights / f"{key}.npz") as arrays:
            return list(arrays.values())

    def drop_weights(self, key: str) -> None:
        (self._weights / f"{key}.npz").unlink(missing_ok=True)

    def drop_all_weights(self) -> None:
        shutil.rmtree(self._weights, ignore_errors=True)


@contextlib.contextmanager
def open_store(folder: Path, outputs: Sequence[str]) -> Iterator[Store]:
    """The folder's store, for this sweep alone. `outputs` match the files that the sweep will write."""
    if folder.is_file():
        raise BackpropError(f"{folder} is a file; give a folder for the results")
    if not (folder / JOURNAL).exists():
        for pattern in outputs:
            for file in folder.glob(pattern):
                raise BackpropError(f"{file} would be overwritten; move it, or give another folder")
    with locked(folder, "another sweep"):
        yield Store(folder)

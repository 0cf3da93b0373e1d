"""Finding submissions, and their files among the clutter."""

from __future__ import annotations

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from backprop.course.rules import DATA_FILES, HAND_IN, SCRIPT
from backprop.errors import BackpropError, listed

_TARBALLS = (".tar.gz", ".tgz", ".tar", ".gz")
OTHER_ARCHIVES = (".zip", ".rar", ".7z", ".bz2", ".xz")  # listed with a 0, so that nobody is overlooked
ARCHIVES = _TARBALLS + OTHER_ARCHIVES


def walk(folder: Path, enter: Callable[[Path], bool] = lambda _: True) -> Iterator[Path]:
    """The files under `folder`, shallowest first, without hidden ones, caches and virtual environments."""
    queue = deque([folder])
    while queue:
        for entry in sorted(queue.popleft().iterdir()):
            if _is_clutter(entry):
                continue
            if entry.is_file():
                yield entry
            elif entry.is_dir() and not entry.is_symlink() and enter(entry):
                queue.append(entry)


def _is_clutter(entry: Path) -> bool:
    if entry.name.startswith(".") or entry.name in ("__pycache__", "__MACOSX"):
        return True
    return not os.access(entry, os.R_OK) or any(
        os.path.exists(entry / n) for n in ("pyvenv.cfg", "conda-meta")
    )


def is_archive(file: Path, kinds: tuple[str, ...] = _TARBALLS) -> bool:
    return file.name.lower().endswith(kinds) and file.name not in DATA_FILES


def find_submissions(paths: Sequence[str], out: Path | None = None) -> list[str]:
    """Each path as it was given, except that a folder of submissions becomes its members."""
    found = []
    for given in paths:
        path = Path(given)
        if not path.is_dir() and not path.is_file():
            raise BackpropError(f"{given} does not exist; give a Python file, a hand-in tarball or a folder")
        if path.is_file() or (path / SCRIPT).is_file():
            found.append(given)
            if path.is_dir():
                others = [e for e in sorted(path.iterdir()) if _is_another_hand_in(e)]
                _warn(others, f"{given} holds {SCRIPT}, so it is one submission", "name them as paths too")
            continue
        members = [entry.name for entry in sorted(path.iterdir()) if _is_submission(entry, out)]
        if not members:
            raise BackpropError(
                f"{given} holds no {SCRIPT}, and no tarballs, folders or Python files to mark"
            )
        skipped = [f for f in walk(path, lambda _: False) if f.name not in (*members, "fnn_utils.py")]
        _warn(skipped, f"in {given}, only Python files, archives and folders count", "are they hand-ins?")
        found += [os.path.join(given, name) for name in members]
    return list(dict.fromkeys(found))


def _is_another_hand_in(entry: Path) -> bool:
    """Whether something beside a solution's script looks like someone else's."""
    if entry.name.startswith(HAND_IN) or _is_clutter(entry):
        return False
    return is_archive(entry, ARCHIVES) or os.path.exists(entry / SCRIPT)


def _warn(unmarked: Sequence[Path], reason: str, cure: str) -> None:
    if unmarked:
        warnings.warn(
            f"{reason}; not marked: {listed([repr(path.name) for path in unmarked], 20)}; {cure}",
            stacklevel=3,
        )


def _is_submission(entry: Path, out: Path | None) -> bool:
    if entry.name.startswith(".") or entry.name in ("fashion", "fnn_utils.py", "__pycache__", "__MACOSX"):
        return False
    if entry.is_dir():
        is_results = (out and entry.resolve() == out.resolve()) or os.path.exists(entry / "grades.csv")
        return not is_results or os.path.exists(entry / SCRIPT)
    return entry.is_file() and (entry.suffix == ".py" or is_archive(entry, ARCHIVES))

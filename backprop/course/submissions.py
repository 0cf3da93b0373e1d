"""Finding submissions, and copying each into a folder of its own to be marked."""

from __future__ import annotations

import itertools
import os
import re
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from backprop.course.archives import MAX_BYTES, MAX_FILES, unpack
from backprop.course.loading import read_source
from backprop.course.rules import DATA_FILES, SCRIPT
from backprop.errors import BackpropError

MAX_SCRIPT_BYTES = 2**20
_MAX_DATA_COPIES = 8
_TARBALLS = (".tar.gz", ".tgz", ".tar", ".gz")
_OTHER_ARCHIVES = (".zip", ".rar", ".7z", ".bz2", ".xz")  # listed with a 0, so that nobody is overlooked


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


def _is_archive(file: Path, kinds: tuple[str, ...] = _TARBALLS) -> bool:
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
            continue
        members = [entry.name for entry in sorted(path.iterdir()) if _is_submission(entry, out)]
        if not members:
            raise BackpropError(
                f"{given} holds no {SCRIPT}, and no tarballs, folders or Python files to mark"
            )
        found += [os.path.join(given, name) for name in members]
    return list(dict.fromkeys(found))


def _is_submission(entry: Path, out: Path | None) -> bool:
    if entry.name.startswith(".") or entry.name in ("fashion", "fnn_utils.py", "__pycache__", "__MACOSX"):
        return False
    if entry.is_dir():
        is_results = (out and entry.resolve() == out.resolve()) or os.path.exists(entry / "grades.csv")
        return not is_results or os.path.exists(entry / SCRIPT)
    return entry.is_file() and (entry.suffix == ".py" or _is_archive(entry, _TARBALLS + _OTHER_ARCHIVES))


def stage(submission: Path, folder: Path, data: Path, notes: list[str]) -> Path:
    """Put a submission's files in `folder`, with the data set from `data`, and return its script."""
    if submission.is_dir():
        files = list(itertools.islice(walk(submission), MAX_FILES))
        tarballs = [file for file in files if _is_archive(file)]
        if len(tarballs) == 1 and not any(file.name == SCRIPT for file in files):
            return stage(tarballs[0], folder, data, notes)
        script = _find_script(submission, notes)
        _copy(script.parent, walk(script.parent), folder)
        script = folder / script.name
    elif submission.suffix.lower() == ".py":
        _check_size(submission)
        _copy(submission.parent, itertools.chain([submission], _companions(submission)), folder)
        script = folder / submission.name
    else:
        notes += unpack(submission, folder)
        script = _find_script(folder, notes)
    _check_size(script)
    beside = script.with_name("fashion")
    if beside.is_file():  # what git makes of a link, on Windows
        beside.unlink()
    beside.mkdir(exist_ok=True)
    for name in DATA_FILES:
        (beside / name).touch()
    swap_data(folder, data)
    return script


def swap_data(folder: Path, data: Path) -> None:
    """Replace the copies of the data set in `folder`, of which there may be a few, by the one in `data`."""
    for name in DATA_FILES:
        for copy in sorted(folder.rglob(name), key=lambda path: len(path.parts))[:_MAX_DATA_COPIES]:
            shutil.copyfile(data / name, copy)


def _check_size(script: Path) -> None:
    if script.stat().st_size > MAX_SCRIPT_BYTES:
        raise BackpropError(
            f"{script.name} is over {MAX_SCRIPT_BYTES // 2**20} MB; keep data out of the code"
        )


def _find_script(folder: Path, notes: list[str]) -> Path:
    """The shallowest file with the right name, or else the only one that defines the class."""
    code = [file for file in itertools.islice(walk(folder), MAX_FILES) if file.suffix == ".py"]
    found = [file for file in code if file.name == SCRIPT]
    found = [file for file in found if len(file.parts) == len(found[0].parts)]
    if not found:
        small = [file for file in code if file.stat().st_size <= MAX_SCRIPT_BYTES]
        found = [file for file in small if re.search(r"(?m)^class BackPropagation\b", read_source(file))]
        if len(found) == 1:
            notes.append(f"there is no {SCRIPT}, so {found[0].name} was marked; give it the handout's name")
    if not found:
        raise BackpropError(f"there is no {SCRIPT} in it; hand in a file of that name")
    if len(found) > 1:
        names = ", ".join(file.relative_to(folder).as_posix() for file in found[:5])
        raise BackpropError(f"it holds several solutions ({names}); give the one to mark")
    return found[0]


def _companions(script: Path) -> Iterator[Path]:
    """What a lone file brings: the modules and packages beside it, and any file or folder that it names."""
    words = set(re.findall(r"[\w-]+", read_source(script))) | {"data"}

    def wanted(entry: Path) -> bool:
        if entry.parent != script.parent or entry.name.partition(".")[0] in words:
            return True
        return entry.suffix == ".py" or os.path.exists(entry / "__init__.py")

    return filter(wanted, walk(script.parent, wanted))


def _copy(root: Path, files: Iterator[Path], folder: Path) -> None:
    """Copy files from under `root`, code first, for as long as there is room."""
    room = MAX_BYTES
    for file in sorted(itertools.islice(files, MAX_FILES), key=lambda file: file.suffix != ".py"):
        target = folder / file.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        if file.name in DATA_FILES:
            target.touch()  # marks the place for the small data set
        elif not _is_archive(file) and file.stat().st_size <= room:
            room -= file.stat().st_size
            shutil.copyfile(file, target)

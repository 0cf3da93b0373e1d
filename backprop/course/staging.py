"""Copying a submission into a folder of its own, with the data set, to be marked."""

from __future__ import annotations

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from backprop.course.rules import DATA_FILES, SCRIPT
from backprop.course.submissions import ARCHIVES, OTHER_ARCHIVES, is_archive, walk
from backprop.course.tarballs import MAX_BYTES, MAX_FILES, unpack
from backprop.errors import BackpropError, listed

MAX_SCRIPT_BYTES = 2**20


def stage(submission: Path, folder: Path, notes: list[str]) -> Path:
    """Put a submission's files in `folder`, with the data set from `data`, and return its script."""
    if submission.is_dir():
        files = list(itertools.islice(walk(submission), MAX_FILES))
        tarballs = [file for file in files if is_archive(file)]
        if len(tarballs) == 1 and not any(file.name == SCRIPT for file in files):
            return stage(tarballs[0], folder, notes)
        script = _find_script(submission, notes)
        _copy(script.parent, walk(script.parent), folder)
        script = folder / script.name
    elif submission.suffix.lower() == ".py":
        _check_size(submission)
        _copy(submission.parent, itertools.chain([submission], _companions(submission)), folder)
        script = folder / submission.name
    elif is_archive(submission, OTHER_ARCHIVES):
        raise BackpropError(f"{submission.name} is not a .tar.gz file; unpack it, and give its folder")
    else:
        notes += unpack(submission, folder)
        script = _find_script(folder, notes)
    _check_size(script)
    return script


def _check_size(script: Path) -> None:
    if script.stat().st_size > MAX_SCRIPT_BYTES:
        raise BackpropError(
            f"{script.name} is over {MAX_SCRIPT_BYTES // 2**20} MB; keep data out of the code"
        )


def _find_script(folder: Path, notes: list[str]) -> Path:
    """The shallowest file with the right name, or else the only one that defines the class."""
    files = list(itertools.islice(walk(folder), MAX_FILES))
    code = [file for file in files if file.suffix == ".py"]
    found = [file for file in code if file.name == SCRIPT]
    found = [file for file in found if len(file.parts) == len(found[0].parts)]
    if not found:
        small = [file for file in code if file.stat().st_size <= MAX_SCRIPT_BYTES]
        found = [
            file
            for file in small
            if re.search(r"(?m)^class BackPropagation\b", file.read_text("utf-8", "replace"))
        ]
        if len(found) == 1:
            notes.append(f"there is no {SCRIPT}, so {found[0].name} was marked; give it the handout's name")
    if not found:
        if archives := [file.name for file in files if is_archive(file, ARCHIVES)]:
            raise BackpropError(
                f"it holds no {SCRIPT}, but archives ({listed(archives, 5)}); unpack the one to mark"
            )
        raise BackpropError(f"there is no {SCRIPT} in it; hand in a file of that name")
    if len(found) > 1:
        names = listed([file.relative_to(folder).as_posix() for file in found], 5)
        raise BackpropError(f"it holds several solutions ({names}); give the one to mark")
    return found[0]


def _companions(script: Path) -> Iterator[Path]:
    """What a lone file brings: the modules and packages beside it, and any file or folder that it names."""
    words = set(re.findall(r"[\w-]+", script.read_text("utf-8", "replace"))) | {"data"}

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
            target.touch()
            os.truncate(target, file.stat().st_size)
        elif not is_archive(file) and file.stat().st_size <= room:
            room -= file.stat().st_size
            shutil.copyfile(file, target)

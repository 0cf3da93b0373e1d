"""Building the hand-in tarball, and checking it as a marker would."""

from __future__ import annotations

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from backprop.course.grading import grade
from backprop.course.hosting.source import Source
from backprop.course.marks import Grade
from backprop.course.pages import report_problems
from backprop.course.rules import AUTOGRAD, HAND_IN, REPORT, SCRIPT
from backprop.course.submissions import walk
from backprop.course.tarballs import MAX_BYTES, MAX_FILES, pack
from backprop.errors import BackpropError
from backprop.io.writing import atomically

ARCHIVE = f"{HAND_IN}.tar.gz"
_PROJECT_FOLDERS = ("backprop", "experiments", "data")


@dataclass(frozen=True)
class HandIn:
    """The outcome of `submit`. `archive` is None if problems kept it from being written."""

    archive: Path | None
    files: list[str]
    problems: list[str]
    grade: Grade


def submit(
    folder: str | os.PathLike[str] = ".", out: str | os.PathLike[str] | None = None, force: bool = False
) -> HandIn:
    """Pack `folder`, check it and grade it. Unless forced, a hand-in that breaks the rules is not written."""
    folder = Path(folder)
    archive = folder / ARCHIVE if out is None else Path(out)
    if archive.is_dir():
        archive /= ARCHIVE
    if not archive.name.endswith(".tar.gz"):
        raise BackpropError(f"{archive} should be an existing folder, or a file name that ends in .tar.gz")
    files = contents(folder)
    problems = (
        report_problems(files[REPORT]) if REPORT in files else [f"there is no {REPORT} beside {SCRIPT}"]
    )
    problems += [
        f"line {line} of {name} imports {library}; autograd libraries are banned"
        for name, file in files.items()
        if name.endswith(".py")
        for line, library in Source(file).imports()
        if library in AUTOGRAD
    ]
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, ARCHIVE)
        pack(files, draft)
        result = grade(draft)
        result.submission = archive.name
        problems += result.misnamed if result.findings else result.doubts
        if problems and not force:
            return HandIn(None, list(files), problems, result)
        with atomically(archive) as temporary:
            shutil.copyfile(draft, temporary)
    return HandIn(archive, list(files), problems, result)


def contents(folder: Path) -> dict[str, Path]:
    """What is handed in, by its name in the archive."""
    if not (folder / SCRIPT).is_file():
        raise BackpropError(
            f"there is no {SCRIPT} in {folder.resolve()}; give the folder that holds your solution"
        )
    found: Iterator[Path]
    if (folder / "backprop" / "course").is_dir():  # this project, whose script needs its package
        found = itertools.chain(
            [folder / SCRIPT, *folder.glob("LICENSE")],
            *(walk(folder / name) for name in _PROJECT_FOLDERS if (folder / name).is_dir()),
        )
    else:
        found = (f for f in walk(folder, lambda d: d.name != HAND_IN) if f.suffix == ".py")
    files = {file.relative_to(folder).as_posix(): file for file in itertools.islice(found, MAX_FILES)}
    for report in (folder / REPORT, folder / "report" / REPORT):
        if report.is_file():
            files.setdefault(REPORT, report)
    if len(files) >= MAX_FILES or sum(file.stat().st_size for file in files.values()) > MAX_BYTES:
        limits = f"{MAX_FILES} files or {MAX_BYTES // 2**20} MB"
        raise BackpropError(
            f"{folder} has over {limits} to hand in; keep the coursework in a folder of its own"
        )
    return files

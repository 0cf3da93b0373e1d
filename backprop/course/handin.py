"""Building the hand-in tarball, and checking it as a marker would."""

import ast
import itertools
import os
import posixpath
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from backprop.course.archives import HAND_IN_LIMITS, is_archive, pack
from backprop.course.grading import grade
from backprop.course.hosting.source import Source
from backprop.course.marks import GRADER_FAILED, Grade
from backprop.course.pages import report_problems, unanswered_questions
from backprop.course.rules import AUTOGRAD, DATA_FILES, HAND_IN, REPORT, SCRIPT
from backprop.course.submissions import walk
from backprop.errors import BackpropError
from backprop.io.datasets import bundled_folder
from backprop.io.writing import atomically, check_file, writing_to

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
    check_file(archive, ours=None if archive.name == ARCHIVE else _is_a_hand_in)
    if REPORT in files:
        problems = report_problems(files[REPORT]) + unanswered_questions(files[REPORT])
    else:
        problems = [f"there is no {REPORT} beside {SCRIPT}"]
    problems += [
        f"line {line} of {name} imports {library}; autograd libraries are banned"
        for name, file in files.items()
        if name.endswith(".py")
        for line, library in Source(file).imports()
        if library in AUTOGRAD
    ]
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, ARCHIVE)
        with writing_to(draft):
            pack(files, draft)
        result = grade(draft)
        if result.status == GRADER_FAILED and not force:
            raise BackpropError(f"the hand-in could not be checked: {result.doubts[0]}; or add --force")
        result.submission = archive.name
        problems += result.misnamed if result.findings else result.doubts
        if problems and not force:
            return HandIn(None, list(files), problems, result)
        with atomically(archive) as temporary:
            shutil.copyfile(draft, temporary)
    return HandIn(archive, list(files), problems, result)


def _is_a_hand_in(archive: Path) -> bool:
    with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(archive) as tar:
        return any(HAND_IN in member.name for member in itertools.islice(tar, 5))
    return False


def contents(folder: Path) -> dict[str, Path]:
    """What is handed in, by its name in the archive."""
    if not (folder / SCRIPT).is_file():
        raise BackpropError(
            f"there is no {SCRIPT} in {folder.resolve()}; give the folder that holds your solution"
        )
    found: Iterator[Path]
    if is_this_project := (folder / "backprop" / "course").is_dir():  # its script needs its package
        found = itertools.chain(
            [folder / SCRIPT, *folder.glob("LICENSE")],
            *(walk(folder / name) for name in _PROJECT_FOLDERS if (folder / name).is_dir()),
        )
    else:
        found = _code_and_what_it_names(folder)
    most, size = HAND_IN_LIMITS
    files = {file.relative_to(folder).as_posix(): file for file in itertools.islice(found, most)}
    if not is_this_project:  # the data, so that it runs where it is unpacked
        files |= {f"fashion/{name}": bundled_folder() / name for name in (*DATA_FILES, "LICENSE")}
    for report in (folder / REPORT, folder / "report" / REPORT):
        if report.is_file():
            files.setdefault(REPORT, report)
    if len(files) >= most or sum(file.stat().st_size for file in files.values()) > size:
        limits = f"{most} files or {size // 2**20} MB"
        raise BackpropError(
            f"{folder} has over {limits} to hand in; keep the coursework in a folder of its own"
        )
    return files


def _code_and_what_it_names(folder: Path) -> Iterator[Path]:
    """The Python files, and each other file whose path one of them quotes, such as saved weights."""
    code = (file for file in walk(folder, lambda inner: inner.name != HAND_IN) if file.suffix == ".py")
    quoted = set()
    for file in code:
        yield file
        constants = (node.value for node in ast.walk(Source(file).tree) if isinstance(node, ast.Constant))
        quoted |= {posixpath.normpath(text) for text in constants if isinstance(text, str)}
    for file in walk(folder, lambda inner: inner.name != HAND_IN):
        if file.relative_to(folder).as_posix() in quoted and not is_archive(file.name):
            yield file

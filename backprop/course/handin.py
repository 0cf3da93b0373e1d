"""Building the hand-in tarball, and checking it as a marker would."""

import ast
import functools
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
from backprop.course.assignment import Assignment, read_assignment
from backprop.course.grading import Policy, grade
from backprop.course.hosting.source import Source
from backprop.course.marks import GRADER_FAILED, Grade
from backprop.course.pages import report_problems, unanswered_questions
from backprop.course.rules import ASSIGNMENT, AUTOGRAD, REPORT, SCRIPT, solution_in
from backprop.course.starter import data_files
from backprop.course.submissions import walk
from backprop.errors import BackpropError
from backprop.io.writing import atomically, check_file, write_bytes, writing_to

_PROJECT_FOLDERS = ("backprop", "experiments", "data")


@dataclass(frozen=True)
class HandIn:
    """The outcome of `submit`. `archive` is None if problems kept it from being written."""

    archive: Path | None
    files: list[str]
    problems: list[str]
    grade: Grade


def submit(
    folder: str | os.PathLike[str] = ".",
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    assignment: Assignment | None = None,
) -> HandIn:
    """Pack `folder`, check it and grade it. Unless forced, a hand-in that breaks the rules is not written."""
    folder, assignment = Path(folder), assignment or read_assignment()
    usual = f"{assignment.hand_in}.tar.gz"
    archive = folder / usual if out is None else Path(out)
    if archive.is_dir():
        archive /= usual
    if not archive.name.endswith(".tar.gz"):
        raise BackpropError(f"{archive} should be an existing folder, or a file name that ends in .tar.gz")
    files = contents(folder, assignment.hand_in)
    check_file(archive, ours=lambda old: old.name == usual or _is_a_hand_in(old, assignment.hand_in))
    problems = []
    if REPORT in files:
        problems = report_problems(files[REPORT], assignment) + unanswered_questions(files[REPORT])
    elif assignment.marks["report"]:
        problems = [f"there is no {REPORT} beside {solution_in(folder).name}"]
    for name, source in ((n, Source(file)) for n, file in files.items() if n.endswith((".py", ".ipynb"))):
        for line, library in source.imports():
            if library in AUTOGRAD:
                place = source.place(line).replace(source.path.name, name)
                problems.append(f"{place} imports {library}; autograd libraries are banned")

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, usual)
        with writing_to(draft):
            # With the data, so that it runs where it is unpacked. This project has its own copy.
            data = {} if "backprop/course/rules.py" in files else data_files(assignment)
            for name, content in data.items():
                write_bytes(Path(scratch, name), content)
                files[name] = Path(scratch, name)
            pack(files, draft, assignment.hand_in)
        result = grade(draft, Policy(assignment=assignment))
        if result.status == GRADER_FAILED and not force:
            raise BackpropError(f"the hand-in could not be checked: {result.doubts[0]}; or add --force")
        result.submission = archive.name
        problems += result.misnamed if result.findings else result.doubts
        if problems and not force:
            return HandIn(None, list(files), problems, result)
        with atomically(archive) as temporary:
            shutil.copyfile(draft, temporary)
    return HandIn(archive, list(files), problems, result)


def _is_a_hand_in(archive: Path, hand_in: str) -> bool:
    with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(archive) as tar:
        return any(hand_in in member.name for member in itertools.islice(tar, 5))
    return False


def contents(folder: Path, hand_in: str) -> dict[str, Path]:
    """What is handed in besides the data, by its name in the archive."""
    if not solution_in(folder).is_file():
        raise BackpropError(f"there is no {SCRIPT} in {folder.resolve()}; give your solution's folder")
    found: Iterator[Path]
    if (folder / "backprop" / "course").is_dir():  # this project, whose script needs its package
        found = itertools.chain(
            [folder / SCRIPT, *folder.glob("LICENSE")],
            *(walk(folder / name) for name in _PROJECT_FOLDERS if (folder / name).is_dir()),
        )
    else:
        found = _code_and_what_it_names(folder, hand_in)
    most, size = HAND_IN_LIMITS
    files = {file.relative_to(folder).as_posix(): file for file in itertools.islice(found, most)}
    for report in (folder / REPORT, folder / "report" / REPORT):
        if report.is_file():
            files.setdefault(REPORT, report)
    if len(files) >= most or sum(file.stat().st_size for file in files.values()) > size:
        limits = f"{most} files or {size // 2**20} MB"
        raise BackpropError(f"{folder} has over {limits} to hand in; give the coursework its own folder")
    return files


def _code_and_what_it_names(folder: Path, hand_in: str) -> Iterator[Path]:
    """The Python files, and each other file whose path one of them quotes, such as saved weights."""
    files, quoted = functools.partial(walk, folder, lambda inner: inner.name != hand_in), {ASSIGNMENT}
    for file in (f for f in files() if f.suffix in (".py", ".ipynb") and f != folder / "check.py"):
        yield file
        constants = (node.value for node in ast.walk(Source(file).tree) if isinstance(node, ast.Constant))
        quoted |= {posixpath.normpath(text) for text in constants if isinstance(text, str)}
    for file in files():
        if file.relative_to(folder).as_posix() in quoted and not is_archive(file.name):
            yield file

"""Grades as a readable report, a CSV table and Gradescope's results.json."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from backprop.course.marks import FREE, FULL_MARKS, PARTS, TASKS, Grade
from backprop.errors import BackpropError
from backprop.io.text import aligned
from backprop.io.writing import write_csv, write_json, write_text

WIDTH = 100


def printable(text: str) -> str:
    """One line with no control characters: students choose file names and error messages."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def _marks(task: int) -> float:
    return sum(part.marks for part in PARTS if part.task == task)


def _notes(grade: Grade) -> list[str]:
    return [
        printable(f"note: {note}")
        for note in grade.notes + grade.misnamed + ([] if grade.findings else grade.doubts)
    ]


def _comments(grade: Grade, task: int) -> Iterator[str]:
    """A line for each finding. What they take away adds up to the marks lost."""
    for part in (part for part in PARTS if part.task == task):
        left = part.marks
        if grade.findings and part.name not in grade.findings:
            yield f"-{left:g}: {part.name} was not marked; see the note"
        for finding in grade.findings.get(part.name, []):
            if finding.counts(grade.waived):
                cost = min(finding.cost, left)
                left -= cost
                label = f"-{cost:g}" if cost else "also"
            else:
                label = "advice" if finding.kind in FREE else f"advice ({finding.kind.word})"
            yield printable(f"{label}: {finding.text}")


def report(grade: Grade) -> str:
    """The feedback for one student."""

    def wrapped(text: str, indent: int) -> str:
        first, later = " " * indent, " " * (indent + 4)
        return textwrap.fill(
            text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
        )

    lines = [f"{printable(grade.submission)}: {grade.total:g} / {FULL_MARKS:g}"]
    lines += [wrapped(note, 2) for note in _notes(grade)]
    if grade.findings:
        for task, title in TASKS.items():
            lines.append(f"  Task {task}, {title}: {grade.task(task):g} / {_marks(task):g}")
            lines += [wrapped(comment, 4) for comment in _comments(grade, task)]
    return "\n".join(lines)


def _rows(grades: Sequence[Grade]) -> list[list[str]]:
    header = ["submission", *(f"task{task}" for task in TASKS), "total"]
    return [header] + [
        [grade.submission.encode(errors="replace").decode()]
        + [f"{marks:g}" for marks in (*map(grade.task, TASKS), grade.total)]
        for grade in grades
    ]


def summary(grades: Sequence[Grade]) -> str:
    """A class's marks as a table."""
    lines = aligned(
        [[*marks, printable(name)] for name, *marks in _rows(grades)], ">" * (len(TASKS) + 1) + "<"
    )
    mean = sum(grade.total for grade in grades) / len(grades)
    perfect = sum(grade.total == FULL_MARKS for grade in grades)
    unmarked = sum(not grade.findings for grade in grades)
    counts = f"{perfect} with full marks, {unmarked} that could not be read"
    lines.append(f"{len(grades)} submissions: mean {mean:.2f}, {counts}")
    return "\n".join(lines)


def gradescope(grade: Grade) -> dict[str, object]:
    """The contents of results.json, with one test for each task."""
    tests = [
        {
            "name": f"Task {task}: {title}",
            "score": grade.task(task),
            "max_score": _marks(task),
            "output": "\n".join(_comments(grade, task) if grade.findings else _notes(grade)) or "Correct.",
        }
        for task, title in TASKS.items()
    ]
    return {"score": grade.total, "output": "\n".join(_notes(grade)), "tests": tests}


def folder_names(submissions: Sequence[str]) -> list[str]:
    """A distinct, portable folder name for each submission: its path, less what they all start with."""
    paths = [Path(submission).absolute().parts for submission in submissions]
    shared = 0
    while all(len(parts) > shared + 1 and parts[shared] == paths[0][shared] for parts in paths):
        shared += 1
    names: list[str] = []
    taken = {"grades.csv"}
    for parts in paths:
        stem = re.sub(r"(\.tar\.gz|\.tgz|\.tar|\.py)$", "", "_".join(parts[shared:]))
        name = stem = re.sub(r"[^\w.-]+", "_", stem)[:60].strip("._") or "submission"
        copy = 1
        while name.casefold() in taken:
            copy += 1
            name = f"{stem}-{copy}"
        taken.add(name.casefold())
        names.append(name)
    return names


def prepare_folders(out: Path, submissions: Sequence[str]) -> list[Path]:
    """Make `out`, and say where in it each submission's feedback goes."""
    if out.is_file():
        raise BackpropError(f"--out {out} is a file; give a folder")
    folders = [out / name for name in folder_names(submissions)]
    if {Path(path).resolve() for path in submissions} & {folder.resolve() for folder in folders}:
        raise BackpropError(f"--out {out} would write among the students' files; give another folder")
    out.mkdir(parents=True, exist_ok=True)
    return folders


def write_feedback(folder: Path, grade: Grade) -> None:
    """Write one submission's feedback.txt and results.json."""
    write_text(folder / "feedback.txt", report(grade))
    write_json(folder / "results.json", gradescope(grade))


def write_grades(out: Path, grades: Sequence[Grade]) -> None:
    write_csv(out / "grades.csv", _rows(grades))

"""A class's marks in a folder: grades.csv, which the marker edits too, with feedback and reports beside it.

The `computed` column repeats what we last wrote in task1 to task5 and total. A cell that differs from it is
the marker's own, and is kept, as are task6, the comment, and any column or row that they add.
"""

from __future__ import annotations

import csv
import functools
import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from backprop.course import feedback
from backprop.course.grading import Policy
from backprop.course.marks import (
    FULL_MARKS,
    GRADER_FAILED,
    NEEDS_REVIEW,
    REPORT_MARKS,
    TASK_MARKS,
    TASKS,
    Grade,
)
from backprop.course.rules import GRADES
from backprop.course.submissions import Submission
from backprop.errors import BackpropError
from backprop.io.writing import check_file, write_csv, write_json, write_text

Row = dict[str, str]
AUTOMATIC = [f"task{task}" for task in TASKS]
MOST = {
    **dict(zip(AUTOMATIC, TASK_MARKS.values())),
    "task6": REPORT_MARKS,
    "total": FULL_MARKS + REPORT_MARKS,
}
COLUMNS = ["submission", *MOST, "status", "comment", "report", "note", "feedback", "computed"]
REPORTS = "reports"


@dataclass
class _Entry:
    """One submission's folder, and what is saved in it."""

    folder: Path
    fingerprint: str | None = None
    grade: Grade | None = None
    is_new: bool = False  # marked in this run

    @property
    def key(self) -> str:
        return f"{self.folder.name}/feedback.txt"


class Gradebook:
    """What `out` holds, ready to take these submissions' grades. Making it changes nothing."""

    def __init__(self, out: Path, submissions: Sequence[Submission], policy: Policy) -> None:
        if out.is_file():
            raise BackpropError(f"--out {out} is a file; give a folder")
        if any(
            each.place.is_dir() and out.resolve() in (each.place, each.place.parent) for each in submissions
        ):
            raise BackpropError(f"--out {out} would write among the students' files; give another folder")
        self.out, self.policy = out, policy
        check_file(
            out / GRADES, ours=lambda file: re.search(rb"feedback.+computed", file.read_bytes()) is not None
        )
        self._read_rows()
        self._entries: dict[Path, _Entry] = {}
        for file in sorted(out.glob("*/grade.json")):
            with suppress(ValueError, KeyError, TypeError):  # then it is marked again
                saved = json.loads(file.read_text(encoding="utf-8"))
                entry = self._entries[(out / saved["place"]).resolve()] = _Entry(file.parent)
                entry.grade, entry.fingerprint = Grade.from_json(saved["grade"]), saved["fingerprint"]
        taken = [GRADES, REPORTS, *(entry.name for entry in out.glob("*"))]
        new = [each for each in submissions if each.place not in self._entries]
        for submission, name in zip(new, folder_names([each.name for each in new], taken)):
            self._entries[submission.place] = _Entry(out / name)
        self._fingerprints = {each.place: _fingerprint(each, policy) for each in submissions}

    def unchanged(self, submission: Submission) -> Grade | None:
        """Its earlier grade, if neither its files nor the grader have changed since."""
        entry = self._entries[submission.place]
        if entry.grade is None or entry.fingerprint != self._fingerprints[submission.place]:
            return None
        entry.grade.submission, entry.grade.waived = submission.name, self.policy.waived
        return entry.grade

    def report_file(self, submission: Submission) -> Path:
        return self.out / REPORTS / f"{self._entries[submission.place].folder.name}.pdf"

    def add(self, submission: Submission, grade: Grade) -> None:
        """Save a new grade at once, so that a run that is interrupted need not repeat it."""
        entry = self._entries[submission.place]
        entry.grade, entry.is_new = grade, True
        entry.fingerprint = None if grade.status == GRADER_FAILED else self._fingerprints[submission.place]
        place = str(submission.place)
        with suppress(ValueError):  # Windows has no relative path to another drive
            place = os.path.relpath(place, self.out.resolve())
        write_json(
            entry.folder / "grade.json",
            {"place": place, "fingerprint": entry.fingerprint, "grade": grade.as_json()},
        )

    def save(self) -> list[Row]:
        """Merge this run's grades into grades.csv as it now stands, with their feedback. Returns its rows."""
        rows = self._read_rows()
        by_key = {row["feedback"]: row for row in rows}
        for place, entry in self._entries.items():
            if (
                entry.grade
                and place in self._fingerprints
                and (entry.is_new or self._fingerprints[place] == entry.fingerprint)
            ):
                if entry.key not in by_key:
                    rows.append(
                        by_key.setdefault(entry.key, dict.fromkeys(COLUMNS, "") | {"feedback": entry.key})
                    )
                row = by_key[entry.key]
                changed = update(row, entry.grade, entry.is_new)
                write_text(
                    entry.folder / "feedback.txt",
                    feedback.report(entry.grade) + _from_the_marker(row, changed),
                )
                write_json(entry.folder / "results.json", feedback.gradescope(entry.grade))
        for row in rows:
            _add_up(row)
        columns = list(dict.fromkeys([*COLUMNS, *(column for row in rows for column in row)]))
        write_csv(
            self.out / GRADES, [columns, *([row.get(column, "") for column in columns] for row in rows)]
        )
        return rows

    def grades(self) -> list[Grade]:
        """The whole class's, from this run and earlier ones."""
        return [entry.grade for entry in self._entries.values() if entry.grade]

    def _read_rows(self) -> list[Row]:
        file = self.out / GRADES
        try:
            lines = file.read_bytes().decode("utf-8-sig").splitlines(keepends=True) if file.exists() else []
        except UnicodeDecodeError as error:
            raise BackpropError(f'{file} is no longer UTF-8; save it again as "CSV UTF-8"') from error
        delimiter = max(",;\t", key="".join(lines[:1]).count)  # a spreadsheet saves its own
        table = [cells for cells in csv.reader(lines, delimiter=delimiter) if any(cells)]
        if missing := [column for column in COLUMNS if table and column not in table[0]]:
            raise BackpropError(f"{file} has lost its column {missing[0]}; put it back in the first row")
        names = table[0] + [""] * max(map(len, table)) if table else []
        names = [name if name and name not in names[:i] else f"column{i + 1}" for i, name in enumerate(names)]
        rows = [dict.fromkeys(names[: len(table[0])], "") | dict(zip(names, cells)) for cells in table[1:]]
        for row in (row for row in rows if row["feedback"]):
            for column, most in MOST.items():
                if not (cell := row[column].strip().replace(",", ".")):
                    row[column] = ""
                elif re.fullmatch(r"\d*\.?\d+", cell) and float(cell) <= most:
                    row[column] = f"{float(cell):g}"
                else:
                    where = f"{file} has {row[column]!r} in {column} for {row['submission']}"
                    raise BackpropError(f"{where}; give a number from 0 to {most:g}, or leave it empty")
        return rows


def row_for(grade: Grade) -> Row:
    """The row of a grade that no marker has touched."""
    row = dict.fromkeys(COLUMNS, "")
    update(row, grade, is_new=True)
    _add_up(row)
    return row


def update(row: Row, grade: Grade, is_new: bool) -> list[str]:
    """Put a grade in its row, around the marker's own marks. Returns the columns of those."""
    computed = _computed(row)
    if row["total"] == _sum(row):  # the marker may have kept it up to date themselves
        computed["total"] = row["total"]
    changed = [column for column in computed if row[column] and row[column] != computed[column]]
    for task, column in zip(TASKS, AUTOMATIC):
        computed[column] = f"{grade.task(task):g}" if grade.findings else ""
        row[column] = row[column] if column in changed else computed[column]
    row["computed"] = " ".join(mark or "?" for mark in computed.values())
    row["submission"] = grade.submission.encode(errors="replace").decode()
    if is_new or not row["status"]:
        doubts = grade.doubts + [f"marked again since you set {', '.join(changed)}"] * bool(changed)
        row["status"] = NEEDS_REVIEW if changed and grade.findings else grade.status
        row["report"], row["note"] = feedback.printable(grade.report), feedback.printable("; ".join(doubts))
    return changed


def _computed(row: Row) -> Row:
    marks = [*row["computed"].split(), *"?" * len(MOST)]
    return {column: mark.strip("?") for column, mark in zip([*AUTOMATIC, "total"], marks)}


def _sum(row: Row) -> str:
    is_marked = all(row[column] for column in AUTOMATIC)
    return f"{sum(float(row[column] or 0) for column in [*AUTOMATIC, 'task6']):g}" if is_marked else ""


def _add_up(row: Row) -> None:
    if row["computed"]:
        computed = _computed(row)
        if row["total"] in ("", computed["total"]):
            row["total"] = _sum(row)
        row["computed"] = " ".join(mark or "?" for mark in (computed | {"total": _sum(row)}).values())


def _from_the_marker(row: Row, changed: list[str]) -> str:
    """The lines that end a student's feedback, once a marker has had a say."""
    _add_up(row)
    columns = [column for column in MOST if row[column] and (column in changed or column == "task6")]
    lines = [f"{column}: {row[column]} / {MOST[column]:g}" for column in columns if column != "total"]
    if columns:
        lines.append(f"total: {row['total']} / {MOST['total'] if row['task6'] else FULL_MARKS:g}")
    lines += row["comment"].splitlines()
    return (
        "".join(f"\n  {line}" for line in ["From the marker:", *(f"  {each}" for each in lines)])
        if lines
        else ""
    )


def folder_names(submissions: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """A distinct, portable folder name for each submission: its path, less what they all start with."""
    paths = [Path(submission).absolute().parts for submission in submissions]
    shared = 0
    while paths and all(len(parts) > shared + 1 and parts[shared] == paths[0][shared] for parts in paths):
        shared += 1
    names: list[str] = []
    used = {name.casefold() for name in taken}
    for parts in paths:
        stem = re.sub(r"(\.tar\.\w+|\.tgz|\.tar|\.zip|\.py|\.ipynb)$", "", "_".join(parts[shared:]))
        name = stem = re.sub(r"[^\w.-]+", "_", stem)[:60].strip("._-") or "submission"
        copy = 1
        while name.casefold() in used:
            copy += 1
            name = f"{stem}-{copy}"
        used.add(name.casefold())
        names.append(name)
    return names


@functools.cache
def _grader_code() -> bytes:
    return b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))


def _fingerprint(submission: Submission, policy: Policy) -> str:
    """It changes with anything that the findings depend on. What they cost is not among those."""
    settings = np.__version__, policy.seed, float(policy.timeout), policy.memory
    digest = hashlib.sha256(_grader_code() + repr(settings).encode())
    for name, path in submission.files.items():
        digest.update(os.fsencode(name) + b"\0")
        with suppress(OSError), open(path, "rb") as file:  # grading will report what cannot be read
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()

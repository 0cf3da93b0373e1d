"""A class's marks in a folder: grades.csv, the reports, and each student's feedback and saved grade."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from backprop.course import feedback
from backprop.course.grades_csv import Row, is_ours, read_rows, write_rows
from backprop.course.grading import Policy
from backprop.course.marks import GRADER_FAILED, Grade
from backprop.course.rules import GRADES
from backprop.course.submissions import Submission
from backprop.errors import BackpropError
from backprop.io.writing import check_file, write_json, write_text

REPORTS = "reports"


@dataclass
class _Saved:
    """What one student's folder holds in grade.json."""

    folder: Path
    grade: Grade | None = None
    fingerprint: str | None = None


class Gradebook:
    """What `out` holds. `changed` lists the submissions that need marking. Making it writes nothing."""

    def __init__(self, out: Path, submissions: Sequence[Submission], policy: Policy) -> None:
        if out.is_file():
            raise BackpropError(f"--out {out} is a file; give a folder")
        folders = [each.place for each in submissions if each.place.is_dir()]
        if any(out.resolve() in (folder, folder.parent) for folder in folders):
            raise BackpropError(f"--out {out} would write among the students' files; give another folder")
        check_file(out / GRADES, ours=is_ours)
        read_rows(out / GRADES)  # a mistake in it should stop us now, not at the end
        self.out = out
        self._saved = _saved_grades(out)
        new = [each for each in submissions if each.place not in self._saved]
        taken = [GRADES, REPORTS, *(entry.name for entry in out.glob("*"))]
        for submission, name in zip(new, folder_names([each.name for each in new], taken), strict=True):
            self._saved[submission.place] = _Saved(out / name)

        self._fingerprints = {each.place: _fingerprint(each, policy) for each in submissions}
        self._to_enter: dict[Path, bool] = {}  # by place: whether its grade is new
        self.changed: list[Submission] = []
        for submission in submissions:
            saved = self._saved[submission.place]
            if saved.grade and saved.fingerprint == self._fingerprints[submission.place]:
                saved.grade = replace(saved.grade, submission=submission.name, waived=policy.waived)
                self._to_enter[submission.place] = False
            else:
                self.changed.append(submission)

    def report_file(self, submission: Submission) -> Path:
        return self.out / REPORTS / f"{self._saved[submission.place].folder.name}.pdf"

    def add(self, submission: Submission, grade: Grade) -> None:
        """Save a new grade at once, so that a run that is interrupted need not repeat it."""
        saved, place = self._saved[submission.place], str(submission.place)
        saved.grade, self._to_enter[submission.place] = grade, True
        with suppress(ValueError):  # Windows has no relative path to another drive
            place = os.path.relpath(place, self.out.resolve())
        fingerprint = None if grade.status == GRADER_FAILED else self._fingerprints[submission.place]
        record = {"place": place, "fingerprint": fingerprint, "grade": grade.as_json()}
        write_json(saved.folder / "grade.json", record)

    def save(self) -> list[Row]:
        """Merge this run's grades into grades.csv as it now stands. Returns every student's row."""
        rows = read_rows(self.out / GRADES)
        students = {row["feedback"]: row for row in rows if row["feedback"]}
        for place, is_new in self._to_enter.items():
            folder, grade = self._saved[place].folder, self._saved[place].grade
            assert grade is not None
            if (key := f"{folder.name}/feedback.txt") not in students:
                students[key] = Row(feedback=key)
                rows.append(students[key])
            row = students[key].enter(grade, is_new)
            write_text(self.out / key, "\n".join([feedback.report(grade), *row.markers_lines()]))
            write_json(folder / "results.json", feedback.gradescope(grade))
        for row in students.values():
            row.add_up()
        if rows:
            write_rows(self.out / GRADES, rows)
        return list(students.values())

    def grades(self) -> list[Grade]:
        """The whole class's, from this run and earlier ones."""
        return [saved.grade for saved in self._saved.values() if saved.grade]


def _saved_grades(out: Path) -> dict[Path, _Saved]:
    """By each submission's place."""
    found = {}
    for file in sorted(out.glob("*/grade.json")):
        with suppress(ValueError, KeyError, TypeError):  # one that we cannot read is marked again
            record = json.loads(file.read_text(encoding="utf-8"))
            saved = found[(out / record["place"]).resolve()] = _Saved(file.parent)
            saved.grade, saved.fingerprint = Grade.from_json(record["grade"]), record["fingerprint"]
    return found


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
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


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

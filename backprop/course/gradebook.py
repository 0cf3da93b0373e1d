"""A class's marks in a folder: grades.csv, the reports, and each student's feedback and saved grade."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from backprop.course.assignment import read_assignment
from backprop.course.grades_csv import Row, is_ours, most_marks, read_rows, write_rows
from backprop.course.grading import Policy
from backprop.course.marks import GRADER_FAILED, Grade
from backprop.course.rules import GRADES
from backprop.course.submissions import Submission
from backprop.errors import BackpropError, listed
from backprop.io.writing import check_file, locked, write_csv, write_json, write_text

REPORTS = "reports"
_IMPORT_HEADER = re.compile(rb'Student,ID,Section,([^,]*\n|")|Identifier,Full name,Grade')


@dataclass
class _Saved:
    """What one student's folder holds in grade.json."""

    folder: Path
    grade: Grade | None = None
    record: dict[str, Any] = field(default_factory=dict)  # the rest of the file

    def write(self) -> None:
        assert self.grade is not None
        write_json(self.folder / "grade.json", {**self.record, "grade": self.grade.as_json()})


@contextmanager
def open_gradebook(out: Path, submissions: Sequence[Submission], policy: Policy) -> Iterator[Gradebook]:
    if out.is_file():
        raise BackpropError(f"--out {out} is a file; give a folder")
    folders = [each.place for each in submissions if each.place.is_dir()]
    if any(out.resolve() in (folder, folder.parent) for folder in folders):
        raise BackpropError(f"--out {out} would write among the students' files; give another folder")
    check_file(out / GRADES, ours=is_ours)
    with locked(out, "another run of grade"):
        yield Gradebook(out, submissions, policy)


class Gradebook:
    """What `out` holds. `changed` lists the submissions that need marking."""

    def __init__(self, out: Path, submissions: Sequence[Submission], policy: Policy) -> None:
        self.out, self.assignment, self._most = out, policy.assignment, most_marks(policy.assignment)
        read_rows(out / GRADES, self._most)  # a mistake in it should stop us now, not at the end
        self._saved = _saved_grades(out)
        self._is_set = policy.assignment != read_assignment()
        self._refuse_another_assignment({each.place for each in submissions})
        new = [each for each in submissions if each.place not in self._saved]
        taken = [GRADES, REPORTS, *(entry.name for entry in out.glob("*"))]
        for submission, name in zip(new, folder_names([each.name for each in new], taken), strict=True):
            self._saved[submission.place] = _Saved(out / name)

        self._fingerprints = {each.place: _fingerprint(each, policy) for each in submissions}
        self._to_enter: list[Path] = []
        self.changed: list[Submission] = []
        for submission in submissions:
            saved = self._saved[submission.place]
            if saved.grade and saved.record["fingerprint"] == self._fingerprints[submission.place]:
                saved.grade = policy.applied_to(saved.grade, submission)
                self._to_enter.append(submission.place)
            else:
                self.changed.append(submission)

    def _refuse_another_assignment(self, graded: set[Path]) -> None:
        """One table of marks has one scheme."""
        for place, saved in self._saved.items():
            if saved.record.get("has_assignment") and not self._is_set:
                raise BackpropError(f"{self.out} was marked with an assignment file; give --assignment again")
            is_left_out = place not in graded and place.exists()
            if is_left_out and saved.grade and saved.grade.marks != self.assignment.parts:
                name = saved.grade.submission
                raise BackpropError(f"{self.out} has {name} under other marks; grade the whole class again")

    def report_file(self, submission: Submission) -> Path:
        return self.out / REPORTS / f"{self._saved[submission.place].folder.name}.pdf"

    def add(self, submission: Submission, grade: Grade) -> None:
        """Save a new grade at once, so that a run that is interrupted need not repeat it."""
        saved, place = self._saved[submission.place], str(submission.place)
        with suppress(ValueError):  # Windows has no relative path to another drive
            place = os.path.relpath(place, self.out.resolve())
        fingerprint = None if grade.status == GRADER_FAILED else self._fingerprints[submission.place]
        # It stays new until grades.csv has it, which a kill may put off until the next run.
        saved.grade, saved.record = grade, {"place": place, "fingerprint": fingerprint, "is_new": True}
        saved.record |= {"account": submission.account, "is_late": submission.is_late}
        saved.record["has_assignment"] = self._is_set
        saved.write()
        self._to_enter.append(submission.place)

    def save(self) -> list[Row]:
        """Merge this run's grades into grades.csv as it now stands. Returns every student's row."""
        rows = read_rows(self.out / GRADES, self._most)
        students = {row["feedback"]: row for row in rows if row["feedback"]}
        by_key = {f"{saved.folder.name}/feedback.txt": saved for saved in self._saved.values()}
        entering = [s for at, s in self._saved.items() if at in self._to_enter or s.record.get("is_new")]
        for saved in entering:
            assert saved.grade is not None
            if (key := f"{saved.folder.name}/feedback.txt") not in students:
                students[key] = Row(feedback=key)
                rows.append(students[key])
            grade = replace(saved.grade, marks=self.assignment.parts)
            row = students[key].enter(grade, saved.record.get("is_new", False))
            shown = row.feedback(grade, self.assignment.hints)
            write_text(self.out / key, "\n".join([shown.text(), *row.markers_lines(self._most)]))
            write_json(saved.folder / "results.json", shown.gradescope())
        known = [(row, by_key[key]) for key, row in students.items() if key in by_key]
        for row in students.values():
            row.add_up()
        _note_late_and_identical(known)
        if rows:
            write_rows(self.out / GRADES, rows)
        for saved in entering:
            if saved.record.pop("is_new", False):
                saved.write()
        self._write_imports(known)
        return list(students.values())

    def _write_imports(self, known: Sequence[tuple[Row, _Saved]]) -> None:
        """canvas.csv or moodle.csv, if hand-ins came from there. A mark is blank until it is final."""
        tables = {
            "canvas": [["Student", "ID", "Section", self.assignment.title]],
            "moodle": [["Identifier", "Full name", "Grade", "Last modified (grade)"]],
        }
        for row, saved in known:
            if saved.record.get("account"):
                (system, name, number), mark = saved.record["account"], row.final_mark(self._most)
                canvas, moodle = [name, number, "", mark], [f"Participant {number}", name, mark, "-"]
                tables[system].append(canvas if system == "canvas" else moodle)
        for system, table in tables.items():
            if table[1:]:
                file = self.out / f"{system}.csv"
                check_file(file, ours=lambda old: bool(_IMPORT_HEADER.match(old.read_bytes())))
                write_csv(file, table)

    def grades(self) -> list[Grade]:
        """The whole class's, from this run and earlier ones."""
        return [saved.grade for saved in self._saved.values() if saved.grade]


def _note_late_and_identical(known: Sequence[tuple[Row, _Saved]]) -> None:
    """Solutions are identical if only their comments and layout differ."""
    by_code: dict[str, list[str]] = {}
    for _, saved in known:
        by_code.setdefault(saved.grade.code if saved.grade else "", []).append(saved.folder.name)
    for row, saved in known:
        twins = by_code[saved.grade.code] if saved.grade and saved.grade.code else []
        others = listed([name for name in twins if name != saved.folder.name], 5)
        notes = [note for note in row["note"].split("; ") if not re.fullmatch("|late|identical to .*", note)]
        notes += ["late"] if saved.record.get("is_late") else []
        notes += [f"identical to {others}"] if others else []
        row["note"] = "; ".join(notes)


def _saved_grades(out: Path) -> dict[Path, _Saved]:
    """By each submission's place."""
    found = {}
    for file in sorted(out.glob("*/grade.json")):
        with suppress(ValueError, KeyError, TypeError):  # one that we cannot read is marked again
            record = json.loads(file.read_text(encoding="utf-8"))
            saved = found[(out / record["place"]).resolve()] = _Saved(file.parent)
            saved.grade, saved.record = Grade.from_json(record["grade"]), {"fingerprint": None, **record}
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
    assignment = policy.assignment
    rules = assignment.shape, assignment.pages, assignment.paper, assignment.later
    digest = hashlib.sha256(_grader_code() + repr((settings, rules)).encode())
    digest.update(assignment.checks.read_bytes() if assignment.checks else b"")
    digest.update(assignment.dataset().train_x[:100].tobytes() if assignment.data else b"")
    for name, path in submission.files.items():
        digest.update(os.fsencode(name) + b"\0")
        with suppress(OSError), open(path, "rb") as file:  # grading will report what cannot be read
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()

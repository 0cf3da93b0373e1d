"""grades.csv, which both the grader and the marker write in.

The `computed` column repeats what we last wrote in task1 to task5 and total. A cell that differs from it is
the marker's own, and is kept, as are task6, the comment, and any column or row that they add.
"""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from backprop.course.assignment import Assignment
from backprop.course.feedback import AUTOMATIC, Feedback, printable
from backprop.course.marks import CHECKS, GRADER_FAILED, MARKED, NEEDS_REVIEW, Grade, task_marks
from backprop.errors import BackpropError
from backprop.io.writing import as_text, csv_text, write_bytes

_FIVE_TASKS = list(AUTOMATIC)[:5]
COLUMNS = ["submission", *_FIVE_TASKS, "task6", "total", "status", "comment", "report", "note"]
COLUMNS += ["feedback", "computed"]
_OUR_TEXT = "submission", "report", "note", "feedback"  # from students' files; the marker's stays as typed


def most_marks(assignment: Assignment) -> dict[str, float]:
    """What each column is out of."""
    tasks = task_marks(assignment.parts)
    most = {column: tasks.get(task, 0.0) for column, task in _columns_for(tasks).items()}
    report = assignment.marks["report"]
    return most | {"task6": report, "total": sum(most.values()) + report}


def _columns_for(tasks: Mapping[int, float]) -> dict[str, int]:
    """The five tasks' always, and that of the lecturer's checks if there are any."""
    return {column: task for column, task in AUTOMATIC.items() if task in tasks or task != CHECKS}


class Row(dict[str, str]):
    """One student's cells, by column. A cell that has not been set is empty."""

    def __missing__(self, column: str) -> str:
        return ""

    def overrides(self) -> dict[str, str]:
        """The marks that the marker has changed. A total that they have only kept up to date is not one."""
        computed = dict(zip(self._automatic(), self["computed"].split(), strict=False))
        computed.update(zip(["total"], self["computed"].split()[-1:], strict=False))
        changed = {column: self[column] for column in computed if self[column] not in ("", computed[column])}
        return {column: mark for column, mark in changed.items() if (column, mark) != ("total", self._sum())}

    def enter(self, grade: Grade, is_new: bool = True) -> Row:
        """Put in a grade, around the marker's own marks. An old one leaves status and note alone too."""
        self["submission"] = grade.submission.encode(errors="replace").decode()
        if is_new or self["status"] in ("", GRADER_FAILED):
            changed = ", ".join(self.overrides())
            doubts = [*grade.doubts, f"marked again since you set {changed}"] if changed else grade.doubts
            self["status"] = NEEDS_REVIEW if changed and grade.findings else grade.status
            self["report"], self["note"] = printable(grade.report), printable("; ".join(doubts))
        tasks = _columns_for(grade.tasks).values()
        self.add_up([f"{grade.task(task):g}" if grade.findings else "?" for task in tasks])
        return self

    def add_up(self, marks: Sequence[str] = ()) -> None:
        """Bring the total up to date, with the grader's new `marks` if there are any. "?" is no mark."""
        overrides, marks = self.overrides(), marks or self["computed"].split()[:-1]
        self |= {column: mark.strip("?") for column, mark in zip(AUTOMATIC, marks, strict=False)} | overrides
        self["computed"] = " ".join([*marks, "?"])  # first, as it says which columns count
        self["total"] = overrides.get("total", self._sum())
        self["computed"] = " ".join([*marks, self._sum() or "?"])

    def feedback(self, grade: Grade, hints: str) -> Feedback:
        """The grade, with the marker's changes."""
        overrides = {column: float(mark) for column, mark in self.overrides().items()}
        changed = {AUTOMATIC[column]: mark for column, mark in overrides.items() if column != "total"}
        if "total" in overrides:
            changed[0] = overrides["total"] - float(self["task6"] or 0)
        return Feedback(grade, hints, changed, printable(self["status"]))

    def markers_lines(self, most: Mapping[str, float]) -> list[str]:
        """What the marker has added, for the end of the student's feedback."""
        given = [name for name in most if name in self.overrides() or (name == "task6" and self[name])]
        most = {**most, "total": most["total"] - (0 if self["task6"] else most["task6"])}
        columns = dict.fromkeys([*given, "total"] if given and self["total"] else given)
        lines = [f"{column}: {self[column]} / {most[column]:g}" for column in columns]
        comment = self["comment"]
        lines += (comment[1:] if as_text(comment[1:]) == comment else comment).splitlines()
        return ["  From the marker:", *(f"    {line}" for line in lines)] if lines else []

    def final_mark(self, most: Mapping[str, float]) -> str:
        """The total, once the marker has set it, or once nothing is in doubt and the report has its mark."""
        is_done = self["status"] == MARKED and (self["task6"] or not most["task6"])
        return self["total"] if is_done or "total" in self.overrides() else ""

    def _automatic(self) -> list[str]:
        return list(AUTOMATIC)[: max(len(self["computed"].split()) - 1, len(_FIVE_TASKS))]

    def _sum(self) -> str:
        marks = [self[column] for column in self._automatic()]
        return f"{round(sum(map(float, [*marks, self['task6'] or '0'])), 2):g}" if all(marks) else ""


def is_ours(file: Path) -> bool:
    return re.search(rb"(?is)computed.*/feedback\.txt", file.read_bytes()) is not None


def read_rows(file: Path, most: Mapping[str, float]) -> list[Row]:
    """Its rows, if it exists, as a spreadsheet may have saved them."""
    try:
        lines = file.read_bytes().decode("utf-8-sig").splitlines(keepends=True) if file.exists() else []
    except UnicodeDecodeError as error:
        raise BackpropError(f'{file} is no longer UTF-8; save it again as "CSV UTF-8"') from error
    delimiter = max(",;\t", key="".join(lines[:1]).count)
    table = [cells for cells in csv.reader(lines, delimiter=delimiter) if any(cells)]
    if not table:
        return []
    header = table[0] + [""] * (max(map(len, table)) - len(table[0]))
    header = [name.strip().lower() if name.strip().lower() in COLUMNS else name for name in header]
    if missing := [column for column in COLUMNS if column not in header]:
        raise BackpropError(f"the first row of {file} has lost the column name {missing[0]}; put it back")
    names = [name if name and name not in header[:i] else f"column{i + 1}" for i, name in enumerate(header)]
    rows = [Row(zip(names, cells, strict=False)) for cells in table[1:]]
    for row in rows:
        row["feedback"] = row["feedback"].strip()
        row["status"] = MARKED if row["status"].strip().lower() == MARKED else row["status"]
        if row["feedback"]:
            row.update({column: _mark(file, row, column, most[column]) for column in most})
    return rows


def write_rows(file: Path, rows: Sequence[Row]) -> None:
    columns = list(dict.fromkeys([*COLUMNS, *(column for row in rows for column in row)]))
    columns.sort(key=lambda column: column not in ("submission", *AUTOMATIC))  # `checks` beside the tasks
    cells = [[as_text(row[name]) if name in _OUR_TEXT else row[name] for name in columns] for row in rows]
    write_bytes(file, csv_text([columns, *cells], spell=str).encode())


def _mark(file: Path, row: Row, column: str, most: float) -> str:
    cell = row[column].strip().replace(",", ".")
    is_a_mark = re.fullmatch(r"\d*\.?\d+", cell) and (float(cell) <= most or cell in row["computed"].split())
    if cell and not is_a_mark:
        where = f"{file} has {row[column]!r} in {column} for {row['submission']}"
        raise BackpropError(f"{where}; give a number from 0 to {most:g}, or leave it empty")
    return cell and f"{float(cell):g}"

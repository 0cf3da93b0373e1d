"""grades.csv, which both the grader and the marker write in.

The `computed` column repeats what we last wrote in task1 to task5 and total. A cell that differs from it is
the marker's own, and is kept, as are task6, the comment, and any column or row that they add.
"""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from backprop.course.feedback import printable
from backprop.course.marks import FULL_MARKS, GRADER_FAILED, NEEDS_REVIEW, REPORT_MARKS, TASK_MARKS, Grade
from backprop.errors import BackpropError
from backprop.io.writing import write_csv

AUTOMATIC = {f"task{task}": task for task in TASK_MARKS}
MOST = {column: TASK_MARKS[task] for column, task in AUTOMATIC.items()}
MOST |= {"task6": REPORT_MARKS, "total": FULL_MARKS + REPORT_MARKS}
COLUMNS = ["submission", *MOST, "status", "comment", "report", "note", "feedback", "computed"]


class Row(dict[str, str]):
    """One student's cells, by column. A cell that has not been set is empty."""

    def __missing__(self, column: str) -> str:
        return ""

    def overrides(self) -> dict[str, str]:
        """The marks that the marker has changed. A total that they have only kept up to date is not one."""
        computed = dict(zip([*AUTOMATIC, "total"], self["computed"].split(), strict=False))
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
        self.add_up([f"{grade.task(task):g}" if grade.findings else "?" for task in AUTOMATIC.values()])
        return self

    def add_up(self, marks: Sequence[str] = ()) -> None:
        """Bring the total up to date, with the grader's new `marks` if there are any. "?" is no mark."""
        overrides, marks = self.overrides(), marks or self["computed"].split()[:-1]
        self.update(
            {column: mark.strip("?") for column, mark in zip(AUTOMATIC, marks, strict=False)} | overrides
        )
        self["total"] = overrides.get("total", self._sum())
        self["computed"] = " ".join([*marks, self._sum() or "?"])

    def markers_lines(self) -> list[str]:
        """What the marker has added, for the end of the student's feedback."""
        given = [
            column for column in MOST if column in self.overrides() or (column == "task6" and self[column])
        ]
        most = MOST | ({} if self["task6"] else {"total": FULL_MARKS})
        columns = dict.fromkeys([*given, "total"] if given and self["total"] else given)
        lines = [f"{column}: {self[column]} / {most[column]:g}" for column in columns]
        lines += self["comment"].splitlines()
        return ["  From the marker:", *(f"    {line}" for line in lines)] if lines else []

    def _sum(self) -> str:
        is_marked = all(self[column] for column in AUTOMATIC)
        return f"{sum(float(self[column] or 0) for column in [*AUTOMATIC, 'task6']):g}" if is_marked else ""


def is_ours(file: Path) -> bool:
    return re.search(rb"(?is)computed.*/feedback\.txt", file.read_bytes()) is not None


def read_rows(file: Path) -> list[Row]:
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
        if row["feedback"]:
            row.update({column: _mark(file, row, column) for column in MOST})
    return rows


def write_rows(file: Path, rows: Sequence[Row]) -> None:
    columns = list(dict.fromkeys([*COLUMNS, *(column for row in rows for column in row)]))
    write_csv(file, [columns, *([row[column] for column in columns] for row in rows)])


def _mark(file: Path, row: Row, column: str) -> str:
    cell = row[column].strip().replace(",", ".")
    if cell and not (re.fullmatch(r"\d*\.?\d+", cell) and float(cell) <= MOST[column]):
        where = f"{file} has {row[column]!r} in {column} for {row['submission']}"
        raise BackpropError(f"{where}; give a number from 0 to {MOST[column]:g}, or leave it empty")
    return cell and f"{float(cell):g}"

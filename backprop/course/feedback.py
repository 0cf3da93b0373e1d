"""Grades as a student's feedback, as Gradescope's results.json, and as a view of the whole class."""

import itertools
import math
import re
import statistics
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from backprop.course.marks import ADVICE, CHECKS, FREE, MARKED, TASKS, Finding, Grade, Kind, part_named
from backprop.io.text import aligned

WIDTH = 100
BAR_WIDTH = 40
FAULTS_LISTED = 15
AUTOMATIC = {"checks" if task == CHECKS else f"task{task}": task for task in TASKS}  # columns that we fill


def printable(text: str) -> str:
    """One line with no control characters: students choose file names and error messages."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


@dataclass(frozen=True)
class Feedback:
    """A grade as its student sees it. `hints` is the assignment's, and `changed` has the marker's marks."""

    grade: Grade
    hints: str = "why"
    changed: Mapping[int, float] = field(default_factory=dict)  # by task; 0 is the total
    status: str | None = None  # the marker's

    def mark(self, task: int) -> float:
        return self.changed.get(task, self.grade.task(task))

    @property
    def total(self) -> float:
        return self.changed.get(0, sum(map(self.mark, TASKS)))

    def text(self) -> str:
        def wrapped(text: str, indent: int) -> str:
            first = " " * indent
            indents: dict[str, Any] = {"initial_indent": first, "subsequent_indent": f"{first}    "}
            return textwrap.fill(text, WIDTH, break_on_hyphens=False, **indents)

        lines = [f"{printable(self.grade.submission)}: {self._headline()}"]
        lines += [wrapped(note, 2) for note in self._notes()]
        for task, most in self._tasks().items():
            lines.append(f"  {_title(task, ',')}: {self.mark(task):g} / {most:g}")
            lines += [wrapped(comment, 4) for comment in self._comments(task)]
        return "\n".join(lines)

    def gradescope(self) -> dict[str, object]:
        """The contents of results.json, with one test for each task. A hand-in with no marks has no score."""
        tests = [
            {
                "name": _title(task, ":"),
                "score": self.mark(task),
                "max_score": most,
                "output": "\n".join(self._comments(task)) or "Correct." * (self.mark(task) == most),
                "output_format": "text",  # it quotes the student's code, which must not be read as HTML
            }
            for task, most in self._tasks().items()
        ]
        output = "\n".join([self._headline(), *self._notes()])
        results: dict[str, object] = {"output": output, "output_format": "text"}
        return {"score": self.total, **results, "tests": tests} if tests else results

    def _tasks(self) -> dict[int, float]:
        return self.grade.tasks if self.grade.findings or self.changed else {}

    def _headline(self) -> str:
        status = self.status or self.grade.status
        if not self._tasks():
            return f"no marks ({status})"
        doubt = "" if status == MARKED else f", provisional ({status})"
        return f"{self.total:g} / {self.grade.full_marks:g}{doubt}"

    def _notes(self) -> list[str]:
        grade = self.grade
        shown = {finding.text for findings in grade.findings.values() for finding in findings}
        notes = [doubt for doubt in grade.doubts if doubt not in shown] + grade.notes + grade.misnamed
        notes += [f"report: {grade.report}"] * (grade.report not in ("", "ok"))
        return [printable(f"note: {note}") for note in notes]

    def _comments(self, task: int) -> Iterator[str]:
        """A line for each finding. What they take away adds up to the marks lost."""
        grade = self.grade
        if task in self.changed:
            yield f"the marker has changed this from the grader's {grade.task(task):g}"
        for part in [p for p in map(part_named, grade.marks) if p.task == task and self.hints != "marks"]:
            left = part.marks
            for finding in grade.findings.get(part.name, ()):
                if finding.counts(grade.waived):
                    left -= (cost := min(finding.cost, left))
                    label = f"-{round(cost * grade.marks[part.name] / part.marks, 2):g}" if cost else "also"
                    label += ", for a marker to check" * finding.for_review
                elif finding.kind in FREE:
                    label = "for a marker to decide" if finding.for_review else "advice"
                else:
                    label = f"{'advice' if finding.kind in ADVICE else 'waived'} ({finding.kind.word})"
                if self.hints == "why" or finding.kind is not Kind.REMARK:
                    text = finding.text if self.hints == "why" else _where(part.name, finding)
                    yield printable(f"{label}: {text}")


def _title(task: int, mark: str) -> str:
    return TASKS[task].capitalize() if task == CHECKS else f"Task {task}{mark} {TASKS[task]}"


def _where(part: str, finding: Finding) -> str:
    """What is wrong, with no cause and no equation. Python's own errors give nothing away."""
    if finding.kind in (Kind.CRASH, Kind.SYNTAX, Kind.NAMES, Kind.CHECK):
        return finding.text.partition(". delta[")[0]
    layer = re.match(r"layer \d+", finding.text)
    return f"{part} {finding.kind.value}" + (f", first in {layer[0]}" if layer else "")


def summary(rows: Sequence[Mapping[str, str]], grades: Sequence[Grade]) -> str:
    """The class at a glance: the rows of grades.csv, the spread of marks, and the commonest faults."""
    tasks = [column for column in AUTOMATIC if any(column in row for row in rows)]
    columns = [*tasks, *["task6"] * any(row["task6"] for row in rows), "total", "status", "submission"]
    table = [columns, *([printable(row[column]) or "-" for column in columns] for row in rows)]
    counts = Counter(printable(row["status"]) for row in rows)
    statuses = ", ".join(f"{count} {status}" for status, count in counts.items())
    lines = [*aligned(table, ">" * (len(columns) - 2) + "<"), "", f"{len(rows)} submissions: {statuses}"]
    if totals := [sum(float(row[task]) for task in tasks) for row in rows if all(map(row.get, tasks))]:
        lines += _spread(totals, max(grade.full_marks for grade in grades))
    faults = Counter(
        f"{part} {kind.value} ({'advice: ' * (kind in ADVICE)}{kind.word})"
        for grade in grades
        for part, findings in grade.findings.items()
        for kind in dict.fromkeys(finding.kind for finding in findings if finding.kind not in FREE)
    )
    if faults:
        ranked = [[str(students), fault] for fault, students in faults.most_common(FAULTS_LISTED)]
        lines += ["", *aligned([["students", "fault (and its kind)"], *ranked], "><")]
    return "\n".join(lines)


def _spread(totals: list[float], most: float) -> list[str]:
    middle = f"mean {statistics.mean(totals):.2f}, median {statistics.median(totals):g}"
    span = f"from {min(totals):g} to {max(totals):g}"
    lines = [f"automatic marks, for the {len(totals)} with marks: {middle}, {span}"]
    edges = [round(most * fifteenths / 15, 1) for fifteenths in (15, 14, 13, 12, 9, 6, 3, 0)]
    bands = {f"{most:g}": (edges[0], math.inf)}
    bands |= {f"{low:g} to <{high:g}": (low, high) for high, low in itertools.pairwise(edges)}
    counts = {label: sum(low <= total < high for total in totals) for label, (low, high) in bands.items()}
    scale = min(1, BAR_WIDTH / max(counts.values()))
    bars = [[label, str(n), "#" * max(round(n * scale), n > 0)] for label, n in counts.items()]
    return lines + [f"  {line}" for line in aligned(bars, ">><")]

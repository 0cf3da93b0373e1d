"""Grades as a student's feedback, as Gradescope's results.json, and as a view of the whole class."""

import statistics
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from backprop.course.marks import (
    ADVICE,
    FREE,
    FULL_MARKS,
    MARKED,
    PARTS,
    TASK_MARKS,
    TASKS,
    Grade,
)
from backprop.io.text import aligned

WIDTH = 100
BAR_WIDTH = 40
FAULTS_LISTED = 15


def printable(text: str) -> str:
    """One line with no control characters: students choose file names and error messages."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def _headline(grade: Grade) -> str:
    if not grade.findings:
        return f"no marks ({grade.status})"
    return f"{grade.total:g} / {FULL_MARKS:g}" + (
        "" if grade.status == MARKED else f", provisional ({grade.status})"
    )


def _notes(grade: Grade) -> list[str]:
    shown = {finding.text for findings in grade.findings.values() for finding in findings}
    notes = [doubt for doubt in grade.doubts if doubt not in shown] + grade.notes + grade.misnamed
    notes += [f"report: {grade.report}"] * (grade.report not in ("", "ok"))
    return [printable(f"note: {note}") for note in notes]


def _comments(grade: Grade, task: int) -> Iterator[str]:
    """A line for each finding. What they take away adds up to the marks lost."""
    for part in (part for part in PARTS if part.task == task):
        left = part.marks
        for finding in grade.findings[part.name]:
            if finding.counts(grade.waived):
                cost = min(finding.cost, left)
                left -= cost
                label = (f"-{cost:g}" if cost else "also") + ", for a marker to check" * finding.for_review
            elif finding.kind in FREE:
                label = "for a marker to decide" if finding.for_review else "advice"
            else:
                label = f"{'advice' if finding.kind in ADVICE else 'waived'} ({finding.kind.word})"
            yield printable(f"{label}: {finding.text}")


def report(grade: Grade) -> str:
    """The feedback for one student."""

    def wrapped(text: str, indent: int) -> str:
        first, later = " " * indent, " " * (indent + 4)
        return textwrap.fill(
            text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
        )

    lines = [
        f"{printable(grade.submission)}: {_headline(grade)}",
        *(wrapped(note, 2) for note in _notes(grade)),
    ]
    for task, title in TASKS.items() if grade.findings else ():
        lines.append(f"  Task {task}, {title}: {grade.task(task):g} / {TASK_MARKS[task]:g}")
        lines += [wrapped(comment, 4) for comment in _comments(grade, task)]
    return "\n".join(lines)


def gradescope(grade: Grade) -> dict[str, object]:
    """The contents of results.json, with one test for each task. A hand-in with no marks has no score."""
    tests = [
        {
            "name": f"Task {task}: {title}",
            "score": grade.task(task),
            "max_score": TASK_MARKS[task],
            "output": "\n".join(_comments(grade, task)) or "Correct.",
            "output_format": "text",  # it quotes the student's code, which must not be read as HTML
        }
        for task, title in (TASKS.items() if grade.findings else ())
    ]
    results: dict[str, object] = {
        "output": "\n".join([_headline(grade), *_notes(grade)]),
        "output_format": "text",
    }
    return {"score": grade.total, **results, "tests": tests} if tests else results


def summary(rows: Sequence[Mapping[str, str]], grades: Sequence[Grade]) -> str:
    """The class at a glance: the rows of grades.csv, the spread of marks, and the commonest faults."""
    tasks = [f"task{task}" for task in TASKS]
    columns = [*tasks, *["task6"] * any(row["task6"] for row in rows), "total", "status", "submission"]
    table = [columns, *([printable(row[column]) or "-" for column in columns] for row in rows)]
    statuses = ", ".join(
        f"{n} {printable(status)}" for status, n in Counter(row["status"] for row in rows).items()
    )
    lines = [*aligned(table, ">" * (len(columns) - 2) + "<"), "", f"{len(rows)} submissions: {statuses}"]
    if totals := [sum(float(row[task]) for task in tasks) for row in rows if all(map(row.get, tasks))]:
        lines += _spread(totals)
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


def _spread(totals: list[float]) -> list[str]:
    middle = f"mean {statistics.mean(totals):.2f}, median {statistics.median(totals):g}"
    lines = [
        f"tasks 1 to 5, for the {len(totals)} with marks: {middle}, from {min(totals):g} to {max(totals):g}"
    ]
    bands = {"15": (15, 16), **{f"{low} to <{low + 1}": (low, low + 1) for low in (14, 13, 12)}}
    bands |= {f"{low} to <{low + 3}": (low, low + 3) for low in (9, 6, 3, 0)}
    counts = {label: sum(low <= total < high for total in totals) for label, (low, high) in bands.items()}
    scale = min(1, BAR_WIDTH / max(counts.values()))
    bars = [[label, str(n), "#" * max(round(n * scale), n > 0)] for label, n in counts.items()]
    return lines + [f"  {line}" for line in aligned(bars, ">><")]

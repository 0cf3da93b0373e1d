"""Marking submissions, each in its own process and temporary folder."""

import ast
import functools
import hashlib
import os
import shutil
import threading
import time
from collections.abc import Callable, Collection, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from backprop.course.assignment import Assignment, read_assignment
from backprop.course.examiner.examine import examine
from backprop.course.examiner.student import EXAMPLES, Paper
from backprop.course.hosting.process import HostError, Job, ProcessEnded, run
from backprop.course.hosting.source import Source
from backprop.course.marks import ADVICE, GRADER_FAILED, KINDS, MARKED, NEEDS_REVIEW, NOT_MARKED, Grade, Kind
from backprop.course.pages import report_problems
from backprop.course.staging import Staged
from backprop.course.submissions import Submission, submission_at
from backprop.errors import BackpropError, look_up, real_number, whole_number
from backprop.io.writing import atomically

MAX_RESTARTS = 8
STEPS_ALLOWED = 60  # a whole submission may take as long as this many steps that run out of time

type ReportFile = Callable[[Submission], Path]


class NeedsHuman(BackpropError):
    """The hand-in holds a solution, but it cannot be run to the end."""


@dataclass(frozen=True)
class Policy:
    """How to mark. Each field is the flag of the same name."""

    count: Collection[str] = ()  # the kinds of advice that cost marks
    seed: int = 0
    timeout: float = 5  # seconds of processor time, for each step
    memory: int = 3072  # MB
    waive: Collection[str] = ()  # the kinds of fault that cost nothing
    assignment: Assignment = field(default_factory=read_assignment)

    def __post_init__(self) -> None:
        for word in (*self.count, *self.waive):
            look_up("kind of finding", word, KINDS)
        whole_number("seed", self.seed, 0)
        real_number("timeout", self.timeout, 0.1, 3600)
        real_number("memory, in MB,", self.memory, 512, 2**30)

    @property
    def waived(self) -> set[Kind]:
        return {kind for kind in ADVICE if kind.word not in self.count} | {KINDS[word] for word in self.waive}

    def applied_to(self, grade: Grade, submission: Submission) -> Grade:
        """The same findings, under this name and these marks."""
        return replace(grade, submission=submission.name, waived=self.waived, marks=self.assignment.parts)


def grade(submission: str | os.PathLike[str], policy: Policy | None = None) -> Grade:
    """The grade of one submission: a Python file, an archive or a folder."""
    return _Grader(policy or Policy()).grade(submission_at(submission))


def grade_all(
    submissions: Sequence[Submission], policy: Policy, jobs: int, report_file: ReportFile | None = None
) -> Generator[Grade]:
    """The grade of each submission, in order, `jobs` at a time. Reports are checked and copied, if asked."""
    grader, pool = _Grader(policy, report_file), ThreadPoolExecutor(jobs)
    try:
        yield from pool.map(grader.grade, submissions)
    finally:
        grader.stop.set()
        pool.shutdown(cancel_futures=True)


class _Grader:
    def __init__(self, policy: Policy, report_file: ReportFile | None = None) -> None:
        self.policy = policy
        self.report_file = report_file
        self.stop = threading.Event()
        self.paper = _paper(policy.assignment, policy.seed)

    def grade(self, submission: Submission) -> Grade:
        report = ""
        try:
            with TemporaryDirectory(prefix="backprop-grade-", ignore_cleanup_errors=True) as folder:
                staged = Staged(submission, Path(folder).resolve(), self.policy.assignment.hand_in)
                if self.report_file:
                    report = _collect(staged.report(), self.report_file(submission), self.policy.assignment)
                result = self._examine(staged)
        except (HostError, OSError) as error:
            result = Grade("", GRADER_FAILED, doubts=[str(error)])
        except BackpropError as error:
            status = NEEDS_REVIEW if isinstance(error, NeedsHuman) else NOT_MARKED
            result = Grade("", status, doubts=[str(error)])
        return self.policy.applied_to(replace(result, report=report), submission)

    def _examine(self, staged: Staged) -> Grade:
        """If a step kills the process, start again, failing that step unrun."""
        policy, script, fatal = self.policy, staged.script(), dict[str, str]()
        deadline = time.monotonic() + STEPS_ALLOWED * policy.timeout
        task, data = functools.partial(examine, self.paper), self.paper.data()
        job = Job(task, staged.folder, script, data, policy.seed, policy.timeout, policy.memory, True, fatal)

        def should_stop() -> bool:
            return self.stop.is_set() or time.monotonic() > deadline

        while True:
            try:
                (result,) = map(Grade.from_json, run(job, should_stop))
                break
            except ProcessEnded as error:
                if should_stop() or error.step in fatal or len(fatal) == MAX_RESTARTS:
                    problem = f"it keeps crashing Python or running out of time, at {error.step}"
                    raise NeedsHuman(problem) from error
                fatal[error.step] = str(error)
        assignment = policy.assignment
        findings = (each for name in assignment.parts for each in result.findings.get(name, ()))
        doubts = staged.doubts + list(dict.fromkeys(each.text for each in findings if each.for_review))
        later = [f"marked later: {name} ({assignment.marks[name]:g})" for name in assignment.later]
        status, notes = NEEDS_REVIEW if doubts else MARKED, staged.notes + result.notes + later
        code = hashlib.sha256(ast.dump(Source(script).tree).encode()).hexdigest() if result.total else ""
        return replace(result, status=status, notes=notes, doubts=doubts, code=code)


def _collect(report: Path | None, copy: Path, assignment: Assignment) -> str:
    """Copy a student's report for the marker, and say whether it keeps to the rules."""
    if report is None:
        copy.unlink(missing_ok=True)
        return "there is no PDF"
    with atomically(copy) as temporary:
        shutil.copyfile(report, temporary)
    try:
        return "; ".join(report_problems(report, assignment)) or "ok"
    except BackpropError as error:  # pypdf is not installed
        return f"not checked: {error}"


def _paper(assignment: Assignment, seed: int) -> Paper:
    """A few of the assignment's images, of as many classes as can be, the last among them."""
    data, rng = assignment.dataset(), np.random.default_rng(seed)
    assert data.image_shape and data.test_x is not None
    classes = [assignment.shape[-1] - 1, *rng.permutation(assignment.shape[-1] - 1)]
    by_class = [rng.permutation(np.flatnonzero(data.train_y == label)) for label in classes]
    chosen = [rows[n % len(rows)] for n in range(EXAMPLES) for rows in by_class if len(rows)][:EXAMPLES]
    # A little noise, so that no pixel is the same in all of them: some divide by each pixel's spread.
    images = np.maximum(data.train_x[chosen], rng.integers(0, 8, (EXAMPLES, assignment.shape[0]), np.uint8))
    checks = assignment.checks.read_text(encoding="utf-8-sig") if assignment.checks else ""
    rows, labels = (len(data.train_x), len(data.test_x)), data.train_y[chosen]
    return Paper(images.reshape(-1, *data.image_shape), labels, assignment.shape, rows, seed, checks)

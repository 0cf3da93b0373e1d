"""Marking submissions, each in its own process and temporary folder."""

import functools
import gzip
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from backprop.course.examiner.examine import examine
from backprop.course.examiner.student import EXAMPLES, SMALL_SIZE, repeated
from backprop.course.hosting.process import HostError, Job, ProcessEnded, run
from backprop.course.marks import ADVICE, GRADER_FAILED, KINDS, MARKED, NEEDS_REVIEW, NOT_MARKED, Grade, Kind
from backprop.course.pages import report_problems
from backprop.course.rules import DATA_FILES
from backprop.course.staging import NeedsHuman, Staged
from backprop.course.submissions import Submission, submission_at
from backprop.engine.arrays import Array
from backprop.errors import BackpropError, look_up, real_number, whole_number
from backprop.io.datasets import bundled_folder
from backprop.io.writing import atomically

MAX_RESTARTS = 8
STEPS_ALLOWED = 60  # a whole submission may take as long as this many steps that run out of time
_FIRST_IMAGES = 1000  # to choose from; unzipping them all would take as long as marking a solution

type ReportFile = Callable[[Submission], Path]


@dataclass(frozen=True)
class Policy:
    """How to mark. Each field is the flag of the same name."""

    count: Collection[str] = ()  # the kinds of advice that cost marks
    seed: int = 0
    timeout: float = 5  # seconds of processor time, for each step
    memory: int = 3072  # MB
    waive: Collection[str] = ()  # the kinds of fault that cost nothing

    def __post_init__(self) -> None:
        for word in (*self.count, *self.waive):
            look_up("kind of finding", word, KINDS)
        whole_number("seed", self.seed, 0)
        real_number("timeout", self.timeout, 0.1, 3600)
        real_number("memory, in MB,", self.memory, 512, 2**30)

    @property
    def waived(self) -> set[Kind]:
        return {kind for kind in ADVICE if kind.word not in self.count} | {KINDS[word] for word in self.waive}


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

    def grade(self, submission: Submission) -> Grade:
        report = ""
        try:
            with scratch_folder() as folder:
                staged = Staged(submission, folder)
                if self.report_file:
                    report = _collect(staged.report(), self.report_file(submission))
                result = self._examine(staged)
        except (HostError, OSError) as error:
            result = Grade("", GRADER_FAILED, doubts=[str(error)])
        except BackpropError as error:
            result = Grade(
                "", NEEDS_REVIEW if isinstance(error, NeedsHuman) else NOT_MARKED, doubts=[str(error)]
            )
        return replace(result, submission=submission.name, waived=self.policy.waived, report=report)

    def _examine(self, staged: Staged) -> Grade:
        """If a step kills the process, start again, failing that step unrun."""
        policy, script, fatal = self.policy, staged.script(), dict[str, str]()
        deadline = time.monotonic() + STEPS_ALLOWED * policy.timeout
        images, labels = _examples(policy.seed)
        task = functools.partial(examine, images, labels, policy.seed)
        data = repeated(images, labels, SMALL_SIZE)
        job = Job(task, staged.folder, script, data, policy.seed, policy.timeout, policy.memory, True, fatal)

        def should_stop() -> bool:
            return self.stop.is_set() or time.monotonic() > deadline

        while True:
            try:
                (result,) = map(Grade.from_json, run(job, should_stop))
                break
            except ProcessEnded as error:
                if should_stop() or error.step in fatal or len(fatal) == MAX_RESTARTS:
                    raise NeedsHuman(
                        f"it keeps crashing Python or running out of time, at {error.step}"
                    ) from error
                fatal[error.step] = str(error)
        flagged = (each.text for found in result.findings.values() for each in found if each.for_review)
        doubts = staged.doubts + list(dict.fromkeys(flagged))
        status = NEEDS_REVIEW if doubts else MARKED
        return replace(result, status=status, notes=staged.notes + result.notes, doubts=doubts)


def _collect(report: Path | None, copy: Path) -> str:
    """Copy a student's report for the marker, and say whether it keeps to the rules."""
    if report is None:
        copy.unlink(missing_ok=True)
        return "there is no PDF"
    with atomically(copy) as temporary:
        shutil.copyfile(report, temporary)
    try:
        return "; ".join(report_problems(report)) or "ok"
    except BackpropError as error:  # pypdf is not installed
        return f"not checked: {error}"


@functools.cache
def _examples(seed: int) -> tuple[Array, Array]:
    """A few images from Fashion-MNIST, with every class among them, and their labels."""
    with gzip.open(bundled_folder() / DATA_FILES[0]) as file:
        images = np.frombuffer(file.read(16 + 784 * _FIRST_IMAGES), np.uint8, offset=16).reshape(-1, 784)
    with gzip.open(bundled_folder() / DATA_FILES[1]) as file:
        labels = np.frombuffer(file.read(8 + _FIRST_IMAGES), np.uint8, offset=8)
    rng = np.random.default_rng(seed)
    classes = rng.permutation(10)
    rows = [rng.permutation(np.flatnonzero(labels == label))[:2] for label in classes]
    chosen = np.transpose(rows).ravel()[:EXAMPLES]
    # A little noise, so that no pixel is the same in all of them: some divide by each pixel's spread.
    return np.maximum(images[chosen], rng.integers(0, 8, (EXAMPLES, 784), np.uint8)), labels[chosen]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="backprop-grade-")).resolve()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)

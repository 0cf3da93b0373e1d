"""Marking submissions, each in its own process and temporary folder."""

from __future__ import annotations

import gzip
import json
import math
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from backprop.course.hosting.process import host, last_words
from backprop.course.marks import PARTS, TOPICS, Finding, Grade
from backprop.course.rules import DATA_FILES
from backprop.course.staging import stage
from backprop.errors import BackpropError, real_number, unknown, whole_number
from backprop.io.datasets import bundled_folder
from backprop.io.idx import write_idx
from backprop.workflows.defaults import job_count, new_seed

SMALL_DATA_ROWS = 1000  # the skeleton's `evaluate` samples this many
MAX_RESTARTS = 8
STEPS_ALLOWED = 60  # a whole submission may take as long as this many steps that run out of time


_EXAMINER = "backprop.course.examiner.examine"


@dataclass(frozen=True)
class Policy:
    """How to mark. Each field is the flag of the same name."""

    count: Collection[str] = ()  # the kinds of advice that cost marks
    seed: int = field(default_factory=new_seed)
    timeout: float = 5  # seconds of processor time, for each step
    memory: int = 3072  # MB

    def __post_init__(self) -> None:
        for topic in self.count:
            if topic not in TOPICS:
                raise unknown("kind of advice", topic, TOPICS)
        whole_number("seed", self.seed, 0)
        real_number("timeout", self.timeout, 0.1, 3600)
        real_number("memory, in MB,", self.memory, 512, 2**30)


def grade_all(
    submissions: Sequence[str], policy: Policy | None = None, jobs: int | None = None
) -> Generator[Grade, None, None]:
    """The grade of each submission (a Python file, a tarball or a folder), in order.

    They are marked `jobs` at a time; by default, one for each core.
    """
    jobs = job_count(jobs)
    with _scratch() as data:
        _write_small_data(data)
        marker = _Marker(policy or Policy(), data)
        pool = ThreadPoolExecutor(jobs)
        try:
            yield from pool.map(marker.grade, submissions)
        finally:
            marker.stop.set()
            pool.shutdown(cancel_futures=True)


def grade(submission: str | os.PathLike[str], policy: Policy | None = None) -> Grade:
    """The grade of one submission."""
    (result,) = grade_all([os.fspath(submission)], policy, jobs=1)
    return result


def _write_small_data(folder: Path) -> None:
    """The first rows of Fashion-MNIST. Unzipping all of it would take as long as marking a solution."""
    for name in DATA_FILES:
        shape = (SMALL_DATA_ROWS, 28, 28) if "images" in name else (SMALL_DATA_ROWS,)
        with gzip.open(bundled_folder() / name) as stream:
            stream.seek(4 + 4 * len(shape))  # past the header
            write_idx(folder / name, np.frombuffer(stream.read(math.prod(shape)), np.uint8).reshape(shape))


@contextmanager
def _scratch() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="backprop-grade-")).resolve()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class _Marker:
    def __init__(self, policy: Policy, data: Path) -> None:
        self.policy = policy
        self.data = data
        self.stop = threading.Event()

    def grade(self, submission: str) -> Grade:
        """Examine a submission. If a step kills the process, start again, failing that step unrun."""
        fatal: dict[str, str] = {}
        deadline = time.monotonic() + STEPS_ALLOWED * self.policy.timeout
        while True:
            grade = Grade(submission, self.policy.seed, self.policy.count)
            with _scratch() as scratch:
                folder = scratch / "submission"
                folder.mkdir()
                try:
                    script = stage(Path(submission), folder, self.data, grade.notes)
                except (BackpropError, OSError) as error:
                    grade.notes.append(f"not marked: {error}")
                    return grade
                status = self._examine(scratch, folder, script, fatal, deadline)
                step = _read_results(scratch / "results", grade)
                if step is None and status is not None:
                    grade.notes.append(f"not marked: the examiner did not start: {last_words(scratch)}")
            if len(grade.findings) == len(PARTS) or step is None:
                return grade
            if status is None or step in fatal or len(fatal) == MAX_RESTARTS:
                grade.notes.append(
                    f"marking was abandoned at {step}: it keeps crashing or running out of time"
                )
                return grade
            fatal[step] = f"ended the Python process, or hung beyond interrupting (exit status {status})"

    def _examine(
        self, scratch: Path, folder: Path, script: Path, fatal: dict[str, str], deadline: float
    ) -> int | None:
        """Run the examiner. Returns its exit status, or None if it had to be stopped."""
        places = {"folder": folder, "script": script, "results": scratch / "results"}
        places |= {"small_data": self.data, "full_data": bundled_folder()}
        job: dict[str, Any] = {name: str(path) for name, path in places.items()}
        job |= {name: getattr(self.policy, name) for name in ("seed", "timeout", "memory")}
        (scratch / "results").touch()
        with host(_EXAMINER, {**job, "fatal": fatal}, scratch, subprocess.DEVNULL) as process:
            while not self.stop.is_set() and time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(0.1)
        return None


def _read_results(file: Path, grade: Grade) -> str | None:
    """Fill in `grade` from the examiner's lines, and return the last step that it began."""
    step = None
    with suppress(OSError, ValueError):  # a killed process may leave half a line
        for line in file.read_text(encoding="utf-8").splitlines():
            event = json.loads(line)
            step = event.get("step", step)
            grade.notes += event.get("notes", [])
            grade.misnamed += event.get("misnamed", [])
            if "part" in event:
                grade.findings[event["part"]] = [Finding(**finding) for finding in event["findings"]]
    return step

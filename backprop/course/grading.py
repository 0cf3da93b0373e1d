"""Marking submissions, each in its own process and temporary folder."""

from __future__ import annotations

import gzip
import json
import math
import os
import secrets
import shutil
import signal
import subprocess
import sys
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

from backprop.course.marks import PARTS, TOPICS, Finding, Grade
from backprop.course.rules import DATA_FILES
from backprop.course.submissions import stage
from backprop.errors import BackpropError, real_number, unknown, whole_number
from backprop.io.datasets import bundled_folder
from backprop.io.idx import write_idx

SMALL_DATA_ROWS = 1000  # the skeleton's `evaluate` samples this many
MAX_RESTARTS = 8
STEPS_ALLOWED = 60  # a whole submission may take as long as this many steps that run out of time

_LAUNCH = (
    "import sys; sys.path[0] = sys.argv[1]; from backprop.course.examiner.examine import main; "
    "del sys.path[0]; main(sys.argv[2])"
)
_ENVIRONMENT = {
    "MPLBACKEND": "agg",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8:replace",
    **{f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")},
}


@dataclass(frozen=True)
class Policy:
    """How to mark: the advice that costs marks, the seed of the random inputs, and the limits."""

    counted: Collection[str] = ()
    seed: int = field(default_factory=lambda: secrets.randbelow(10**6))
    seconds: float = 5  # of processor time, for each step
    megabytes: int = 3072

    def __post_init__(self) -> None:
        for topic in self.counted:
            if topic not in TOPICS:
                raise unknown("kind of advice", topic, TOPICS)
        whole_number("the seed", self.seed, 0)
        real_number("the time limit", self.seconds, 0.1, 3600)
        real_number("the memory limit in MB", self.megabytes, 512, 2**30)


def grade_all(
    submissions: Sequence[str], policy: Policy | None = None, jobs: int = 1
) -> Generator[Grade, None, None]:
    """The grade of each submission (a Python file, a tarball or a folder), in order, `jobs` at a time."""
    whole_number("jobs", jobs)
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
    (result,) = grade_all([os.fspath(submission)], policy)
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
        deadline = time.monotonic() + STEPS_ALLOWED * self.policy.seconds
        while True:
            grade = Grade(submission, self.policy.seed, self.policy.counted)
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
                    reason = (scratch / "log").read_text(encoding="utf-8", errors="replace").strip()
                    grade.notes.append(f"not marked: the examiner did not start: {reason[-300:]}")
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
        job |= {name: getattr(self.policy, name) for name in ("seed", "seconds", "megabytes")}
        (scratch / "job").write_text(json.dumps({**job, "fatal": fatal}), encoding="utf-8")
        (scratch / "results").touch()
        command = [sys.executable, "-c", _LAUNCH, str(Path(__file__).resolve().parents[2]), "job"]
        with open(scratch / "log", "wb") as log:
            process = subprocess.Popen(
                command,
                cwd=scratch,
                env={**os.environ, **_ENVIRONMENT},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        try:
            while not self.stop.is_set() and time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(0.1)
            return None
        finally:
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)  # with anything that the solution started
            process.kill()
            process.wait()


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

"""Both ends of the pipe to the process that runs a student's code.

One pickled `Job` goes in on standard input. Pickled (kind, value) pairs come back on standard output:
"step" as each timed step begins, "reply" for each value that the task yields, then "done" or "failed".
If standard input closes, the parent is gone, so the process clears up and ends.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from backprop.course.hosting import replacements
from backprop.course.hosting.limits import Timer, limit_resources
from backprop.course.hosting.solution import Solution
from backprop.engine.arrays import Array
from backprop.errors import BackpropError

# Our package is on the path only while it loads, so that it cannot shadow the student's own files.
_LAUNCH = (
    "import sys; sys.path[0] = sys.argv.pop(); from backprop.course.hosting.process import serve; serve()"
)


@dataclass(frozen=True)
class Job:
    """What to do with one solution. `task` is a module-level function, or a `functools.partial` of one."""

    task: Callable[[Solution], Iterable[Any]]  # yields plain values: numbers, text, arrays, lists, dicts
    folder: Path  # temporary, and the solution's to spoil
    script: Path  # inside `folder`
    data: Sequence[Array]  # training images and labels, then test images and labels
    seed: int
    timeout: float = 60  # seconds of processor time, for each timed step
    memory: int | None = None  # MB
    own_code_only: bool = False  # the installed backprop and autograd libraries cannot be imported
    fatal: Mapping[str, str] = field(default_factory=dict)  # steps to fail unrun, each with the reason


class HostError(BackpropError):
    """This computer, or our own code, kept the job from being done. It is not the student's fault."""


class ProcessEnded(BackpropError):
    """The process ended, or was stopped, before the task did. `step` is the last timed step that it began."""

    def __init__(self, step: str, status: int) -> None:
        super().__init__(f"ended the Python process, or hung beyond interrupting (exit status {status})")
        self.step = step


def run(job: Job, should_stop: Callable[[], bool] = lambda: False) -> Iterator[Any]:
    """Each value that the job's task yields, as soon as it does."""
    root = Path(__file__).resolve().parents[3]
    process = subprocess.Popen(
        [sys.executable, "-c", _LAUNCH, str(root)],
        cwd=job.script.parent,
        env={**os.environ, **replacements.ENVIRONMENT},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin and process.stdout and process.stderr
    finished = threading.Event()

    def supervise() -> None:
        while not (finished.wait(0.1) or should_stop()) and process.poll() is None:
            pass
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)  # with anything that the solution started
        process.kill()

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    step = None
    try:
        with suppress(OSError):  # it may have failed to start
            pickle.dump(job, process.stdin)
            process.stdin.flush()
        with suppress(EOFError, pickle.UnpicklingError):  # a killed process may leave half a message
            while (message := pickle.load(process.stdout))[0] != "done":
                kind, value = message
                if kind == "failed":
                    raise HostError(value)
                if kind == "step":
                    step = value
                else:
                    yield value
            return
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)  # for its own exit status
    finally:
        finished.set()
        supervisor.join()
        stderr = process.communicate()[1]
    if step is None:
        stderr_tail = " ".join(stderr.decode(errors="replace").split())[-300:]
        raise HostError(f"Python did not start (exit status {process.returncode}): {stderr_tail}")
    if process.returncode == -9 and not should_stop():
        raise HostError("the process was killed from outside, as happens when the computer's memory is full")
    raise ProcessEnded(step, process.returncode)


def serve() -> NoReturn:
    """Do the job that arrives on standard input."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    job: Job = pickle.load(requests)
    del sys.path[0]
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)

    def send(kind: str, value: object = None) -> None:
        replies.write(pickle.dumps((kind, value)))
        replies.flush()

    def follow_parent() -> None:
        os.read(requests.fileno(), 1)
        os.chdir(job.folder.parent)
        shutil.rmtree(job.folder, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    warnings.simplefilter("ignore")
    if sys.platform != "win32":  # a solution's workers are not watched: the timer's threads are not in them
        os.register_at_fork(after_in_child=lambda: sys.settrace(None))
    try:
        timer = Timer(job.timeout, job.fatal, lambda step: send("step", step))
        solution = Solution(job.script, job.folder, timer)
        solution.supply(job.data)
        replacements.install(job.folder, solution.data_folder, job.seed, job.own_code_only)
        if job.memory:
            limit_resources(job.memory)
        for reply in job.task(solution):
            send("reply", reply)
        send("done")
    except BaseException as error:  # a task catches the student's errors, so this one is ours
        send("failed", f"{type(error).__name__}: {error}")
    os._exit(0)  # without waiting for any thread or exit handler that the solution left behind

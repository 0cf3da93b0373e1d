"""How many threads the work gets.

BLAS wakes a second thread for quite small products. On the coursework's network that is slower, several
times slower beside a busy program, and changes a seeded run's last digits. So small work gets one thread.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from backprop.errors import whole_number

NEVER_THREADED = 2**16  # multiply-adds; BLAS keeps these to one thread by itself
WORTH_THREADS = 2_000_000  # multiply-adds in one product
MOST_ROWS = 64  # that count towards it: a long batch does not make a small network large


@functools.cache
def _libraries() -> list[Any]:
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:  # the graded file must run with NumPy alone
        return []
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def blas_kernels() -> set[str]:
    """The kernel sets that BLAS chose for this processor."""
    return {getattr(library, "architecture", "") for library in _libraries()}


def _set_limits(limits: list[int]) -> None:
    for library, limit in zip(_libraries(), limits, strict=True):
        # threadpoolctl heeds only the thread that last set OpenBLAS's limit, until it is told to let go.
        let_go = getattr(library, "clear_controlling_thread", lambda force: None)
        let_go(force=True)
        library.set_num_threads(limit)
        let_go(force=True)


class _OneThread:
    """BLAS has one setting for the whole process, so the first block in sets it and the last restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.blocks = 0
        self.users_limits: list[int] = []

    def __enter__(self) -> None:
        with self.lock:
            if not self.blocks:
                self.users_limits = [library.get_num_threads() for library in _libraries()]
                _set_limits([1] * len(self.users_limits))
            self.blocks += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.blocks -= 1
            if not self.blocks:
                _set_limits(self.users_limits)


_ONE_THREAD = _OneThread()
_AS_IT_IS = contextlib.nullcontext()
_ON_ONE_CORE = ContextVar("on one core", default=False)


def one_blas_thread() -> contextlib.AbstractContextManager[None]:
    """Inside this block BLAS uses one thread. Afterwards it has the limit that it had before."""
    return _ONE_THREAD


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Neither BLAS nor our own code starts threads in this block: other cores have other trials to run."""
    with _ONE_THREAD, _ON_ONE_CORE.set(True):
        yield


def blas_threads_for(weights: int, rows: int = 1) -> contextlib.AbstractContextManager[None]:
    """A block that runs `rows` at a time through layers of up to `weights` multiply-adds a row.

    It never raises the user's limit.
    """
    small = weights * rows > NEVER_THREADED and weights * min(rows, MOST_ROWS) < WORTH_THREADS
    return _ONE_THREAD if small else _AS_IT_IS


def usable_threads() -> int:
    """How many threads of our own may compute at once: as many as the user allows BLAS."""
    if _ON_ONE_CORE.get():
        return 1
    with _ONE_THREAD:
        if _ONE_THREAD.users_limits:
            return min(_ONE_THREAD.users_limits)
    # threadpoolctl cannot see Apple's Accelerate, whose limit is this variable.
    limit = os.environ.get("VECLIB_MAXIMUM_THREADS", "")
    return max(int(limit), 1) if limit.isdecimal() else os.cpu_count() or 1


def job_count(jobs: int | None) -> int:
    """`jobs`, checked; or for None or -1, the number of cores that this process may use."""
    if jobs not in (None, -1):
        return whole_number("jobs", jobs)
    import joblib

    return int(joblib.cpu_count())

"""Limits on a solution's time, memory and output, and words for whatever stopped it."""

import _thread
import faulthandler
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

MAX_FILE_BYTES = 64 * 2**20
PATIENCE = 8  # a step may take this many times its processor time by the clock, as machines get busy


class OutOfTime(BaseException):
    """A step ran out of time, or took the process down. Students' `except Exception` does not catch it."""


def limit_resources(megabytes: int) -> None:
    """Cap memory and file sizes, where the system can."""
    if sys.platform != "win32":
        import resource

        caps = {resource.RLIMIT_AS: megabytes * 2**20, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
        for kind, cap in {**caps, resource.RLIMIT_CORE: 0}.items():
            with suppress(ValueError, OSError):  # a tighter cap is in force, or the system has none
                resource.setrlimit(kind, (cap, cap))


class Timer:
    """Interrupts a step that uses too much processor time, and ends the process if that does not help.

    Each step is announced through `announce`, so that the parent knows which one a dead process was in.
    The grader then starts again with that step in `fatal`.
    """

    def __init__(self, seconds: float, fatal: Mapping[str, str], announce: Callable[[str], None]) -> None:
        self.seconds = self._allowed = seconds
        self._fatal = fatal
        self._announce = announce
        self._deadline = math.inf
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._watch, args=(time.sleep,), daemon=True).start()

    @contextmanager
    def step(self, name: str, allowances: int = 1) -> Iterator[None]:
        if name in self._fatal:
            raise OutOfTime(self._fatal[name])
        self._announce(name)
        self.restart(allowances)
        try:
            yield
        finally:
            self._deadline = math.inf
            faulthandler.cancel_dump_traceback_later()

    def restart(self, allowances: int = 1) -> None:
        """Give the current step a fresh allowance."""
        self._allowed = allowances * self.seconds
        self._deadline = time.process_time() + self._allowed
        faulthandler.dump_traceback_later(PATIENCE * self._allowed, exit=True, file=2)

    def _watch(self, sleep: Callable[[float], None]) -> None:
        while True:
            sleep(0.05)
            if time.process_time() > self._deadline:
                _thread.interrupt_main()

    def _interrupt(self, *_: object) -> None:
        if time.process_time() > self._deadline:
            self._deadline = time.process_time() + 0.2  # time to unwind; then again, if it was swallowed
            raise OutOfTime(f"did not finish in {self._allowed:g} s of processor time (an endless loop?)")

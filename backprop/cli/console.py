"""How the script and the commands end: one line on standard error, no traceback, and no lost work."""

import _thread
import errno
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from backprop.errors import IN_A_COMMAND, BackpropError

# Ctrl-C, `kill` or a cluster's time limit, and a closed terminal (which Windows does not signal).
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
# Writing to a closed pipe, to one on Windows, and to a closed terminal.
_READER_LEFT = errno.EPIPE, errno.EINVAL, errno.EIO


def report_errors(job: Callable[[], int | None]) -> int:
    """Run `job` and return its exit status, turning bad input or an interruption into a message.

    Inside it, `print` never raises, and every request to stop is a `KeyboardInterrupt`. A job that
    raises one with some text, such as how to resume, has that text printed.
    """
    out, err = _Output(sys.stdout), _Output(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err), warnings.catch_warnings(), _stop_signals() as received:
        warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
        try:
            with IN_A_COMMAND.set(True):
                status, message = job() or 0, ""
        except KeyboardInterrupt as interrupt:
            status, message = 128 + signal.SIGINT, "; ".join(["interrupted", *map(str, interrupt.args)])
        except Exception as error:
            # A library that is stopped halfway, in an import say, may raise some other error instead.
            # But a checkpoint that could not be written on the way out must be reported.
            stopped = received and not isinstance(error, OSError)
            status, message = 1, "interrupted" if stopped else f"error: {_explained(error)}"
        finally:
            out.flush()
        if not message and out.failure and out.failure.errno not in _READER_LEFT:
            status, message = 1, f"error: cannot write standard output: {str(out.failure.strerror).lower()}"
        if message:
            print(message, file=err, flush=True)
    return 128 + received[0] if received else status


def output_is_closed() -> bool:
    """Whether what is printed now goes nowhere, so that a job that only prints may as well stop."""
    return isinstance(sys.stdout, _Output) and sys.stdout.failure is not None


def exit_on_interrupt() -> None:
    """For the top of a script: until `report_errors` takes over, Ctrl-C ends it at once, with one line."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit_at_once)


def _exit_at_once(number: int, _: object) -> None:
    os.write(2, b"interrupted\n")
    os._exit(128 + number)


def _explained(error: Exception) -> str:
    """The line for an error that is the user's to mend. Any other is a bug, and keeps its traceback."""
    if isinstance(error, MemoryError):
        return "out of memory; use less data, a smaller network or a smaller batch"
    if isinstance(error, (BackpropError, OSError)):
        return str(error)
    raise error


class _Output:
    """Standard output or error, which drops what it cannot deliver so that the work goes on."""

    def __init__(self, stream: TextIO | None) -> None:
        self.stream = stream or io.StringIO()  # there is none under pythonw, or after `>&-`
        self.failure: OSError | None = None
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")

    def write(self, text: str) -> int:
        try:
            self.stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self.stream.flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.failure = error
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self.stream.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Make each request to stop raise `KeyboardInterrupt`, and yield the list of those received."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def raise_again(unraisable: Any) -> None:
        """Python drops an exception that is raised in a `__del__`, which would swallow the Ctrl-C."""
        if unraisable.exc_type is KeyboardInterrupt and received:
            again = threading.Timer(0.01, _thread.interrupt_main)
            again.daemon = True
            again.start()
        elif not received:
            usual_hook(unraisable)

    allowed = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
    # A signal that is ignored, as under nohup, stays ignored.
    before = {each: signal.signal(each, stop) for each in allowed if signal.getsignal(each) != signal.SIG_IGN}
    usual_hook, sys.unraisablehook = sys.unraisablehook, raise_again
    try:
        yield received
    finally:
        sys.unraisablehook = usual_hook
        for number, handler in before.items():
            signal.signal(number, signal.default_int_handler if handler is _exit_at_once else handler)

"""How the script and the commands end: one line on standard error, and no traceback."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Callable

from backprop.errors import BackpropError


def report_errors(job: Callable[[], int | None]) -> int:
    """Run `job` and return its exit status, turning bad input into a message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows consoles lack many characters
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            status = job() or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (BackpropError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("error: out of memory; use less data, a smaller network or a smaller batch", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130

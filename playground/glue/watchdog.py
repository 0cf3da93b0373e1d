"""Ends a loop that runs too long in the user's code, at its line and without restarting Python."""

import functools
import sys
import time
from collections.abc import Callable
from types import CodeType
from typing import Any

SECONDS = 3
_TOOL, _JUMP = sys.monitoring.DEBUGGER_ID, sys.monitoring.events.JUMP
_deadline = float("inf")


class EndlessLoop(BaseException):
    """Not an `Exception`, so that the user's `except Exception` lets it by."""


def watch(code: CodeType) -> None:
    """Look at the clock on each turn of each loop in `code`, and in the functions that it defines."""
    sys.monitoring.set_local_events(_TOOL, code, _JUMP)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            watch(inner)


def timed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Each call starts the clock again."""

    @functools.wraps(function)
    def with_deadline(*args: Any, **kwargs: Any) -> Any:
        global _deadline
        _deadline = time.monotonic() + SECONDS
        return function(*args, **kwargs)

    return with_deadline


def _look_at_clock(*_: object) -> None:
    if time.monotonic() > _deadline:
        raise EndlessLoop(f"this loop was still running after {SECONDS} seconds, so it was stopped")


sys.monitoring.use_tool_id(_TOOL, "playground")
sys.monitoring.register_callback(_TOOL, _JUMP, _look_at_clock)

"""What the page may ask for. src/python/protocol.ts gives the shape of each answer."""

import contextlib
import io
import warnings
from collections.abc import Callable
from typing import Any

from backprop import BackPropagation, BackpropError
from glue import advice, examples, frames, own_code, table, walk
from glue.run import Run

MOST_PRINTED = 2000
_runs: dict[str, Run] = {}


def start(run: str, data: dict[str, Any], code: str | None = None, **settings: Any) -> dict[str, Any]:
    _runs.pop(run, None)
    match data["kind"]:
        case "toy":
            chosen = examples.toy(data["name"], data["points"], data["noise"], settings["seed"])
        case "points":
            chosen = examples.own_points(data["points"], data["labels"])
        case _:
            chosen = examples.fashion()
    _runs[run] = Run(BackPropagation if code is None else own_code.network_class(code), chosen, **settings)
    return _frame(run) | ({} if run == "pictures" else {"scatter": frames.scatter(chosen)})


def train(run: str, seconds: float) -> dict[str, Any]:
    _runs[run].train(seconds)
    return _frame(run)


def walk_through(run: str, point: int | None = None) -> dict[str, Any]:
    return walk.through(_runs[run], walk.worst_point(_runs[run]) if point is None else point)


def keep_step(run: str, point: int) -> dict[str, Any]:
    walk.keep_step(_runs[run], point)
    return _frame(run)


def _frame(name: str) -> dict[str, Any]:
    run = _runs[name]
    drawn = {"gallery": frames.of_pictures(run)} if name == "pictures" else {"plane": frames.of_plane(run)}
    return run.progress() | drawn


_CALLS: dict[str, Callable[..., Any]] = {
    "start": start,
    "train": train,
    "walk": walk_through,
    "keepStep": keep_step,
    "nudge": lambda run, **weight: walk.nudge(_runs[run], **weight),
    "check": lambda run: own_code.check(_runs[run]),
    "diagnose": lambda run: advice.why(_runs[run]),
    "readTable": lambda name, content: table.read(name, bytes(content)),
}


class _Printed(io.StringIO):
    """Keeps only the start, as a `print` in `backward` runs thousands of times a second."""

    def write(self, text: str) -> int:
        super().write(text[: MOST_PRINTED - self.tell()])
        return len(text)


def answer(call: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The call's `value`, or the `problem` that stopped it; and whatever it `printed`."""
    # The package's warnings about training repeat what the page shows, and what `diagnose` explains.
    with contextlib.redirect_stdout(_Printed()) as printed, warnings.catch_warnings(action="ignore"):
        try:
            reply = {"value": _CALLS[call](**arguments)}
        except BaseException as error:  # the user's code may raise anything, even SystemExit
            reply = {"problem": {"message": _message(error), "line": own_code.line_of(error)}}
    return reply | {"printed": printed.getvalue()}


def _message(error: BaseException) -> str:
    text = str(error.msg if isinstance(error, SyntaxError) else error)[:MOST_PRINTED]
    return text if isinstance(error, BackpropError) else f"{type(error).__name__}: {text}".removesuffix(": ")

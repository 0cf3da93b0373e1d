"""The user's `backward`: putting it in a network, checking it, and finding the line of its errors."""

import re
import traceback
from typing import Any

from backprop import BackPropagation, BackpropError, gradient_check
from glue import watchdog
from glue.run import Run

FILE = "<your code>"
MOST_CHARACTERS = 20_000
POINTS_CHECKED = 4  # on one point a unit may be off, and hide a mistake


def network_class(source: str) -> type[BackPropagation]:
    if len(source) > MOST_CHARACTERS:
        raise BackpropError(f"The code has {len(source):,} characters; the limit is {MOST_CHARACTERS:,}.")
    code, names = compile(source, FILE, "exec"), dict[str, Any](__name__="your_code")
    watchdog.watch(code)
    watchdog.timed(exec)(code, names)
    if not callable(names.get("backward")):
        raise BackpropError("The code needs a function that starts: def backward(self, x, y):")
    return type("YourNetwork", (BackPropagation,), {"backward": watchdog.timed(names["backward"])})


def check(run: Run) -> dict[str, Any]:
    """Each layer's worst entry, if any is wrong, from the output back: the order of cause and effect."""
    examples = run.examples
    model = run.untrained(examples.arrays)
    points = zip(examples.train_x[:POINTS_CHECKED], examples.train_y, strict=False)
    reports = [gradient_check(model, x, y) for x, y in points]
    mismatches = [each for report in reports for each in report.mismatches]
    wrong = {}
    for each in sorted(mismatches, key=lambda each: abs(each.backprop - each.numerical)):  # the worst stays
        name, layer = re.findall(r"(d[wb])\[(\d+)\]", each.tensor)[0]
        values = {"yours": float(each.backprop), "nudged": float(each.numerical)}
        wrong[int(layer)] = {"name": name, "entry": list(each.entry), **values}
    return {
        "checked": sum(report.checked for report in reports),
        "layers": [{"layer": l, "wrong": wrong.get(l)} for l in range(model.L - 1, 0, -1)],
    }


def line_of(error: BaseException) -> int | None:
    """The innermost line of the user's code that led to `error`."""
    if isinstance(error, SyntaxError) and error.filename == FILE:
        return error.lineno
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == FILE]
    return lines[-1] if lines else None

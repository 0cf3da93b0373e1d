"""How long trials will take, from timing a little of their training."""

import math
import time
from collections.abc import Callable, Sequence

from backprop.sweeps.trials import Learner, Pace, Trial

PROBE_ROWS = 8000  # the most that a probe trains on

_LONG_ENOUGH = 0.05  # seconds; Windows counts processor time in 64ths of one
_MOST_PROBES = 12
_paces: dict[object, Pace] = {}  # kept, since sizing an experiment asks again and again


def cost(work: Callable[[int], object], fewest: int, most: int) -> tuple[float, float]:
    """(fixed seconds, seconds a row) of `work(rows)`, tried on more and more rows until these tell."""

    def seconds(rows: int) -> float:
        started, by_the_clock = time.thread_time(), time.perf_counter()
        work(rows)
        return time.thread_time() - started or time.perf_counter() - by_the_clock  # Windows may count none

    rows = fewest = min(fewest, most)
    work(fewest)  # the first call is always slow
    first = last = seconds(fewest)
    while rows < most and last - first < _LONG_ENOUGH:
        rows = min(4 * rows, most)
        last = seconds(rows)
    at_no_rows = first - fewest * (last - first) / (rows - fewest) if rows > fewest else 0
    fixed = min(max(at_no_rows, 0), first, last)
    return fixed, (last - fixed) / rows


def stack_paces(
    make_probe: Callable[[], Learner], stacks: Sequence[Sequence[Trial]], known_by: object
) -> list[Pace]:
    """The pace of each stack. When there are many kinds, those of a like size share one probe.

    `known_by` stands for the code and the shape of the data.
    """

    def kind(stack: Sequence[Trial]) -> object:
        settings = stack[0].settings.without("learning_rate", "epochs")
        return known_by, settings, len({trial.rate for trial in stack})

    def size(stack: Sequence[Trial]) -> float:
        settings = stack[0].settings
        return float((10 + sum(settings["hidden"])) * (1 + 30 / settings["batch_size"]))

    new = sorted({kind(stack): stack for stack in stacks if kind(stack) not in _paces}.values(), key=size)
    if new:
        step = math.ceil(len(new) / _MOST_PROBES)
        alike = [new[start : start + step] for start in range(0, len(new), step)]
        paces = make_probe().paces([group[len(group) // 2] for group in alike])
        for group, pace in zip(alike, paces, strict=True):
            _paces.update(dict.fromkeys(map(kind, group), pace))
    return [_paces[kind(stack)] for stack in stacks]

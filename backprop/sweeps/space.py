"""Which settings a sweep tries: a grid, or random draws."""

from __future__ import annotations

import itertools
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Union

import numpy as np

from backprop.errors import BackpropError, whole_number
from backprop.workflows.settings import ALIASES, Settings, parse_setting, refuse_idle

MAX_TRIALS = 50_000
DEFAULT_SAMPLES = 20

Vary = Union[Mapping[str, Any], Sequence[Mapping[str, Any]]]


class LogRange(NamedTuple):
    """Values between `low` and `high`, of which each decade is equally likely."""

    low: float
    high: float


def setting_name(name: str) -> str:
    """A setting's own name, also from its flag's spelling or an alias."""
    name = str(name).strip().replace("-", "_")
    return ALIASES.get(name, name)


def expand(vary: Vary, fixed: Mapping[str, Any], samples: int | None) -> tuple[list[str], list[Settings]]:
    """The names that vary, and the distinct settings to try."""
    spaces: list[Any] = list(vary) if isinstance(vary, (list, tuple)) else [vary]
    if not spaces or not all(isinstance(space, Mapping) and space for space in spaces):
        raise BackpropError('give something to vary, such as {"learning_rate": [0.01, 0.1]}')
    fixed = {name: parse_setting(name, value) for name, value in _named(fixed).items()}
    names: dict[str, None] = {}
    found: dict[Settings, None] = {}
    for space in spaces:
        axes = {name: _axis(name, values) for name, values in _named(space).items()}
        for name in axes.keys() & fixed.keys():
            raise BackpropError(f"{name} is both varied and fixed; drop one of the two")
        names.update(dict.fromkeys(axes))
        for point in _points(axes, samples):
            found[Settings(**fixed, **dict(zip(axes, point)))] = None
    refuse_idle(found)
    return list(names), list(found)


def check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise BackpropError(
            f"that is {trials:,} trials or more, and the limit is {MAX_TRIALS:,}; try fewer, or draw samples"
        )


def _named(values: Mapping[str, Any]) -> dict[str, Any]:
    named = {setting_name(name): value for name, value in values.items()}
    if len(named) < len(values):
        raise BackpropError(f"{', '.join(values)}: two of these are the same setting; drop one")
    return named


def _axis(name: str, values: Any) -> LogRange | list[Any]:
    """Checked values from a list, a range, or the text of either: "0.01,0.1" or "0.001:1"."""
    if isinstance(values, LogRange):
        return _range(name, *values)
    if isinstance(values, str):
        if values.count(":") == 1:
            return _range(name, *values.split(":"))
        values = [text.strip() for text in values.split(",") if text.strip()]
    listed = list(values) if isinstance(values, Iterable) else [values]
    if not listed:
        raise BackpropError(f"{name} has no values to try; list some, as in learning_rate=0.01,0.1")
    return list(dict.fromkeys(parse_setting(name, value) for value in listed))


def _range(name: str, low: Any, high: Any) -> LogRange:
    ends = [parse_setting(name, end) for end in (low, high)]
    ends = [end[0] if isinstance(end, tuple) and len(end) == 1 else end for end in ends]  # one layer's width
    if any(type(end) not in (int, float) for end in ends) or not 0 < ends[0] < ends[1]:
        raise BackpropError(f"a log range of {name} needs two numbers with 0 < low < high, not {low}:{high}")
    return LogRange(*ends)


def _points(axes: Mapping[str, LogRange | list[Any]], samples: int | None) -> Iterable[tuple[Any, ...]]:
    if samples is not None:
        samples = whole_number("samples", samples)
    if not any(isinstance(axis, LogRange) for axis in axes.values()):
        size = math.prod(map(len, axes.values()))
        if samples is None or samples >= size:
            check_size(size)
            return itertools.product(*axes.values())
    samples = samples or DEFAULT_SAMPLES
    check_size(samples)
    points: dict[tuple[Any, ...], None] = {}
    draws = zip(*(_draws(name, axis) for name, axis in axes.items()))
    for point in itertools.islice(draws, 20 * samples):  # a narrow range may hold too few distinct values
        points[point] = None
        if len(points) == samples:
            break
    return points


def _draws(name: str, axis: LogRange | list[Any]) -> Iterator[Any]:
    """Each name has its own fixed stream, so a rerun draws the same values, and more samples add to them."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    if isinstance(axis, LogRange):
        while True:
            value = math.exp(rng.uniform(math.log(axis.low), math.log(axis.high)))
            rounded = round(value) if isinstance(axis.low, int) else float(f"{value:.3g}")
            yield min(max(rounded, axis.low), axis.high)
    choices = sorted(axis)
    while True:
        yield choices[rng.integers(len(choices))]

"""Which settings a sweep tries: a grid, or random draws."""

import itertools
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from backprop.errors import BackpropError, whole_number
from backprop.sweeps.values import Candidate, in_order, parse_value, setting_name

MAX_TRIALS = 50_000
DEFAULT_SAMPLES = 20
RATES = 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0  # SGD tries the highest six, others the lowest

type Vary = Mapping[str, Any] | Sequence[Mapping[str, Any]]


class LogRange(NamedTuple):
    """Values between `low` and `high`, of which each decade is equally likely."""

    low: float
    high: float


def expand(
    vary: Vary, fixed: Mapping[str, Any], samples: int | None, own_class: bool = False
) -> tuple[list[str], list[Candidate]]:
    """The names that vary, and the values given for each distinct setting to try."""
    spaces: list[Any] = list(vary) if isinstance(vary, (list, tuple)) else [vary]
    if not spaces or not all(isinstance(space, Mapping) and space for space in spaces):
        raise BackpropError('give something to vary, such as {"learning_rate": [0.01, 0.1]}')
    fixed = {name: parse_value(name, value, own_class) for name, value in _named(fixed, own_class).items()}
    names: dict[str, None] = {}
    found: dict[Candidate, None] = {}
    for space in spaces:
        axes = {name: _axis(name, values, own_class) for name, values in _named(space, own_class).items()}
        for name in axes.keys() & fixed.keys():
            raise BackpropError(f"{name} is both varied and fixed; drop one of the two")
        names.update(dict.fromkeys(axes))
        for point in _points(axes, samples, own_class):
            found[Candidate({**fixed, **dict(zip(axes, point, strict=True))})] = None
    return list(names), list(found)


def with_rates(
    names: list[str], given: Sequence[Candidate], optimizer: str
) -> tuple[list[str], list[Candidate]]:
    """Try each setting at several learning rates, unless it has its own. `optimizer` is the default one."""
    if names == ["learning_rate"] or ("learning_rate" not in names and "learning_rate" in given[0]):
        raise BackpropError("best_rate finds a rate for each value of a setting; vary one, and fix no rate")
    found = []
    for values in given:
        usual = RATES[2:] if values.get("optimizer", optimizer) == "sgd" else RATES[:-2]
        rates = [values["learning_rate"]] if "learning_rate" in values else usual
        found += [Candidate({**values, "learning_rate": rate}) for rate in rates]
    return list(dict.fromkeys([*names, "learning_rate"])), found


def check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise BackpropError(f"{trials:,} trials pass the limit of {MAX_TRIALS:,}; try fewer, or draw samples")


def _named(values: Mapping[str, Any], own_class: bool) -> dict[str, Any]:
    named = {setting_name(name, own_class): value for name, value in values.items()}
    if len(named) < len(values):
        raise BackpropError(f"{', '.join(values)}: two of these are the same setting; drop one")
    return named


def _axis(name: str, values: Any, own_class: bool) -> LogRange | list[Any]:
    """Checked values from a list, a range, or the text of either: "0.01,0.1" or "0.001:1"."""
    if isinstance(values, LogRange):
        return _range(name, values, own_class)
    if isinstance(values, str):
        if values.count(":") == 1:
            return _range(name, values.split(":"), own_class)
        values = [text.strip() for text in values.split(",") if text.strip()]
    listed = list(values) if isinstance(values, Iterable) else [values]
    if not listed:
        raise BackpropError(f"{name} has no values to try; list some, as in learning_rate=0.01,0.1")
    return list(dict.fromkeys(parse_value(name, value, own_class) for value in listed))


def _range(name: str, given: Sequence[Any], own_class: bool) -> LogRange:
    low, high = given
    ends = [parse_value(name, end, own_class) for end in given]
    ends = [end[0] if isinstance(end, tuple) and len(end) == 1 else end for end in ends]  # one layer's width
    if any(type(end) not in (int, float) for end in ends) or not 0 < ends[0] < ends[1]:
        raise BackpropError(f"a log range of {name} needs two numbers with 0 < low < high, not {low}:{high}")
    return LogRange(*ends)


def _points(
    axes: Mapping[str, LogRange | list[Any]], samples: int | None, own_class: bool
) -> Iterable[tuple[Any, ...]]:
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
    draws = zip(*(_draws(name, axis, own_class) for name, axis in axes.items()), strict=False)
    for point in itertools.islice(draws, 20 * samples):  # a narrow range may hold too few distinct values
        points[point] = None
        if len(points) == samples:
            break
    return points


def _draws(name: str, axis: LogRange | list[Any], own_class: bool) -> Iterator[Any]:
    """Each name has its own fixed stream, so a rerun draws the same values, and more samples add to them."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    if isinstance(axis, LogRange):
        while True:
            value = math.exp(rng.uniform(math.log(axis.low), math.log(axis.high)))
            rounded = round(value) if isinstance(axis.low + axis.high, int) else float(f"{value:.3g}")
            yield parse_value(name, min(max(rounded, axis.low), axis.high), own_class)
    choices = sorted(axis, key=in_order)
    while True:
        yield choices[rng.integers(len(choices))]

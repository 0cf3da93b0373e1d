"""Lenses: a way forward, `get`, and a way back, `put`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, whole_number
from backprop.lenses.composition import Rope, checked_depth, require_joinable, spans
from backprop.lenses.maps import Map, guarded, reals, row_by_row
from backprop.lenses.smooth import Para, require_map

type Pair = tuple[int, int]  # the dimensions of what goes forward and of what comes back
type Ends = int | Pair
type Back = Callable[[Array], Array]
# x -> get(x), and the function dy -> put(x, dy), which remembers whatever the way forward found.
type Stage = Callable[[Array], tuple[Array, Back]]


class Lens:
    """From (ℝ^a, ℝ^a') to (ℝ^b, ℝ^b'), with get: ℝ^a -> ℝ^b and put: ℝ^a × ℝ^b' -> ℝ^a'.

    `f >> g` has get(x) = g.get(f.get(x)) and put(x, dz) = f.put(x, g.put(f.get(x), dz)).
    `f @ g` is the two side by side.
    """

    def __init__(self, source: Pair, target: Pair, stages: Rope[Stage], depth: int = 0) -> None:
        self.source, self.target = source, target
        self._stages = stages
        self.depth = checked_depth(depth)
        self._factors: Rope[Lens] | None = None  # if it was made by @

    def __repr__(self) -> str:
        return f"{_spaces(self.source)} -> {_spaces(self.target)}, with get: {self.get} and put: {self.put}"

    @property
    def get(self) -> Map:
        """The way forward, called as `get(x)`."""
        return Map({"x": self.source[0]}, self.target[0], row_by_row(lambda x: self.run(x)[0]))

    @property
    def put(self) -> Map:
        """The way back, called as `put(x, dy)`. It changes neither."""
        width = self.source[0]
        arguments = {"x": width, "dy": self.target[1]}
        return Map(arguments, self.source[1], row_by_row(lambda x: self.run(x[:width])[1](x[width:])))

    def run(self, x: Array) -> tuple[Array, Back]:
        """Each stage runs once forward and once back, so a chain of n lenses costs O(n)."""
        backs = []
        for stage in self._stages.items:
            x, back = stage(x)
            backs.append(back)

        def all_the_way_back(dy: Array) -> Array:
            for back in reversed(backs):
                dy = back(dy)
            return dy

        return x, all_the_way_back

    def __rshift__(self, other: Lens) -> Lens:
        _require_lens(">>", other)
        require_joinable("lens", self.target, other.source, _spaces)
        stages: Rope[Stage] = Rope(self._stages, other._stages)
        return Lens(self.source, other.target, stages, max(self.depth, other.depth))

    def __matmul__(self, other: Lens) -> Lens:
        _require_lens("@", other)
        factors: Rope[Lens] = Rope(self._factors or self, other._factors or other)

        def side_by_side(x: Array) -> tuple[Array, Back]:
            parts = factors.items
            inputs, returns = spans(f.source[0] for f in parts), spans(f.target[1] for f in parts)
            ys, backs = zip(*(f.run(x[span]) for f, span in zip(parts, inputs, strict=True)), strict=True)
            ways_back = list(zip(backs, returns, strict=True))
            return np.concatenate(ys), lambda dy: np.concatenate([back(dy[span]) for back, span in ways_back])

        depth = max(f.depth + (f._factors is None) for f in (self, other))
        source, target = _add(self.source, other.source), _add(self.target, other.target)
        both = Lens(source, target, Rope(side_by_side), depth)
        both._factors = factors
        return both


def reverse_derivative(f: Para) -> Lens:
    """Backpropagation as a functor: the lens with get = f and put(x, dy) = Jᵀ dy.

    For a parametrised map, x is θ and then the input.
    """
    require_map("f", f)
    whole = f.underlying

    def stage(x: Array) -> tuple[Array, Back]:
        run = whole.run()
        return run.forward(x[None])[0], lambda dy: run.backward(dy[None])[0]

    return Lens((whole.source, whole.source), (whole.target, whole.target), Rope(stage))


def make_lens(source: Ends, target: Ends, get: Callable[..., Any], put: Callable[..., Any]) -> Lens:
    """Your own lens, from `get(x)` and `put(x, dy)`. An end is a pair of dimensions, or one for both."""
    source, target = _pair("source", source), _pair("target", target)
    return Lens(source, target, stage_of(guarded("get", get, target[0]), guarded("put", put, source[1])))


def stage_of(get: Callable[[Array], Array], put: Callable[[Array, Array], Array]) -> Rope[Stage]:
    return Rope(lambda x: (get(x), lambda dy: put(x, dy)))


def identity_lens(ends: Ends) -> Lens:
    """get(x) = x and put(x, dy) = dy."""
    pair = _pair("ends", ends)
    return Lens(pair, pair, Rope())


def _pair(name: str, ends: Ends) -> Pair:
    both = ends if isinstance(ends, (tuple, list)) and len(ends) == 2 else (ends, ends)
    return whole_number(name, both[0], minimum=0), whole_number(name, both[1], minimum=0)


def _add(a: Pair, b: Pair) -> Pair:
    return a[0] + b[0], a[1] + b[1]


def _spaces(pair: Pair) -> str:
    return f"({reals(pair[0])}, {reals(pair[1])})"


def _require_lens(operator: str, other: object) -> None:
    if not isinstance(other, Lens):
        raise BackpropError(
            f"what follows {operator} must be a lens, not {other!r}; reverse_derivative makes one from a map"
        )

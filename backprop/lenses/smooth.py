"""Parametrised maps, and smooth maps, which are those with no parameters."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.architecture import MAX_ACTIVATIONS, MAX_PARAMETERS
from backprop.engine.arrays import Array
from backprop.engine.tuning.threads import blas_threads_for
from backprop.errors import BackpropError, whole_number
from backprop.lenses.combinators import Batched, Parallel, Reparametrised, Underlying
from backprop.lenses.composition import Rope, checked_depth, require_joinable
from backprop.lenses.formulas import Formulas, Names, formulas_of, numbered
from backprop.lenses.maps import Map, Widths, as_points, as_vector, at_points, reals
from backprop.lenses.steps import Composite, Function, MapLayer, Run, Step


class Para(Composite):
    """f(θ, x), with θ in ℝ^parameters, x in ℝ^source and the value in ℝ^target.

    `f >> g` is f and then g; `f @ g` is the two side by side. In both, θ lists f's parameters first.
    """

    targets = 0  # how many of the last inputs are a loss's targets, which formulas call y

    def __init__(self, parameters: int, source: int, target: int, steps: Rope[Step], depth: int = 0) -> None:
        if (size := max(parameters, source, target)) > MAX_PARAMETERS:
            raise BackpropError(f"the map needs vectors in ℝ^{size}; the limit is {MAX_PARAMETERS:,} numbers")
        super().__init__(parameters, source, target, steps)
        self.depth = checked_depth(depth)
        self._factors: Rope[Composite] | None = None  # if it was made by @

    def __repr__(self) -> str:
        kind = f"{reals(self.source)} -> {reals(self.target)}"
        if not self.parameters:
            return kind
        return f"{kind} with parameters in {reals(self.parameters)}, from a map {self.underlying}"

    def __call__(self, theta: ArrayLike, *x: ArrayLike) -> Array:
        """The value at x, which may come in pieces; or a row of values for each row of x."""
        apply = functools.partial(self.apply, as_vector("theta", theta, self.parameters))
        return at_points(apply, as_points({"x": self.source}, x))

    def apply(self, theta: Array, rows: Array) -> Array:
        """The same on arrays that need no checking: (points, source) -> (points, target)."""
        with blas_threads_for(self.parameters, len(rows)):
            return Run(self.steps, theta, np.empty_like(theta)).forward(rows)

    def __rshift__(self, other: Para) -> Para:
        require_map("what follows >>", other)
        require_joinable("map", self.target, other.source, reals)
        steps: Rope[Step] = Rope(self._steps, other._steps)
        parameters = self.parameters + other.parameters
        both = _new(parameters, self.source, other.target, steps, max(self.depth, other.depth))
        both.targets = self.targets or (other.targets if self._hands_on(other.targets) else 0)
        return both

    def _hands_on(self, count: int) -> bool:
        """Whether this is `something @ identity(count)`."""
        last = self._factors.items[-1] if count and self._factors else None
        return last is not None and last.source == count and not last.steps

    def _inputs(self) -> Widths:
        return {"x": self.source - self.targets, "y": self.targets} if self.targets else {"x": self.source}

    def __matmul__(self, other: Para) -> Para:
        require_map("what follows @", other)
        factors: Rope[Composite] = Rope(self._factors or self, other._factors or other)
        layer = Parallel(factors, self.target + other.target, self.parameters + other.parameters)
        depth = max(f.depth + (f._factors is None) for f in (self, other))
        both = from_layer(layer, self.source + other.source, depth)
        both._factors = factors
        return both

    @functools.cached_property
    def underlying(self) -> Smooth:
        """The smooth map of θ and x together: ℝ^(parameters + source) -> ℝ^target."""
        whole = smooth_from(Underlying(self), self.parameters + self.source, self.depth + 1)
        whole.arguments = {"theta": self.parameters, **self._inputs()}
        return whole

    def reparametrise(self, r: ArrayLike | Smooth) -> Para:
        """Given numbers, fix θ at them. Given a smooth map r, the map (φ, x) -> f(r(φ), x)."""
        if not isinstance(r, Para):
            r = constant(as_vector("theta", r, self.parameters))
        if r.parameters or r.target != self.parameters:
            raise BackpropError(f"reparametrise needs a smooth map into ℝ^{self.parameters}, not {r}")
        g = from_layer(Reparametrised(self, r), self.source, max(self.depth, r.depth) + 1)
        g.targets = self.targets
        return g

    def adjust_to_batch_size(self, batch_size: int) -> Para:
        """The mean of f over `batch_size` inputs, which are given one after another and share θ."""
        size = whole_number("batch_size", batch_size)
        return from_layer(Batched(self, size), size * self.source, self.depth + 1)

    def formulas(self, names: Names = None) -> Formulas:
        """Each output as a formula. `names`, such as "a b x", are for θ and then x."""
        return self.underlying.formulas(names)

    def derivatives(self, names: Names = None) -> Formulas:
        """Each output's partial derivative by each variable, as the way back computes it."""
        return self.underlying.derivatives(names)


class Smooth(Para):
    """f(x), with its reverse derivative: (x, dy) -> Jᵀ dy, where J is the Jacobian at x."""

    @functools.cached_property
    def arguments(self) -> Widths:
        return self._inputs()

    @functools.cached_property
    def underlying(self) -> Smooth:
        return self

    def __call__(self, *x: ArrayLike) -> Array:
        return self.value(*x)

    def run(self) -> Run:
        return Run.without_parameters(self.steps)

    @property
    def value(self) -> Map:
        """The function alone."""
        return Map(self.arguments, self.target, lambda x: self.run().forward(x))

    @property
    def reverse(self) -> Map:
        """The reverse derivative, ℝ^(source + target) -> ℝ^source, called as `f.reverse(x, dy)`."""
        arguments = {"x": self.source, "dy": self.target}
        return Map(arguments, self.source, lambda x: self._reverse(x[:, : self.source], x[:, self.source :]))

    def jacobian(self, *x: ArrayLike) -> Array:
        """J[i, j] = ∂fᵢ/∂xⱼ at one point."""
        return self._jacobian(as_vector("x", as_points(self.arguments, x))[None])

    def formulas(self, names: Names = None) -> Formulas:
        return self.value.formulas(names)

    def derivatives(self, names: Names = None) -> Formulas:
        return formulas_of(self._jacobian, names, numbered(self.arguments), self.target, partial=True)

    def _reverse(self, x: Array, dy: Array) -> Array:
        run = self.run()
        run.forward(x)
        return run.backward(dy)

    def _jacobian(self, x: Array) -> Array:
        """Row i is the reverse derivative of the i-th unit vector."""
        if self.target * max(self.source, self.target) > MAX_ACTIVATIONS:
            raise BackpropError(f"the Jacobian of {self} is too large; f.reverse(x, dy) gives Jᵀ dy")
        if not self.target:
            return x[:0]
        units = np.eye(self.target, dtype=x.dtype).view(type(x))
        return self._reverse(np.repeat(x, self.target, axis=0), units)


def _new(parameters: int, source: int, target: int, steps: Rope[Step], depth: int = 0) -> Para:
    return (Para if parameters else Smooth)(parameters, source, target, steps, depth)


def from_layer(layer: MapLayer, source: int, depth: int = 0) -> Para:
    return _new(layer.parameters, source, layer.target, Rope(Step(layer, layer.parameters)), depth)


def smooth_from(layer: MapLayer, source: int, depth: int = 0) -> Smooth:
    """`from_layer`, for one with no parameters."""
    return Smooth(0, source, layer.target, Rope(Step(layer)), depth)


def require_map(name: str, f: object) -> None:
    if not isinstance(f, Para):
        raise BackpropError(f"{name} must be a map, such as relu(3) or one from smooth_map, not {f!r}")


def constant(values: ArrayLike, source: int = 0) -> Smooth:
    """x -> values, for any x in ℝ^source."""
    vector = as_vector("values", values)
    layer = Function(
        len(vector),
        lambda x: np.zeros_like(x, shape=(len(x), len(vector))) + vector,
        lambda x, y, dy: np.zeros_like(x),
    )
    return smooth_from(layer, whole_number("source", source, minimum=0))

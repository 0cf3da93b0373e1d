"""Plain maps ℝ^m -> ℝ^n: how they are called, checked and printed.

Inside the package a map takes rows, (points, m). They hold float64 numbers, or symbols for a formula.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, as_numbers, require_finite
from backprop.errors import BackpropError
from backprop.lenses.formulas import Formulas, Names, formulas_of, numbered

type Widths = dict[str, int]  # the vectors that a map takes: how many numbers each has, by its name


def reals(n: int) -> str:
    """ℝ^n; or R^n where printing ℝ would raise, as in a file redirected on Windows."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return f"{'ℝ' if 'utf' in encoding.lower() else 'R'}^{n}"


class Map:
    """A function of the vectors in `arguments`, which may also be given joined into one."""

    def __init__(self, arguments: Widths, target: int, on_rows: Callable[[Array], Array]) -> None:
        self.arguments = arguments
        self.source = sum(arguments.values())
        self.target = target
        self.on_rows = on_rows

    def __repr__(self) -> str:
        return f"{reals(self.source)} -> {reals(self.target)}"

    def __call__(self, *vectors: ArrayLike) -> Array:
        """The value at one point, or a row of values for each row of points."""
        return at_points(self.on_rows, as_points(self.arguments, vectors))

    def formulas(self, names: Names = None) -> Formulas:
        """Each output as a formula. `names` is such as "a b x"; a number among them stays a number."""
        return formulas_of(self.on_rows, names, numbered(self.arguments), self.target)


def as_points(arguments: Widths, vectors: Sequence[ArrayLike]) -> Array:
    """A new float64 array of the user's `vectors` side by side: (width,), or (points, width)."""
    if len(vectors) != len(arguments):
        arguments = {" then ".join(arguments): sum(arguments.values())}
    names = list(arguments) if len(vectors) == len(arguments) else [*arguments] * len(vectors)
    arrays = [np.atleast_1d(as_numbers(name, vector)) for name, vector in zip(names, vectors, strict=True)]
    points = {array.shape[:-1] for array in arrays} - {()}
    if len(points) > 1 or any(len(shape) > 1 or shape == (0,) for shape in points):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise BackpropError(f"expected a vector, or one row for each point, not shape {shapes}")
    given = [array.shape[-1] for array in arrays]
    counts = given if len(arguments) > 1 else [sum(given)]
    for (name, needed), count in zip(arguments.items(), counts, strict=True):
        if count != needed:
            raise BackpropError(f"{name} must be in ℝ^{needed}, but has length {count}")
    for name, array in zip(names, arrays, strict=True):
        require_finite(name, array)
    lead = points.pop() if points else ()
    spread = [np.broadcast_to(array, (*lead, array.shape[-1])) for array in arrays]
    return np.concatenate(spread or [np.empty(0)], axis=-1, dtype=np.float64)


def as_vector(name: str, values: ArrayLike, width: int | None = None) -> Array:
    """A new float64 vector of the user's `values`, of which there must be `width` if that is given."""
    array = as_numbers(name, values)
    if array.ndim > 1:
        raise BackpropError(f"{name} must be one flat vector, not shape {array.shape}")
    return as_points({name: array.size if width is None else width}, [array])


def at_points(on_rows: Callable[[Array], Array], points: Array) -> Array:
    return on_rows(points) if points.ndim == 2 else on_rows(points[None])[0]


def guarded(name: str, function: Callable[..., Any], width: int) -> Callable[..., Array]:
    """A user's `function`, given copies that it may overwrite, and held to `width` results a point."""
    if not callable(function):
        raise BackpropError(f"{name} must be a function, not {function!r}")

    def call(x: Array, *others: Array) -> Array:
        values = function(x.copy(), *(other.copy() for other in others))
        result = np.array(values, object if x.dtype == object else None)
        shape = (*x.shape[:-1], width)
        if values is None or (result.shape != shape and (*result.shape, 1) != shape):
            gave = "None" if values is None else f"shape {result.shape}"
            raise BackpropError(f"{name} must return shape {shape}, but gave {gave}")
        if x.dtype != object:
            result = as_numbers(f"the result of {name}", result).astype(np.float64, copy=False)
        return result.reshape(shape).view(type(x))

    return call


def row_by_row(function: Callable[..., Array]) -> Callable[..., Array]:
    """A function of vectors, as a function of rows."""
    return lambda *arrays: np.concatenate([function(*vectors)[None] for vectors in zip(*arrays, strict=True)])

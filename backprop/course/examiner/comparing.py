"""Comparing a solution's values with the right ones, and saying how they differ."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.graded.adapter import numbers

TOLERANCE = 1e-4  # room for float32, and for a small constant inside a log


def quietly(function: Callable[..., Any], *args: Any) -> Any:
    """The result of a call to a student's function, or None if it fails."""
    with suppress(Exception, SystemExit):
        return function(*args)
    return None


def flat(value: Any) -> Array:
    return numbers(value).ravel()


def close(got: Any, expected: Any, tolerance: float = TOLERANCE) -> bool:
    """Whether the two agree, relative to the largest expected entry. Rows and columns count as vectors."""
    got, expected = numbers(got).squeeze(), numbers(expected).squeeze()
    if got.shape != expected.shape or not expected.size:
        return False
    return bool(np.abs(got - expected).max() <= tolerance * np.abs(expected).max() + 1e-13)


def multiple(got: Array, expected: Array) -> float | None:
    """k, if `got` is k times `expected`."""
    if got.size != expected.size or not expected.any() or not got.any():
        return None
    k = float(got.ravel() @ expected.ravel() / np.sum(expected**2))
    return k if close(got, k * expected) else None


def difference(got: Any, expected: Any) -> str:
    """The evidence that `got` is not `expected`, worded to follow the name of the thing."""
    values, expected = numbers(got).squeeze(), numbers(expected).squeeze()
    if not values.size:
        return "is None" if got is None else f"is not an array of numbers ({type(got).__name__})"
    if values.shape != expected.shape:
        return f"has shape {numbers(got).shape}, not {expected.shape}"
    if not values.ndim:
        return f"is {float(values):.6g}, not {float(expected):.6g}"
    if not values.any():
        return "is all zeros"
    k = multiple(values, expected)
    if k is not None:
        return "has the wrong sign" if close(k, -1) else f"is {k:.4g} times what it should be"
    worst = np.unravel_index(np.argmax(np.abs(values - expected)), values.shape)
    return f"has {values[worst]:.6g} at {[int(i) for i in worst]}, not {expected[worst]:.6g}"


def cause(got: Any, suspects: Mapping[str, Any]) -> str:
    """The first well-known slip that gives these values, to end a sentence with."""
    return next((f": {slip}" for slip, values in suspects.items() if close(got, values)), "")


def usable(values: Array, otherwise: Array) -> Array:
    """The student's values, if a later step can be judged on them."""
    is_usable = values.size == otherwise.size and values.any() and np.isfinite(values).all()
    return values if is_usable else otherwise

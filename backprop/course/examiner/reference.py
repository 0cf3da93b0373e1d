"""The right answers, one example at a time, straight from the equations.

This shares no code with the engine, so that marking this project's own solution proves something.
Parameters and their gradients are lists in the order w[1], b[1], w[2], b[2], ...
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Parameters = list[Array]

TOLERANCE = 1e-4  # room for float32, and for a small constant inside a log


def sigmoid(x: Any) -> Any:
    return 0.5 * (1 + np.tanh(np.divide(x, 2)))


def sigmoid_d(x: Any) -> Any:
    return sigmoid(x) * (1 - sigmoid(x))


def relu(x: Any) -> Any:
    return np.maximum(x, 0.0)


def relu_d(x: Any) -> Any:
    return np.greater(x, 0) * 1.0


def softmax(z: Any) -> Any:
    powers = np.exp(z - np.max(z))
    return powers / powers.sum()


def loss(pred: Any, y: Any) -> float:
    return float(-np.log(flat(pred)[np.argmax(y)]))


class Activation(NamedTuple):
    name: str
    phi: Callable[[Any], Any]
    phi_d: Callable[[Any], Any]


RELU = Activation("relu", relu, relu_d)
SIGMOID = Activation("sigmoid", sigmoid, sigmoid_d)
ACTIVATIONS = {"relu": relu, "relu_d": relu_d, "sigmoid": sigmoid, "sigmoid_d": sigmoid_d}


def forward(parameters: Parameters, a0: Array, activation: Activation) -> tuple[list[Array], list[Array]]:
    """z and a for every layer: z[l] = w[l] a[l-1] + b[l], a[l] = phi(z[l]), with softmax in the last."""
    z, a = [np.zeros_like(a0)], [a0]
    for w, b in zip(parameters[::2], parameters[1::2]):
        z.append(w @ a[-1] + b)
        a.append(softmax(z[-1]) if 2 * len(a) == len(parameters) else activation.phi(z[-1]))
    return z, a


def deltas(parameters: Parameters, z: list[Array], last: Array, activation: Activation) -> list[Array]:
    """delta[l] = (w[l+1]^T delta[l+1]) * phi'(z[l]), back from the last layer's; delta[0] is unused."""
    delta = [last]
    for l in range(len(z) - 2, 0, -1):
        delta.insert(0, (parameters[2 * l].T @ delta[0]) * activation.phi_d(z[l]))
    return [np.zeros_like(z[0]), *delta]


def gradient(parameters: Parameters, a0: Array, y: Array, activation: Activation) -> Parameters:
    """One example's gradient: dw[l] = delta[l] a[l-1]^T and db[l] = delta[l]."""
    z, a = forward(parameters, a0, activation)
    delta = deltas(parameters, z, a[-1] - y, activation)
    return [part for l in range(1, len(a)) for part in (np.outer(delta[l], a[l - 1]), delta[l])]


def numbers(value: Any) -> Array:
    """A float copy of whatever a solution gave (a list, an np.matrix, ...); empty if it is not numbers."""
    try:
        return np.empty(0) if value is None else np.array(value, dtype=float)
    except (TypeError, ValueError):
        return np.empty(0)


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
        return "is None" if got is None else "holds no numbers"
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

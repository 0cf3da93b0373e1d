"""The right answers, for an example or for rows of them, straight from the equations.

This shares no arithmetic with the engine, so that marking this project's own solution proves something.
Parameters and their gradients are lists in the order w[1], b[1], w[2], b[2], ...
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from backprop.course.examiner.comparing import flat
from backprop.engine.arrays import Array
from backprop.graded.adapter import Parameters


def sigmoid(x: Any) -> Any:
    return 0.5 * (1 + np.tanh(np.divide(x, 2)))


def sigmoid_d(x: Any) -> Any:
    return sigmoid(x) * (1 - sigmoid(x))


def relu(x: Any) -> Any:
    return np.maximum(x, 0.0)


def relu_d(x: Any) -> Any:
    return np.greater(x, 0) * 1.0


def softmax(z: Any) -> Any:
    """Of a vector, a column, or each row of a batch."""
    axis = 0 if np.shape(z)[1:] == (1,) else -1
    powers = np.exp(z - np.max(z, axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def loss(pred: Any, y: Any) -> float:
    return float(-np.log(flat(pred)[np.argmax(y)]))


class Activation(NamedTuple):
    name: str
    phi: Callable[[Any], Any]
    phi_d: Callable[[Any], Any]


RELU = Activation("relu", relu, relu_d)
SIGMOID = Activation("sigmoid", sigmoid, sigmoid_d)
TANH = Activation("tanh", np.tanh, lambda z: 1 - np.tanh(z) ** 2)
ACTIVATIONS = {"relu": relu, "relu_d": relu_d, "sigmoid": sigmoid, "sigmoid_d": sigmoid_d}


def centred(image: Any) -> Array:
    """The a[0] that the handout intends."""
    pixels = flat(image)
    return np.subtract(pixels / 255 if pixels.max() > 1.5 else pixels, 0.5)


def forward(parameters: Parameters, a0: Array, activation: Activation) -> tuple[list[Array], list[Array]]:
    """z and a for every layer: z[l] = w[l] a[l-1] + b[l], a[l] = phi(z[l]), with softmax in the last."""
    z, a = [np.zeros_like(a0)], [a0]
    for w, b in zip(parameters[::2], parameters[1::2], strict=False):
        z.append(a[-1] @ w.T + b)
        a.append(softmax(z[-1]) if 2 * len(a) == len(parameters) else activation.phi(z[-1]))
    return z, a


def deltas(parameters: Parameters, z: list[Array], last: Array, activation: Activation) -> list[Array]:
    """delta[l] = (w[l+1]^T delta[l+1]) * phi'(z[l]), back from the last layer's; delta[0] is unused."""
    delta = [last]
    for l in range(len(z) - 2, 0, -1):
        delta.insert(0, (delta[0] @ parameters[2 * l]) * activation.phi_d(z[l]))
    return [np.zeros_like(z[0]), *delta]


def gradient(parameters: Parameters, a0: Array, y: Array, activation: Activation) -> Parameters:
    """One example's gradient: dw[l] = delta[l] a[l-1]^T and db[l] = delta[l]."""
    z, a = forward(parameters, a0, activation)
    delta = deltas(parameters, z, a[-1] - y, activation)
    return [part for l in range(1, len(a)) for part in (np.outer(delta[l], a[l - 1]), delta[l])]


# Slips that only whole batches allow, and so that a check on one example cannot see.
ONE_SUM = (
    "softmax divides by the sum over the whole batch; each row needs its own, with axis=-1 and keepdims=True"
)
ONE_MEAN = "db is one mean over the whole of delta; take it over the rows alone, with axis=0"
MOVED_FIRST = "w[l] is updated before delta goes back through it; find every delta first"


def batch_gradient(
    parameters: Parameters,
    a0: Array,
    y: Array,
    activation: Activation,
    rate: float,
    slips: Collection[str],
    by_row: bool,
) -> Parameters:
    """The mean over the rows, with these `slips` put in. `by_row` says which maximum softmax subtracts."""
    z, a = forward(parameters, a0, activation)
    powers = np.exp(z[-1] - z[-1].max(-1 if by_row else None, keepdims=True))
    delta, parts = ((powers / powers.sum() if ONE_SUM in slips else a[-1]) - y) / len(y), list[Array]()
    for l in range(len(a) - 1, 0, -1):
        db = delta.sum(axis=0)
        parts[:0] = delta.T @ a[l - 1], np.full_like(db, db.mean()) if ONE_MEAN in slips else db
        w = parameters[2 * l - 2] - (rate * parts[0] if MOVED_FIRST in slips else 0)
        delta = (delta @ w) * activation.phi_d(z[l - 1])
    return parts

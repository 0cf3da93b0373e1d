"""The right answers, one example at a time, straight from the equations.

This shares no arithmetic with the engine, so that marking this project's own solution proves something.
Parameters and their gradients are lists in the order w[1], b[1], w[2], b[2], ...
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from backprop.course.examiner.comparing import flat
from backprop.engine.arrays import Array

type Parameters = list[Array]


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
    axis = -1 if np.shape(z)[-1] == 10 else 0 if np.shape(z)[0] == 10 else None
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

"""Muon: momentum, with each weight matrix's step made orthogonal (Jordan and others, 2024)."""

import math
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.optimizers import Adam
from backprop.engine.schedules import Schedule
from backprop.errors import real_number, whole_number

# a s + b s³ + c s⁵, applied again and again, takes any s in (0, 1] near 1.
_A, _B, _C = 3.4445, -4.7750, 2.0315
_ADAM_STEP = 0.2  # the usual root mean square of Adam's step at rate 1


def orthogonalize(matrix: Array, steps: int) -> Array:
    """U S Vᵀ -> roughly U Vᵀ, by Newton-Schulz steps, which need only matrix products."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize(matrix.T, steps).T  # so that X Xᵀ is the smaller square
    x: Array = matrix / (math.sqrt(np.vdot(matrix, matrix)) + 1e-12)  # now no singular value is above 1
    for _ in range(steps):
        square = x @ x.T
        polynomial = _B * square + _C * (square @ square.T)
        polynomial.flat[:: len(x) + 1] += _A
        x = polynomial @ x
    return x


class Muon(Adam):
    """m ← μ m + g;  W ← W (1 - rate · weight_decay) - rate · 0.2 √(longer side) · orthogonalize(g + μ m).

    A few directions make up most of a gradient. Muon steps equally far in all of them, and so needs fewer
    epochs than Adam. The factor makes its steps the size of Adam's, so the same rates suit both (Liu and
    others, 2025). Biases, batch norm and the last layer take Adam's step, and only kernels decay.
    """

    by_tensor = True

    def __init__(
        self,
        learning_rate: float | Schedule | None = None,
        *,
        momentum: float = 0.95,
        weight_decay: float = 0.004,
        ns_steps: int = 5,
        **common: Any,
    ) -> None:
        super().__init__(learning_rate, **common)
        self.momentum = real_number("momentum", momentum, below=1)
        self.weight_decay = real_number("weight_decay", weight_decay)
        self.ns_steps = whole_number("ns_steps", ns_steps)

    def update_tensor(
        self, index: int, count: int, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int
    ) -> None:
        # A convolution's kernel is a matrix with a column for each filter.
        rows, columns = theta.size // theta.shape[-1], theta.shape[-1]
        is_kernel = min(rows, columns) > 1
        if is_kernel:
            theta *= 1 - rate * self.weight_decay
        if not is_kernel or index >= count - 2:  # the last two are the last layer's kernel and bias
            self.update(theta, gradient, slots, rate, step)
            return
        m = slots[0]
        m *= self.momentum
        m += gradient
        gradient += self.momentum * m
        direction = orthogonalize(gradient.reshape(rows, columns), self.ns_steps)
        direction *= rate * _ADAM_STEP * math.sqrt(max(rows, columns))
        theta -= direction.reshape(theta.shape)

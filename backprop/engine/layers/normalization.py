"""Batch normalisation."""

from __future__ import annotations

from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape, column_sums
from backprop.engine.layers.base import Layer, Workspace
from backprop.errors import real_number


class BatchNormalization(Layer):
    """y = γ x̂ + β, where x̂ = (x - mean) / √(variance + ε) for each feature or channel.

    Training uses the batch's mean and variance, and keeps moving averages of them for inference.
    Over the n values of a channel: dβ = Σ dy,  dγ = Σ dy x̂,  dx = γ / √(variance + ε) (dy - (dβ + x̂ dγ) / n).
    """

    def __init__(self, *, momentum: float = 0.99, epsilon: float = 1e-3, **common: Any) -> None:
        super().__init__(**common)
        self.momentum = real_number("momentum", momentum, below=1)
        self.epsilon = real_number("epsilon", epsilon, 1e-30)

    def parameter_shapes(self, input_shape: Shape) -> list[Shape]:
        return [input_shape[-1:]] * 2  # γ, β

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        return [input_shape[-1:]] * 2  # moving mean, moving variance

    def initialize(self, work: Workspace, rng: np.random.Generator) -> None:
        work.params[0][...] = work.state[1][...] = 1

    def forward(self, x: Array, work: Workspace) -> Array:
        gamma, beta = work.params
        rows = x.reshape(-1, len(gamma))
        mean = column_sums(rows) / len(rows) if work.training else work.state[0]
        centred = np.subtract(rows, mean, None if work.scratch is None else work.scratch[0])
        variance = np.einsum("ij,ij->j", centred, centred) / len(rows) if work.training else work.state[1]
        if work.training:
            for moving, latest in zip(work.state, (mean, variance)):
                moving += (1 - self.momentum) * (latest - moving)
        inverse_deviation = 1 / np.sqrt(variance + self.epsilon)
        work.scratch = centred, inverse_deviation  # x̂ is their product, which we never need to form
        y = np.multiply(centred.reshape(x.shape), gamma * inverse_deviation, work.y)
        y += beta
        return y

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        centred, inverse_deviation = work.scratch
        d_gamma, d_beta = work.grads
        rows = dy.reshape(centred.shape)
        d_beta[...] = column_sums(rows)
        d_gamma[...] = np.einsum("ij,ij->j", rows, centred) * inverse_deviation
        if work.training:  # the batch's mean and variance depend on x too
            through_statistics = np.multiply(
                centred.reshape(x.shape), d_gamma * inverse_deviation / len(rows), work.dx
            )
            through_statistics += d_beta / len(rows)
            dy = np.subtract(dy, through_statistics, work.dx)
        return np.multiply(dy, work.params[0] * inverse_deviation, work.dx)

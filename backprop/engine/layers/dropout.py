"""Dropout."""

from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.layers.base import Layer, Workspace
from backprop.errors import real_number

_DRAWS = 2**16


class Dropout(Layer):
    """While training, zero each number with probability `rate` and scale the rest by 1 / (1 - rate)."""

    keeps_values = True

    def __init__(self, rate: float, **common: Any) -> None:
        super().__init__(**common)
        self.rate = real_number("rate", rate, below=1)

    def forward(self, x: Array, work: Workspace) -> Array:
        if not work.training:
            return x
        # Each 64 random bits serve as four 16-bit draws, several times faster than drawing floats.
        draws = work.rng.bit_generator.random_raw(x.size // 4 + 1).view(np.uint16)[: x.size]
        threshold = int(self.rate * _DRAWS)
        work.scratch = mask = (draws.reshape(x.shape) >= threshold).astype(x.dtype)
        mask *= _DRAWS / (_DRAWS - threshold)
        return np.multiply(x, mask, out=work.y)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return np.multiply(dy, work.scratch, out=work.dx) if work.training else dy

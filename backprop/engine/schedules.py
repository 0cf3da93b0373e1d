"""Learning rates that change during a fit.

A schedule is any function (epoch, epochs) -> rate. It is asked before each batch, so `epoch` is
fractional: 2.5 is halfway through the third epoch. Each fit starts it again from 0.
"""

import math
from collections.abc import Callable

from backprop.engine.configurable import Configurable
from backprop.errors import real_number, whole_number

type Schedule = Callable[[float, int], float]


def _half_cosine(start: float, end: float, progress: float) -> float:
    """Half a cosine wave from `start` to `end`, as `progress` goes from 0 to 1."""
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


class StepDecay(Configurable):
    """Multiplies the rate by `factor` after each `every` epochs."""

    def __init__(self, initial_learning_rate: float, *, factor: float = 0.1, every: int = 10) -> None:
        self.initial_learning_rate = real_number("initial_learning_rate", initial_learning_rate)
        self.factor = real_number("factor", factor)
        self.every = whole_number("every", every)

    def __call__(self, epoch: float, epochs: int) -> float:
        return self.initial_learning_rate * self.factor ** int(epoch // self.every)


class CosineDecay(Configurable):
    """Falls along a cosine to `alpha` times the initial rate at the end of the fit."""

    def __init__(self, initial_learning_rate: float, *, alpha: float = 0.0) -> None:
        self.initial_learning_rate = real_number("initial_learning_rate", initial_learning_rate)
        self.alpha = real_number("alpha", alpha)

    def __call__(self, epoch: float, epochs: int) -> float:
        return self.initial_learning_rate * _half_cosine(1, self.alpha, epoch / epochs)


class OneCycle(Configurable):
    """Rises from a 25th of `peak` to `peak` over the first `warmup` of the fit, then falls to 0."""

    def __init__(self, peak: float, *, warmup: float = 0.3) -> None:
        self.peak = real_number("peak", peak)
        self.warmup = real_number("warmup", warmup, below=1)

    def __call__(self, epoch: float, epochs: int) -> float:
        progress = epoch / epochs
        if progress < self.warmup:
            return self.peak * _half_cosine(1 / 25, 1, progress / self.warmup)
        return self.peak * _half_cosine(1, 0, (progress - self.warmup) / (1 - self.warmup))

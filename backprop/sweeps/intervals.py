"""Means over seeds, with 95% confidence intervals."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """mean ± margin. The margin of one value is NaN, and so is the mean of none."""

    mean: float
    margin: float

    def __format__(self, spec: str) -> str:
        if math.isnan(self.mean):
            return "-"
        return f"{self.mean:{spec}}" + ("" if math.isnan(self.margin) else f" +- {self.margin:{spec}}")


def estimate(values: Sequence[float]) -> Estimate:
    """Student's interval: mean ± t s / √n."""
    n = len(values)
    if n < 2:
        return Estimate(values[0] if n else math.nan, math.nan)
    mean = math.fsum(values) / n
    deviation = math.hypot(*(value - mean for value in values)) / math.sqrt(n - 1)
    return Estimate(mean, t_quantile(n - 1) * deviation / math.sqrt(n))


@functools.cache
def t_quantile(freedom: int) -> float:
    """The t within which 95% of Student's distribution lies. If t = √ν tan θ, θ's density ∝ cos(θ)^(ν-1)."""
    angles = np.linspace(0, math.pi / 2, 20_001)
    area = np.cumsum(np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * area[-1], area, angles[1:]))

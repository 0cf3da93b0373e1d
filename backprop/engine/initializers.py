"""Starting weights. An initializer is a function (rng, shape, fan_in, fan_out) -> array."""

import math
from collections.abc import Callable

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.configurable import Configurable
from backprop.errors import BackpropError, look_up, real_number

type Draw = Callable[[np.random.Generator, Shape, int, int], Array]
type Initializer = str | tuple[float, float] | Draw


class RandomUniform(Configurable):
    """Uniform between `minval` and `maxval`."""

    def __init__(self, minval: float = -0.05, maxval: float = 0.05) -> None:
        self.minval = real_number("minval", minval, -1e300)
        self.maxval = real_number("maxval", maxval, self.minval)

    def __call__(self, rng: np.random.Generator, shape: Shape, fan_in: int, fan_out: int) -> Array:
        return rng.uniform(self.minval, self.maxval, shape)


class RandomNormal(Configurable):
    """Normal, with this `mean` and standard deviation."""

    def __init__(self, mean: float = 0.0, stddev: float = 0.05) -> None:
        self.mean = real_number("mean", mean, -1e300)
        self.stddev = real_number("stddev", stddev)

    def __call__(self, rng: np.random.Generator, shape: Shape, fan_in: int, fan_out: int) -> Array:
        return rng.normal(self.mean, self.stddev, shape)


def _uniform(variance: Callable[[int, int], float]) -> Draw:
    return lambda rng, shape, *fans: math.sqrt(3 * variance(*fans)) * rng.uniform(-1, 1, shape)


def _truncated_normal(variance: Callable[[int, int], float]) -> Draw:
    def draw(rng: np.random.Generator, shape: Shape, fan_in: int, fan_out: int) -> Array:
        values = rng.standard_normal(shape)
        while (outside := np.abs(values) > 2).any():
            values[outside] = rng.standard_normal(outside.sum())
        return values * math.sqrt(variance(fan_in, fan_out)) / 0.87962566  # the deviation left after the cut

    return draw


INITIALIZERS: dict[str, Draw] = {
    "glorot_uniform": _uniform(lambda fan_in, fan_out: 2 / (fan_in + fan_out)),
    "glorot_normal": _truncated_normal(lambda fan_in, fan_out: 2 / (fan_in + fan_out)),
    "he_uniform": _uniform(lambda fan_in, _: 2 / fan_in),
    "he_normal": _truncated_normal(lambda fan_in, _: 2 / fan_in),
    "lecun_uniform": _uniform(lambda fan_in, _: 1 / fan_in),
    "lecun_normal": _truncated_normal(lambda fan_in, _: 1 / fan_in),
    "normal": RandomNormal(),
    "random_normal": RandomNormal(),
    "uniform": RandomUniform(),
    "random_uniform": RandomUniform(),
    "zeros": lambda rng, shape, *_: np.zeros(shape),
    "ones": lambda rng, shape, *_: np.ones(shape),
    "coursework_kernel": _uniform(lambda fan_in, _: 1 / (3 * fan_in)),  # +-1 / sqrt(fan_in)
    "coursework_bias": RandomNormal(0, 0.1),
}


def get_initializer(initializer: Initializer) -> Draw:
    """From a name, a (low, high) range or a function."""
    if isinstance(initializer, (tuple, list)):
        if len(initializer) != 2:
            raise BackpropError(f"an initializer's range is (low, high), not {initializer!r}")
        return RandomUniform(*initializer)
    return initializer if callable(initializer) else look_up("initializer", initializer, INITIALIZERS)

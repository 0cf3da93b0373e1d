"""Small data sets of points in the plane, on which one can watch a network learn."""

from collections.abc import Callable

import numpy as np

from backprop.engine.arrays import Array, generator
from backprop.errors import look_up, real_number, whole_number

# Each takes the points' classes and two numbers from 0 to 1 for each point, and gives (x1, x2).
type Curve = Callable[[Array, Array, Array], tuple[Array, Array]]


def _moons(y: Array, along: Array, _: Array) -> tuple[Array, Array]:
    side = 1 - 2 * y
    return side * (np.cos(np.pi * along) - 0.5) / 1.5, side * (np.sin(np.pi * along) - 0.25) / 1.2


def _spirals(y: Array, along: Array, _: Array) -> tuple[Array, Array]:
    radius = np.sqrt(0.01 + 0.99 * along)  # the root spreads the points evenly along each arm
    angle = 2.5 * np.pi * radius + np.pi * y
    return radius * np.cos(angle), radius * np.sin(angle)


def _circles(y: Array, along: Array, _: Array) -> tuple[Array, Array]:
    radius = np.where(y == 1, 0.4, 0.9)
    return radius * np.cos(2 * np.pi * along), radius * np.sin(2 * np.pi * along)


def _xor(y: Array, along: Array, across: Array) -> tuple[Array, Array]:
    side = np.where(along < 0.5, -1, 1)
    return side * (0.1 + 0.9 * np.abs(2 * along - 1)), side * (1 - 2 * y) * (0.1 + 0.9 * across)


_TOYS: dict[str, tuple[Curve, float]] = {  # and the usual noise
    "moons": (_moons, 0.07),
    "spirals": (_spirals, 0.03),
    "circles": (_circles, 0.07),
    "xor": (_xor, 0.03),
}


def toy_data(
    name: str, points: int = 400, noise: float | None = None, seed: int | None = 0
) -> tuple[Array, Array]:
    """x (points, 2), roughly within ±1, and the classes y (points,), 0 or 1, in random order.

    `name` is "moons", "spirals", "circles" or "xor". `noise` is the standard deviation added to x.
    """
    curve, usual_noise = look_up("toy data set", name, _TOYS)
    rng = generator(seed)
    y = rng.permutation(whole_number("points", points)) % 2
    x = np.column_stack(curve(y, *rng.random((2, points))))
    return x + rng.normal(0, usual_noise if noise is None else real_number("noise", noise), x.shape), y

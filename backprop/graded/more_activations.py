"""The engine's other activations, as the pairs of plain functions `phi` and `phi_d` that the class takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.engine.layers.activations import ELEMENTWISE
from backprop.engine.layers.base import Workspace

type Function = Callable[[Any], Any]


def as_floats(x: ArrayLike) -> Array:
    """Floats as they are, and whole numbers as float64."""
    x = np.asarray(x)
    return x if x.dtype.kind == "f" else x.astype(np.float64)


@dataclass(frozen=True)
class Phi:
    """φ, or with `derivative` φ', as a function of the pre-activation: a number or an array."""

    name: str
    derivative: bool = False

    def __call__(self, x: ArrayLike) -> Any:
        z = np.atleast_1d(as_floats(x))
        layer = ELEMENTWISE[self.name]()
        a = layer.forward(z, Workspace())
        result = layer.slope(z, a, out=None) if self.derivative else a.copy("K")
        return result if np.ndim(x) else result[0]


MORE_ACTIVATIONS: dict[str, tuple[Function, Function]] = {
    name: (Phi(name), Phi(name, derivative=True)) for name in ELEMENTWISE if name not in ("relu", "sigmoid")
}

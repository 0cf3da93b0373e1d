"""Penalties on large weights, which are added to the loss."""

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.configurable import Configurable
from backprop.errors import look_up, real_number


class Regularizer(Configurable):
    """Write `value` and `gradient`."""

    def value(self, w: Array) -> float:
        raise NotImplementedError(f"{type(self).__name__} needs a value(w) method")

    def gradient(self, w: Array) -> Array:
        raise NotImplementedError(f"{type(self).__name__} needs a gradient(w) method")


class L1L2(Regularizer):
    """R = l1 Σ |w| + l2 Σ w²;  dR/dw = l1 sign(w) + 2 l2 w."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = real_number("l1", l1)
        self.l2 = real_number("l2", l2)

    def value(self, w: Array) -> float:
        return self.l2 * float(np.vdot(w, w)) + (self.l1 * float(np.abs(w).sum()) if self.l1 else 0)

    def gradient(self, w: Array) -> Array:
        gradient = 2 * self.l2 * w
        if self.l1:
            gradient += self.l1 * np.sign(w)
        return gradient


class L1(L1L2):
    def __init__(self, l1: float = 0.01) -> None:
        super().__init__(l1=l1)


class L2(L1L2):
    def __init__(self, l2: float = 0.01) -> None:
        super().__init__(l2=l2)


def get_regularizer(regularizer: str | Regularizer | None) -> Regularizer | None:
    if regularizer is None or isinstance(regularizer, Regularizer):
        return regularizer
    name = regularizer.lower() if isinstance(regularizer, str) else regularizer
    return look_up("regularizer", name, {"l1": L1, "l2": L2})()

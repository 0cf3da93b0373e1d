"""`keras.initializers`. Each is a function (rng, shape, fan_in, fan_out) -> array; the model has the seed."""

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.configurable import Configurable
from backprop.engine.initializers import INITIALIZERS, RandomNormal, RandomUniform
from backprop.errors import real_number

__all__ = [
    "Constant",
    "GlorotNormal",
    "GlorotUniform",
    "HeNormal",
    "HeUniform",
    "LecunNormal",
    "LecunUniform",
    "Ones",
    "RandomNormal",
    "RandomUniform",
    "Zeros",
]


class Constant(Configurable):
    def __init__(self, value: float = 0.0) -> None:
        self.value = real_number("value", value, -1e300)

    def __call__(self, rng: np.random.Generator, shape: Shape, fan_in: int, fan_out: int) -> Array:
        return np.full(shape, self.value)


class _ByName(Configurable):
    kind: str

    def __call__(self, rng: np.random.Generator, shape: Shape, fan_in: int, fan_out: int) -> Array:
        return INITIALIZERS[self.kind](rng, shape, fan_in, fan_out)


def _class(kind: str) -> type[_ByName]:
    return type(kind.title().replace("_", ""), (_ByName,), {"kind": kind, "__module__": __name__})


GlorotNormal, GlorotUniform = _class("glorot_normal"), _class("glorot_uniform")
HeNormal, HeUniform = _class("he_normal"), _class("he_uniform")
LecunNormal, LecunUniform = _class("lecun_normal"), _class("lecun_uniform")
Ones, Zeros = _class("ones"), _class("zeros")

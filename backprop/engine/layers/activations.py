"""Activation functions a = φ(z), each beside its derivative."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape, row_sums
from backprop.engine.layers.base import Layer, Workspace
from backprop.errors import BackpropError, look_up, real_number

_SAFE_EXPONENT = 60.0  # e^±60 is well inside float32's range


def sigmoid(z: Array, out: Array | None = None) -> Array:
    """σ(z) = 1 / (1 + e^-z)."""
    a = np.negative(z, out=out)
    with np.errstate(over="ignore"):  # e^1000 is infinite, and 1 / infinity is the 0 that we want
        np.exp(a, out=a)
    a += 1
    return np.divide(1, a, out=a)


def safe_logits(z: Array) -> Array:
    """z, less each row's maximum in rows where e^z would overflow or vanish. Softmax cannot tell."""
    if z.dtype == object:  # symbols never overflow
        return z
    # Row maxima are slow to find and seldom needed; argmax is NumPy's quickest look at a whole array.
    if z.item(z.argmin()) > -_SAFE_EXPONENT and z.item(z.argmax()) < _SAFE_EXPONENT:
        return z
    peak = z.max(axis=-1, keepdims=True)
    return z - peak * (np.abs(peak) >= _SAFE_EXPONENT)


def softmax(z: Array, out: Array | None = None) -> Array:
    """pᵢ = e^zᵢ / Σⱼ e^zⱼ, along the last axis."""
    p = np.exp(safe_logits(z), out=out)
    p /= row_sums(p)
    return p


class Elementwise(Layer):
    """An activation that treats each number alone, so that dz = da * φ'(z)."""

    stackable = True
    bounds = -math.inf, math.inf  # of φ

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        """φ'(z), given a = φ(z) as well. It may be written into `out`."""
        raise NotImplementedError

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return np.multiply(dy, self.slope(x, y, out=work.dx), out=work.dx)


class Identity(Elementwise):
    """φ(z) = z;  φ' = 1."""

    def parts(self) -> list[Layer]:
        return []

    def forward(self, x: Array, work: Workspace) -> Array:
        return x

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return np.ones_like(z)


class ReLU(Elementwise):
    """φ(z) = max(z, 0);  φ' = 1 where a > 0, else 0."""

    bounds = 0, math.inf

    def forward(self, x: Array, work: Workspace) -> Array:
        return np.maximum(x, work.zeros, out=work.y)

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return np.sign(a, out=out)


class LeakyReLU(Elementwise):
    """φ(z) = max(z, αz);  φ' = 1 where z > 0, else α."""

    def __init__(self, negative_slope: float = 0.3, **common: Any) -> None:
        slope = common.pop("alpha", negative_slope)  # its name in Keras 2
        super().__init__(**common)
        self.negative_slope = real_number("negative_slope", slope, below=1)

    def forward(self, x: Array, work: Workspace) -> Array:
        return np.maximum(x, np.multiply(x, self.negative_slope, out=work.y), out=work.y)

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return np.maximum(np.sign(z, out=out), self.negative_slope, out=out)


class Sigmoid(Elementwise):
    """φ(z) = 1 / (1 + e^-z);  φ' = a (1 - a)."""

    bounds = 0, 1

    def forward(self, x: Array, work: Workspace) -> Array:
        return sigmoid(x, out=work.y)

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return np.multiply(a, np.subtract(1, a, out=out), out=out)


class Tanh(Elementwise):
    """φ(z) = tanh z;  φ' = 1 - a²."""

    bounds = -1, 1

    def forward(self, x: Array, work: Workspace) -> Array:
        return np.tanh(x, out=work.y)

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return np.subtract(1, np.multiply(a, a, out=out), out=out)


class ELU(Elementwise):
    """φ(z) = z where z > 0, else e^z - 1;  φ' = 1 where z > 0, else a + 1."""

    bounds = -1, math.inf

    def forward(self, x: Array, work: Workspace) -> Array:
        below_zero = np.expm1(np.minimum(x, work.zeros, out=work.y), out=work.y)
        return np.maximum(x, below_zero, out=work.y)  # e^z - 1 is never below z

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return np.add(np.minimum(a, 0, out=out), 1, out=out)


class SELU(Elementwise):
    """φ(z) = λz where z > 0, else λα (e^z - 1);  φ' = λ where z > 0, else a + λα (Klambauer et al., 2017)."""

    scale, alpha = 1.0507009873554805, 1.6732632423543772  # λ and α keep the mean at 0 and the variance at 1
    bounds = -scale * alpha, math.inf

    def forward(self, x: Array, work: Workspace) -> Array:
        below_zero = self.alpha * np.expm1(np.minimum(x, work.zeros))
        return np.multiply(np.maximum(x, work.zeros) + below_zero, self.scale, out=work.y)

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return np.where(z > 0, self.scale, a + self.scale * self.alpha)


class Softplus(Elementwise):
    """φ(z) = log(1 + e^z);  φ' = σ(z)."""

    bounds = 0, math.inf

    def forward(self, x: Array, work: Workspace) -> Array:
        # The same value as max(z, 0) + log(1 + e^-|z|), which cannot overflow.
        return np.add(np.maximum(x, work.zeros), np.log1p(np.exp(-np.abs(x))), out=work.y)

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return sigmoid(z, out=out)


class Swish(Elementwise):
    """φ(z) = z σ(z);  φ' = a + σ(z) (1 - a)."""

    bounds = -0.2785, math.inf

    def forward(self, x: Array, work: Workspace) -> Array:
        return np.multiply(x, sigmoid(x, out=work.y), out=work.y)

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return np.add(a, np.multiply(sigmoid(z, out=out), 1 - a, out=out), out=out)


class Softmax(Layer):
    """p = softmax(z). Each output depends on the whole row: dz = p (dp - Σ p dp)."""

    stackable = True
    bounds = 0, 1

    def output_shape(self, input_shape: Shape) -> Shape:
        if input_shape[-1] == 1:
            raise BackpropError("a softmax over one unit is always 1; use sigmoid, or a unit for each class")
        return input_shape

    def forward(self, x: Array, work: Workspace) -> Array:
        return softmax(x, out=work.y)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return np.multiply(y, dy - row_sums(y * dy), out=work.dx)


class Custom(Elementwise):
    """An activation made of two functions of z. Each gets a copy, which it is free to overwrite."""

    def __init__(self, function: Callable[[Array], Any], derivative: Callable[[Array], Any]) -> None:
        super().__init__()
        self.function = function
        self.derivative = derivative

    def forward(self, x: Array, work: Workspace) -> Array:
        return np.asarray(self.function(x.copy()), x.dtype).reshape(x.shape)

    def slope(self, z: Array, a: Array, out: Array | None) -> Array:
        return np.asarray(self.derivative(z.copy()), z.dtype)


ELEMENTWISE: dict[str, Callable[[], Elementwise]] = {
    "relu": ReLU,
    "sigmoid": Sigmoid,
    "tanh": Tanh,
    "leaky_relu": lambda: LeakyReLU(0.2),  # in Keras too, the name and the layer have different slopes
    "elu": ELU,
    "softplus": Softplus,
    "swish": Swish,
    "identity": Identity,
}
ACTIVATIONS: dict[str, Callable[[], Layer]] = {
    **ELEMENTWISE,
    "selu": SELU,
    "softmax": Softmax,
    "linear": Identity,
    "silu": Swish,
}


def get_activation(activation: str | Layer | None) -> Layer:
    """From a name or a layer; None is the identity."""
    if isinstance(activation, Layer):
        return activation
    if callable(activation) and not isinstance(activation, str):
        raise BackpropError("an activation function needs its derivative: Activation(function, derivative)")
    return look_up("activation", "identity" if activation is None else activation, ACTIVATIONS)()


class Activation(Layer):
    """`Activation("relu")`, or your own: `Activation(function, derivative)`, both functions of z."""

    def __init__(
        self, activation: Any, derivative: Callable[[Array], Any] | None = None, **common: Any
    ) -> None:
        super().__init__(**common)
        self.activation = activation
        self.derivative = derivative
        self._layer = get_activation(activation) if derivative is None else Custom(activation, derivative)

    def parts(self) -> list[Layer]:
        return self._layer.parts()

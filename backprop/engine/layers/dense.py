"""The dense layer."""

import math
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.initializers import Initializer, get_initializer
from backprop.engine.layers.activations import get_activation
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.regularizers import Regularizer, get_regularizer
from backprop.errors import BackpropError, whole_number


class Affine(Layer):
    """What dense and convolutional layers share: a kernel, a bias and an activation to follow."""

    def __init__(
        self,
        activation: str | Layer | None,
        kernel_initializer: Initializer,
        bias_initializer: Initializer,
        *,
        use_bias: bool = True,
        kernel_regularizer: str | Regularizer | None = None,
        bias_regularizer: str | Regularizer | None = None,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.activation = activation
        self.kernel_initializer = kernel_initializer
        self.bias_initializer = bias_initializer
        self.use_bias = bool(use_bias)
        self.kernel_regularizer = get_regularizer(kernel_regularizer)
        self.bias_regularizer = get_regularizer(bias_regularizer)
        # A misspelt name is refused here, on the line that has it.
        get_activation(activation)
        get_initializer(kernel_initializer)
        get_initializer(bias_initializer)

    @property
    def activation(self) -> str | Layer | None:
        return self._activation

    @activation.setter
    def activation(self, activation: str | Layer | None) -> None:
        if self.home:  # its model would go on computing with the old one, and save the new
            raise BackpropError("a built layer's activation is fixed; make a new layer, and use set_weights")
        self._activation = activation

    def parts(self) -> list[Layer]:
        return [self, *get_activation(self.activation).parts()]

    def regularizers(self) -> list[Regularizer | None]:
        return [self.kernel_regularizer, self.bias_regularizer]

    @property
    def kernel(self) -> Array:
        return self._weight(0)

    @property
    def bias(self) -> Array | None:
        return self._weight(1) if self.use_bias else None

    def initialize(self, work: Workspace, rng: np.random.Generator) -> None:
        tensors = self.weights(work)
        *window, inputs, outputs = tensors[0].shape
        fans = math.prod(window) * inputs, math.prod(window) * outputs
        initializers = self.kernel_initializer, self.bias_initializer
        for tensor, initializer in zip(tensors, initializers, strict=False):
            tensor[...] = get_initializer(initializer)(rng, tensor.shape, *fans)


class Dense(Affine):
    """y = x Wᵀ + b, with x (batch, inputs), W (units, inputs) and b (1, units).

    By the chain rule, summed over the batch: dW = dyᵀ x,  db = Σ dy,  dx = dy W.
    In the lecture notes x is a, y is z and dy is δ, with examples as columns where we have rows.
    """

    stackable = True

    def __init__(
        self,
        units: int,
        activation: str | Layer | None = None,
        *,
        input_dim: int | None = None,
        kernel_initializer: Initializer = "glorot_uniform",
        bias_initializer: Initializer = "zeros",
        **common: Any,
    ) -> None:
        super().__init__(activation, kernel_initializer, bias_initializer, **common)
        self.units = whole_number("units", units)
        self.input_dim = input_dim
        if input_dim is not None:
            self.input_shape = (whole_number("input_dim", input_dim),)

    def output_shape(self, input_shape: Shape) -> Shape:
        if len(input_shape) != 1:
            raise BackpropError(f"Dense needs flat rows, not shape {input_shape}; put Flatten() before it")
        return (self.units,)

    def parameter_shapes(self, input_shape: Shape) -> list[Shape]:
        w, b = (self.units, input_shape[0]), (1, self.units)
        return [w, b] if self.use_bias else [w]

    def weights(self, work: Workspace) -> list[Array]:
        return [work.params[0].swapaxes(-1, -2), *(b[..., 0, :] for b in work.params[1:])]

    def forward(self, x: Array, work: Workspace) -> Array:
        w = work.params[0]
        y = work.matmul(x, w.swapaxes(-1, -2), out=work.y)
        if self.use_bias:
            y += work.params[1]
        return y

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        w, dw, matmul = work.params[0], work.grads[0], work.matmul
        matmul(dy.swapaxes(-1, -2), x, out=dw)
        if self.use_bias:
            matmul(work.ones, dy, out=work.grads[1])  # db
        return matmul(dy, w, out=work.dx) if work.needs_dx else work.dx

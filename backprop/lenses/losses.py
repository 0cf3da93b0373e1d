"""The engine's losses as maps (outputs, targets) -> loss, from ℝ^2n to ℝ. Each is a mean over the n outputs.

The engine has the derivative by the outputs. A smooth map also needs the one by the targets.
"""

import numpy as np

from backprop.engine.arrays import Array, row_sums
from backprop.engine.layers.activations import Softmax, safe_logits, softmax
from backprop.engine.layers.base import Workspace
from backprop.engine.losses import (
    BinaryCrossentropy,
    CategoricalCrossentropy,
    Loss,
    MeanAbsoluteError,
    MeanSquaredError,
)
from backprop.errors import whole_number
from backprop.lenses.smooth import Smooth, smooth_from
from backprop.lenses.steps import MapLayer


class LossLayer(MapLayer):
    """A loss that depends on outputs - targets, unless a subclass says otherwise."""

    def __init__(self, loss: Loss, n: int) -> None:
        super().__init__(1)
        self.loss, self.n = loss, whole_number("n", n)

    def as_map(self) -> Smooth:
        f = smooth_from(self, 2 * self.n)
        f.targets = self.n
        return f

    def value(self, outputs: Array, targets: Array) -> Array:
        return self.loss.value(outputs, targets)[:, None]

    def training_gradient(self, outputs: Array, targets: Array) -> Array:
        """The derivative by the outputs, for targets that have passed `loss.check`."""
        return self.loss.gradient(outputs, targets)

    def gradients(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        """The derivatives by the outputs and by the targets."""
        by_outputs = self.training_gradient(outputs, targets)
        return by_outputs, -by_outputs

    def forward(self, x: Array, work: Workspace) -> Array:
        return self.value(x[:, : self.n], x[:, self.n :])

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return dy * np.concatenate(self.gradients(x[:, : self.n], x[:, self.n :]), axis=1)


class _SigmoidLoss(LossLayer):
    def gradients(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        return self.training_gradient(outputs, targets), -outputs / self.n


class _SoftmaxLoss(LossLayer):
    """The engine counts on targets that sum to 1, but as a smooth map this must hold for any."""

    def _minus_log_p(self, z: Array) -> Array:
        z = safe_logits(z)
        log_of_sum = self.loss.value(z, np.zeros_like(z))[:, None]
        return log_of_sum - z

    def value(self, outputs: Array, targets: Array) -> Array:
        return row_sums(targets * self._minus_log_p(outputs)) / self.n

    def training_gradient(self, outputs: Array, targets: Array) -> Array:
        delta = self.loss.gradient(outputs, targets)
        delta /= self.n
        return delta

    def gradients(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        excess = (row_sums(targets) - 1) * softmax(outputs)
        return self.training_gradient(outputs, targets - excess), self._minus_log_p(outputs) / self.n


def mean_squared_error(n: int) -> Smooth:
    """(a, y) -> mean (a - y)²."""
    return LossLayer(MeanSquaredError(), n).as_map()


def mean_absolute_error(n: int) -> Smooth:
    """(a, y) -> mean |a - y|."""
    return LossLayer(MeanAbsoluteError(), n).as_map()


def sigmoid_cross_entropy(n: int) -> Smooth:
    """(z, y) -> mean -(y log p + (1 - y) log(1 - p)), with p = sigmoid(z). It applies the sigmoid itself."""
    return _SigmoidLoss(BinaryCrossentropy(from_logits=True), n).as_map()


def softmax_cross_entropy(n: int) -> Smooth:
    """(z, y) -> -Σ y log p / n, with p = softmax(z). It applies the softmax itself."""
    layer = _SoftmaxLoss(CategoricalCrossentropy(from_logits=True), n)
    Softmax().output_shape((layer.n,))  # refuses a single class
    return layer.as_map()

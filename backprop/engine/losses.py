"""Losses, each beside its gradient.

`outputs` and `targets` are (..., batch, width). Cross-entropies are computed from the logits z, the
input of the final softmax or sigmoid, so that nothing overflows and the gradient is simply p - y.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, as_numbers, as_rows, as_tensor, require_finite, row_sums
from backprop.engine.configurable import Configurable
from backprop.engine.layers.activations import Sigmoid, Softmax, Softplus, safe_logits, sigmoid, softmax
from backprop.engine.layers.base import Layer, Workspace
from backprop.errors import BackpropError, look_up, real_number

_LEAST_PROBABILITY = 1e-7  # for a loss of given probabilities, as in Keras; training never needs it


def _row_means(a: Array) -> Array:
    return a[..., 0] if a.shape[-1] == 1 else row_sums(a)[..., 0] / a.shape[-1]


class Loss(Configurable):
    """Write `value` and `gradient`; the rest have defaults."""

    includes: type[Layer] | None = None  # the final activation, if the loss applies it itself

    def value(self, outputs: Array, targets: Array) -> Array:
        """Each row's loss: (..., batch)."""
        raise NotImplementedError(f"{type(self).__name__} needs a value(outputs, targets) method")

    def gradient(self, outputs: Array, targets: Array) -> Array:
        """The derivative of each row's loss by that row's outputs, as a new array."""
        raise NotImplementedError(f"{type(self).__name__} needs a gradient(outputs, targets) method")

    def check(self, y: ArrayLike, width: int, name: str = "y") -> Array:
        """The user's targets as an array, or an error if they do not suit `width` outputs."""
        targets = as_rows(name, y, (width,))
        require_finite(name, targets)
        return targets

    def encode(self, y: Array, width: int) -> Array:
        """Some rows of the checked targets, as `value` and `gradient` take them."""
        return y

    def outputs_for(self, predictions: Array) -> Array:
        """What `value` takes, given what the network gives: this undoes the activation that it `includes`."""
        return predictions

    def each_row(self, y_true: ArrayLike, y_pred: ArrayLike) -> Array:
        """Each row's loss, for a user's targets and predictions. A vector of predictions is one row."""
        predictions = as_numbers("y_pred", y_pred).astype(np.float64)
        *rows, width = predictions.shape
        y = as_numbers("y_true", y_true)
        y = y.reshape(math.prod(rows), -1) if y.shape[: len(rows)] == tuple(rows) else y
        targets = self.encode(self.check(y, width, "y_true"), width)
        if len(targets) != math.prod(rows):
            raise BackpropError(f"y_true has {len(targets)} rows but y_pred has {math.prod(rows)}")
        return as_tensor(self.value(self.outputs_for(predictions.reshape(-1, width)), targets).reshape(rows))

    def __call__(self, y_true: ArrayLike, y_pred: ArrayLike) -> Array:
        """The mean of `each_row`."""
        return as_tensor(self.each_row(y_true, y_pred).mean())


class MeanSquaredError(Loss):
    """L = mean (a - y)²;  dL/da = 2 (a - y) / width."""

    def value(self, outputs: Array, targets: Array) -> Array:
        return _row_means((outputs - targets) ** 2)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return (outputs - targets) * (2 / outputs.shape[-1])


class MeanAbsoluteError(Loss):
    """L = mean |a - y|;  dL/da = sign(a - y) / width."""

    def value(self, outputs: Array, targets: Array) -> Array:
        return _row_means(np.abs(outputs - targets))

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return np.sign(outputs - targets) / outputs.shape[-1]


class Huber(Loss):
    """Squared for errors e = a - y of up to δ, and absolute beyond, so that outliers pull less.

    With c = e clipped to ±δ:  L = mean c (e - c / 2);  dL/da = c / width.
    """

    def __init__(self, delta: float = 1.0) -> None:
        self.delta = real_number("delta", delta, 1e-30)

    def value(self, outputs: Array, targets: Array) -> Array:
        error = outputs - targets
        clipped = np.clip(error, -self.delta, self.delta)
        return _row_means(clipped * (error - clipped / 2))

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return np.clip(outputs - targets, -self.delta, self.delta) / outputs.shape[-1]


class Crossentropy(Loss):
    """With `from_logits` the network ends without its softmax or sigmoid.

    `label_smoothing` spreads that share of each target evenly over the classes.
    """

    activation: type[Layer]

    def __init__(self, from_logits: bool = False, label_smoothing: float = 0.0) -> None:
        self.from_logits = from_logits
        self.label_smoothing = real_number("label_smoothing", label_smoothing, below=1)
        self.includes = None if from_logits else self.activation

    def outputs_for(self, predictions: Array) -> Array:
        if self.from_logits:
            return predictions
        p = np.clip(predictions.astype(np.float64), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.log(p / (1 - p) if self.activation is Sigmoid else p)

    def probabilities(self, logits: Array) -> Array:
        return self.activation().forward(logits, Workspace())

    def smooth(self, y: Array) -> Array:
        classes = 2 if self.activation is Sigmoid else y.shape[-1]
        return y * (1 - self.label_smoothing) + self.label_smoothing / classes if self.label_smoothing else y


class BinaryCrossentropy(Crossentropy):
    """L = mean -(y log p + (1 - y) log(1 - p)) = mean (softplus(z) - y z);  dL/dz = (p - y) / width."""

    activation = Sigmoid

    def value(self, outputs: Array, targets: Array) -> Array:
        return _row_means(Softplus().forward(outputs, Workspace()) - self.smooth(targets) * outputs)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return (sigmoid(outputs) - self.smooth(targets)) / outputs.shape[-1]

    def check(self, y: ArrayLike, width: int, name: str = "y") -> Array:
        targets = super().check(y, width, name)
        if ((targets < 0) | (targets > 1)).any():
            raise BackpropError(
                f"{name} runs from {targets.min()} to {targets.max()}; binary_crossentropy needs 0 to 1"
            )
        return targets


class CategoricalCrossentropy(Crossentropy):
    """L = -Σ y log p = log Σ e^z - Σ y z, for one-hot y;  dL/dz = p - y."""

    activation = Softmax

    def value(self, outputs: Array, targets: Array) -> Array:
        z = safe_logits(outputs)
        return (np.log(row_sums(np.exp(z))) - row_sums(self.smooth(targets) * z))[..., 0]

    def gradient(self, outputs: Array, targets: Array) -> Array:
        delta = softmax(outputs)
        delta -= self.smooth(targets) if self.label_smoothing else targets
        return delta

    def check(self, y: ArrayLike, width: int, name: str = "y") -> Array:
        y = as_numbers(name, y)
        if y.shape[1:] in ((), (1,)):
            raise BackpropError(
                f"{name} has shape {y.shape}, not one-hot rows of {width}; "
                "for class numbers use sparse_categorical_crossentropy"
            )
        targets = super().check(y, width, name)
        wrong = np.abs(np.einsum("ij->i", targets, dtype=np.result_type(targets, np.float32)) - 1) > 1e-3
        if wrong.any() or targets.min(initial=0) < 0:
            row = int((wrong | (targets < 0).any(axis=1)).argmax())
            raise BackpropError(f"{name}[{row}] must be one-hot, or probabilities that sum to 1")
        return targets


class SparseCategoricalCrossentropy(CategoricalCrossentropy):
    """The same loss, with each target given as a class number from 0."""

    def check(self, y: ArrayLike, width: int, name: str = "y") -> Array:
        y = as_numbers(name, y)
        if y.shape[1:] == (width,):
            raise BackpropError(f"{name} has rows of {width}; for one-hot rows use categorical_crossentropy")
        labels = Loss.check(self, y, 1, name)[:, 0]
        wrong = (labels < 0) | (labels.astype(np.float64) >= width) | (labels % 1 != 0)
        if wrong.any():
            row = int(wrong.argmax())
            raise BackpropError(f"{name}[{row}] is {labels[row]}, but the classes are 0 to {width - 1}")
        return labels.astype(np.intp)

    def encode(self, y: Array, width: int) -> Array:
        return one_hot(y, width)


def one_hot(labels: Array, classes: int) -> Array:
    """(n,) class numbers -> (n, classes), with a 1 in each row."""
    rows = np.zeros((len(labels), classes), np.uint8)
    rows[np.arange(len(labels)), labels] = 1
    return rows


LOSSES: dict[str, type[Loss]] = {
    "mean_squared_error": MeanSquaredError,
    "mse": MeanSquaredError,
    "mean_absolute_error": MeanAbsoluteError,
    "mae": MeanAbsoluteError,
    "huber": Huber,
    "binary_crossentropy": BinaryCrossentropy,
    "categorical_crossentropy": CategoricalCrossentropy,
    "sparse_categorical_crossentropy": SparseCategoricalCrossentropy,
}


def get_loss(loss: str | Loss) -> Loss:
    """From a name, the name of a class, or an instance."""
    if isinstance(loss, Loss):
        return loss
    if callable(loss) and not isinstance(loss, (str, type)):
        raise BackpropError("a loss of your own needs its gradient: write a Loss with value and gradient")
    by_class = {kind.__name__: kind for kind in LOSSES.values()}
    return (by_class.get(str(loss)) or look_up("loss", loss, LOSSES))()

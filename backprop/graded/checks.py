"""The argument checks of the five tasks, kept out of the equations' way."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, Shape, as_numbers, float_type, require_finite
from backprop.engine.losses import CategoricalCrossentropy
from backprop.errors import BackpropError
from backprop.graded.activations import as_floats
from backprop.graded.data import CourseData, pixel_range
from backprop.graded.own_code import takes_batches
from backprop.io.data_info import DataInfo
from backprop.io.pixels import to_unit_range


def columns(values: Array) -> Array:
    """A matrix as it is, and a vector as a matrix of one column."""
    return values if values.ndim == 2 else values[:, None]


class Checks:
    L: int
    w: list[Array]
    b: list[Array]
    a: list[Array]
    z: list[Array]
    nabla_C_out: Array
    data_info: DataInfo
    _data: CourseData
    _checking = True  # `sgd` checks the data and the weights once, not for each batch

    @property
    def _shape(self) -> Shape:
        return (np.shape(self.w[1])[-1], *(len(w) for w in self.w[1 : self.L]))

    def _check_weights(self) -> None:
        """Anyone may have replaced `w[l]` and `b[l]`: make them a float64 matrix and vector that fit."""
        for l in range(1, self.L):
            w, b = np.asarray(self.w[l], np.float64), np.asarray(self.b[l], np.float64)
            fan_in = len(self.w[l - 1]) if l > 1 else w.shape[-1]
            if w.shape != (b.size, fan_in):
                raise BackpropError(
                    f"w[{l}] has shape {w.shape}, but b[{l}] and the layer before make it {b.size, fan_in}"
                )
            self.w[l], self.b[l] = w, b if b.ndim == 1 else b.ravel()

    def _training_sample(self) -> Array | None:
        return self._data.sample(vars(self).get("trainX"), self._shape[0])

    def _as_floats(self, x: Array, dtype: Any = None) -> Array:
        """x in `dtype`, or in the precision that suits it, with whole-number pixels scaled to [0, 1]."""
        if x.dtype.kind in "iu":
            by_type = 0, 255 if x.dtype == np.uint8 else 1
            black_and_white = pixel_range(self._training_sample(), self.data_info) or by_type
            if black_and_white != (0, 1):
                return to_unit_range(x, black_and_white, dtype or np.float32)
        return x.astype(dtype or float_type(x), copy=False)

    def _checked_inputs(self, x: Any) -> Array:
        """x as floats: (inputs,) for one example, or (n, inputs) for a batch."""
        if self._checking:
            self._check_weights()
            x = _vector_or_rows(x, self.w[1].shape[1])
            require_finite("x", x)
            if x.ndim == 2 and len(x) > 1 and not takes_batches(self, "softmax"):
                raise BackpropError(
                    "your own softmax or phi takes one vector, not a batch; call forward for each row"
                )
            x = self._as_floats(x, np.float64)
        return x

    def _checked_logits(self, z: Any) -> tuple[Array, int]:
        """z as floats, and the axis of the classes. A single column is one vector too."""
        if self._checking:
            z = np.atleast_1d(as_numbers("z", z)).astype(np.float64)
        return z, 0 if z.shape[1:] == (1,) else -1

    def _checked_targets(self, y: Any) -> tuple[Array, int]:
        """y shaped like the last `forward`'s result, and how many examples that had."""
        if self._checking:
            if y is None:
                raise BackpropError("backward needs the one-hot target: backward(x, y) or backward(y)")
            self._check_weights()
            # A student's forward may have left a single example as a row, a column or a list.
            for l, size in enumerate(self._shape):
                for values in (self.a, self.z):
                    values[l] = as_floats(values[l])
                    if values[l].size == size and values[l].shape != (size, 1):
                        values[l] = values[l].ravel()
            p = self.a[self.L - 1].T
            if not p.any():
                raise BackpropError("backward works on the values of the last forward; call forward(x) first")
            y = _targets(y, p)
            self.nabla_C_out = (-y / np.maximum(p, 1e-300)).T / (y.size // y.shape[-1])
        return y, y.size // y.shape[-1]

    def _checked_predictions(self, pred: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        """Both as rows: (n, classes)."""
        pred = np.atleast_2d(np.squeeze(as_numbers("pred", pred)))
        if pred.min() < 0:
            raise BackpropError(
                f"pred holds {pred.min():g}, but loss takes probabilities, as forward returns"
            )
        return pred, _targets(y, pred)

    def _loss_after_underflow(self, pred: Array, y: Array) -> float:
        """A true class has probability 0. If `pred` is the last forward's, its logits still know the loss."""
        if not np.array_equal(pred, columns(np.asarray(self.a[self.L - 1])).T):
            return math.inf
        return float(CategoricalCrossentropy().value(columns(self.z[self.L - 1]).T, y).mean())


def _vector_or_rows(x: ArrayLike, width: int) -> Array:
    """(width,) from anything of that size but a batch of one row; otherwise (n, width). Images go flat."""
    array = as_numbers("x", x)
    if array.ndim > 1 and len(array) and array[0].size == width:
        return array.reshape(-1, width)
    if array.size != width:
        raise BackpropError(
            f"x has shape {array.shape}, but forward takes one example of {width} numbers, or rows of them"
        )
    return array.ravel()


def _targets(y: ArrayLike, probabilities: Array) -> Array:
    targets = as_floats(as_numbers("y", y))
    if targets.squeeze().shape != probabilities.squeeze().shape:
        raise BackpropError(
            f"y has shape {targets.shape}, but must be one-hot, with the shape of the probabilities, "
            f"{probabilities.shape}"
        )
    return targets.reshape(probabilities.shape)

"""What the graded class has besides its maths: its attributes and data, scoring, saving and checks."""

import contextlib
import copy
import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.architecture import INFERENCE_FLOATS, check_size
from backprop.engine.arrays import (
    Array,
    Shape,
    as_numbers,
    as_rows,
    as_shape,
    float_type,
    generator,
    require_finite,
)
from backprop.engine.callbacks import History
from backprop.engine.losses import CategoricalCrossentropy
from backprop.engine.tuning.threads import blas_threads_for
from backprop.errors import BackpropError, look_up, whole_number
from backprop.graded.adapter import Adapter
from backprop.graded.data import CourseData, open_data, pixel_range
from backprop.graded.more_activations import Function, as_floats
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Source
from backprop.io.pixels import to_unit_range


def columns(values: Array) -> Array:
    """A matrix as it is, and a vector as a matrix of one column."""
    return values if values.ndim == 2 else values[:, None]


class Skeleton:
    """The part that the course hands out. `BackPropagation` adds the five tasks."""

    activations: ClassVar[dict[str, tuple[Function, Function]]]  # (phi, phi_d) by name
    _own_methods: ClassVar[dict[str, Any]]  # to tell a student's methods from ours, however they were put in

    _checking = True  # `sgd` checks the data and the weights once, not for each batch

    def __init_subclass__(cls) -> None:
        if Skeleton in cls.__bases__:
            cls._own_methods = dict(vars(cls))

    def __init__(
        self,
        network_shape: Sequence[int] = [784, 20, 20, 20, 10],
        *,
        activation: str = "relu",
        seed: int | None = None,
        data: Source = None,
    ) -> None:
        """`data` is a folder of idx files or (trainX, trainY, testX, testY); the default is Fashion-MNIST.

        `seed` fixes the weights and the shuffles; without it `np.random.seed` does.
        """
        shape = as_shape("network_shape", network_shape)
        if len(shape) < 2:
            raise BackpropError(f"network_shape needs an input and an output size, not {list(shape)}")
        if shape[-1] == 1:
            raise BackpropError("a softmax over one unit is always 1; end network_shape with the classes")
        check_size(len(shape), sum((m + 1) * n for m, n in itertools.pairwise(shape)), sum(shape))
        phi, phi_d = look_up("activation", activation, self.activations)
        self.phi: Function = getattr(self, "phi", phi)  # a subclass may define its own
        self.phi_d: Function = getattr(self, "phi_d", phi_d)
        self._rng = None if seed is None else generator(seed)

        self._data = open_data(data)
        for file in self._data.dataset.files:
            print(f"Extracting {file}")
        self.data_info = self._data.info if self._data.dataset.train_x[:1].size == shape[0] else DataInfo()

        self.L = len(shape)
        self.crossings = list(zip((1, *shape), shape, strict=False))
        self.w: list[Array] = [np.zeros((size, fan_in)) for fan_in, size in self.crossings]
        self.dw: list[Array] = [np.zeros_like(w) for w in self.w]
        vectors: Iterator[list[Array]] = ([np.zeros(size) for size in shape] for _ in range(6))
        self.b, self.db, self.a, self.z, self.delta, self.batch_a = vectors
        self.nabla_C_out: Array = np.zeros(shape[-1])
        self.history = History()
        self.stop_training = False
        rng = self._generator()
        for l in (*range(1, self.L), 0):  # layer 0 is the input: its w and b are drawn, but never used
            fan_in, size = self.crossings[l]
            self.w[l][...] = rng.uniform(-1, 1, (fan_in, size)).T / math.sqrt(fan_in)
            self.b[l][...] = rng.normal(0, 0.1, size)

    def _generator(self) -> np.random.Generator:
        return self._rng or generator(None)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self._shape)})"

    # Each instance gets its own copy of an array, when it first asks for it.
    @functools.cached_property
    def trainX(self) -> Array:
        return self._data.copy_of("trainX")

    @functools.cached_property
    def trainY(self) -> Array:
        return self._data.copy_of("trainY")

    @functools.cached_property
    def testX(self) -> Array:
        return self._data.copy_of("testX")

    @functools.cached_property
    def testY(self) -> Array:
        return self._data.copy_of("testY")

    def predict_all(self, X: ArrayLike) -> Array:
        """`predict` for each row of X, in batches unless your own code needs it row by row."""
        X = as_rows("X", X, self._shape[:1])
        require_finite("X", X)
        if not self._takes_batches("forward", "softmax", "predict"):
            return np.array([self.predict(x) for x in X]).astype(np.intp)  # type: ignore[attr-defined]
        return np.concatenate([np.zeros(0, np.intp), *(a[-1].argmax(axis=0) for a, _ in self._passes(X))])

    def evaluate(self, X: ArrayLike, Y: ArrayLike, N: int | None = None) -> float:
        """The accuracy on N rows drawn without replacement; on all of them if N is at least `len(X)`."""
        X, Y = as_numbers("X", X), as_rows("Y", Y, self._shape[-1:])
        if X.shape[:1] != Y.shape[:1] or not len(Y):
            raise BackpropError(f"X has shape {X.shape} and Y {Y.shape}; give as many rows, at least one")
        if N is not None and whole_number("N", N) < len(X):
            rows = self._generator().choice(len(X), N, replace=False)
            X, Y = X[rows], Y[rows]
        return float(np.mean(self.predict_all(X) == Y.argmax(axis=1)))

    def get_weights(self) -> list[Array]:
        """Copies of each layer's kernel (inputs, units) and bias, as `Sequential` has them."""
        return [np.array(tensor) for l in range(1, self.L) for tensor in (np.transpose(self.w[l]), self.b[l])]

    def set_weights(self, weights: Sequence[Array]) -> None:
        """The reverse of `get_weights`."""
        self.w[1:] = [np.array(kernel, np.float64).T.copy() for kernel in weights[::2]]
        self.b[1:] = [np.array(bias, np.float64) for bias in weights[1::2]]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.npz` or `.h5` model file, which `load_model` reads too."""
        from backprop.graded import saving

        if self._overrides("forward", "softmax"):
            raise BackpropError("a model file cannot hold your own forward or softmax; keep bp.w and bp.b")
        self._check_weights()
        saving.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, custom_objects: Any = None, **options: Any) -> Self:
        """A new instance from a file that `save` wrote. `options` are `seed` and `data`."""
        from backprop.graded import saving

        weights, functions, info = saving.load(path, custom_objects, cls.activations)
        bp = cls([len(weights[0]), *(len(bias) for bias in weights[1::2])], **options)
        bp.set_weights(weights)
        bp.phi, bp.phi_d = functions
        bp.data_info = info
        if info.fill is not None and bp._data.info.fill is not None:  # a table is read as the model's own was
            bp._data = CourseData(bp._data.dataset, info)
        return bp

    def _epochs(self, *options: Any) -> Any:
        """The bookkeeping around a call of `sgd`."""
        from backprop.graded.epochs import Epochs

        return Epochs(self, *options).running()

    def _threads(self, rows: int) -> contextlib.AbstractContextManager[None]:
        return blas_threads_for(max(int(np.size(w)) for w in self.w[1:]), rows)

    def _cast(self, dtype: Any, *names: str) -> None:
        for name in names:
            tensors = getattr(self, name)
            tensors[1:] = [np.array(tensor, dtype) for tensor in tensors[1:]]

    def _passes(self, X: Array) -> Iterator[tuple[list[Array], Array]]:
        """Each layer's `a`, and the logits, for a few hundred rows of X at a time, in X's precision."""
        rows = 1 + INFERENCE_FLOATS // max(self._shape)
        pieces = (X[start : start + rows] for start in range(0, len(X), rows))
        if not self._takes_batches("forward", "softmax"):
            yield from (Adapter(self).one_by_one(piece) for piece in pieces)
            return
        twin: Any = copy.copy(self)  # so that this instance keeps its last forward
        twin.w, twin.b, twin.a, twin.z = map(list, (self.w, self.b, self.a, self.z))
        twin._check_weights()
        twin._checking = False
        twin._cast(self._as_floats(X[:0]).dtype, "w", "b")
        for piece in pieces:
            with self._threads(rows), np.errstate(all="ignore"):
                twin.forward(self._as_floats(piece))
            yield list(twin.a), twin.z[-1]

    def _overrides(self, *methods: str) -> bool:
        """Whether any of these methods has been replaced, in a subclass, the class or the instance."""
        functions = {name: getattr(getattr(self, name), "__func__", None) for name in methods}
        return any(function is not self._own_methods[name] for name, function in functions.items())

    def _takes_batches(self, *methods: str) -> bool:
        """Whether these methods, with the present `phi` and `phi_d`, can be given a whole batch."""
        if self._overrides(*methods):
            return False
        if (self.phi, self.phi_d) in self.activations.values():
            return True
        sizes = {len(w) for w in self.w[1 : self.L - 1]}
        return all(_same_on_columns(function, size) for function in (self.phi, self.phi_d) for size in sizes)

    # The checks of the five tasks' arguments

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
            if x.ndim == 2 and len(x) > 1 and not self._takes_batches("softmax"):
                raise BackpropError("your own softmax or phi takes one vector; call forward for each row")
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
            raise BackpropError(f"pred holds {pred.min():g}, but loss takes probabilities, as from forward")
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


def _same_on_columns(function: Callable[[Array], Any], size: int) -> bool:
    """Whether a function that was written for one vector gives the same on a matrix of them."""
    z = np.random.default_rng(0).standard_normal((6, size)) * np.logspace(-2, 1.5, 6)[:, None]
    z[0], z[1] = -np.abs(z[0]), np.abs(z[1])
    with np.errstate(all="ignore"):
        one_by_one = [np.broadcast_to(function(vector.copy()), vector.shape) for vector in z]
        try:
            together = np.broadcast_to(function(z.T.copy()), z.T.shape)
        except Exception:  # whatever it dislikes about a matrix, it will be given vectors
            return False
        return bool(np.allclose(together.T, one_by_one, 1e-12, 0))

"""`BackPropagation`: the graded class, in the lecture notes' notation."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, as_numbers, as_rows, as_shape, generator, require_finite
from backprop.engine.callbacks import Callback, History, as_callbacks
from backprop.engine.layers.activations import softmax
from backprop.engine.layers.base import Workspace
from backprop.engine.layers.dense import Dense
from backprop.engine.losses import CategoricalCrossentropy
from backprop.errors import BackpropError, look_up, real_number, whole_number
from backprop.graded import bridge, descent, saving
from backprop.graded.data import open_data
from backprop.graded.functions import PAIRS, Function, relu, relu_d
from backprop.io.datasets import Source
from backprop.io.progress import display

_DENSE = Dense(1)  # a layer's size is in the arrays that it is handed, so one serves for all
_ONE_EXAMPLE = np.ones((1, 1))


class BackPropagation:
    """A fully connected classifier. For layers l = 1 .. L-1:

        z[l] = w[l] a[l-1] + b[l]        a[l] = phi(z[l]), or softmax(z[l]) in the last layer

    `data` is a folder of idx files or (trainX, trainY, testX, testY); the default is Fashion-MNIST.
    `seed` fixes the weights and the shuffles; without it `np.random.seed` does.
    """

    def __init__(
        self,
        network_shape: Sequence[int] = [784, 20, 20, 20, 10],
        *,
        activation: str = "relu",
        seed: int | None = None,
        data: Source = None,
    ) -> None:
        shape = as_shape("network_shape", network_shape)
        if len(shape) < 2:
            raise BackpropError(f"network_shape needs an input and an output size, not {list(shape)}")
        phi, phi_d = look_up("activation", activation, PAIRS)
        self.phi: Function = getattr(self, "phi", phi)  # a subclass may define its own
        self.phi_d: Function = getattr(self, "phi_d", phi_d)
        self._rng = None if seed is None else generator(seed)
        start = bridge.new_network(shape, relu, relu_d).initialize(self._generator())

        self._data = open_data(data)
        for file in self._data.files:
            print(f"Extracting {file}")
        self.data_info = self._data.info

        self.L = len(shape)
        self.crossings = list(zip((1, *shape), shape))
        self.w: list[Array] = [np.zeros((size, fan_in)) for fan_in, size in self.crossings]
        self.dw = [np.zeros_like(w) for w in self.w]
        self.b, self.db, self.a, self.z, self.delta, self.batch_a = (
            [np.zeros(size) for size in shape] for _ in range(6)
        )
        self.nabla_C_out: Array = np.zeros(shape[-1])
        self.history = History()
        self.stop_training = False
        # Layer 0 is the input: its w and b are drawn like the others, but never used.
        self.w[0], self.b[0] = (
            self._generator().uniform(-1, 1, (shape[0], 1)),
            self._generator().normal(0, 0.1, shape[0]),
        )
        bridge.store(start, self)

    def _generator(self) -> np.random.Generator:
        return self._rng or generator(None)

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

    def softmax(self, z: ArrayLike) -> Array:
        """pᵢ = e^zᵢ / Σⱼ e^zⱼ."""
        z = as_numbers("z", z).astype(np.float64)
        return softmax(z.T).T if z.shape[1:] == (1,) else softmax(z)  # a column is one vector too

    def forward(self, x: ArrayLike) -> Array:
        """Fill in `z` and `a` for one example, and return its class probabilities."""
        x = as_numbers("x", x)
        inputs = np.shape(self.w[1])[1]
        if x.size != inputs:
            raise BackpropError(f"x has shape {x.shape}, but forward takes one example of {inputs} numbers")
        require_finite("x", x)
        self.a[0] = bridge.input_scale(x) * x.astype(np.float64).ravel() - bridge.CENTRE
        for l in range(1, self.L):
            self.z[l] = _DENSE.forward(self.a[l - 1][None], Workspace(bridge.parameters(self, l)))[0]
            activation = self.softmax if l == self.L - 1 else self.phi
            self.a[l] = np.asarray(activation(self.z[l].copy()), np.float64)
        return self.a[self.L - 1].copy()

    def loss(self, pred: ArrayLike, y: ArrayLike) -> float:
        """-log(pred[argmax(y)]), for one-hot y."""
        pred = as_numbers("pred", pred).ravel()
        y = _target(y, len(pred))
        probability = float(pred[y.argmax()])
        if probability < 0:
            raise BackpropError(
                f"pred holds {probability:g}, but loss takes probabilities, as forward returns"
            )
        if probability != 0:
            return 0.0 - math.log(probability)
        if np.array_equal(pred, self.a[self.L - 1]):  # it underflowed, but the logits still know
            return float(CategoricalCrossentropy().value(self.z[self.L - 1], y))
        return math.inf

    def backward(self, x: ArrayLike | None = None, y: ArrayLike | None = None) -> None:
        """Overwrite `delta`, `dw` and `db` with the gradient of the last `forward`'s loss.

        Call it as `backward(x, y)` or `backward(y)`; x is never looked at.
        """
        if x is None and y is None:
            raise BackpropError("backward needs the one-hot target: backward(x, y) or backward(y)")
        last = self.L - 1
        probabilities = np.ravel(self.a[last])
        target = _target(x if y is None else y, len(probabilities))
        self.nabla_C_out = -target / np.maximum(probabilities, 1e-300)
        self.delta[last] = probabilities - target
        for l in range(last, 0, -1):
            w, b = bridge.parameters(self, l)
            dw, db = np.empty(w.shape), np.empty(b.shape)
            work = Workspace((w, b), (dw, db))
            work.ones, work.needs_dx, work.matmul = _ONE_EXAMPLE, l > 1, np.dot
            da = _DENSE.backward(_row(self.a[l - 1]), self.z[l], _row(self.delta[l]), work)
            self.dw[l], self.db[l] = dw, db[0]
            if l > 1:
                self.delta[l - 1] = da[0] * self.phi_d(np.ravel(self.z[l - 1]).copy())

    def predict(self, x: ArrayLike) -> int:
        """The index of the likeliest class."""
        return int(np.argmax(self.forward(x)))

    def predict_pct(self, j: int) -> float:
        """Class j's probability, from 0 to 1, in the last forward pass."""
        return float(self.a[self.L - 1][j])

    def predict_all(self, X: ArrayLike) -> Array:
        """`predict` for each row of X, in batches unless your own code needs it row by row."""
        X = as_rows("X", X, bridge.shape_of(self)[:1])
        if bridge.needs_single_examples(self, _OURS, ("forward", "softmax", "predict")):
            return np.array([self.predict(x) for x in X], np.intp)
        classes: Array = bridge.to_network(self, X).predict(X).argmax(axis=1)
        return classes

    def evaluate(self, X: ArrayLike, Y: ArrayLike, N: int | None = None) -> float:
        """The accuracy on N rows drawn without replacement; on all of them if N is at least `len(X)`."""
        X, Y = as_numbers("X", X), as_rows("Y", Y, bridge.shape_of(self)[-1:])
        if X.shape[:1] != Y.shape[:1] or not len(Y):
            raise BackpropError(
                f"X has shape {X.shape} and Y {Y.shape}; they need the same rows, at least one"
            )
        if N is not None and whole_number("N", N) < len(X):
            rows = self._generator().choice(len(X), N, replace=False)
            X, Y = X[rows], Y[rows]
        return float(np.mean(self.predict_all(X) == Y.argmax(axis=1)))

    def sgd(
        self,
        batch_size: int = 50,
        epsilon: float = 0.01,
        epochs: int = 1000,
        *,
        verbose: int = 1,
        track_test: bool = False,
        callbacks: Sequence[Callback] = (),
    ) -> History:
        """Mini-batch gradient descent: each step subtracts `epsilon` times the batch's mean gradient.

        `verbose`: 0 is silent, 1 prints about twenty lines, 2 a line an epoch. `track_test` logs the
        test accuracy after each epoch. After Ctrl-C, `w`, `b` and `history` are as far as it got.
        """
        epsilon = real_number("epsilon", epsilon)
        scoring = [descent.TestAccuracy()] if track_test else []
        callbacks = [*scoring, *as_callbacks(callbacks), *display(verbose, epochs)]
        one_by_one = bridge.needs_single_examples(self, _OURS, ("forward", "backward", "softmax", "loss"))
        descent.train(self, batch_size, epsilon, epochs, self._generator(), one_by_one, callbacks)
        return self.history

    def get_weights(self) -> list[Array]:
        """Copies of each layer's kernel (inputs, units) and bias, as `Sequential` has them."""
        return [np.array(tensor) for l in range(1, self.L) for tensor in (np.transpose(self.w[l]), self.b[l])]

    def set_weights(self, weights: Sequence[Array]) -> None:
        """The reverse of `get_weights`."""
        self.w[1:] = [np.array(kernel, np.float64).T.copy() for kernel in weights[::2]]
        self.b[1:] = [np.array(bias, np.float64) for bias in weights[1::2]]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.npz` or `.h5` model file, which `load_model` reads too."""
        if bridge.overrides(self, _OURS, ("forward", "softmax")):
            raise BackpropError(
                "a model file cannot hold your own forward or softmax; keep bp.w and bp.b instead"
            )
        saving.save(self, path)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, custom_objects: Any = None, **options: Any
    ) -> BackPropagation:
        """A new instance from a file that `save` wrote. `options` are `seed` and `data`."""
        weights, functions, info = saving.load(path, custom_objects)
        bp = cls([len(weights[0]), *(len(bias) for bias in weights[1::2])], **options)
        bp.set_weights(weights)
        bp.phi, bp.phi_d = functions
        bp.data_info = info
        return bp

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(bridge.shape_of(self))})"


_OURS = dict(vars(BackPropagation))  # to tell a student's methods from these, however they were put in


def _row(vector: ArrayLike) -> Array:
    return np.asarray(vector, np.float64).reshape(1, -1)


def _target(y: Any, classes: int) -> Array:
    target = as_numbers("y", y).astype(np.float64).ravel()
    if len(target) != classes:
        raise BackpropError(
            f"y has shape {np.shape(y)}, but must be one-hot: {classes} numbers, one of them 1"
        )
    return target

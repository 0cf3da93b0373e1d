"""Tasks 1 to 5 of the coursework, in the lecture notes' notation. What you read here is what runs.

Layer 0 is the input and layer L-1 the output. For one example z[l], a[l] and delta[l] are vectors.
For a batch they are matrices with a column for each example, and the same equations hold.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, ones
from backprop.engine.callbacks import Callback, History
from backprop.graded.more_activations import MORE_ACTIVATIONS, as_floats
from backprop.graded.skeleton import Skeleton, columns

_ZERO = np.zeros((), np.float32)  # NumPy is quicker with this than with a Python 0


def sigmoid(x: ArrayLike) -> Any:
    """σ(x) = 1 / (1 + e^-x)"""
    with np.errstate(over="ignore"):  # e^1000 is infinite, and 1 / infinity is the 0 that we want
        return 1 / (1 + np.exp(-as_floats(x)))


def sigmoid_d(x: ArrayLike) -> Any:
    """σ'(x) = σ(x) (1 - σ(x))"""
    s = sigmoid(x)
    return s * (1 - s)


def relu(x: ArrayLike) -> Any:
    """max(x, 0)"""
    return np.maximum(as_floats(x), _ZERO)


def relu_d(x: ArrayLike) -> Any:
    """1 where x > 0, else 0"""
    x = as_floats(x)
    return (x > _ZERO).astype(x.dtype)


ACTIVATIONS = {"relu": (relu, relu_d), "sigmoid": (sigmoid, sigmoid_d), **MORE_ACTIVATIONS}


class BackPropagation(Skeleton):
    """A fully connected classifier. Its constructor and data are in `Skeleton`."""

    activations = ACTIVATIONS

    def softmax(self, z: ArrayLike) -> Array:
        """Task 1.  pᵢ = e^zᵢ / Σⱼ e^zⱼ, for a vector or for each row."""
        z, axis = self._checked_logits(z)
        e = np.exp(z - z.max(axis, keepdims=True))  # the same p, and nothing overflows
        return e / e.sum(axis, keepdims=True)

    def forward(self, x: ArrayLike) -> Array:
        """Task 2.  The class probabilities of one example, or of each row of a batch.

        a[0] = x - 0.5
        z[l] = w[l] a[l-1] + b[l]
        a[l] = phi(z[l]), or softmax(z[l]) in the last layer
        """
        x = self._checked_inputs(x)
        w, b, z, a, last = self.w, self.b, self.z, self.a, self.L - 1
        a[0] = x.T - 0.5
        for l in range(1, self.L):
            bias = b[l] if x.ndim == 1 else b[l][:, None]  # the same for every column
            z[l] = w[l].dot(a[l - 1]) + bias
            a[l] = self.phi(z[l].copy()) if l < last else self.softmax(z[l].T).T
        return a[last].T.copy()

    def loss(self, pred: ArrayLike, y: ArrayLike) -> float:
        """Task 3.  C = -log(pred[argmax(y)]) for one-hot y. For a batch, the mean over its rows."""
        pred, y = self._checked_predictions(pred, y)
        p = pred[np.arange(len(y)), y.argmax(axis=1)]
        return float(np.mean(-np.log(p))) if p.all() else self._loss_after_underflow(pred, y)

    def backward(self, x: ArrayLike | None = None, y: ArrayLike | None = None) -> None:
        """Task 4.  The gradient of the last `forward`'s loss. Call it as backward(x, y) or backward(y).

        delta[L-1] = a[L-1] - y, divided by n for the mean loss of a batch of n
        delta[l] = (w[l+1]ᵀ delta[l+1]) * phi'(z[l])
        dw[l] = delta[l] a[l-1]ᵀ  and  db[l] = delta[l], each summed over the batch
        """
        y, n = self._checked_targets(x if y is None else y)  # in backward(y), y arrives as x
        w, z, a, delta, last = self.w, self.z, self.a, self.delta, self.L - 1
        delta[last] = (a[last] - y.T) / n
        for l in range(last - 1, 0, -1):
            delta[l] = w[l + 1].T.dot(delta[l + 1]) * self.phi_d(z[l].copy())
        for l in range(1, self.L):
            d = columns(delta[l])
            self.dw[l] = d.dot(columns(a[l - 1]).T)
            self.db[l] = d.dot(ones(n, y.dtype))  # the sum of the columns

    def predict(self, x: ArrayLike) -> Any:
        """Task 5.  The index of the likeliest class; for several rows, a list of them."""
        return np.argmax(np.squeeze(self.forward(x)), axis=-1).tolist()

    def predict_pct(self, j: int) -> Any:
        """Task 5.  Class j's probability, from 0 to 1, in the last forward pass."""
        return np.squeeze(self.a[self.L - 1][j]).tolist()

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
        """Task 5.  For each batch:  w[l] -= epsilon * dw[l]  and  b[l] -= epsilon * db[l].

        `verbose`: 0 is silent, 1 prints about twenty lines, 2 a line an epoch. `track_test` logs the
        test accuracy after each epoch. After Ctrl-C, `w`, `b` and `history` are as far as it got.
        """
        with self._epochs(batch_size, epsilon, epochs, verbose, track_test, callbacks) as run:
            X, Y, epsilon = run.X, run.Y, run.epsilon  # checked, and all of one precision
            for _ in run:
                order = run.rng.permutation(len(X))
                for start in range(0, len(X), batch_size):
                    rows = order[start : start + batch_size]
                    y = Y.take(rows, axis=0)
                    if run.takes_batches:
                        p = self.forward(X.take(rows, axis=0))
                        self.backward(y)
                    else:  # a method or phi of your own, written for one example
                        p = run.forward_and_backward_one_by_one(X[rows], y)
                    for l in range(1, self.L):
                        self.w[l] -= epsilon * self.dw[l]
                        self.b[l] -= epsilon * self.db[l]
                    run.record(p, y)
        return self.history

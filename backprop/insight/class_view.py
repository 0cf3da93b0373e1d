"""A view of the graded class, or of a student's class that has the coursework's names.

The numbers come from the class's own `forward` and `backward`, so a mistake in them shows.
"""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, as_numbers
from backprop.engine.layers.activations import ELEMENTWISE
from backprop.engine.losses import CategoricalCrossentropy
from backprop.engine.metrics import cross_entropy
from backprop.errors import BackpropError
from backprop.graded.activations import Phi
from backprop.graded.own_code import own_gradients, takes_batches
from backprop.graded.skeleton import Skeleton
from backprop.insight.traces import LayerTrace, Trace
from backprop.insight.views import View
from backprop.io.data_info import DataInfo

_DATA = "trainX", "trainY", "testX", "testY"
_COST_OF_A_CALL = 100_000  # the time that Python takes over a layer for one example, in multiply-adds
_FLOATS_A_PASS = 2**17


class ClassView(View):
    def __init__(self, bp: Any) -> None:
        self._bp = bp
        self._attributes = {
            name: copy.deepcopy(value) if isinstance(value, (list, dict, np.ndarray)) else value
            for name, value in vars(bp).items()
            if name not in _DATA
        } | {name: value for name, value in vars(bp).items() if name in _DATA}
        self._layers = range(1, bp.L)
        self._sizes = [np.shape(bp.w[1])[1], *(len(bp.w[l]) for l in self._layers)]
        self.theta, self.state = self.weights_of(bp)
        self.tensors = []
        with self.borrowed():
            bp.w, bp.b, start = list(bp.w), list(bp.b), 0
            for l in self._layers:
                for group in (bp.w, bp.b):
                    tensor = self.theta[start : start + np.size(group[l])].reshape(np.shape(group[l]))
                    group[l] = tensor.view(np.matrix) if isinstance(group[l], np.matrix) else tensor
                    self.tensors.append(tensor)
                    start += tensor.size
        self._batches = isinstance(bp, Skeleton) and takes_batches(bp, "forward", "backward", "softmax")
        self.info = bp.data_info if isinstance(bp, Skeleton) else DataInfo()
        self.input_shape = (self._sizes[0],)
        self.width = self.classes = self._sizes[-1]
        self.cost = self.theta.size + (0 if self._batches else _COST_OF_A_CALL * bp.L)

    @staticmethod
    def weights_of(bp: Any) -> tuple[Array, Array]:
        """Copies of `theta` and `state`."""
        tensors = [np.asarray(group[l], np.float64).ravel() for l in range(1, bp.L) for group in (bp.w, bp.b)]
        return np.concatenate(tensors), np.zeros(0)

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[Any]:
        """The model itself, holding our copies of its attributes until the block ends.

        A copy of the object would not do: a function that a student put on it may refer to the original.
        """
        own, self._bp.__dict__ = self._bp.__dict__, self._attributes
        try:
            with np.errstate(all="ignore"):
                yield self._bp
        finally:
            self._bp.__dict__ = own

    def first_weights(self) -> Array:
        return self.tensors[0]

    def _numbers(self, x: ArrayLike) -> Array:
        x = as_numbers("x", x)
        return self._bp._as_floats(x) if isinstance(self._bp, Skeleton) else x

    def _pieces(self, rows: Array) -> Array | list[Array]:
        """As many rows at a time as the class takes: batches, or single examples."""
        size = 1 + _FLOATS_A_PASS // max(self._sizes)
        return [rows[start : start + size] for start in range(0, len(rows), size)] if self._batches else rows

    def _forward(self, x: Array) -> Array:
        returned = self._bp.forward(x.copy())
        p = np.array(self._bp.a[self._layers[-1]] if returned is None else returned, np.float64)
        if p.size != self.width * (len(x) if self._batches else 1):
            raise BackpropError(f"forward must give {self.width} probabilities, not an array of {p.shape}")
        return p.reshape(-1, self.width)

    def outputs(self, x: Array) -> Array:
        with self.borrowed():
            return np.concatenate([self._forward(piece) for piece in self._pieces(x)])

    def loss(self, x: Array, targets: Array) -> float:
        return cross_entropy(self.outputs(x), targets)

    def trace(self, x: Array, targets: Array, as_in_training: bool = False) -> Trace:
        totals = [np.zeros(tensor.shape) for tensor in self.tensors]
        passes = []
        with self.borrowed() as bp:
            gradients = own_gradients(bp)
            for rows, y in zip(self._pieces(x), self._pieces(targets.astype(np.float64)), strict=True):
                # Zeros first, to see which of them the class fills in, and in case it adds to them.
                bp.z, bp.delta = ([np.zeros(np.shape(b)) for b in bp.b] for _ in range(2))
                p = self._forward(rows)
                parts = gradients(rows, y)
                passes.append(self._values(p, parts[1::2]))
                for total, part in zip(totals, parts, strict=True):
                    total += part * (len(p) / len(x))
            a, z, delta = (
                [np.concatenate(layer) for layer in zip(*each, strict=True)]
                for each in zip(*passes, strict=True)
            )
            if not delta[-1].any() and np.abs(a[-1] - targets).max() > 1e-6:
                raise BackpropError("backward leaves the gradients at zero; it must fill in dw and db")
            named = [self._activation(*values) for values in zip(z[:-1], a[1:], strict=False)] + [
                ("softmax", None)
            ]
        w, b = self.tensors[::2], self.tensors[1::2]
        layers = [
            LayerTrace(
                kind="Dense",
                steps=[name],
                activation=name,
                w=w[i].copy(),
                b=b[i].flatten(),
                z=z[i],
                a=a[i + 1],
                activated=a[i + 1],
                slope=slope,
                delta=delta[i],
                dw=totals[2 * i],
                db=totals[2 * i + 1].ravel(),
            )
            for i, (name, slope) in enumerate(named)
        ]
        loss = cross_entropy(a[-1], targets)
        return Trace(x, a[0], layers, targets, loss, CategoricalCrossentropy(), dx=delta[0] @ w[0])

    def _values(self, p: Array, db: list[Array]) -> tuple[list[Array], list[Array], list[Array]]:
        """Copies of the last pass's a (from layer 0), z and delta (from layer 1), a row for each example."""
        bp, count = self._bp, len(p)

        def rows(values: Any) -> Array:
            return np.array(values, np.float64).T.reshape(count, -1)

        a = [*(rows(bp.a[l]) for l in range(bp.L - 1)), p]
        if [values.shape[1] for values in a] != self._sizes or (bp.L > 2 and not any(map(np.any, a[:-1]))):
            raise BackpropError("forward must leave each layer's activations in a[l]")
        z, delta = [], []
        for l, w, b in zip(self._layers, self.tensors[::2], self.tensors[1::2], strict=True):
            # A class may keep z and delta in local variables. For one example, delta is db.
            z.append(rows(bp.z[l]) if np.any(bp.z[l]) else a[l - 1] @ w.T + b.ravel())
            kept = len(bp.delta) == bp.L and np.size(bp.delta[l]) == z[-1].size and np.any(bp.delta[l])
            delta.append(rows(bp.delta[l] if kept or self._batches else db[l - 1]) * count)
        return a, z, delta

    def _activation(self, z: Array, a: Array) -> tuple[str, Array]:
        """The name of the function that turned z into a, and its slope there.

        We go by the values, since a student's `forward` may call `sigmoid` whatever `phi` is.
        """
        for name in ELEMENTWISE:
            if np.allclose(Phi(name)(z), a, rtol=1e-4, atol=1e-6, equal_nan=True):
                return name, Phi(name, derivative=True)(z)
        return "phi", np.array([np.broadcast_to(self._bp.phi_d(row.copy()), row.shape) for row in z], float)

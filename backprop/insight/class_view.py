"""A view of the graded class, or of a student's class that has the coursework's names.

The numbers come from the class's own `forward` and `backward`, so a mistake in them shows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, as_numbers
from backprop.engine.gradient_check import GradientReport, compare
from backprop.engine.layers.activations import ELEMENTWISE
from backprop.engine.losses import CategoricalCrossentropy
from backprop.engine.metrics import cross_entropy
from backprop.errors import BackpropError
from backprop.graded.adapter import Adapter
from backprop.graded.more_activations import Phi
from backprop.graded.skeleton import Skeleton
from backprop.insight.views import LayerTrace, Trace, View
from backprop.io.data_info import DataInfo

_COST_OF_A_CALL = 100_000  # the time that Python takes over a layer for one example, in multiply-adds
_FLOATS_A_PASS = 2**17


class ClassView(View):
    def __init__(self, bp: Any) -> None:
        self.net = Adapter(bp).twin()
        self._bp, self._sizes = self.net.bp, self.net.sizes
        parameters = self.net.parameters()
        self.theta, self.state = np.concatenate(parameters, axis=None), np.zeros(0)
        pieces = np.split(self.theta, np.cumsum([part.size for part in parameters])[:-1])
        self.tensors = [piece.reshape(part.shape) for piece, part in zip(pieces, parameters, strict=True)]
        for i, tensor in enumerate(self.tensors):
            self.net.store("wb"[i % 2], i // 2 + 1, tensor)
        self._batches = isinstance(bp, Skeleton) and bp._takes_batches("forward", "backward", "softmax")
        self.info = bp.data_info if isinstance(bp, Skeleton) else DataInfo()
        if isinstance(bp, Skeleton):
            rates = bp.history.history.get("learning_rate")
            self.has_trained, self.rate = True if rates else None, rates[-1] if rates else None
        self.input_shape = (self._sizes[0],)
        self.width = self.classes = self._sizes[-1]
        self.cost = self.theta.size + (0 if self._batches else _COST_OF_A_CALL * bp.L)

    def first_weights(self) -> Array:
        return self.tensors[0]

    def _numbers(self, x: ArrayLike) -> Array:
        x = as_numbers("x", x)
        return self._bp._as_floats(x) if isinstance(self._bp, Skeleton) else x

    def _pieces(self, rows: Array) -> Array | list[Array]:
        """As many rows at a time as the class takes: batches, or single examples."""
        size = 1 + _FLOATS_A_PASS // max(self._sizes)
        return [rows[start : start + size] for start in range(0, len(rows), size)] if self._batches else rows

    def outputs(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.concatenate(list(map(self.net.forward, self._pieces(x)))).reshape(len(x), self.width)

    def loss(self, x: Array, targets: Array) -> float:
        return cross_entropy(self.outputs(x), targets)

    def trace(self, x: Array, targets: Array, as_in_training: bool = False) -> Trace:
        totals = [np.zeros(tensor.shape) for tensor in self.tensors]
        passes = []
        with np.errstate(all="ignore"):
            for rows, y in zip(self._pieces(x), self._pieces(targets.astype(np.float64)), strict=True):
                self.net.clear("z", "delta")  # to see which of them the class fills in, and in case it adds
                p = self.net.forward(rows).reshape(-1, self.width)
                parts = self.net.gradient(rows, y)
                passes.append(self._values(p, parts[1::2]))
                for total, part in zip(totals, parts, strict=True):
                    total += part * (len(p) / len(x))
            by_layer = (zip(*values, strict=True) for values in zip(*passes, strict=True))
            a, z, delta = (list(map(np.concatenate, layers)) for layers in by_layer)
            if not delta[-1].any() and np.abs(a[-1] - targets).max() > 1e-6:
                raise BackpropError("backward leaves the gradients at zero; it must fill in dw and db")
            named = [*map(self._activation, z[:-1], a[1:]), ("softmax", None)]
        layers = []
        for i, (name, slope) in enumerate(named):
            (w, b), (dw, db) = map(np.copy, self.tensors[2 * i : 2 * i + 2]), totals[2 * i : 2 * i + 2]
            values = z[i], a[i + 1], a[i + 1], slope, delta[i]
            layers.append(LayerTrace("Dense", [name], name, w, b, *values, dw, db))
        loss = cross_entropy(a[-1], targets)
        return Trace(x, a[0], layers, targets, loss, CategoricalCrossentropy(), dx=delta[0] @ layers[0].w)

    def check(self, claimed: list[Array], loss: Callable[[], float]) -> GradientReport:
        """Compare a gradient with the slopes of `loss`, from the last layer back."""
        names = [f"layer {l}, {name}[{l}]" for l in self.net.layers for name in ("dw", "db")]
        return compare(loss, reversed([*zip(names, self.tensors, claimed, strict=True)]))

    def _values(self, p: Array, db: list[Array]) -> tuple[list[Array], list[Array], list[Array]]:
        """Copies of the last pass's a (from layer 0), z and delta (from layer 1), a row for each example."""
        bp, count = self._bp, len(p)

        def rows(values: Any) -> Array:
            return np.array(values, np.float64).T.reshape(count, -1)

        a = [*(rows(bp.a[l]) for l in range(bp.L - 1)), p]
        if [values.shape[1] for values in a] != self._sizes or (bp.L > 2 and not any(map(np.any, a[:-1]))):
            raise BackpropError("forward must leave each layer's activations in a[l]")
        z, delta = [], []
        for l, w, b in zip(self.net.layers, self.tensors[::2], self.tensors[1::2], strict=True):
            # A class may keep z and delta in local variables. For one example, delta is db.
            z.append(rows(bp.z[l]) if np.any(bp.z[l]) else a[l - 1] @ w.T + b)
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

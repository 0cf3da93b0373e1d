"""The bookkeeping around `sgd`: its arguments, its precision, its log and its health."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from backprop.engine import health
from backprop.engine.arrays import Array, as_rows, require_finite
from backprop.engine.callbacks import Callback, Loop, as_callbacks
from backprop.engine.losses import CategoricalCrossentropy
from backprop.errors import BackpropError, real_number, whole_number
from backprop.graded.adapter import Adapter
from backprop.io.progress import display

_LOSS = CategoricalCrossentropy()
_BATCHES_A_BLOCK = 100  # scored together, since scoring each one would take a tenth of a small step


class Epochs:
    """One call of `sgd`. Iterating it does what comes before and after each epoch.

    During an epoch `w` and `b` have the data's precision. Between epochs, where callbacks see and may
    change them, they are float64.
    """

    def __init__(
        self,
        bp: Any,
        batch_size: int,
        epsilon: float,
        epochs: int,
        verbose: int,
        track_test: bool,
        callbacks: Sequence[Callback],
    ) -> None:
        self.bp, self.track_test = bp, track_test
        self.rate = real_number("epsilon", epsilon)
        self.batch_size = whole_number("batch_size", batch_size)
        self.loop = Loop(bp, [*as_callbacks(callbacks), *display(verbose, epochs)], epochs)
        self._check_weights()
        self.takes_batches = bp._takes_batches("forward", "backward", "softmax")
        self.X, self.Y = self._data()
        self.loop.history.classes = self.Y.shape[1]
        self.epsilon = np.array(self.rate, self.Y.dtype)  # quicker to multiply by than a Python number
        self.rng: np.random.Generator = bp._generator()
        chance = math.log(self.Y.shape[1])
        self.health = health.Health(lambda: [*bp.w[1:], *bp.b[1:]], lambda: chance, self._present_loss)
        self._may_be_dead = bp.phi is bp.activations["relu"][0]
        self._before: dict[str, Any] = {}  # what an epoch in progress will put back
        self._batches: list[tuple[Array, Array, Array]] = []  # not yet scored: targets, probabilities, logits
        self._a: list[Array] = []  # of the latest batch

    def _check_weights(self) -> None:
        self.bp._check_weights()
        for l in range(1, self.bp.L):
            require_finite(f"w[{l}]", self.bp.w[l])
            require_finite(f"b[{l}]", self.bp.b[l])

    def _data(self) -> tuple[Array, Array]:
        X = as_rows("trainX", self.bp.trainX, self.bp._shape[:1])
        Y = _LOSS.check(self.bp.trainY, self.bp._shape[-1], "trainY")
        if len(X) != len(Y) or not len(X):
            raise BackpropError(f"trainX has {len(X)} rows and trainY {len(Y)}; give as many, at least one")
        require_finite("trainX", X)
        if not self.takes_batches:
            return X, Y.astype(np.float64)
        X = self.bp._as_floats(X)
        return X, Y.astype(X.dtype, copy=False)

    @contextlib.contextmanager
    def running(self) -> Iterator[Self]:
        with self.bp._threads(min(self.batch_size, len(self.X))), self.loop.running():
            try:
                yield self
            finally:  # Ctrl-C can come in the middle of an epoch
                self._leave_epoch()

    def __iter__(self) -> Iterator[int]:
        for epoch in self.loop:
            self._enter_epoch()
            yield epoch
            self._score_batches()
            loss, accuracy, cross_entropy = (self._totals / len(self.X)).tolist()
            logs = {"loss": loss, "accuracy": accuracy, "learning_rate": self.rate}
            self._leave_epoch()
            self._check_health(cross_entropy)
            if self.track_test:
                logs["test_accuracy"] = self.bp.evaluate(self.bp.testX, self.bp.testY, len(self.bp.testX))
            self.loop.end_epoch(logs)
        health.warn_if_at_chance(
            _LOSS, self.loop.history, len(self.X), self.batch_size, self.Y.__getitem__, self._logits
        )

    def forward_and_backward_one_by_one(self, x: Array, y: Array) -> Array:
        self._a, self._last_logits = Adapter(self.bp).one_by_one(x, y)
        return self._a[-1].T

    def record(self, p: Array, y: Array) -> None:
        """Note the outputs of the batch that has just been trained on."""
        if self.takes_batches:
            self._a, self._last_logits = self.bp.a, self.bp.z[-1]
        self._batches.append((y, p, self._last_logits))
        if len(self._batches) == _BATCHES_A_BLOCK:
            self._score_batches()

    def _enter_epoch(self) -> None:
        bp = self.bp
        self._check_weights()
        self._rows_done, self._totals = 0, np.zeros(3)  # loss, right answers, cross-entropy
        self._before = {name: list(getattr(bp, name)) for name in ("a", "z", "delta")} | {"_checking": True}
        bp._checking = not self.takes_batches
        bp._cast(self.Y.dtype, "w", "b")

    def _leave_epoch(self) -> None:
        if self._before:
            if self._a:
                self.bp.batch_a = [np.mean(a, axis=-1, dtype=np.float64) for a in self._a]
            vars(self.bp).update(self._before)
            self._before = {}
            self.bp._cast(np.float64, "w", "b", "dw", "db")

    def _score_batches(self) -> None:
        """Add up the instance's own `loss`, and the right answers, from before each batch's step."""
        if not self._batches:
            return
        bp = self.bp
        targets, outputs, logits = zip(*self._batches, strict=True)
        y, p = np.concatenate(targets), np.concatenate(outputs)
        if self.health.first_loss is None:
            self.health.first_loss = _LOSS.value(logits[0].T, targets[0]).mean()
        if bp._overrides("loss") or not p.min() > 0:  # then only the logits show an explosion
            z = np.hstack(logits).T
            loss, cross_entropy = self._own_loss(p, z, y), _LOSS.value(z, y).mean()
        else:
            loss = cross_entropy = bp.loss(p, y)
        right = int(np.count_nonzero(p.argmax(axis=1) == y.argmax(axis=1)))
        self._totals += loss * len(y), right, cross_entropy * len(y)
        self._batches, self._rows_done = [], self._rows_done + len(y)
        self.loop.progress(self._rows_done / len(self.X))

    def _own_loss(self, p: Array, z: Array, y: Array) -> float:
        """The instance's `loss` of these rows, with the last layer's `a` and `z` set to match."""
        bp, losses = self.bp, []
        before = bp.a, bp.z
        if bp._overrides("loss"):  # it takes one example, and may not expect a probability of 0
            examples: Any = list(zip(np.maximum(p, np.finfo(float).tiny, dtype=float), z, y, strict=True))
        else:
            examples = [(p, z, y)]
        for pred, logits, target in examples:
            bp.a, bp.z = [*bp.a[:-1], pred.T], [*bp.z[:-1], logits.T]
            losses.append(np.squeeze(bp.loss(pred, target)))
        bp.a, bp.z = before
        return float(np.mean(losses))

    def _logits(self, rows: Array | slice) -> Array:
        return np.concatenate([logits.T for _, logits in self.bp._passes(self.X[rows])])

    def _present_loss(self, rows: slice) -> float:
        return float(_LOSS.value(self._logits(rows), self.Y[rows]).mean())

    def _check_health(self, loss: float) -> None:
        if self.health.roll_back_if_diverged(loss, self.loop.in_last_epoch):
            raise health.divergence(self.loop.epoch, self.rate)
        for l in range(1, self.bp.L - 1):
            if self._may_be_dead and not self.bp.batch_a[l].any():
                outputs = (a[l] for a, _ in self.bp._passes(self.X))
                self._may_be_dead = not health.warn_if_dead(f"layer {l}", outputs)  # once a run is enough

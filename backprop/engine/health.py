"""Notices, after each epoch, a network that has blown up or died."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.engine.examples import Examples
from backprop.engine.layers.activations import ReLU
from backprop.engine.network import Network
from backprop.engine.objective import Objective, Tally

EXPLOSION = 1000  # times an untrained network's loss
LIKELY_CAUSE = "is probably too high, or the inputs need scaling"  # of the learning rate


def exploded(loss: ArrayLike, first_loss: ArrayLike, untrained_loss: Callable[[], float]) -> Array:
    """Whether each loss is not finite, or is far beyond both the first one and an untrained network's."""
    losses = np.asarray(loss)
    finite, high = np.isfinite(losses), ~(losses <= np.fmax(1.0, EXPLOSION * np.abs(first_loss)))
    if (finite & high).any():  # the first batch may have been easy, or the network trained already
        high &= ~(losses <= EXPLOSION * abs(untrained_loss()))
    return ~finite | high


class DeadReLUWarning(UserWarning):
    """Every ReLU of a layer gives 0 on all the training data, so no gradient gets past it."""


class Health:
    """Watches one fit, and keeps the weights of its last sound epoch."""

    def __init__(self, network: Network, objective: Objective, data: Examples, can_score: bool) -> None:
        self.network, self.objective, self.data = network, objective, data
        # Moving averages lag behind the weights, so a network with state can score badly and be well.
        self._can_score = can_score and not network.state.size
        self._current = network.theta, network.state
        self._newer, self._older = ([array.copy() for array in self._current] for _ in range(2))
        self._relus = [i for i, step in enumerate(network.architecture.steps) if isinstance(step, ReLU)]
        self._first_loss: Any = None

    def see(self, outputs: Array, targets: Array) -> None:
        """Be shown a batch. The first one's loss is the yardstick for the rest."""
        if self._first_loss is None:
            self._first_loss = np.mean(self.objective.loss.value(outputs, targets), axis=-1)

    def roll_back_if_diverged(self, loss: ArrayLike, last_epoch: bool) -> Array:
        """Whether each model has blown up; those that have get their last sound weights back.

        A batch's loss is measured before its step, so it never vouches for an epoch's last weights.
        """
        blown_up = self._exploded(loss)
        blown_up |= ~np.isfinite(sum(array.sum(axis=-1) for array in self._current))
        if last_epoch:
            blown_up |= self._scores_badly()
        if blown_up.any():
            self._restore(self._newer, blown_up)
            self._restore(self._older, blown_up & self._scores_badly())
        self._newer, self._older = self._older, self._newer
        for kept, array in zip(self._newer, self._current):
            kept[...] = array
        return blown_up

    def _restore(self, kept: list[Array], which: Array) -> None:
        for array, earlier in zip(self._current, kept):
            np.copyto(array, earlier, where=which[..., None])

    def _exploded(self, loss: ArrayLike) -> Array:
        return exploded(loss, self._first_loss, lambda: self._loss_of_zero_outputs)

    def _scores_badly(self) -> Array:
        """Whether the present weights give an exploded loss on a few rows, and then on all of them."""
        badly = np.full(self.network.stack, self._can_score)
        for data in (self.data.take(np.arange(min(len(self.data.x), 32))), self.data):
            if badly.any():
                loss = self.objective.evaluate(self.network, data)["loss"]
                badly &= self._exploded(loss)
        return badly

    @functools.cached_property
    def _loss_of_zero_outputs(self) -> float:
        """What a network that knows nothing scores: log(classes), or the targets' mean square."""
        tally = Tally(self.objective, self.data)
        for start in range(0, len(self.data.y), 4096):
            rows = slice(start, start + 4096)
            targets = self.objective.targets(self.data, rows, np.dtype(np.float64))
            tally.add(rows, np.zeros((len(targets), self.objective.width)), targets)
        return float(tally.means()["loss"])

    def warn_if_dead(self, last_values: list[Array]) -> None:
        """Given the values of the last batch, look closer at any ReLU layer that was silent on it."""
        for index in self._relus:
            if index + 1 >= len(last_values) or last_values[index + 1][:64].any():
                continue
            if not any(outputs.any() for _, outputs in self.network.infer(self.data.x, index + 1)):
                warnings.warn(
                    f"every ReLU of {self.network.architecture.describe(index)} is dead: it gives 0 on "
                    "all the training data and cannot learn; try another seed, a lower rate or leaky_relu",
                    DeadReLUWarning,
                    stacklevel=2,
                )
                self._relus = []  # once a fit is enough
                return

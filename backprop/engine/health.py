"""Notices, after each epoch, a network that has blown up or died."""

from __future__ import annotations

import warnings

import numpy as np

from backprop.engine.activations import ReLU
from backprop.engine.arrays import Array
from backprop.engine.network import Network
from backprop.engine.objective import Examples, Objective, Tally

EXPLOSION = 1000  # times an untrained network's loss


class DeadReLUWarning(UserWarning):
    """Every ReLU of a layer gives 0 on all the training data, so no gradient gets past it."""


class Health:
    """Watches one fit, and keeps the weights of its last sound epoch."""

    def __init__(self, network: Network, objective: Objective, data: Examples) -> None:
        self.network, self.objective, self.data = network, objective, data
        self._sound = network.theta.copy(), network.state.copy()
        self._relus = [i for i, step in enumerate(network.architecture.steps) if isinstance(step, ReLU)]

    def roll_back_if_diverged(self, loss: float | list[float], first_loss: Array) -> Array:
        """Whether each model has blown up; those that have get their last sound weights back."""
        losses, current = np.asarray(loss), (self.network.theta, self.network.state)
        sound = losses <= EXPLOSION * abs(first_loss)
        if not sound.all():  # the first batch may have been easy, or the network trained already
            sound |= losses <= max(1.0, EXPLOSION * self._loss_of_zero_outputs())
        sound &= np.isfinite(losses + sum(array.sum(axis=-1) for array in current))
        for array, kept in zip(current, self._sound):
            if not sound.all():
                np.copyto(array, kept, where=~sound[..., None])
            kept[...] = array
        return ~sound

    def _loss_of_zero_outputs(self) -> float:
        """What a network that knows nothing scores: log(classes), or the targets' mean square."""
        tally = Tally(self.objective, self.data)
        for start in range(0, len(self.data.y), 4096):
            rows = slice(start, start + 4096)
            targets = self.objective.targets(self.data, rows, np.dtype(np.float64))
            tally.add(rows, np.zeros((len(targets), self.objective.width)), targets)
        return abs(float(tally.means()["loss"]))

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

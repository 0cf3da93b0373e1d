"""Notices a network that has blown up, died, or learnt nothing."""

import functools
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, Shape
from backprop.engine.callbacks import History
from backprop.engine.losses import BinaryCrossentropy, Crossentropy, Loss
from backprop.errors import DivergenceError

EXPLOSION = 1000  # times an untrained network's loss
LIKELY_CAUSE = "is probably too high, or the inputs need scaling"  # of the learning rate
STEPS_TO_JUDGE = 100  # a shorter run is not expected to have learnt anything
ROWS_TO_JUDGE = 1000


class TrainingWarning(UserWarning):
    """Training ran, but something is wrong with the network that it made."""


class DeadReLUWarning(TrainingWarning):
    """Every ReLU of a layer gives 0 on all the training data, so no gradient gets past it."""


def exploded(loss: ArrayLike, first_loss: ArrayLike, untrained_loss: Callable[[], float]) -> Array:
    """Whether each loss is not finite, or is far beyond both the first one and an untrained network's."""
    losses = np.asarray(loss)
    finite, high = np.isfinite(losses), ~(losses <= np.fmax(1.0, EXPLOSION * np.abs(np.asarray(first_loss))))
    if (finite & high).any():  # the first batch may have been easy, or the network trained already
        high &= ~(losses <= EXPLOSION * abs(untrained_loss()))
    return ~finite | high


def divergence(epoch: int, rate: float) -> DivergenceError:
    """The error for an `epoch`, counted from 0, that `Health` has undone."""
    return DivergenceError(
        f"training diverged in epoch {epoch + 1} and is back at its last sound weights; "
        f"the learning rate, {rate:.3g}, {LIKELY_CAUSE}"
    )


class Health:
    """Watches one run, and keeps the weights of its last sound epoch. Set `first_loss` from its first batch.

    `weights()` gives the arrays being trained, each starting with the axes of `stack`.
    `present_loss(rows)` scores them on a slice of the training data; leave it out if that would mislead.
    """

    def __init__(
        self,
        weights: Callable[[], Sequence[Array]],
        untrained_loss: Callable[[], float],
        present_loss: Callable[[slice], ArrayLike] | None = None,
        stack: Shape = (),
    ) -> None:
        self.weights, self.present_loss, self.stack = weights, present_loss, stack
        self.untrained_loss = functools.cache(untrained_loss)
        self.first_loss: Any = None
        self._newer, self._older = ([array.copy() for array in weights()] for _ in range(2))

    def roll_back_if_diverged(self, loss: ArrayLike, last_epoch: bool) -> Array:
        """Whether each model has blown up; those that have get their last sound weights back.

        A batch's loss is measured before its step, so it never vouches for an epoch's last weights.
        """
        blown_up = exploded(loss, self.first_loss, self.untrained_loss)
        for array in self.weights():
            blown_up |= ~np.isfinite(array.reshape(*self.stack, array.size // blown_up.size).sum(axis=-1))
        if last_epoch:
            blown_up |= self._scores_badly()
        if blown_up.any():
            self._restore(self._newer, blown_up)
            self._restore(self._older, blown_up & self._scores_badly())
        self._newer, self._older = self._older, self._newer
        for kept, array in zip(self._newer, self.weights(), strict=True):
            kept[...] = array
        return blown_up

    def _restore(self, kept: list[Array], which: Array) -> None:
        for array, earlier in zip(self.weights(), kept, strict=True):
            array[which] = earlier[which]

    def _scores_badly(self) -> Array:
        """Whether the present weights give an exploded loss on a few rows, and then on all of them."""
        badly = np.full(self.stack, self.present_loss is not None)
        for rows in (slice(32), slice(None)):
            if self.present_loss is not None and badly.any():
                badly &= exploded(self.present_loss(rows), self.first_loss, self.untrained_loss)
        return badly


def warn_if_dead(layer: str, outputs: Iterable[Array]) -> bool:
    """Warn if a layer of ReLUs gives only zeros in `outputs`, which cover all the training data."""
    if any(piece.any() for piece in outputs):
        return False
    warnings.warn(
        f"every ReLU of {layer} is dead: it gives 0 on all the training data and cannot learn; "
        "try another seed, a lower rate or leaky_relu",
        DeadReLUWarning,
        stacklevel=2,
    )
    return True


def warn_if_at_chance(
    loss: Loss,
    history: History,
    count: int,
    batch_size: int,
    targets_of: Callable[[Array], Array],
    outputs_of: Callable[[Array], Array],
) -> None:
    """Warn if a run on `count` rows has ended no better than giving them all the same answer.

    The two functions take row numbers, and give those rows' values as the loss takes them.
    """
    if len(history.epoch) * count / batch_size < STEPS_TO_JUDGE:
        return
    rows = np.random.default_rng(0).choice(count, min(count, ROWS_TO_JUDGE), replace=False)
    targets, last_loss = targets_of(rows), history["loss"][-1]
    guess = shares = targets.mean(axis=0)
    has_classes = isinstance(loss, Crossentropy) and not isinstance(loss, BinaryCrossentropy)
    if isinstance(loss, Crossentropy):  # it takes logits
        guess = np.log(shares + 1e-9) - (0 if has_classes else np.log(1 - shares + 1e-9))
    chance = loss.value(np.tile(guess, (len(targets), 1)), targets).mean()
    if last_loss < chance - 0.1 * abs(chance) or (targets == targets[0]).all():
        return
    outputs = outputs_of(rows)
    right = np.mean(outputs.argmax(axis=1) == targets.argmax(axis=1))
    if has_classes and right > shares.max() + 1 / math.sqrt(len(targets)):  # by over two standard errors
        return
    if (ours := loss.value(outputs, targets).mean()) >= chance - 0.01 * abs(chance):
        warnings.warn(
            f"training ended no better than chance: the loss is {ours:.4g}, and giving every row the same "
            f"answer scores {chance:.4g}; backprop.diagnose(model, x, y) may show why",
            TrainingWarning,
            stacklevel=2,
        )

"""Trains K models that differ only in their learning rate, as one network with a leading axis of K.

They share each batch and each NumPy call, so a sweep of small networks runs several times as fast.
Each model's arithmetic is the same whatever its companions.
"""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from backprop.engine import health
from backprop.engine.arrays import Array, Logs
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.engine.optimizers import Optimizer
from backprop.engine.stepper import Stepper
from backprop.engine.training import Trainer


class _Steppers(Stepper):
    """A stepper for each model. A rate is now K numbers."""

    def __init__(self, optimizer: Optimizer, network: Network, rate_factors: Sequence[float]) -> None:
        self.optimizer, self.rate_factors, self.steps = optimizer, rate_factors, 0
        self.each = [Stepper(optimizer, network, model) for model in np.ndindex(network.stack)]

    def step(self, rate: Any) -> None:
        self.steps += 1
        for stepper, own_rate in zip(self.each, rate, strict=True):
            stepper.step(own_rate)

    def rates(self, times: Sequence[float], epochs: int) -> Array:
        return np.outer(super().rates(times, epochs), self.rate_factors)

    @contextlib.contextmanager
    def stepping(self, frozen: Collection[int] = ()) -> Iterator[None]:
        with contextlib.ExitStack() as blocks:
            for stepper in self.each:
                blocks.enter_context(stepper.stepping(frozen))
            yield


class StackTrainer(Trainer):
    """`rate_factors` multiplies the learning rate for each model, and each log holds K numbers.

    `diverged` says which models have blown up. Training goes on for as long as one has not, and
    gives no warnings: the scores tell.
    """

    stepper: _Steppers
    gives_warnings = False

    def __init__(
        self, network: Network, objective: Objective, optimizer: Optimizer, rate_factors: Sequence[float]
    ) -> None:
        super().__init__(network, objective, optimizer, _Steppers(optimizer, network, rate_factors))
        self.diverged = np.zeros(network.stack, bool)

    def _recover(self, blown_up: Array, epoch: int, logs: Logs) -> None:
        for model in np.flatnonzero(blown_up):
            self.stepper.each[model].restart()
        self.diverged |= blown_up
        if self.diverged.all():
            raise health.divergence(epoch, min(logs["learning_rate"]))

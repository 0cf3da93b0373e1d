"""Mini-batch gradient descent. `Trainer.step` is the whole of it; `fit` calls it for each batch."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from backprop.engine import health
from backprop.engine.arrays import Array, Logs
from backprop.engine.callbacks import Callback, History, Loop
from backprop.engine.layers.activations import ReLU
from backprop.engine.network import Network, Pass
from backprop.engine.objective import Objective
from backprop.engine.optimizers import Optimizer
from backprop.engine.statistics import Statistics
from backprop.engine.stepper import Stepper
from backprop.engine.training_data import Examples
from backprop.engine.tuning.batches import Batches
from backprop.errors import BackpropError, whole_number


class Trainer:
    """Trains one network. The optimiser's running values, in `stepper`, carry over between fits."""

    gives_warnings = True  # of dead layers, and of ending at chance

    def __init__(
        self, network: Network, objective: Objective, optimizer: Optimizer, stepper: Any = None
    ) -> None:
        if not network.theta.size:
            raise BackpropError("the network has nothing to train; add a Dense layer")
        self.network, self.objective, self.optimizer = network, objective, optimizer
        self.stepper: Stepper = stepper or Stepper(optimizer, network)
        self.stop_training = False
        self.history = History()

    def step(self, run: Pass, x: Array, targets: Array, shares: Array, rate: Any) -> None:
        """Train on one batch. `shares` is each row's part in the batch's mean loss: 1 / rows.

        Only `shares` times `rate` matters to SGD, so `Batches` may move the rate into the shares.
        """
        outputs = run.forward(x)
        delta = self.objective.loss.gradient(outputs, targets)
        delta *= shares
        run.backward(delta)
        for regularizer, weights, gradient in self.network.penalties:
            gradient += regularizer.gradient(weights)
        self.stepper.step(rate)

    def fit(
        self,
        data: Examples,
        batch_size: int,
        epochs: int,
        rng: np.random.Generator,
        *,
        shuffle: bool = True,
        validation: Examples | None = None,
        callbacks: Sequence[Callback] = (),
        model: Any = None,
        initial_epoch: int = 0,
    ) -> History:
        """Train from `initial_epoch` up to `epochs`. Callbacks see `model`, by default this trainer."""
        network, objective, rows = self.network, self.objective, len(data.x)
        batch_size = min(whole_number("batch_size", batch_size), rows)
        mix = shuffle and batch_size < rows  # the order within a single batch is immaterial
        loop = Loop(self if model is None else model, [*callbacks], epochs, initial_epoch)
        batches = Batches(network, objective, self.stepper, data, batch_size, rng)
        statistics = Statistics(network, data.x, batch_size, 0 if initial_epoch else self.stepper.steps)
        watch = health.Health(
            lambda: (network.theta, network.state),
            lambda: objective.loss_of_zero_outputs(data),
            lambda part: objective.evaluate(network, data.take(part))["loss"],
            network.stack,
        )
        may_warn = self.gives_warnings

        with network.threads(batch_size), loop.running():
            for _ in loop:
                order = rng.permutation(rows) if mix else np.arange(rows)
                with self._stepping(statistics):
                    for batch in batches.of(order, loop):  # the next `batch_size` rows of `order`
                        self.step(*batch)

                logs = batches.logs()
                watch.first_loss = batches.first_loss
                self._recover(watch.roll_back_if_diverged(logs["loss"], loop.in_last_epoch), loop.epoch, logs)
                if may_warn and warn_if_dead(network, batches.last_values, data.x):
                    may_warn = False  # once a fit is enough
                if validation is not None:
                    scores = objective.evaluate(network, validation)
                    logs.update({f"val_{name}": value for name, value in scores.items()})
                loop.end_epoch(logs)
            if self.gives_warnings and data.weight is None:  # weights change what the best single answer is
                self._warn_if_at_chance(data, loop.history, batch_size)
        return loop.history

    @contextlib.contextmanager
    def _stepping(self, statistics: Statistics) -> Iterator[None]:
        """An epoch's steps. However they end, batch normalisation is then measured on the new weights."""
        before = self.stepper.steps
        try:
            with self.stepper.stepping(self.network.architecture.frozen()):
                yield
        finally:
            if self.stepper.steps > before:
                statistics.measure()

    def _warn_if_at_chance(self, data: Examples, history: History, batch_size: int) -> None:
        network, objective = self.network, self.objective

        def outputs_of(rows: Array) -> Array:
            return network.predict(data.x[rows], depth=objective.depth).reshape(len(rows), -1)

        targets_of = partial(objective.targets, data, dtype=network.dtype)
        health.warn_if_at_chance(objective.loss, history, len(data.x), batch_size, targets_of, outputs_of)

    def _recover(self, blown_up: Array, epoch: int, logs: Logs) -> None:
        if blown_up:
            self.stepper.restart()
            raise health.divergence(epoch, logs["learning_rate"])


def warn_if_dead(network: Network, last_values: list[Array], x: Array) -> bool:
    """Look closer, on all of x, at any ReLU layer that was silent in a `Chain`'s `last_values`."""
    for index, (step, outputs) in enumerate(zip(network.architecture.steps, last_values[1:], strict=False)):
        if isinstance(step, ReLU) and not outputs[:64].max(initial=0) > 0:
            on_all_rows = (piece for _, piece in network.infer(x, index + 1))
            if health.warn_if_dead(network.architecture.describe(index), on_all_rows):
                return True
    return False

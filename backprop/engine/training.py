"""The one epoch loop."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, buffer
from backprop.engine.callbacks import Callback, History
from backprop.engine.examples import Examples
from backprop.engine.health import LIKELY_CAUSE, Health
from backprop.engine.network import Network, Pass
from backprop.engine.objective import Logs, Objective, Tally
from backprop.engine.optimizers import Optimizer
from backprop.engine.stepper import Stepper
from backprop.errors import BackpropError, DivergenceError, whole_number

# Batches run in blocks. Whatever need not happen between two steps (fetching targets, adding up
# the loss) happens once a block, on arrays of about this many numbers.
BLOCK_FLOATS = 2**15

# (rows of the data, their targets, a factor for each output) -> the outputs; fills in the gradient.
Gradient = Callable[[Array, Array, Array], Array]


class Trainer:
    """Mini-batch gradient descent on one network. The optimiser's state carries over between fits.

    For a stack of K models, `rate_factors` multiplies the learning rate for each, and `diverged`
    says which have blown up: training goes on for as long as one has not.
    """

    runs_the_network = True  # False where `gradient_function` computes with other code than its layers

    def __init__(
        self,
        network: Network,
        objective: Objective,
        optimizer: Optimizer,
        rate_factors: Sequence[float] | None = None,
    ) -> None:
        if not network.theta.size:
            raise BackpropError("the network has nothing to train; add a Dense layer")
        self.network, self.objective, self.optimizer = network, objective, optimizer
        tensors = [tensor for work in network.workspaces() for tensor in work.grads]
        self.stepper = Stepper(optimizer, network.theta, network.gradient, tensors, rate_factors)
        self.diverged = np.zeros(network.stack, bool)
        self.stop_training = False
        self.history = History()
        self.last_pass: Pass | None = None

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
    ) -> History:
        """Train for `epochs`. Callbacks see `model`, by default this trainer, and may stop it."""
        batch_size = min(whole_number("batch_size", batch_size), len(data.x))
        epochs = whole_number("epochs", epochs, minimum=0)
        model = self if model is None else model
        model.stop_training = False
        callbacks = [*callbacks, history := History()]
        fit = _Fit(self, data, batch_size, epochs, rng)
        mix = shuffle and batch_size < len(data.x)  # the order within a single batch is immaterial
        with contextlib.ExitStack() as ending:
            for callback in callbacks:
                callback.model = model
                callback.on_train_begin({})
                ending.callback(callback.on_train_end, {})
            for epoch in range(epochs):
                for callback in callbacks:
                    callback.on_epoch_begin(epoch, {})
                order = rng.permutation(len(data.x)) if mix else np.arange(len(data.x))
                # We judge by the values, not by warnings, which some BLAS builds raise falsely.
                with np.errstate(all="ignore"):
                    logs = fit.epoch(epoch, order, callbacks)
                if validation is not None:
                    scores = self.objective.evaluate(self.network, validation)
                    logs.update({f"val_{name}": value for name, value in scores.items()})
                for callback in callbacks:
                    callback.on_epoch_end(epoch, logs)
                if model.stop_training:
                    break
        return history

    def gradient_function(self, x: Array, size: int, rng: np.random.Generator) -> Gradient:
        """Backpropagation for batches of `size` rows of x."""
        run = Pass(self.network, size, self.objective.depth, rng)
        loss_gradient = self.objective.loss.gradient
        batch = buffer((size, *x.shape[1:]), self.network.dtype)
        gathered = batch if x.dtype == batch.dtype else buffer(batch.shape, x.dtype)

        def gradient(rows: Array, targets: Array, scale: Array) -> Array:
            x.take(rows, 0, gathered, "clip")  # "clip" lets NumPy write straight into the buffer
            if gathered is not batch:
                batch[...] = gathered
            outputs = run.forward(batch)
            delta = loss_gradient(outputs, targets)
            delta *= scale
            run.backward(delta)
            self.last_pass = run
            return outputs

        return gradient


class _Fit:
    """One call of `Trainer.fit`: its data, and the buffers for its batches."""

    def __init__(
        self, trainer: Trainer, data: Examples, batch_size: int, epochs: int, rng: np.random.Generator
    ) -> None:
        self.trainer, self.data, self.batch_size, self.epochs = trainer, data, batch_size, epochs
        self.health = Health(trainer.network, trainer.objective, data, trainer.runs_the_network)
        sizes = {batch_size, len(data.x) % batch_size} - {0}
        self.gradients = {size: trainer.gradient_function(data.x, size, rng) for size in sizes}

    def epoch(self, epoch: int, order: Array, callbacks: Sequence[Callback]) -> Logs:
        """A step for each batch of the rows in `order`."""
        stepper, tally = self.trainer.stepper, Tally(self.trainer.objective, self.data)
        stepper.prepare()
        for start, stop in self._blocks():
            size = min(self.batch_size, stop - start)
            rates = stepper.rates([epoch + row / len(order) for row in range(start, stop, size)], self.epochs)
            rows = order[start:stop]
            outputs, targets = self._steps(rows.reshape(-1, size), rates)
            self.health.see(outputs[..., :size, :], targets[:size])
            tally.add(rows, outputs, targets)
            for callback in callbacks:
                callback.on_progress(stop / len(order))
        logs = {**tally.means(), "learning_rate": stepper.logged(rates[-1])}
        self._check(epoch, logs)
        return logs

    def _blocks(self) -> Iterable[tuple[int, int]]:
        """Where each block of equal batches starts and stops. A short last batch is a block of its own."""
        x, size = self.data.x, self.batch_size
        floats_a_row = max(self.trainer.objective.width, x[0].size // 64)  # heavy rows report progress sooner
        block = size * (1 + BLOCK_FLOATS // (size * floats_a_row))
        whole = len(x) - len(x) % size
        edges = sorted({*range(0, whole, block), whole, len(x)})
        return zip(edges, edges[1:])

    def _steps(self, batches: Array, rates: list[float]) -> tuple[Array, Array]:
        """Gradient descent on `batches`, (steps, size) row numbers. Returns their outputs and targets."""
        network, objective, stepper = self.trainer.network, self.trainer.objective, self.trainer.stepper
        steps, size = batches.shape
        targets = objective.targets(self.data, batches.ravel(), network.dtype)
        shares = (
            np.full((steps, 1), 1 / size) if self.data.weight is None else self.data.weight[batches] / size
        )
        factors, step_rates = stepper.plan(shares, rates)
        outputs = np.empty((*network.stack, steps, size, objective.width), network.dtype)
        scales = np.empty_like(outputs)  # spread out in full, since a step would be slowed by broadcasting
        scales[...] = factors[..., None].astype(network.dtype)

        gradient, step = self.gradients[size], stepper.step
        by_step = targets.reshape(steps, size, -1), scales.swapaxes(0, -3), outputs.swapaxes(0, -3)
        for rows, rate, target, scale, output in zip(batches, step_rates, *by_step):
            output[...] = gradient(rows, target, scale)
            step(rate)
        return outputs.reshape(*network.stack, steps * size, -1), targets

    def _check(self, epoch: int, logs: Logs) -> None:
        trainer = self.trainer
        blown_up = self.health.roll_back_if_diverged(logs["loss"], epoch + 1 == self.epochs)
        if blown_up.any():
            trainer.stepper.restart(blown_up)
            trainer.diverged |= blown_up
            if trainer.diverged.all():
                trainer.stepper.steps = 0
                raise DivergenceError(
                    f"training diverged in epoch {epoch + 1} and is back at its last sound weights; "
                    f"the learning rate, {np.min(logs['learning_rate']):.3g}, {LIKELY_CAUSE}"
                )
        if trainer.last_pass is not None and not trainer.network.stack:
            self.health.warn_if_dead(trainer.last_pass.values)

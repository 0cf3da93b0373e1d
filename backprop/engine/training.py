"""The one epoch loop."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, buffer
from backprop.engine.callbacks import Callback, History
from backprop.engine.health import Health
from backprop.engine.network import Network, Pass
from backprop.engine.objective import Examples, Logs, Objective, Tally
from backprop.engine.optimizers import Optimizer
from backprop.engine.stepper import Stepper
from backprop.errors import BackpropError, DivergenceError, real_number, whole_number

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
        self.stepper = Stepper(optimizer, network.theta, network.gradient, tensors)
        self.rate_factors = None if rate_factors is None else np.array(rate_factors, network.dtype)[:, None]
        self.diverged = np.zeros(network.stack, bool)
        self.stop_training = False
        self.history = History()
        self.last_pass: Pass | None = None
        self._first_loss: Array | None = None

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
        self._first_loss = None
        health = Health(self.network, self.objective, data, self.runs_the_network)
        sizes = {batch_size, len(data.x) % batch_size} - {0}
        gradients = {size: self.gradient_function(data.x, size, rng) for size in sizes}
        with contextlib.ExitStack() as ending:
            for callback in callbacks:
                callback.model = model
                callback.on_train_begin({})
                ending.callback(callback.on_train_end, {})
            for epoch in range(epochs):
                for callback in callbacks:
                    callback.on_epoch_begin(epoch, {})
                mix = shuffle and batch_size < len(data.x)  # the order within a single batch is immaterial
                order = rng.permutation(len(data.x)) if mix else np.arange(len(data.x))
                # We judge by the values, not by warnings, which some BLAS builds raise falsely.
                with np.errstate(all="ignore"):
                    logs = self._epoch(data, order, batch_size, gradients, epoch, epochs, callbacks)
                    self._check(health, epoch, epochs, logs)
                if validation is not None:
                    logs.update({f"val_{name}": value for name, value in self.evaluate(validation).items()})
                for callback in callbacks:
                    callback.on_epoch_end(epoch, logs)
                if model.stop_training:
                    break
        return history

    def evaluate(self, data: Examples) -> Logs:
        return self.objective.evaluate(self.network, data)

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

    def _epoch(
        self,
        data: Examples,
        order: Array,
        batch_size: int,
        gradients: dict[int, Gradient],
        epoch: int,
        epochs: int,
        callbacks: Sequence[Callback],
    ) -> Logs:
        self.stepper.prepare()
        tally = Tally(self.objective, data)
        floats_a_row = max(self.objective.width, data.x[0].size // 64)  # heavy rows report progress sooner
        block = batch_size * (1 + BLOCK_FLOATS // (batch_size * floats_a_row))
        whole = len(order) - len(order) % batch_size
        edges = sorted({*range(0, whole, block), whole, len(order)})  # a short last batch is its own block
        for start, stop in zip(edges, edges[1:]):
            size = min(batch_size, stop - start)
            rates = self._rates([epoch + row / len(order) for row in range(start, stop, size)], epochs)
            self._block(data, order[start:stop].reshape(-1, size), rates, gradients[size], tally)
            for callback in callbacks:
                callback.on_progress(stop / len(order))
        last_rate = rates[-1] if self.rate_factors is None else (rates[-1] * self.rate_factors[:, 0]).tolist()
        return {**tally.means(), "learning_rate": last_rate}

    def _rates(self, times: list[float], epochs: int) -> list[float]:
        rate = self.optimizer.learning_rate
        if callable(rate):
            return [real_number("the schedule's rate", rate(time, epochs)) for time in times]
        return [real_number("learning_rate", rate)] * len(times)

    def _block(
        self, data: Examples, batches: Array, rates: list[float], gradient: Gradient, tally: Tally
    ) -> None:
        """One step for each row of `batches`, which is (steps, batch size) and holds row numbers."""
        dtype, stack = self.network.dtype, self.network.stack
        steps, size = batches.shape
        targets = self.objective.targets(data, batches.ravel(), dtype)
        outputs = np.empty((*stack, steps, size, self.objective.width), dtype)

        # Each row's part in its batch's mean loss, times the rate if the optimiser lets us fold that in.
        share = np.full((steps, 1), 1 / size) if data.weight is None else data.weight[batches] / size
        step_rates: Sequence[Any] = rates
        if self.stepper.folds_rate:
            share, step_rates = share * np.array(rates)[:, None], [None] * steps
            if self.rate_factors is not None:
                share = share * self.rate_factors[:, None]
        elif self.rate_factors is not None:
            step_rates = [rate * self.rate_factors for rate in rates]
        scales = np.empty_like(outputs)
        scales[...] = share[..., None].astype(dtype)

        by_step = (targets.reshape(steps, size, -1), scales.swapaxes(0, -3), outputs.swapaxes(0, -3))
        step = self.stepper.step
        for rows, rate, target, scale, output in zip(batches, step_rates, *by_step):
            output[...] = gradient(rows, target, scale)
            step(rate)

        outputs = outputs.reshape(*stack, steps * size, -1)
        if self._first_loss is None:
            self._first_loss = np.mean(
                self.objective.loss.value(outputs[..., :size, :], targets[:size]), axis=-1
            )
        tally.add(batches.ravel(), outputs, targets)

    def _check(self, health: Health, epoch: int, epochs: int, logs: Logs) -> None:
        assert self._first_loss is not None
        blown_up = health.roll_back_if_diverged(logs["loss"], self._first_loss, epoch + 1 == epochs)
        if blown_up.any():
            for slot in self.stepper.slots:
                slot[blown_up] = 0
            self.diverged |= blown_up
            if self.diverged.all():
                self.stepper.steps = 0
                rate = np.min(logs["learning_rate"])
                raise DivergenceError(
                    f"training diverged in epoch {epoch + 1} and is back at its last sound weights; "
                    f"the learning rate, {rate:.3g}, is probably too high, or the inputs need scaling"
                )
        if self.last_pass is not None and not self.network.stack:
            health.warn_if_dead(self.last_pass.values)

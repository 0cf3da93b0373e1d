"""Serves a fit's batches, doing as little as it can between two steps.

A small network's step is a few dozen NumPy calls of about a microsecond each. So buffers are made once,
and targets are fetched, and the loss added up, once for a block of batches.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Logs, buffer
from backprop.engine.callbacks import Loop
from backprop.engine.configurable import is_ours
from backprop.engine.network import Network, Pass
from backprop.engine.objective import Objective, Tally
from backprop.engine.optimizers import SGD
from backprop.engine.stepper import Stepper
from backprop.engine.training_data import Examples

BLOCK_FLOATS = 2**15  # in a block's outputs

type Batch = tuple[Pass, Array, Array, Array, Any]  # the arguments of `Trainer.step`


class Batches:
    last_values: list[Array]  # of the latest batch: its input, then each step's output

    def __init__(
        self,
        network: Network,
        objective: Objective,
        stepper: Stepper,
        data: Examples,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        self.network, self.objective, self.stepper = network, objective, stepper
        self.data, self.size = data, size
        self._rng = rng
        self._runs: dict[int, Pass] = {}  # by batch size
        self._gathered = buffer((size, *data.x.shape[1:]), data.x.dtype)
        same_type = data.x.dtype == network.dtype
        self._x = self._gathered if same_type else buffer(self._gathered.shape, network.dtype)
        self.first_loss: Any = None  # of the fit's first batch

    def of(self, order: Array, loop: Loop) -> Iterator[Batch]:
        """One epoch's batches, of the rows in `order`. Take a step on each before asking for the next."""
        self._tally = Tally(self.objective, self.data)
        for start, stop in self._blocks():
            size = min(self.size, stop - start)
            times = [loop.epoch + row / len(order) for row in range(start, stop, size)]
            self._rates = self.stepper.rates(times, loop.epochs)
            yield from self._block(order[start:stop].reshape(-1, size))
            loop.progress(stop / len(order))

    def logs(self) -> Logs:
        """The epoch's mean loss and metrics, and its last rate."""
        return {**self._tally.means(), "learning_rate": self._rates[-1].tolist()}

    def _blocks(self) -> Iterable[tuple[int, int]]:
        """Where each block of equal batches starts and stops. A short last batch is a block of its own."""
        x, size = self.data.x, self.size
        floats_a_row = max(self.objective.width, x[0].size // 64)  # heavy rows report progress sooner
        block = size * (1 + BLOCK_FLOATS // (size * floats_a_row))
        whole = len(x) - len(x) % size
        edges = sorted({*range(0, whole, block), whole, len(x)})
        return itertools.pairwise(edges)

    def _block(self, batches: Array) -> Iterator[Batch]:
        """`batches` is (steps, size) row numbers."""
        network, (steps, size) = self.network, batches.shape
        run = self._run_for(size)
        take, gathered, x = self.data.x.take, self._gathered[:size], self._x[:size]
        targets = self.objective.targets(self.data, batches.ravel(), network.dtype)
        outputs = np.empty((*network.stack, steps, size, self.objective.width), network.dtype)
        shares, rates = self._shares_and_rates(batches)
        by_step = targets.reshape(steps, size, -1), shares, rates, outputs.swapaxes(0, -3)
        converts, penalty = x.dtype != gathered.dtype, 0.0
        for rows, target, share, rate, output in zip(batches, *by_step, strict=False):
            take(rows, axis=0, out=gathered, mode="clip")  # "clip" lets NumPy write straight into `out`
            if converts:
                x[...] = gathered
            if network.penalties:
                penalty += size * network.penalty()
            yield run, x, target, share, rate
            output[...] = run.values[-1]
        self.last_values = run.values
        outputs = outputs.reshape(*network.stack, steps * size, -1)
        if self.first_loss is None:
            self.first_loss = np.mean(self.objective.loss.value(outputs[..., :size, :], targets[:size]), -1)
        self._tally.add(batches.ravel(), outputs, targets, penalty)

    def _run_for(self, size: int) -> Pass:
        if size not in self._runs:
            if not self.network.is_worth_keeping(self.size):
                self._runs, self.last_values = {}, []
            self._runs[size] = Pass(self.network, size, self.objective.depth, self._rng, flat=True)
        return self._runs[size]

    def _shares_and_rates(self, batches: Array) -> tuple[Array, list[Any]]:
        """For each step, what to multiply the loss's gradient by, and the rate to step at.

        Backpropagation is linear in that gradient, so SGD's rate can multiply those few numbers
        instead of every weight's gradient; the step is then taken at rate 1.
        """
        network, optimizer, weight = self.network, self.stepper.optimizer, self.data.weight
        steps, size = batches.shape
        shares = np.full((steps, 1), 1 / size) if weight is None else weight[batches] / size
        shares, rates = shares.reshape(steps, *(1 for _ in network.stack), -1), self._rates
        clips = optimizer.clipnorm or optimizer.global_clipnorm
        # A user's own layer might add a term of its own to the gradient.
        is_linear = all(is_ours(type(step)) for step in network.architecture.steps)
        is_sgd = type(optimizer).update is SGD.update and not optimizer.by_tensor
        if is_sgd and is_linear and not (clips or network.penalties):
            shares, rates = shares * rates[..., None], np.ones_like(rates)
        spread = np.empty((steps, *network.stack, size, self.objective.width), network.dtype)
        spread[...] = shares[..., None].astype(network.dtype)  # in full, as broadcasting would slow a step
        return spread, rates.tolist()

"""Runs a composed loss through the engine's epoch loop."""

from __future__ import annotations

import functools
import operator

import numpy as np

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array
from backprop.engine.examples import Examples
from backprop.engine.health import LIKELY_CAUSE
from backprop.engine.losses import Loss
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.engine.training import Trainer
from backprop.errors import BackpropError, DivergenceError
from backprop.lenses.combinators import Parallel
from backprop.lenses.composition import Rope
from backprop.lenses.losses import LossLayer
from backprop.lenses.optimizers import LensOptimizer
from backprop.lenses.primitives import add
from backprop.lenses.smooth import Para, Smooth
from backprop.lenses.steps import tensors


def split(loss: Para) -> tuple[Para, Smooth]:
    """`model` and `score` such that loss = model @ identity(k) >> score, as the engine wants them.

    A loss of any other form is a model with one output, and its score adds a target of 0.
    """
    first, *rest = loss.steps
    if isinstance(first.layer, Parallel) and first.parameters == loss.parameters:
        *before, targets = first.layer.factors.items
        model = functools.reduce(operator.matmul, before)
        if not targets.steps and targets.source and model.source:
            return model, Smooth(0, first.layer.target, 1, Rope(*rest))
    return loss, add(1)


class Score(Loss):
    """A smooth map (outputs, targets) -> ℝ, as the loss that the engine trains on."""

    def __init__(self, score: Smooth, width: int) -> None:
        self._run = score.run()
        only = score.steps[0].layer if len(score.steps) == 1 else None
        self._known = only if isinstance(only, LossLayer) and only.n == width else None

    def value(self, outputs: Array, targets: Array) -> Array:
        # A lens reports its loss through `get`, and `fit` judges it, so the loop need not add it up.
        return np.zeros(outputs.shape[:-1])

    def gradient(self, outputs: Array, targets: Array) -> Array:
        if self._known:
            return self._known.training_gradient(outputs, targets)
        loss = self._run.forward(np.concatenate([outputs, targets], axis=1))
        return self._run.backward(np.ones_like(loss))[:, : outputs.shape[1]].copy()

    def check_targets(self, y: Array) -> None:
        if self._known:
            try:
                self._known.loss.check(y, self._known.n, "y")
            except BackpropError as error:
                raise BackpropError(f"in examples, whose rows are x and then y: {error}") from error


class Training:
    """A loss and its own copy of the examples, (rows, loss.source)."""

    def __init__(self, loss: Para, examples: Array) -> None:
        self._model, self._score = model, score = split(loss)
        self._labelled = model is not loss
        y = examples[:, model.source :] if self._labelled else np.zeros((len(examples), 1))
        self._data = Examples(examples[:, : model.source].copy(), y.astype(np.float64))
        Score(score, model.target).check_targets(self._data.y)
        self._architecture = Architecture([step.layer for step in model.steps], (model.source,))

        # The engine orders and pads its parameters for speed. This is where each of ours lies among them.
        layout = self._architecture.parameters
        self._places = np.empty(loss.parameters, np.intp)
        for ours, theirs in zip(tensors(model.steps, self._places), layout.views(np.arange(layout.size))):
            for tensor, places in zip(ours, theirs):
                tensor[...] = places

    def batches(self, size: int) -> list[tuple[Array, Array]]:
        """Views of x and y, `size` rows at a time."""
        x, y, _ = self._data
        return [(x[start : start + size], y[start : start + size]) for start in range(0, len(x), size)]

    def joined(self, x: Array, y: Array) -> Array:
        """A batch as the one long vector that it was cut from."""
        return (np.concatenate([x, y], axis=1) if self._labelled else x).ravel()

    def mean_loss(self, theta: Array) -> Array:
        total = np.zeros_like(theta[:1])
        for x, y in self.batches(self._architecture.inference_rows):
            outputs = self._model.apply(theta, x.astype(theta.dtype, copy=False).view(type(theta)))
            total += self._score.run().forward(np.concatenate([outputs, y], axis=1)).sum(axis=0)
        return total / len(self._data.x)

    def epoch(self, optimizer: LensOptimizer, state: Array, batch_size: int) -> Array:
        """The optimiser's state after one update for each batch, in order."""
        t, slots, theta = optimizer.unpack(state)
        network = Network(self._architecture)
        objective = Objective(self._architecture, Score(self._score, self._model.target))
        trainer = Trainer(network, objective, optimizer.rule)
        stepper, places = trainer.stepper, self._places
        stepper.steps = t - 1
        for theirs, ours in zip([network.theta, *stepper.slots], [theta, *slots]):
            theirs[places] = ours
        try:
            trainer.fit(self._data, batch_size, 1, np.random.default_rng(0), shuffle=False)
        except DivergenceError:
            raise DivergenceError(
                f"the parameters are no longer finite; the learning rate {LIKELY_CAUSE}"
            ) from None
        return optimizer.pack(stepper.steps + 1, [s[places] for s in stepper.slots], network.theta[places])

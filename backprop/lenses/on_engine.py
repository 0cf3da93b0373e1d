"""An epoch in the engine's buffers: the same updates as the composite lens makes, but sooner."""

import functools
import operator
from typing import cast

import numpy as np

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array
from backprop.engine.network import Network, Pass
from backprop.engine.stepper import Stepper
from backprop.engine.training import warn_if_dead
from backprop.lenses.combinators import LastFirst, Parallel
from backprop.lenses.composition import Rope
from backprop.lenses.losses import LossLayer
from backprop.lenses.optimizers import LensOptimizer
from backprop.lenses.primitives import identity
from backprop.lenses.smooth import Para, Smooth
from backprop.lenses.steps import Run, tensors


def _model_and_score(loss: Para) -> tuple[Para, Smooth]:
    """The two parts of `model @ identity(k) >> score`. Any other loss is all model, with k = 0."""
    first, *rest = loss.steps
    if isinstance(first.layer, Parallel) and first.parameters == loss.parameters:
        *before, targets = cast("list[Para]", first.layer.factors.items)
        if not targets.steps:
            return functools.reduce(operator.matmul, before), Smooth(0, first.layer.target, 1, Rope(*rest))
    return loss, identity(1)


class Training:
    """A loss and its own copy of the examples, (rows, loss.source)."""

    def __init__(self, loss: Para, examples: Array) -> None:
        self.model, self.score = model, score = _model_and_score(loss)
        self.x, self.y = examples[:, : model.source].copy(), examples[:, model.source :].astype(np.float64)
        only = score.steps[0].layer if len(score.steps) == 1 else None
        self.ready_made = only if isinstance(only, LossLayer) and only.n == model.target else None
        if self.ready_made:
            self.ready_made.loss.check(self.y, model.target, "each example is x and then y, and y")
        steps, order = model.steps, np.arange(loss.parameters)
        if len(steps) == 1 and isinstance(reordered := steps[0].layer, LastFirst):
            steps, order = reordered.f.steps, reordered.order
        self.architecture = Architecture([step.layer for step in steps], (model.source,))

        # The engine orders and pads its parameters for speed. This is where each of ours lies among them.
        layout = self.architecture.parameters
        self.places = np.empty(loss.parameters, np.intp)
        for ours, theirs in zip(tensors(steps, order), layout.views(np.arange(layout.size)), strict=True):
            for indices, places in zip(ours, theirs, strict=True):
                self.places[indices] = places

    def batches(self, size: int) -> list[tuple[Array, Array]]:
        """Views of x and y, `size` rows at a time."""
        return [(self.x[i : i + size], self.y[i : i + size]) for i in range(0, len(self.x), size)]

    def mean_loss(self, theta: Array) -> Array:
        total = np.zeros_like(theta[:1])
        for x, y in self.batches(self.architecture.inference_rows):
            outputs = self.model.apply(theta, x.astype(theta.dtype, copy=False).view(type(theta)))
            total += self.score.run().forward(np.concatenate([outputs, y], axis=1)).sum(axis=0)
        return total / len(self.x)

    def epoch(self, optimizer: LensOptimizer, state: Array, batch_size: int) -> Array:
        """The optimiser's state after one update for each batch, in order."""
        t, slots, theta = optimizer.unpack(state)
        network, rule, places = Network(self.architecture), optimizer.rule, self.places
        stepper = Stepper(rule, network)
        stepper.steps = t - 1
        for theirs, ours in zip([network.theta, *stepper.slots], [theta, *slots], strict=True):
            theirs[places] = ours

        chain_for, score = functools.cache(lambda rows: Pass(network, rows)), self.score.run()
        with network.threads(batch_size), np.errstate(all="ignore"):  # `fit` judges by the values
            for x, y in self.batches(batch_size):
                chain = chain_for(len(x))
                outputs = chain.forward(x.astype(np.float64, copy=False))
                chain.backward(self._gradient(score, outputs, y) / len(x))
                stepper.step(rule.learning_rate)
        warn_if_dead(network, chain.values, self.x)
        return optimizer.pack(stepper.steps + 1, [s[places] for s in stepper.slots], network.theta[places])

    def _gradient(self, score: Run, outputs: Array, y: Array) -> Array:
        """Of each row's score by its outputs. A ready-made loss has this without going forward first."""
        if self.ready_made:
            return self.ready_made.training_gradient(outputs, y)
        values = score.forward(np.concatenate([outputs, y], axis=1))
        return score.backward(np.ones_like(values))[:, : outputs.shape[1]]

"""`sgd`: the engine's epoch loop, on whole batches or through a student's own methods."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from backprop.engine.arrays import Array, as_numbers
from backprop.engine.callbacks import Callback
from backprop.engine.layers.activations import softmax
from backprop.engine.losses import CategoricalCrossentropy
from backprop.engine.network import Network
from backprop.engine.objective import Logs, Objective
from backprop.engine.optimizers import SGD
from backprop.engine.training import Gradient, Trainer
from backprop.errors import BackpropError
from backprop.graded.bridge import fetch, layer_of, shape_of, store, to_network

if TYPE_CHECKING:
    from backprop.graded.network import BackPropagation


def train(
    bp: BackPropagation,
    batch_size: int,
    epsilon: float,
    epochs: int,
    rng: np.random.Generator,
    one_by_one: bool,
    callbacks: Sequence[Callback],
) -> None:
    x = as_numbers("trainX", bp.trainX)
    network = to_network(bp, None if one_by_one else x)
    loss = _OwnLoss(bp) if one_by_one else CategoricalCrossentropy()
    objective = Objective(network.architecture, loss, ["accuracy"])
    data = objective.examples(x, bp.trainY, names=("trainX", "trainY"))
    parts = network, objective, SGD(epsilon)
    trainer = _OneByOne(bp, *parts) if one_by_one else Trainer(*parts)
    mirror = _Mirror(trainer)
    try:
        trainer.fit(data, batch_size, epochs, rng, callbacks=[mirror, *callbacks], model=bp)
    finally:
        mirror.publish()


class _Mirror(Callback):
    """Between epochs the weights live in `w` and `b`, where callbacks can see and change them."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.ahead = False  # whether the network has newer weights than `w` and `b`

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        fetch(self.model, self.trainer.network)
        self.ahead = True

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.publish()

    def publish(self) -> None:
        if not self.ahead:
            return
        if np.isfinite(self.trainer.network.theta).all():
            store(self.trainer.network, self.model)
        self.ahead = False
        if self.trainer.last_pass is not None:
            outputs, architecture = self.trainer.last_pass.values[1:], self.trainer.network.architecture
            by_layer = {layer_of(architecture, step): output for step, output in enumerate(outputs)}
            with np.errstate(all="ignore"):
                *hidden, logits = by_layer.values()
                self.model.batch_a = [a.mean(axis=0, dtype=np.float64) for a in (*hidden, softmax(logits))]


class TestAccuracy(Callback):
    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        logs["test_accuracy"] = self.model.evaluate(self.model.testX, self.model.testY, len(self.model.testX))


class _OneByOne(Trainer):
    """Takes each batch's gradient from the instance's own `forward` and `backward`."""

    runs_the_network = False

    def __init__(self, bp: BackPropagation, network: Network, objective: Objective, optimizer: SGD) -> None:
        super().__init__(network, objective, optimizer)
        self.bp = bp

    def gradient_function(self, x: Array, size: int, rng: np.random.Generator) -> Gradient:
        network, gradients = self.network, own_gradients(self.bp)

        def gradient(rows: Array, targets: Array, scale: Array) -> Array:
            bp = self.bp
            store(network, bp)
            network.gradient[...] = 0
            bp.batch_a = [np.zeros(width) for width in shape_of(bp)]
            probabilities = np.empty_like(targets)
            for row, target, probability in zip(rows, targets, probabilities):
                returned = bp.forward(x[row].copy())
                probability[...] = np.ravel(bp.a[bp.L - 1] if returned is None else returned)
                for total, part in zip(self.stepper.tensors, gradients(x[row], target)):
                    total += part
                for mean, a in zip(bp.batch_a, bp.a):
                    mean += np.ravel(a) / size
            network.gradient *= scale[0, 0]  # the same for every row: epsilon / size
            return probabilities

        return gradient


def own_gradients(bp: BackPropagation) -> Callable[[Array, Array], list[Array]]:
    """(x, y) -> [dw[1], db[1], dw[2], ...] by the instance's `backward`; call `forward` first."""
    first, *others = inspect.signature(bp.backward).parameters.values()
    # The handout's form is backward(y), and the skeleton's is backward(x, y).
    takes_y_alone = first.name == "y" or (not others and first.kind != first.VAR_POSITIONAL)

    def gradients(x: Array, y: Array) -> list[Array]:
        # Zeros first, as a student's backward may add to them.
        bp.dw, bp.db = ([np.zeros(np.shape(p)) for p in group] for group in (bp.w, bp.b))
        bp.backward(*((y.copy(),) if takes_y_alone else (x.copy(), y.copy())))
        groups = ("dw", bp.dw, bp.w), ("db", bp.db, bp.b)
        return [_like(f"{name}[{l}]", d[l], p[l]) for l in range(1, bp.L) for name, d, p in groups]

    return gradients


def _like(name: str, gradient: Array, parameter: Array) -> Array:
    gradient, shape = np.asarray(gradient), np.shape(parameter)
    if gradient.squeeze().shape != np.asarray(parameter).squeeze().shape:
        raise BackpropError(f"after backward, {name} has shape {gradient.shape}, but must have {shape}")
    return gradient.reshape(shape)


class _OwnLoss(CategoricalCrossentropy):
    """The instance's `loss`, on probabilities."""

    def __init__(self, bp: BackPropagation) -> None:
        super().__init__()
        self.bp = bp

    def value(self, outputs: Array, targets: Array) -> Array:
        floored = np.maximum(outputs, np.finfo(np.float64).tiny)  # an underflow is no divergence
        floored[~outputs.any(axis=1)] = 1 / outputs.shape[1]  # no outputs at all: an untrained guess
        return np.array([float(np.squeeze(self.bp.loss(p, y))) for p, y in zip(floored, targets)])

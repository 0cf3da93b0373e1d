"""A view of a `Sequential`."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.engine.layers.activations import ACTIVATIONS, Elementwise, Sigmoid, Softmax
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.dropout import Dropout
from backprop.engine.layers.reshaping import Group
from backprop.engine.losses import Crossentropy, get_loss
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.errors import BackpropError
from backprop.insight.views import LayerTrace, Trace, View
from backprop.keras.sequential import Sequential
from backprop.workflows.using import labels_of

_COST_OF_A_VALUE = 100  # the time that a layer takes to handle one value, in multiply-adds
_COSTLIEST_IN_FLOAT64 = 10**6
_USUAL_LOSSES = {Softmax: "categorical_crossentropy", Sigmoid: "binary_crossentropy"}


class SequentialView(View):
    def __init__(self, model: Sequential) -> None:
        self._model, architecture = model, model.network.architecture
        self.info = model.data_info
        self.input_shape, self.width = architecture.shapes[0], math.prod(architecture.shapes[-1])
        values = sum(map(math.prod, architecture.shapes[1:]))
        self.cost = 2 * architecture.largest_product + _COST_OF_A_VALUE * values
        dtype = np.float64 if self.cost <= _COSTLIEST_IN_FLOAT64 else model.network.dtype
        self._network = Network(architecture, dtype).copy_from(model.network)
        self.theta, self.state = self._network.theta, self._network.state
        works = self._network.workspaces()
        self.tensors = [tensor for work in works for tensor in work.params]
        # The steps that begin a layer. Normalisation has only vectors, and counts with the layer before it.
        self._starts = [i for i, work in enumerate(works) if work.params and work.params[0].ndim > 1]
        if not self._starts:
            raise BackpropError("the model has no layer of weights to look at; add a Dense layer")

        loss, self._steps = model.loss, list(architecture.steps)
        if isinstance(loss, Crossentropy) and loss.from_logits:
            self._steps.append(loss.activation())  # so that the outputs are probabilities
        self.classes = len(labels_of(model) or ()) or None
        self.has_trained, self.optimizer = model.has_trained, model.optimizer
        rate = getattr(model.optimizer, "learning_rate", None)
        self.rate = max(model.history.history.get("learning_rate", [0])) or None if callable(rate) else rate

    def on_engine(self, trace: Trace) -> tuple[Sequence[Layer], list[Array]]:
        architecture = self._network.architecture
        layers = [step for layer in architecture.layers for step in _opened(layer)]
        first = next(i for i, layer in enumerate(layers) if self._steps[self._starts[0]] in layer.parts())
        dropouts = [layer for layer in layers[:first] if isinstance(layer, Dropout)]
        return [*dropouts, *layers[first:]], self._network.weights()

    def first_weights(self) -> Array:
        first = self._starts[0]
        return _kernel_and_bias(self._steps[first], self._network.workspaces()[first])[0]

    @functools.cached_property
    def _objective(self) -> Objective:
        """A model that has not been compiled gets the usual loss for its last activation."""
        if self._model.loss is not None:
            return self._model.objective()
        usual = _USUAL_LOSSES.get(type(self._steps[-1]), "mse")
        return Objective(self._network.architecture, get_loss(usual))

    def _numbers(self, x: ArrayLike) -> Array:
        return self._model.inputs(x)

    def outputs(self, x: Array) -> Array:
        outputs = self._model.outputs_of(self._network, x).reshape(len(x), -1)
        for step in self._steps[len(self._network.architecture.steps) :]:
            outputs = step.forward(outputs, Workspace())
        return outputs

    def loss(self, x: Array, targets: Array) -> float:
        objective = self._objective
        with np.errstate(all="ignore"):
            outputs = self._network.predict(x, depth=objective.depth).reshape(len(x), -1)
            return float(objective.loss.value(outputs, targets).mean())

    def trace(self, x: Array, targets: Array, as_in_training: bool = False) -> Trace:
        objective, network, steps = self._objective, self._network, self._steps
        targets, state = targets.astype(network.dtype), self.state.copy()
        works = [*network.workspaces(), Workspace()][: len(steps)]
        values = [x.astype(network.dtype)]
        with network.threads(len(x)), np.errstate(all="ignore"):
            for step, work in zip(steps, works, strict=True):
                shape = values[-1].shape
                work.allocate(shape, (len(x), *step.output_shape(shape[1:])), network.dtype)
                work.training = as_in_training and bool(work.state) and len(x) > 1
                values.append(step.forward(values[-1], work))
            self.state[...] = state  # in training, batch normalisation moves its averages

            outputs = values[objective.depth].reshape(len(x), -1)
            loss = float(objective.loss.value(outputs, targets).mean())
            # dC by each of the values, from the last to the first
            gradients = [objective.loss.gradient(outputs, targets).reshape(values[objective.depth].shape)]
            for i in reversed(range(objective.depth)):
                gradients.insert(0, steps[i].backward(values[i], values[i + 1], gradients[0], works[i]))

            layers = [
                _layer(steps[start:stop], works[start], values[start + 1 : stop + 1], gradients[start + 1])
                for start, stop in zip(self._starts, [*self._starts[1:], len(steps)], strict=True)
            ]
        return Trace(x, values[self._starts[0]], layers, targets, loss, objective.loss, dx=gradients[0])


def _opened(layer: Layer) -> list[Layer]:
    """The layer, or those of a model inside the model."""
    return [l for inner in layer.layers for l in _opened(inner)] if isinstance(layer, Group) else [layer]


def _layer(steps: list[Layer], work: Workspace, values: list[Array], delta: Array) -> LayerTrace:
    """`steps` begin with a layer of weights, and `values` are their outputs."""
    w, b = _kernel_and_bias(steps[0], work)
    dw, db = _kernel_and_bias(steps[0], Workspace(work.grads, (), work.state))
    # Steps such as dropout do nothing outside training, and hand on the very array that they were given.
    acting = [(step, x, y) for step, x, y in zip(steps[1:], values, values[1:], strict=False) if y is not x]
    name, activated, slope = "identity", values[0], None
    for step, x, y in acting:
        if isinstance(step, (Elementwise, Softmax)):
            name, activated = _name(step), y
            slope = step.slope(x, y, out=None) if isinstance(step, Elementwise) else None
            break
    kind, names = type(steps[0]).__name__, [_name(step) for step, _, _ in acting]
    z, a, rows = values[0], values[-1], len(delta)
    return LayerTrace(kind, names, name, w, b, z, a, activated, slope, delta, dw / rows, db / rows)


def _kernel_and_bias(step: Layer, work: Workspace) -> tuple[Array, Array]:
    """Copies, with the units first as in the lecture notes. A layer without a bias gets zeros."""
    kernel, *others = step.weights(work)
    return np.moveaxis(kernel, -1, 0).copy(), others[0].flatten() if others else np.zeros(kernel.shape[-1])


def _name(step: Layer) -> str:
    return next((name for name, kind in ACTIVATIONS.items() if type(step) is kind), type(step).__name__)

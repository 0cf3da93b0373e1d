"""A student's network set up for one check, with random weights and a few real images."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.attributes import centred, layer, store
from backprop.course.examiner.comparing import flat, numbers
from backprop.course.examiner.reference import RELU, SIGMOID, Activation, Parameters
from backprop.course.examiner.stand_ins import StandIns
from backprop.course.examiner.student import EXAMPLES, USUAL_SHAPE, Student, Unmarkable, one_of_each_class
from backprop.course.hosting.loading import quietly
from backprop.engine.arrays import Array


@dataclass(frozen=True)
class Setup:
    """How the network differs from the one that the student's defaults give."""

    stand_ins: Collection[str] = ()
    shape: Sequence[int] | None = None
    other_phi: bool = False
    raw_pixels: bool = False  # for solutions that scale in `sgd` and `predict`, not in `forward`
    through_loader: bool = False  # the examples come from `read_data`, and so reach any copy made of them


class Bench:
    """The network `net`, with `images`, their one-hot `labels`, and the `inputs` a[0] that they become."""

    inputs: Array

    def __init__(self, student: Student, setup: Setup, originals: dict[str, Any]) -> None:
        self.student = student
        self.setup = setup
        self.rng = student.rng
        self.net = student.build(setup.shape, setup.through_loader)
        if setup.shape is None and len(getattr(self.net, "w", ())) == 2:  # no hidden layer to judge
            self.net = student.build(USUAL_SHAPE, setup.through_loader)
        self._check_attributes()
        self.L = len(self.net.w)
        self.only_returns = False  # the latest `backward` returned its gradient, and stored none
        self.activation = self._choose_activation(originals)
        self.stand_ins = StandIns(self)
        self._choose_examples()
        self._randomise()

    def parameters(self) -> Parameters:
        net = self.net
        return [p for l in range(1, self.L) for p in (layer(net, "w", l), layer(net, "b", l).ravel())]

    def set_parameters(self, parameters: Parameters) -> None:
        for i, values in enumerate(parameters):
            store(self.net, "wb"[i % 2], i // 2 + 1, values)

    def state(self, name: str) -> list[Array]:
        """Copies of the vectors `a`, `z` or `delta`, for every layer."""
        return [layer(self.net, name, l).ravel() for l in range(self.L)]

    def forward(self, i: int) -> Any:
        return self.net.forward(self.images[i].copy())

    def probabilities(self, i: int) -> Array:
        """What `forward` should return for example i."""
        return reference.forward(self.parameters(), self.inputs[i], self.activation)[1][-1]

    def clear_gradients(self) -> None:
        """Zero dw, db and delta, since a `backward` may add to them."""
        for name in ("dw", "db", "delta"):
            for l, size in enumerate(self.sizes[1:], start=1):
                shape = (size, self.sizes[l - 1]) if name == "dw" else (size,)
                quietly(store, self.net, name, l, np.zeros(shape))

    def backward(self, i: int, function: Callable[..., Any] | None = None) -> Parameters:
        """The gradient that `backward` stores for example i, or failing that the one it returns."""
        function = function or self.net.backward
        x, y = self.images[i].copy(), self.labels[i].copy()
        parameters = inspect.signature(function).parameters
        needed = [
            p for p in parameters.values() if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD
        ]
        if "x" in parameters and "y" in parameters:
            result = function(x=x, y=y)
        else:
            result = function(y) if len(needed) == 1 else function(x, y)
        dw, db = ([layer(self.net, name, l) for l in range(1, self.L)] for name in ("dw", "db"))
        self.only_returns = not any(part.any() for part in dw) and isinstance(result, (tuple, list))
        if self.only_returns:
            lists = [r[1 - self.L :] for r in result if isinstance(r, (tuple, list)) and len(r) >= self.L - 1]
            arrays = [[numbers(part) for part in found] for found in lists]
            dw = next((found for found in arrays if found[-1].size == self.sizes[-1] * self.sizes[-2]), dw)
            db = next((found for found in arrays if found[-1].size == self.sizes[-1]), db)
        return [part for pair in zip(dw, db) for part in pair]

    def _check_attributes(self) -> None:
        for name in ("trainX", "trainY", "w", "b", "a", "z"):
            if not hasattr(self.net, name):
                raise Unmarkable(f"the network has no attribute {name}, which is one of the fixed names")
        self.sizes = [784] + [layer(self.net, "b", l).size for l in range(1, len(self.net.w))]
        for l in range(1, len(self.sizes)):
            got, expected = layer(self.net, "w", l).shape, (self.sizes[l], self.sizes[l - 1])
            if got != expected:
                raise Unmarkable(f"w[{l}] has shape {got}; the fixed layout is (size, fan_in) = {expected}")

    def _choose_activation(self, originals: dict[str, Any]) -> Activation:
        net, module = self.net, self.student.module
        for attribute in ("phi", "phi_d"):  # a default argument still holds the function that was replaced
            for name, original in originals.items():
                if name in self.setup.stand_ins and getattr(net, attribute, None) is original:
                    setattr(net, attribute, getattr(module, name))
        phi = getattr(net, "phi", None)
        known = [each for each in (RELU, SIGMOID) if phi is getattr(module, each.name, object())]
        if self.setup.other_phi:
            other = RELU if known == [SIGMOID] else SIGMOID
            net.phi, net.phi_d = self.student.lookup(other.name), self.student.lookup(other.name + "_d")
            return other
        if known or not callable(phi) or flat(quietly(phi, np.ones(3))).size != 3:
            return known[0] if known else RELU

        def own(z: Array) -> Array:
            return flat(phi(z.copy()))

        return Activation("phi", own, lambda z: (own(z + 1e-6) - own(z - 1e-6)) / 2e-6)

    def _choose_examples(self) -> None:
        net = self.net
        if self.setup.through_loader:
            rows = one_of_each_class(net.trainY)
            classes = [np.argmax(net.trainY[row]) for row in rows]
        else:
            rows = self.rng.choice(len(net.trainX), EXAMPLES, replace=False)
            # Made-up labels, all different, so that each example leaves its own trace in a gradient.
            classes = list(self.rng.permutation(self.sizes[-1])[:EXAMPLES])
        self.images = np.array([net.trainX[row] for row in rows])
        if self.images.dtype.kind == "f":
            self.images = self.images.astype(float)
        self.pixels = self.images
        like = np.asarray(net.trainY[0])
        if like.size != self.sizes[-1]:
            raise Unmarkable(
                f"trainY[0] should be a one-hot row of {self.sizes[-1]}, not of shape {like.shape}"
            )
        self.labels = np.eye(self.sizes[-1])[classes].astype(like.dtype).reshape(EXAMPLES, *like.shape)
        self.set_parameters([p * 1e-3 for p in self.parameters()])  # so that raw pixels overflow nothing
        self._read_inputs()
        self.unscaled_range = (self.inputs.min(), self.inputs.max()) if self.inputs.std() > 5 else None
        if self.unscaled_range:
            self.images = self.images / 255
            self._read_inputs()
            if self.setup.through_loader and self.setup.raw_pixels:  # the copy may be centred too
                self.inputs = self._intended_inputs()

    def _read_inputs(self) -> None:
        inputs = []
        for i in range(EXAMPLES):
            self.forward(i)
            inputs.append(layer(self.net, "a", 0).ravel())
        self.stores_input = all(a0.size == 784 and a0.std() > 0 for a0 in inputs)
        self.inputs = np.array(inputs) if self.stores_input else self._intended_inputs()

    def _intended_inputs(self) -> Array:
        return np.array([centred(image) for image in self.images])

    def _randomise(self) -> None:
        """Weights that spread each z about zero, so that no unit saturates and the classes differ."""
        parameters, a = [], self.inputs
        for size, fan_in in zip(self.sizes[1:], self.sizes):
            w = self.rng.normal(size=(size, fan_in))
            w /= (a @ w.T).std(axis=0).mean() + 1e-12
            b = self.rng.normal(0.2, 0.3, size) - (a @ w.T).mean(axis=0)
            parameters += [w, b]
            a = np.array([self.activation.phi(z) for z in a @ w.T + b])
        self.set_parameters(parameters)

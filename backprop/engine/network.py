"""Layers in a chain, with all their parameters in one flat vector."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from backprop.engine.arrays import Array, Shape, as_rows, buffer, require_finite
from backprop.engine.protocol import Layer, Workspace
from backprop.errors import BackpropError, whole_number

MAX_LAYERS = 1000
MAX_PARAMETERS = 200_000_000
MAX_ACTIVATIONS = 50_000_000  # for one example, over all layers
INFERENCE_FLOATS = 2**18  # in the widest layer, for the rows that are predicted together
_ALIGNMENT = 16  # floats, so that each tensor starts on a cache line


class Layout:
    """Where each step's tensors lie in a flat vector."""

    def __init__(self, shapes: list[list[Shape]]) -> None:
        self.count = sum(math.prod(shape) for tensors in shapes for shape in tensors)
        self.size = 0
        self.places: list[list[tuple[slice, Shape]]] = [[] for _ in shapes]
        for places, tensors in zip(self.places, shapes):
            for shape in tensors:
                places.append((slice(self.size, self.size + math.prod(shape)), tuple(shape)))
                self.size += math.ceil(math.prod(shape) / _ALIGNMENT) * _ALIGNMENT

    def views(self, flat: Array) -> list[list[Array]]:
        stack = flat.shape[:-1]
        return [[flat[..., span].reshape(stack + shape) for span, shape in step] for step in self.places]


class Architecture:
    """The steps that `layers` stand for and all their shapes, checked before anything is allocated."""

    def __init__(self, layers: Sequence[Layer], input_shape: Shape) -> None:
        self.layers = list(layers)
        self.steps = [part for layer in layers for part in layer.parts()]
        self.owners = [index for index, layer in enumerate(layers) for _ in layer.parts()]
        self.shapes = [input_shape]  # each step's input, then the output
        for index, step in enumerate(self.steps):
            if step.input_shape not in (None, self.shapes[-1]):
                raise BackpropError(
                    f"{self.describe(index)} expects {step.input_shape} but gets {self.shapes[-1]}"
                )
            self.shapes.append(tuple(step.output_shape(self.shapes[-1])))
        self.parameters = Layout([step.parameter_shapes(s) for step, s in zip(self.steps, self.shapes)])
        self.state = Layout([step.state_shapes(s) for step, s in zip(self.steps, self.shapes)])
        self.inference_rows = 1 + INFERENCE_FLOATS // max(map(math.prod, self.shapes))
        for what, count, limit in (
            ("layers", len(layers), MAX_LAYERS),
            ("parameters", self.parameters.count, MAX_PARAMETERS),
            ("activations an example", sum(map(math.prod, self.shapes)), MAX_ACTIVATIONS),
        ):
            if count > limit:
                raise BackpropError(f"the network has {count:,} {what}; the limit is {limit:,}")

    def weight_shapes(self) -> list[Shape]:
        """The shapes of `Network.weights`, found on views of a single zero."""
        params, state = (part.views(np.broadcast_to(0, part.size)) for part in (self.parameters, self.state))
        works = (Workspace(p, (), s) for p, s in zip(params, state))
        return [tensor.shape for step, work in zip(self.steps, works) for tensor in step.weights(work)]

    def describe(self, step: int) -> str:
        """The layer that a step belongs to, as messages name it: "layer 2 (Dense)"."""
        layer = self.layers[self.owners[step]]
        return f"layer {self.owners[step] + 1} ({layer.name or type(layer).__name__})"


class Network:
    """An architecture with numbers: `theta` (trained), its `gradient`, and `state` (not trained).

    With `stack=(K,)` these hold K models, which all see the same inputs.
    """

    def __init__(self, architecture: Architecture, dtype: DTypeLike = np.float64, stack: Shape = ()) -> None:
        if stack and not all(step.stackable for step in architecture.steps):
            raise BackpropError("only dense layers, activations and Rescaling can train as a stack")
        self.architecture = architecture
        self.dtype = np.dtype(dtype)
        self.stack = stack
        self.theta = buffer((*stack, architecture.parameters.size), dtype)
        self.gradient = buffer(self.theta.shape, dtype)
        self.state = buffer((*stack, architecture.state.size), dtype)
        # Idle passes, by size and depth. One is taken out while in use, so threads never share it.
        self._idle: dict[tuple[int, int | None], Pass] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle": {}}  # a copied view would no longer look into the copied vector

    def workspaces(self) -> list[Workspace]:
        """For each step, views of its parameters, their gradients and its state."""
        parameters, state = self.architecture.parameters, self.architecture.state
        views = zip(parameters.views(self.theta), parameters.views(self.gradient), state.views(self.state))
        return [Workspace(*arrays) for arrays in views]

    def initialize(self, rng: np.random.Generator) -> Network:
        """Draw starting weights; every model of a stack gets the same ones."""
        if self.stack:
            return self.copy_from(Network(self.architecture, self.dtype).initialize(rng))
        for step, work in zip(self.architecture.steps, self.workspaces()):
            step.initialize(work, rng)
        return self

    def copy_from(self, other: Network) -> Network:
        """Take the numbers of a network of the same architecture, in this one's dtype."""
        self.theta[...] = other.theta
        self.state[...] = other.state
        return self

    def weights(self) -> list[Array]:
        """Views of every parameter and state tensor, in Keras' order and layout."""
        pairs = zip(self.architecture.steps, self.workspaces())
        return [tensor for step, work in pairs for tensor in step.weights(work)]

    def infer(
        self, x: Array, depth: int | None = None, rows: int | None = None
    ) -> Iterator[tuple[slice, Array]]:
        """Yield (which rows, their output after `depth` steps) in pieces; each overwrites the last."""
        rows = self.architecture.inference_rows if rows is None else whole_number("batch_size", rows)
        for start in range(0, len(x), rows):
            piece = x[start : start + rows]
            require_finite("x", piece, start)
            key = len(piece), depth
            run = self._idle.pop(key, None) or Pass(self, len(piece), depth)
            yield slice(start, start + rows), run.forward(piece.astype(self.dtype, copy=False))
            if len(self._idle) > 4:
                self._idle.clear()
            self._idle[key] = run

    def predict(self, x: ArrayLike, rows: int | None = None) -> Array:
        """The output for each row of x. Working memory does not grow with the number of rows."""
        x = as_rows("x", x, self.architecture.shapes[0])
        result = np.empty((*self.stack, len(x), *self.architecture.shapes[-1]), self.dtype)
        by_row = result.swapaxes(0, len(self.stack))
        for which, outputs in self.infer(x, rows=rows):
            by_row[which] = outputs.swapaxes(0, len(self.stack))
        return result


class Pass:
    """Forward and backward through the first `depth` steps, with buffers for one batch size.

    Given `rng` it is a training pass. It finds the gradient by the input only if `needs_dx`.
    """

    def __init__(
        self,
        network: Network,
        rows: int,
        depth: int | None = None,
        rng: np.random.Generator | None = None,
        needs_dx: bool = False,
    ) -> None:
        shapes = network.architecture.shapes
        self.values: list[Array] = []  # from the last forward: the input, then each step's output
        self._forwards = []
        self._backwards: list[tuple[Callable[..., Array], int, Workspace]] = []
        for index, (step, work) in enumerate(zip(network.architecture.steps[:depth], network.workspaces())):
            has_gradient = needs_dx or bool(work.params)
            # Before the first parameter, all the models of a stack compute the same thing.
            stack = network.stack if has_gradient else ()
            work.allocate((rows, *shapes[index]), (rows, *shapes[index + 1]), network.dtype, stack)
            work.needs_dx = needs_dx
            if rng is not None:
                work.training, work.rng = True, rng
            self._forwards.append((step.forward, work))
            if has_gradient:
                self._backwards.insert(0, (step.backward, index, work))
            needs_dx = has_gradient

    def forward(self, x: Array) -> Array:
        self.values = values = [x]
        for forward, work in self._forwards:
            x = forward(x, work)
            values.append(x)
        return x

    def backward(self, dy: Array) -> Array:
        """Backpropagation: hand dy down the chain, and each step fills in its part of the gradient."""
        values = self.values
        for backward, index, work in self._backwards:
            dy = backward(values[index], values[index + 1], dy, work)
        return dy

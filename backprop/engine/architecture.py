"""A network's shapes, and where each of its tensors lies in one flat vector. No numbers yet."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.layers.base import Layer, Workspace
from backprop.errors import BackpropError

MAX_LAYERS = 1000
MAX_PARAMETERS = 200_000_000
MAX_ACTIVATIONS = 50_000_000  # for one example, over all layers
INFERENCE_FLOATS = 2**18  # in the widest layer, for the rows that are predicted together
_ALIGNMENT = 16  # floats, so that each tensor starts on a cache line

type Place = tuple[slice, Shape]  # of a tensor in a flat vector


def check_size(layers: int, parameters: int, activations: int) -> None:
    for what, count, limit in (
        ("layers", layers, MAX_LAYERS),
        ("parameters", parameters, MAX_PARAMETERS),
        ("activations an example", activations, MAX_ACTIVATIONS),
    ):
        if count > limit:
            raise BackpropError(f"the network has {count:,} {what}; the limit is {limit:,}")


class Layout:
    """Where each step's tensors lie in a flat vector."""

    def __init__(self, shapes: list[list[Shape]]) -> None:
        self.count = sum(math.prod(shape) for tensors in shapes for shape in tensors)
        self.size = 0
        self.places: list[list[Place]] = [[] for _ in shapes]
        for places, tensors in zip(self.places, shapes, strict=True):
            for shape in tensors:
                places.append((slice(self.size, self.size + math.prod(shape)), tuple(shape)))
                self.size += math.ceil(math.prod(shape) / _ALIGNMENT) * _ALIGNMENT
        self.tensors = [place for places in self.places for place in places]

    def views(self, flat: Array) -> list[list[Array]]:
        stack = flat.shape[:-1]
        return [[flat[..., span].reshape(stack + shape) for span, shape in step] for step in self.places]


class Architecture:
    """The steps that `layers` stand for and all their shapes, checked before anything is allocated."""

    def __init__(self, layers: Sequence[Layer], input_shape: Shape) -> None:
        self.layers = list(layers)
        self.steps = [part for layer in layers for part in layer.parts()]
        self.owners = [index for index, layer in enumerate(layers) for _ in layer.parts()]
        self.depths = list(accumulate(len(layer.parts()) for layer in layers))  # steps up to each layer's end
        self.shapes = [input_shape]  # each step's input, then the output
        for index, step in enumerate(self.steps):
            if step.input_shape not in (None, self.shapes[-1]):
                layer = self.describe(index)
                raise BackpropError(f"{layer} expects {step.input_shape} but gets {self.shapes[-1]}")
            self.shapes.append(tuple(step.output_shape(self.shapes[-1])))
        with_inputs = list(zip(self.steps, self.shapes, strict=False))
        self.parameters = Layout([step.parameter_shapes(shape) for step, shape in with_inputs])
        self.state = Layout([step.state_shapes(shape) for step, shape in with_inputs])
        self.largest_product = 0  # in multiply-adds an example
        for output, places in zip(self.shapes[1:], self.parameters.places, strict=True):
            for _, shape in places:  # a convolution uses its kernel once for each place in its output
                self.largest_product = max(self.largest_product, math.prod(output[:-1]) * math.prod(shape))
        self.uses_threads = any(step.uses_threads for step in self.steps)
        self.inference_rows = 1 + INFERENCE_FLOATS // max(map(math.prod, self.shapes))
        if self.uses_threads:  # such layers cut a batch into pieces themselves
            self.inference_rows = min(16 * self.inference_rows, 256)
        check_size(len(layers), self.parameters.count, sum(map(math.prod, self.shapes)))

    def frozen(self) -> set[int]:
        """Which of `parameters.tensors` belong to layers that are not `trainable` just now."""
        trained: list[bool] = []
        for step, owner, places in zip(self.steps, self.owners, self.parameters.places, strict=True):
            trained += [step.trainable and self.layers[owner].trainable] * len(places)
        return {index for index, flag in enumerate(trained) if not flag}

    def weight_shapes(self) -> list[Shape]:
        """The shapes of `Network.weights`, found on views of a single zero."""
        params, state = (part.views(np.broadcast_to(0, part.size)) for part in (self.parameters, self.state))
        works = zip(self.steps, map(Workspace, params, params, state), strict=True)
        return [tensor.shape for step, work in works for tensor in step.weights(work)]

    def describe(self, step: int) -> str:
        """The layer that a step belongs to, as messages name it: "layer 2 (Dense)"."""
        layer = self.layers[self.owners[step]]
        return f"layer {self.owners[step] + 1} ({layer.given_name or type(layer).__name__})"

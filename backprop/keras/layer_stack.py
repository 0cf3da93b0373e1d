"""The half of `Sequential` that holds layers and weights, and predicts.

A layer that lies in several models has one set of weights, as in Keras. Each model has its own flat vector,
so the layer notes which one is up to date (its `home`), and the others copy from there before they compute.
"""

from __future__ import annotations

import itertools
import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Shape, as_rows, as_shape, float_type, generator
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.handle import NO_FUNCTIONAL_API, Handle, Tensor, as_tensor
from backprop.engine.layers.reshaping import Group, Input
from backprop.engine.network import Network
from backprop.errors import BackpropError, unknown
from backprop.io.configs import encode
from backprop.io.data_info import DataInfo
from backprop.keras.summary import summarize

Member = Union[Layer, "LayerStack"]


class LayerStack(Handle):
    automatic_name = "sequential"

    def __init__(self, layers: Sequence[Member], name: str | None, weights_seed: int) -> None:
        if isinstance(layers, Handle):
            raise BackpropError(f"Sequential takes a list of layers, not {layers!r}")
        self.name = name
        self._data_info = DataInfo()
        self.average_mirrored = False  # whether to average the outputs for an image and its mirror image
        self._weights_rng = generator(weights_seed)
        self._layers: list[Member] = []
        self._declared_shape: Shape | None = None
        self._network: Network | None = None
        self._other_precision: Network | None = None
        self._weighted: list[tuple[Layer, Workspace]] = []
        self._arrange(layers)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._layers})"

    def __getstate__(self) -> dict[str, Any]:
        self._fetch_weights()
        return {**vars(self), "_other_precision": None, "_weighted": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._network is not None:  # a copied view no longer looks into the copied vector
            self._use(self._network)

    # The layers

    @property
    def layers(self) -> list[Any]:
        """As in Keras, an `Input` is not among them."""
        return list(self._layers)

    def add(self, layer: Member) -> None:
        """Append a layer, or a whole `Sequential`. Those before it keep their weights."""
        self._arrange([*self._layers, layer])

    def pop(self) -> Member:
        """Take off the last layer."""
        if not self._layers:
            raise BackpropError("the model has no layers to pop")
        *rest, last = self._layers
        self._arrange(rest)
        return last

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        if index is not None:
            return self._layers[index]
        found = [layer for layer in self._layers if layer.name == name]
        if not found:
            raise unknown("layer", name, [str(layer.name) for layer in self._layers])
        if any(layer is not found[0] for layer in found):
            raise BackpropError(f"several layers are called {name!r}; give an index, or name them")
        return found[0]

    @property
    def trainable(self) -> bool:
        """Setting it freezes or frees every layer."""
        return not self._layers or any(layer.trainable for layer in self._layers)

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        for layer in self._layers:
            layer.trainable = trainable

    def parts(self) -> list[Layer]:
        return _steps(self._layers)

    def as_group(self) -> Group:
        """The model as one of the engine's layers."""
        shape = self.input_shape[1:] if self.built else None
        return Group(_as_engine_layers(self._layers), input_shape=shape, name=self.given_name)

    def to_json(self) -> str:
        """The layers' settings, without their weights."""
        return json.dumps(encode(self.as_group()))

    def _arrange(self, layers: Sequence[Member]) -> None:
        """Make these the layers, and build them if their input shape is known. A refusal changes nothing."""
        layers, declared = list(layers), self._declared_shape
        if layers and isinstance(layers[0], Input):
            declared = layers.pop(0).input_shape
        for layer in layers:
            if not isinstance(layer, (Layer, LayerStack)) or isinstance(layer, Input) or layer is self:
                raise BackpropError(
                    f"a model takes layers, such as Dense(10), and an Input only first; not {layer!r}"
                )
        members = _as_engine_layers(layers)
        shape = declared or _own_shape(members) if self._network is None else self.input_shape[1:]
        inherits = self._data_info == DataInfo() and any(step.home for step in _steps(members))
        if shape is not None:
            self._build(Architecture(members, shape))
        self._layers, self._declared_shape = layers, declared
        give_names(layers)
        if inherits and layers[0].data_info:  # trained layers need their inputs prepared as they always were
            no_target: Any = dict.fromkeys(["target", "labels", "class_names", "target_scaling"])
            self._data_info = replace(layers[0].data_info, **no_target)

    @property
    def data_info(self) -> DataInfo:
        """The description of its data. The first layer notes it too, for any model cut from this one."""
        return self._data_info

    @data_info.setter
    def data_info(self, info: DataInfo) -> None:
        self._data_info = info
        if self._layers and isinstance(self._layers[0], Layer):
            self._layers[0].data_info = info

    # The weights

    def build(self, input_shape: Sequence[int | None]) -> None:
        """Draw the weights for inputs of `input_shape`, which as in Keras starts with the batch axis."""
        shape = as_shape("input_shape", input_shape[1:])
        if self._network is None:
            self._build(Architecture(_as_engine_layers(self._layers), shape))
        elif shape != self.input_shape[1:]:
            raise BackpropError(f"the model is already built, for inputs of {self.input_shape}")

    @property
    def built(self) -> bool:
        return self._network is not None

    def _architecture_for(self, x: Array) -> Architecture:
        """The model's own, or if it has none yet, the one that x would give it."""
        if self._network is not None:
            return self._network.architecture
        if not (members := _as_engine_layers(self._layers)):
            raise BackpropError("the model has no layers yet; add some")
        return Architecture(members, _own_shape(members) or x.shape[1:] or (1,))

    def _build(self, architecture: Architecture) -> None:
        """Layers that have weights keep them, and the others draw theirs."""
        network = Network(architecture, np.float64 if self._network is None else self._network.dtype)
        weighted = _with_weights(network)
        _require_sharable(architecture, weighted)
        at_home = {id(work) for _, work in self._weighted}
        for step, work in weighted:
            if step.home is None:
                step.initialize(work, self._weights_rng)
            else:
                _copy(step.home, work)
        for step, work in weighted:
            if step.home is None or id(step.home) in at_home:  # another model may be training it just now
                step.home = work
        self._hold(network, weighted)

    def _use(self, network: Network) -> None:
        """Take a network whose numbers are the layers' latest."""
        self._hold(network, _with_weights(network))
        self._claim_weights()

    def _hold(self, network: Network, weighted: list[tuple[Layer, Workspace]]) -> None:
        self._network, self._other_precision, self._weighted = network, None, weighted
        for step, shape in zip(network.architecture.steps, network.architecture.shapes):
            step.built_for = shape

    def _fetch_weights(self) -> None:
        for step, work in self._weighted:
            if step.home is not work:
                _copy(step.home, work)

    def _claim_weights(self) -> None:
        """Become the layers' home, before changing their weights."""
        for step, work in self._weighted:
            step.home = work

    @property
    def network(self) -> Network:
        """The engine's network, which holds the weights."""
        if self._network is None:  # a model that it lies in may have built its layers since
            self._arrange(self._layers)
        if self._network is None:
            raise BackpropError("the model has no weights yet; start it with Input(shape), or fit it")
        self._fetch_weights()
        return self._network

    def _in_precision(self, dtype: DTypeLike) -> Network:
        network = self.network
        if network.dtype == dtype:
            return network
        if self._other_precision is None:
            self._other_precision = Network(network.architecture, dtype)
        return self._other_precision.copy_from(network)

    def _tensors(self) -> list[Array]:
        """For `get_weights` and `set_weights`: each layer's in turn. Dense kernels are (inputs, units)."""
        steps = self.network.architecture.steps
        return [tensor for step in steps if step.home for tensor in step.weights(step.home)]

    @property
    def weights(self) -> list[Array]:
        """Read-only copies of the tensors."""
        return [self._weight(index) for index in range(len(self._tensors()))]

    @property
    def input_shape(self) -> tuple[Any, ...]:
        return (None, *self.network.architecture.shapes[0])

    @property
    def output_shape(self) -> tuple[Any, ...]:
        return (None, *self.network.architecture.shapes[-1])

    def summary(self) -> None:
        """Print each layer's output shape and number of parameters."""
        print(summarize(str(self.name), self._layers, self.network.architecture))

    # Predicting

    def inputs(self, x: ArrayLike, name: str = "x") -> Array:
        """x as the network takes it. The first data settles the input shape if no layer has."""
        x = self.data_info.inputs(x, name)
        if self._network is None:
            self._build(self._architecture_for(x))
        return x

    def _rows(self, x: ArrayLike) -> tuple[Array, int | slice]:
        """x as a batch, and which rows of a result answer it: just the first, if x is a lone example."""
        rows, shape = self.inputs(x), self.network.architecture.shapes[0]
        if rows.size == math.prod(shape):
            given = np.shape(x)
            if not given or given[0] > 1 or given == shape != (1,):
                return as_rows("x", rows[None] if rows.shape == given else rows, shape), 0
        return as_rows("x", rows, shape), slice(None)

    def predict(self, x: ArrayLike, batch_size: int | None = None, verbose: int | str = "auto") -> Array:
        """The outputs: a row for each row of x, or a vector for a vector. It prints nothing."""
        rows, which = self._rows(x)
        outputs: Array = self.data_info.outputs(self._outputs(rows, batch_size))[which]
        return outputs

    def predict_on_batch(self, x: ArrayLike) -> Array:
        return self.predict(x)

    def __call__(self, x: ArrayLike, training: bool = False) -> Tensor:
        if isinstance(x, Handle):
            raise BackpropError(NO_FUNCTIONAL_API)
        if training:
            raise BackpropError("training=True is not supported; calling a model predicts")
        return as_tensor(self.predict(x))

    def hidden_values(self, x: ArrayLike) -> list[Array]:
        """What each of `layers` gives for x, the last one included."""
        rows, which = self._rows(x)
        network = self._in_precision(float_type(rows))
        depths = itertools.accumulate(len(layer.parts()) for layer in network.architecture.layers)
        return [network.predict(rows, depth=depth)[which] for depth in depths]

    def _outputs(self, x: Array, batch_size: int | None) -> Array:
        return self.outputs_of(self._in_precision(float_type(x)), x, batch_size)

    def outputs_of(self, network: Network, x: Array, batch_size: int | None = None) -> Array:
        """What `network`, this model's or a copy, gives for the rows x, with `average_mirrored` applied."""
        outputs = network.predict(x, batch_size)
        if self.average_mirrored:
            images, step = x.reshape(len(x), *self._image_shape()), network.architecture.inference_rows
            for start in range(0, len(x), step):  # in pieces, so that x is never copied whole
                mirrored = images[start : start + step, :, ::-1].reshape(-1, *x.shape[1:])
                outputs[start : start + step] += network.predict(mirrored, batch_size)
            outputs /= 2
        return outputs

    def _image_shape(self) -> Shape:
        """The input as (height, width, ...): the data's, or the first such shape that the layers give it."""
        architecture = self.network.architecture
        candidates = [self.data_info.image_shape or (), architecture.shapes[0]]
        for step, shape in zip(architecture.steps, architecture.shapes[1:]):
            if step.home:
                break
            candidates.append(shape)
        size = math.prod(architecture.shapes[0])
        found = [shape for shape in candidates if len(shape) > 1 and math.prod(shape) == size]
        if not found or len(architecture.shapes[-1]) > 1:
            raise BackpropError(
                "average_mirrored needs a model that takes images and gives a flat row for each"
            )
        return tuple(found[0])


def _as_engine_layers(layers: Sequence[Member]) -> list[Layer]:
    return [layer.as_group() if isinstance(layer, LayerStack) else layer for layer in layers]


def _steps(layers: Sequence[Member]) -> list[Layer]:
    return [part for layer in layers for part in layer.parts()]


def _own_shape(layers: Sequence[Layer]) -> Shape | None:
    """The input shape that the first layer states, or that the layers' weights were made for."""
    if layers and layers[0].input_shape is not None:
        return layers[0].input_shape
    steps = _steps(layers)
    return steps[0].built_for if any(step.home for step in steps) else None


def give_names(layers: Sequence[Member]) -> None:
    """dense, dense_1, max_pooling2d and so on, counting within this model."""
    taken: set[str | None] = {layer.name for layer in layers if isinstance(layer, Layer) or layer.given_name}
    for layer in layers:
        if layer.name is None or (isinstance(layer, LayerStack) and not layer.given_name):
            kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(layer).__name__).lower()
            names = (f"{kind}_{number}" if number else kind for number in itertools.count())
            layer.automatic_name = next(name for name in names if name not in taken)
            taken.add(layer.name)


def _require_sharable(architecture: Architecture, weighted: list[tuple[Layer, Workspace]]) -> None:
    seen = set()
    for step, work in weighted:
        if id(step) in seen:
            problem = "is listed twice, and weights cannot be tied"
        elif step.home and [a.shape for a in _arrays(step.home)] != [a.shape for a in _arrays(work)]:
            problem = "has weights for inputs of another shape"
        else:
            seen.add(id(step))
            continue
        raise BackpropError(
            f"{architecture.describe(architecture.steps.index(step))} {problem}; make a new layer"
        )


def _with_weights(network: Network) -> list[tuple[Layer, Workspace]]:
    return [pair for pair in zip(network.architecture.steps, network.workspaces()) if _arrays(pair[1])]


def _arrays(work: Workspace) -> list[Array]:
    return [*work.params, *work.state]


def _copy(source: Workspace, destination: Workspace) -> None:
    for values, array in zip(_arrays(source), _arrays(destination)):
        array[...] = values

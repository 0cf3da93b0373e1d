"""The part of `Sequential` that holds its layers, and builds them once it knows the input's shape."""

import itertools
import json
import re
from collections.abc import Sequence
from typing import Any

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Shape, as_shape
from backprop.engine.layers.base import Layer
from backprop.engine.layers.handle import Handle
from backprop.engine.layers.reshaping import Group, Input
from backprop.engine.network import Network
from backprop.errors import BackpropError, unknown
from backprop.io.configs import encode
from backprop.io.data_info import DataInfo
from backprop.keras.shared_weights import SharedWeights
from backprop.keras.summary import summarize

type Member = Layer | LayerStack


class LayerStack(Handle):
    automatic_name = "sequential"

    def __init__(self, layers: Sequence[Member], name: str | None, weights_seed: int) -> None:
        if isinstance(layers, Handle):
            raise BackpropError(f"Sequential takes a list of layers, not {layers!r}")
        self.name = name
        self._data_info = DataInfo()
        self._weights = SharedWeights(weights_seed)
        self._layers: list[Member] = []
        self._declared_shape: Shape | None = None
        self._arrange(layers)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._layers})"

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
        shape = self.input_shape[1:] if self.built else declared or _own_shape(members)
        inherits = self._data_info == DataInfo() and any(step.home for step in _steps(members))
        if shape is not None:
            self._weights.build(Architecture(members, shape))
        old_ending, ending = last_with_weights(self._layers), last_with_weights(layers)
        self._layers, self._declared_shape = layers, declared
        give_names(layers)
        if inherits:
            self._data_info = _description_of_inputs(layers)
        if inherits or old_ending not in (None, ending):
            self._data_info = self._data_info.with_target_of(ending.target_info if ending else None)

    @property
    def data_info(self) -> DataInfo:
        """The description of its data.

        The inputs' half of it goes with the first layer, and the target's half with the last layer of
        weights. So a model that is cut from this one, or given a new ending, has the halves that still hold.
        """
        return self._data_info

    @data_info.setter
    def data_info(self, info: DataInfo) -> None:
        self._data_info = info
        for first in self._layers[:1]:
            first.data_info = info.with_target_of(first.data_info)
        if ending := last_with_weights(self._layers):
            ending.target_info = info
            for inner in self._layers:
                if isinstance(inner, LayerStack) and ending in inner.parts():
                    inner.data_info = inner.data_info.with_target_of(info)

    # The weights

    def build(self, input_shape: Sequence[int | None]) -> None:
        """Draw the weights for inputs of `input_shape`, which as in Keras starts with the batch axis."""
        shape = as_shape("input_shape", input_shape[1:])
        if not self.built:
            self._weights.build(Architecture(_as_engine_layers(self._layers), shape))
        elif shape != self.input_shape[1:]:
            raise BackpropError(f"the model is already built, for inputs of {self.input_shape}")

    @property
    def built(self) -> bool:
        return self._weights.network is not None

    def _architecture_for(self, x: Array) -> Architecture:
        """The model's own, or if it has none yet, the one that x would give it."""
        if self.built:
            return self.network.architecture
        if not (members := _as_engine_layers(self._layers)):
            raise BackpropError("the model has no layers yet; add some")
        return Architecture(members, _own_shape(members) or x.shape[1:] or (1,))

    @property
    def network(self) -> Network:
        """The engine's network, which holds the weights."""
        if not self.built:  # a model that it lies in may have built its layers since
            self._arrange(self._layers)
        if self._weights.network is None:
            raise BackpropError("the model has no weights yet; start it with Input(shape), or fit it")
        self._weights.fetch()
        return self._weights.network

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


def last_with_weights(layers: Sequence[Member]) -> Layer | None:
    steps = reversed(_steps(layers))
    return next((step for step in steps if type(step).parameter_shapes is not Layer.parameter_shapes), None)


def _description_of_inputs(layers: Sequence[Member]) -> DataInfo:
    """Trained layers need their inputs prepared as they always were, even behind new augmentation."""
    for layer in layers:
        info: DataInfo | None = layer.data_info
        if info and info != DataInfo():
            return info
        if not all(step.keeps_values for step in layer.parts()):
            break
    return DataInfo()


def give_names(layers: Sequence[Member]) -> None:
    """dense, dense_1, max_pooling2d and so on, counting within this model."""
    taken: set[str | None] = {layer.name for layer in layers if isinstance(layer, Layer) or layer.given_name}
    for layer in layers:
        if layer.name is None or (isinstance(layer, LayerStack) and not layer.given_name):
            kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(layer).__name__).lower()
            names = (f"{kind}_{number}" if number else kind for number in itertools.count())
            layer.automatic_name = next(name for name in names if name not in taken)
            taken.add(layer.name)

"""A `BackPropagation` as a model file, and back. The file holds the same network as the engine's layers."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from backprop.engine import losses, optimizers
from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Shape
from backprop.engine.layers import activations, dense, reshaping
from backprop.engine.layers.activations import Activation
from backprop.engine.layers.base import Layer
from backprop.engine.layers.dense import Dense
from backprop.engine.network import Network
from backprop.errors import BackpropError
from backprop.graded.data import pixel_range
from backprop.graded.more_activations import Function
from backprop.io.configs import Decoder, encode
from backprop.io.data_info import DataInfo
from backprop.io.model_files import SavedModel, read_model, write_model
from backprop.io.pixels import BYTES

type Pair = tuple[Function, Function]  # phi and phi_d


def _layers(shape: Shape, pair: Pair, known: Mapping[str, Pair]) -> list[Layer]:
    names = [name for name in known if known[name] == pair]
    layers: list[Layer] = [reshaping.Rescaling(1, -0.5)]
    for size in shape[1:]:
        dense = Dense(size, kernel_initializer="coursework_kernel", bias_initializer="coursework_bias")
        layers += [dense, Activation(names[0]) if names else Activation(*pair)]
    return [*layers[:-1], Activation("softmax")]


def _described(sample: Array | None, info: DataInfo) -> DataInfo:
    """`info`, made to suit the training rows as they now stand."""
    if sample is not None and sample.dtype.kind == "f" and not 0 <= sample.min() <= sample.max() <= 1:
        return replace(info, pixel_range=None, input_range=(float(sample.min()), float(sample.max())))
    if (pixels := pixel_range(sample, info)) == (0, 1) and info.image_shape is None:  # not images at all
        return replace(info, pixel_range=None)
    return replace(info, pixel_range=pixels or BYTES, unit_floats=True, bytes_only=pixels is None)


def save(bp: Any, path: str | os.PathLike[str]) -> None:
    shape, info = bp._shape, _described(bp._training_sample(), bp.data_info)
    if info.labels is not None and len(info.labels) != shape[-1]:  # it was trained on other data
        info = replace(info, labels=None, class_names=None, image_shape=None)
    network = Network(Architecture(_layers(shape, (bp.phi, bp.phi_d), bp.activations), shape[:1]))
    for tensor, values in zip(network.weights(), bp.get_weights(), strict=True):
        tensor[...] = values
    loss, optimizer = losses.CategoricalCrossentropy(), optimizers.SGD()
    write_model(path, SavedModel(network, info, loss, optimizer, ["accuracy"]))


def load(
    path: str | os.PathLike[str], custom_objects: Any, known: Mapping[str, Pair]
) -> tuple[list[Array], Pair, DataInfo]:
    """A model file's weights, its (phi, phi_d) and its labels."""
    decode = Decoder((activations, dense, losses, optimizers, reshaping), custom_objects)
    network, info, *_ = read_model(path, decode)
    layers, pair = network.architecture.layers, known["relu"]
    if len(layers) > 3 and isinstance(hidden := layers[2], Activation):
        own = hidden.derivative
        pair = (hidden.activation, own) if own else known.get(hidden.activation, pair)
    shape = network.architecture.shapes[0][:1] + tuple(l.units for l in layers if isinstance(l, Dense))
    if len(shape) < 2 or encode(layers) != encode(_layers(shape, pair, known)):
        raise BackpropError(f"{path} is not a BackPropagation network; open it with load_model")
    return network.weights(), pair, info

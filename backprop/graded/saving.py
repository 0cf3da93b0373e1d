"""A `BackPropagation` as a model file, and back."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from backprop.engine.arrays import Array
from backprop.engine.layers.activations import Activation
from backprop.engine.layers.dense import Dense
from backprop.engine.losses import CategoricalCrossentropy
from backprop.engine.optimizers import SGD
from backprop.errors import BackpropError
from backprop.graded.bridge import new_network, shape_of, to_network
from backprop.graded.functions import PAIRS, Function, relu, relu_d
from backprop.io.configs import encode
from backprop.io.data_info import DataInfo
from backprop.io.model_files import SavedModel, read_model, write_model

if TYPE_CHECKING:
    from backprop.graded.network import BackPropagation


def save(bp: BackPropagation, path: str | os.PathLike[str]) -> None:
    shape, info = shape_of(bp), replace(bp.data_info, pixel_range=bp.data_info.pixel_range or (0, 255))
    if info.labels is not None and len(info.labels) != shape[-1]:  # it was trained on other data
        info = replace(info, labels=None, class_names=None, image_shape=None)
    write_model(path, SavedModel(to_network(bp), info, CategoricalCrossentropy(), SGD(), ["accuracy"]))


def load(
    path: str | os.PathLike[str], custom_objects: Any
) -> tuple[list[Array], tuple[Function, Function], DataInfo]:
    """A model file's weights, its (phi, phi_d) and its labels."""
    network, info, *_ = read_model(path, custom_objects)
    layers, weights = network.architecture.layers, network.weights()
    functions: tuple[Function, Function] = relu, relu_d
    if len(layers) > 3 and isinstance(hidden := layers[2], Activation):
        functions = (
            (hidden.activation, hidden.derivative)
            if hidden.derivative
            else PAIRS.get(hidden.activation, functions)
        )
    shape = (
        network.architecture.shapes[0][0],
        *(layer.units for layer in layers if isinstance(layer, Dense)),
    )
    if len(shape) < 2 or encode(layers) != encode(new_network(shape, *functions).architecture.layers):
        raise BackpropError(f"{path} is not a BackPropagation network; open it with load_model")
    return weights, functions, info

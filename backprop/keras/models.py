"""`keras.models`."""

import copy
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from backprop.engine import schedules
from backprop.engine.layers import activations, reshaping
from backprop.engine.layers.base import NO_FUNCTIONAL_API, Layer
from backprop.engine.layers.reshaping import Group, Input
from backprop.errors import BackpropError
from backprop.io.configs import Decoder
from backprop.io.model_files import read_model
from backprop.keras import initializers, layers, losses, metrics, optimizers, regularizers
from backprop.keras.lookup import refusal
from backprop.keras.sequential import Member, Sequential, give_names

__all__ = ["Model", "Sequential", "clone_model", "load_model", "model_from_json", "save_model"]

Model = refusal("Model", NO_FUNCTIONAL_API)
save_model = Sequential.save
# Where the classes are that a file may name.
_CLASSES = activations, initializers, layers, losses, metrics, optimizers, regularizers, reshaping, schedules


def load_model(
    path: str | os.PathLike[str], custom_objects: Mapping[str, Any] | None = None, compile: bool = True
) -> Sequential:
    """Read a model file. `custom_objects` gives your own classes and functions by name."""
    saved = read_model(path, Decoder(_CLASSES, custom_objects), compile)
    model = Sequential(name=saved.name)
    model._weights.use(saved.network)
    model._layers = _as_members(saved.network.architecture.layers)
    give_names(model._layers)
    model.data_info, model.average_mirrored = saved.data_info, saved.average_mirrored
    model.optimizer, model.loss, model.metrics = saved.optimizer, saved.loss, list(saved.metrics)
    model.training_state = saved.training or model.training_state._replace(held_share=0.0)
    return model


def _as_model(group: Group) -> Sequential:
    """A group of layers as the `Sequential` that it was."""
    start = [Input(group.input_shape)] if group.input_shape else []
    return Sequential([*start, *_as_members(group.layers)], group.given_name)


def _as_members(layers: Sequence[Layer]) -> list[Member]:
    return [_as_model(layer) if isinstance(layer, Group) else layer for layer in layers]


def clone_model(model: Sequential) -> Sequential:
    """An uncompiled model of new layers with the same settings, and weights that are drawn afresh."""
    # This tells deepcopy to put None for what training left in each layer.
    weightless = {id(left): None for step in model.parts() for left in (step.home, step.held_out)}
    clone = _as_model(copy.deepcopy(model.as_group(), weightless))
    clone.data_info, clone.average_mirrored = model.data_info, model.average_mirrored
    return clone


def model_from_json(text: str, custom_objects: Mapping[str, Any] | None = None) -> Sequential:
    """The reverse of `Sequential.to_json`: a model with new weights."""
    try:
        group = Decoder(_CLASSES, custom_objects)(json.loads(text))
    except (json.JSONDecodeError, TypeError, KeyError) as error:
        raise BackpropError(f"the text is not from backprop's model.to_json() ({error})") from error
    if not isinstance(group, Group):
        raise BackpropError("the text is not from backprop's model.to_json()")
    return _as_model(group)

"""`keras.models`."""

from __future__ import annotations

import copy
import json
from collections.abc import Mapping
from typing import Any

from backprop.engine.layers.handle import NO_FUNCTIONAL_API
from backprop.engine.layers.reshaping import Group
from backprop.errors import BackpropError
from backprop.io.configs import decode
from backprop.keras.lookup import refusal
from backprop.keras.sequential import Sequential, as_model, load_model

__all__ = ["Model", "Sequential", "clone_model", "load_model", "model_from_json", "save_model"]

Model = refusal("Model", NO_FUNCTIONAL_API)
save_model = Sequential.save


def clone_model(model: Sequential) -> Sequential:
    """An uncompiled model of new layers with the same settings, and weights that are drawn afresh."""
    weightless = {id(step.home): None for step in model.parts()}  # tells deepcopy to put None for each home
    clone = as_model(copy.deepcopy(model.as_group(), weightless))
    clone.data_info, clone.average_mirrored = model.data_info, model.average_mirrored
    return clone


def model_from_json(text: str, custom_objects: Mapping[str, Any] | None = None) -> Sequential:
    """The reverse of `Sequential.to_json`: a model with new weights."""
    try:
        group = decode(json.loads(text), custom_objects or {})
    except (json.JSONDecodeError, TypeError, KeyError) as error:
        raise BackpropError(f"the text is not from backprop's model.to_json() ({error})") from error
    if not isinstance(group, Group):
        raise BackpropError("the text is not from backprop's model.to_json()")
    return as_model(group)

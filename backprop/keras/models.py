"""`keras.models`."""

from __future__ import annotations

import copy

from backprop.engine.layers.handle import NO_FUNCTIONAL_API
from backprop.engine.layers.reshaping import Input
from backprop.keras.lookup import refusal
from backprop.keras.sequential import Sequential, as_members, load_model

__all__ = ["Model", "Sequential", "clone_model", "load_model", "save_model"]

Model = refusal("Model", NO_FUNCTIONAL_API)
save_model = Sequential.save


def clone_model(model: Sequential) -> Sequential:
    """An uncompiled model of new layers with the same settings, and weights that are drawn afresh."""
    # Mapping each home to None keeps the weights out of the copy.
    weightless = {id(step.home): None for step in model.parts()}
    layers = as_members(copy.deepcopy(model.engine_layers(), weightless))
    return Sequential([Input(model.input_shape[1:]), *layers] if model.built else layers, model.given_name)

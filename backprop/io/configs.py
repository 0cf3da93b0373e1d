"""Layers, losses and optimisers as JSON and back. Only names that we know, or are given, are ever built."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any

import numpy as np

from backprop import engine
from backprop.engine.configurable import BUILT_IN, Configurable
from backprop.engine.layers.base import Layer
from backprop.errors import BackpropError

# A class enters BUILT_IN when its module is imported, and a file may name any of them.
for _module in pkgutil.walk_packages(engine.__path__, "backprop.engine."):
    importlib.import_module(_module.name)

# Settings that only matter before or during training. A model opens without the user's code for them.
_DISPENSABLE = {"kernel_initializer", "bias_initializer", "learning_rate", "lr"}


def encode(value: Any) -> Any:
    """`value` as something that `json` can write."""
    if isinstance(value, Configurable):
        config = {
            name: setting
            for name, setting in value.get_config().items()
            if name not in _DISPENSABLE or not callable(setting) or type(setting) in BUILT_IN.values()
        }
        named = {"name": value.name} if isinstance(value, Layer) and value.name else {}
        # The user's own Dropout must never come back as ours.
        own = {} if type(value) in BUILT_IN.values() else {"custom": True}
        return {"class": type(value).__name__, "config": encode(config), **named, **own}
    if isinstance(value, dict):
        return {name: encode(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [encode(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if callable(value) and getattr(value, "__name__", "").isidentifier():
        return {"function": value.__name__}
    raise BackpropError(f"cannot save {value!r}; settings must be numbers, text or functions made with def")


def decode(value: Any, custom_objects: Mapping[str, Any]) -> Any:
    """The reverse of `encode`."""
    if isinstance(value, list):
        return [decode(item, custom_objects) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.array(value["array"])
    if "class" not in value and "function" not in value:
        return {name: decode(item, custom_objects) for name, item in value.items()}
    name = value["class" if "class" in value else "function"]
    found = (custom_objects if "function" in value or value.get("custom") else BUILT_IN).get(name)
    if found is None:
        raise BackpropError(f"it uses your own {name!r}; load it with custom_objects={{{name!r}: ...}}")
    if "function" in value:
        return found
    made: Any = found(**{key: decode(item, custom_objects) for key, item in value["config"].items()})
    if "name" in value:
        made.name = str(value["name"])
    return made

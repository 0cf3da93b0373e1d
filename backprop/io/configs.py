"""Layers, losses and optimisers as JSON and back. Only names that we know, or are given, are ever built."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from backprop.engine.configurable import BUILT_IN, Configurable
from backprop.engine.layers.base import Layer
from backprop.errors import BackpropError

# A model predicts without the user's code for these settings, so it is asked for only when it is needed.
_FOR_TRAINING = {"kernel_initializer", "bias_initializer", "learning_rate", "lr"}


class Missing:
    """Stands for the user's own schedule or initialiser, which a file can only name."""

    def __init__(self, name: str, setting: str) -> None:
        self.__name__, self.setting = name, setting

    def __repr__(self) -> str:
        return f"<your own {self.__name__}, not loaded>"

    def __call__(self, *_: Any) -> NoReturn:
        raise BackpropError(
            f"the model was saved with a {self.setting} function of your own; "
            f"load it with custom_objects={{{self.__name__!r}: ...}}, or set a new {self.setting}"
        )


def encode(value: Any) -> Any:
    """`value` as something that `json` can write."""
    if isinstance(value, Configurable):
        config = {name: _encode_setting(name, setting) for name, setting in value.get_config().items()}
        kind = type(value)
        # The user's own Dropout must never come back as ours.
        ours = kind in BUILT_IN.values()
        encoded: dict[str, Any] = {
            "class": value.prefix + kind.__name__ if ours else kind.__name__,
            "config": config,
        }
        if isinstance(value, Layer):
            encoded.update({"name": value.given_name} if value.given_name else {})
            encoded.update({} if value.trainable else {"frozen": True})
        return encoded if ours else {**encoded, "custom": True}
    if isinstance(value, dict):
        return {encode(name): encode(item) for name, item in value.items()}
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


def _encode_setting(setting: str, value: Any) -> Any:
    if setting in _FOR_TRAINING and callable(value) and type(value) not in BUILT_IN.values():
        name = getattr(value, "__name__", "")  # a lambda or an object goes by the setting's name
        return {"function": name if name.isidentifier() else setting}
    return encode(value)


def decode(value: Any, custom_objects: Mapping[str, Any], setting: str = "") -> Any:
    """The reverse of `encode`. Our own classes are known once they are imported, as `load_model` has them."""
    if isinstance(value, list):
        return [decode(item, custom_objects) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.array(value["array"])
    if "function" in value:
        if setting in _FOR_TRAINING and value["function"] not in custom_objects:
            return Missing(str(value["function"]), setting)
        return _users_own(value["function"], custom_objects)
    if "class" not in value:
        return {name: decode(item, custom_objects, name) for name, item in value.items()}
    name = value["class"]
    found = (
        _users_own(name, custom_objects) if value.get("custom") else {**custom_objects, **BUILT_IN}.get(name)
    )
    if found is None:
        raise BackpropError(
            f"its {name!r} is unknown here; use the newest load_model, or give custom_objects"
        )
    made: Any = found(**{key: decode(item, custom_objects, key) for key, item in value["config"].items()})
    if "name" in value:
        made.name = str(value["name"])
    if value.get("frozen"):
        made.trainable = False
    return made


def _users_own(name: str, custom_objects: Mapping[str, Any]) -> Any:
    if name not in custom_objects:
        raise BackpropError(f"it uses your own {name!r}; load it with custom_objects={{{name!r}: ...}}")
    return custom_objects[name]

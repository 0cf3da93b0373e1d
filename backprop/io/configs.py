"""Layers, losses and optimisers as JSON and back. Only names that we know, or are given, are ever built."""

from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from backprop.engine.configurable import Configurable, is_ours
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
        ours = is_ours(kind)
        encoded: dict[str, Any] = {"class": value.prefix * ours + kind.__name__, "config": config}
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
    if setting in _FOR_TRAINING and callable(value) and not is_ours(type(value)):
        name = getattr(value, "__name__", "")  # a lambda or an object goes by the setting's name
        return {"function": name if name.isidentifier() else setting}
    return encode(value)


class Decoder:
    """The reverse of `encode`, for the classes in `modules` and the user's `custom_objects`."""

    def __init__(self, modules: Iterable[ModuleType], custom_objects: Mapping[str, Any] | None) -> None:
        found = (getattr(module, name) for module in modules for name in dir(module))
        classes = (kind for kind in found if isinstance(kind, type) and issubclass(kind, Configurable))
        self.ours = {kind.prefix + kind.__name__: kind for kind in classes}
        self.custom = custom_objects or {}

    def __call__(self, value: Any, setting: str = "") -> Any:
        if isinstance(value, list):
            return [self(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return np.array(value["array"])
        if "function" in value:
            if setting in _FOR_TRAINING and value["function"] not in self.custom:
                return Missing(str(value["function"]), setting)
            return self._users_own(value["function"])
        if "class" not in value:
            return {name: self(item, name) for name, item in value.items()}
        name = value["class"]
        found = self._users_own(name) if value.get("custom") else {**self.custom, **self.ours}.get(name)
        if found is None:
            raise BackpropError(f"its {name!r} is unknown here; upgrade, or give custom_objects")
        made: Any = found(**{key: self(item, key) for key, item in value["config"].items()})
        if "name" in value:
            made.name = str(value["name"])
        if value.get("frozen"):
            made.trainable = False
        return made

    def _users_own(self, name: str) -> Any:
        if name not in self.custom:
            raise BackpropError(f"it uses your own {name!r}; load it with custom_objects={{{name!r}: ...}}")
        return self.custom[name]

"""Backpropagation in plain NumPy: a coursework class, a Keras-like `Sequential`, and lenses.

Each name is imported when it is first used, so that a program loads only the parts that it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

from backprop.errors import BackpropError as BackpropError
from backprop.errors import DivergenceError as DivergenceError

if TYPE_CHECKING:
    from backprop.graded import BackPropagation as BackPropagation
    from backprop.keras.names import *  # noqa: F403

__version__ = "3.0.0"

_PACKAGES = "keras", "lenses", "plots"
_HOMES = {
    "BackPropagation": "graded",
    "Recorder": "insight",
    "diagnose": "insight",
    "explain": "insight",
    "gradient_check": "insight",
    "load_dataset": "io.loading",
    "load_examples": "workflows.using",
    "load_model": "keras.models",
    "sweep": "studies.sweeping",
    "toy_data": "insight",
}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"backprop.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"backprop.{_HOMES[name]}"), name)
    if name == "__all__":
        return __dir__()
    if name[:1].isupper() and name in __dir__():
        return getattr(importlib.import_module("backprop.keras.names"), name)
    raise AttributeError(f"module 'backprop' has no attribute {name!r}")


def __dir__() -> list[str]:
    classes = importlib.import_module("backprop.keras.names").__all__
    return ["BackpropError", "DivergenceError", *_HOMES, *classes]

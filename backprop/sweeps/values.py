"""The names and values that a sweep can vary: our settings, and the keywords of a student's own class."""

import contextlib
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from backprop.errors import BackpropError
from backprop.workflows.settings import ALIASES, Settings, format_setting, parse_setting

COURSEWORK_SETTINGS = "hidden", "activation", "learning_rate", "batch_size", "epochs"

_COLUMNS = "seed", "status", "seconds", "epoch", "loss", "accuracy", "n", "diverged"  # in the results' files
_CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "None": None}


class Candidate(dict[str, Any]):
    """A value for every setting. It is never changed, so it can be a key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def without(self, *names: str) -> Candidate:
        return Candidate((name, value) for name, value in self.items() if name not in names)


def setting_name(name: str, own_class: bool) -> str:
    """A setting's name, also from its flag's spelling or an alias. A student's `loss` becomes `loss_`."""
    name = str(name).strip().replace("-", "_")
    return f"{name}_" if own_class and name in _COLUMNS else ALIASES.get(name, name)


def parse_value(name: str, value: Any, own_class: bool) -> Any:
    """A checked value, from itself or from text. With `own_class`, any other name is a keyword of it."""
    if not own_class or name in (*COURSEWORK_SETTINGS, "epsilon"):
        return parse_setting(name, value)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        value = _from_text(value)
    is_word = isinstance(value, str) and re.fullmatch(r"\w[\w.-]*", value)
    if not (is_word or value is None or (isinstance(value, (int, float)) and math.isfinite(value))):
        raise BackpropError(f"{name} can be a number, a word, True, False or None, and not {value!r}")
    return value


def _from_text(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return _CONSTANTS.get(text, text)


def format_value(value: Any) -> str:
    """The text that `parse_value` reads back."""
    return str(value) if value is None or isinstance(value, str) else format_setting(value)


def describe(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={format_value(value)}" for name, value in values.items())


def as_json_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """With layer sizes as text, such as "100-50"."""
    return {name: format_value(v) if isinstance(v, tuple) else v for name, v in values.items()}


def is_default(name: str, value: Any) -> bool:
    return bool(value == getattr(Settings, name, ...))


def in_order(value: Any) -> tuple[str, Any]:
    """A key for sorting values, which may be of mixed kinds, as None and 0.5 are."""
    return "number" if isinstance(value, (int, float)) else type(value).__name__, value

"""Objects that can be made again from their constructor's arguments, as a model file does."""

import re
from typing import Any, Self

from backprop.errors import BackpropError, RefusesOptions, refuse_options, signature


def is_ours(kind: type) -> bool:
    """Whether a class is this package's own, and not a user's."""
    return kind.__module__.startswith(("backprop.engine.", "backprop.keras."))


def snake_case(kind: type) -> str:
    """`max_pooling2d` for MaxPooling2D, as Keras names things."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", kind.__name__).lower()


class Configurable(RefusesOptions):
    """A layer, loss, metric, optimiser, schedule, initialiser or regulariser."""

    prefix = ""  # before its name in a file, where two kinds of class share names
    _keywords: dict[str, Any]

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        made = super().__new__(cls)
        made._keywords = keywords  # a signature does not show what went into its **kwargs
        return made

    def __init__(self, **lacking: Any) -> None:
        refuse_options(type(self).__name__, lacking)

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, read from the attributes of the same names."""
        try:
            named = {name: getattr(self, name) for name in self._arguments()}
        except AttributeError as error:
            raise BackpropError(f"{error}; to be saved, it must keep each argument under its name") from error
        return {**{name: getattr(self, name, given) for name, given in self._keywords.items()}, **named}

    def _arguments(self) -> list[str]:
        arguments = list(signature(type(self).__init__).parameters.values())[1:]
        return [a.name for a in arguments if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)]

    def __repr__(self) -> str:
        values = {name: getattr(self, name, None) for name in (*self._arguments(), *self._keywords)}
        settings = (f"{name}={value!r}" for name, value in values.items() if value is not None)
        return f"{type(self).__name__}({', '.join(settings)})"

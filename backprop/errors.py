"""The errors that we raise on purpose. Each is one line: what is wrong, why, and the way out."""

import annotationlib
import difflib
import functools
import importlib
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from types import ModuleType
from typing import Any

IN_A_COMMAND = ContextVar("in a command", default=False)


class BackpropError(ValueError):
    """Bad input. Commands print it without a traceback."""


class DivergenceError(BackpropError):
    """Training blew up; the network keeps the weights of its last sound epoch."""


def option(name: str, value: object = None) -> str:
    """An option as its user would type it: `--decimal comma` in a command, `decimal="comma"` in Python."""
    if not IN_A_COMMAND.get():
        return f"{name}={'' if value is None else repr(value).replace("'", '"')}"
    flag = f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
    return flag if value is None or isinstance(value, bool) else f"{flag} {value}"


def listed(names: Sequence[str], most: int) -> str:
    """`a, b, c`, cut short after `most` of them."""
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def plural(count: int, noun: str) -> str:
    """`1 row`, or `2,000 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown(kind: str, name: object, choices: Iterable[str]) -> BackpropError:
    """The error for a name that is not among `choices`, with the nearest one that is."""
    choices = list(choices)
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return BackpropError(f"unknown {kind} {name!r}; {hint}choose from: {listed(choices, 20)}")


def refuse_options(owner: str, names: Iterable[str]) -> None:
    """Keras has options that we lack. To pass over one would change the result."""
    if names := list(names):
        raise BackpropError(f"{owner} has no option {' or '.join(names)} here; leave it out")


class RefusesOptions:
    """The `__init__` of each subclass does so for any keyword that it has no place for."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if (constructor := vars(cls).get("__init__")) is None:
            return

        @functools.wraps(constructor)
        def construct(self: object, /, *args: Any, **keywords: Any) -> None:
            if keywords and not (spec := constructor.__code__).co_flags & inspect.CO_VARKEYWORDS:
                known = spec.co_varnames[: spec.co_argcount + spec.co_kwonlyargcount]
                refuse_options(type(self).__name__, (name for name in keywords if name not in known))
            constructor(self, *args, **keywords)

        cls.__init__ = construct  # type: ignore[method-assign, assignment]


def look_up[T](kind: str, name: object, table: Mapping[str, T]) -> T:
    """`table[name]`, or an error that lists the valid names."""
    if not isinstance(name, str) or name not in table:
        raise unknown(kind, name, table)
    return table[name]


def whole_number(name: str, value: Any, minimum: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise BackpropError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def real_number(name: str, value: Any, minimum: float = 0.0, below: float = math.inf) -> float:
    """`value` as a float, if `minimum <= value < below`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not minimum <= float(value) < below:
        limit = "" if below == math.inf else f" and below {below:g}"
        raise BackpropError(f"{name} must be a finite number of at least {minimum:g}{limit}, not {value!r}")
    return float(value)


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """That of a user's function. Its annotations stay text, since they may name what was never imported."""
    return inspect.signature(function, annotation_format=annotationlib.Format.STRING)  # noqa: TID251


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if module == "h5py" and sys.version_info >= (3, 15):
            raise BackpropError(
                ".h5 files need h5py, which has no build for Python 3.15 yet; use .npz, or Python 3.14"
            ) from error
        raise BackpropError(
            f'this needs {module}; in the backprop-softmax folder, run: pip install ".[{extra}]"'
        ) from error

"""Running a student's file, whose name no `import` statement can spell, and calling what it defines."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from backprop.course.rules import KIT

_ABSENT = object()


def empty_module(path: Path) -> ModuleType:
    """A module to run `path` in. Its imports find the files beside it, then the course's `fnn_utils`."""
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    if str(KIT) not in sys.path:
        sys.path.append(str(KIT))
    module = ModuleType("backprop_softmax")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pickle look classes up here
    return module


class TrainingBegan(BaseException):
    """Raised in place of training, when a file is only being loaded or tried as a script."""


@contextmanager
def replaced(owner: object, values: Mapping[str, object]) -> Iterator[None]:
    """Set attributes of a module or class for the length of a block."""
    before = {name: vars(owner).get(name, _ABSENT) for name in values}
    for name, value in values.items():
        setattr(owner, name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, value)


def accepts(function: Callable[..., Any], *args: Any, **kwargs: Any) -> bool:
    """Whether `function`'s signature allows this call."""
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def run_without_training(code: CodeType, module: ModuleType) -> None:
    """Run one top-level statement, raising TrainingBegan if it calls `sgd`."""
    network = vars(module).get("BackPropagation")
    sgd = getattr(network, "sgd", None)
    began = False

    def refuse(*args: Any, **kwargs: Any) -> None:
        nonlocal began
        inspect.signature(sgd).bind(*args, **kwargs)  # type: ignore[arg-type]
        began = True
        raise TrainingBegan

    try:
        with replaced(network, {"sgd": refuse}) if callable(sgd) else nullcontext():
            exec(code, vars(module))
    finally:
        if began:  # even if a bare `except` swallowed it
            raise TrainingBegan


def quietly(function: Callable[..., Any], *args: Any) -> Any:
    """The result of a call to a student's function, or None if it fails."""
    with suppress(Exception, SystemExit):
        return function(*args)
    return None


def build_network(network: Callable[..., Any], shape: Sequence[int]) -> Any:
    """An instance of a student's class, whatever it calls its first parameter."""
    sizes = list(shape)
    return network(network_shape=sizes) if accepts(network, network_shape=sizes) else network(sizes)

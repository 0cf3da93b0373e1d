"""A loaded solution, and what has been learnt about it so far."""

from __future__ import annotations

import copy
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from backprop.course.examiner.limits import Timer, describe
from backprop.course.examiner.salvage import Source
from backprop.course.examiner.surroundings import Files, Ignored
from backprop.course.loading import KIT, empty_module

USUAL_SHAPE = (784, 20, 20, 20, 10)
FULL_DATA_ALLOWANCES = 6  # of time: unzipping all the images on a busy machine is no endless loop
_ABSENT = object()


class Unmarkable(Exception):
    """Something that a check relies on is not there. The message is for the student."""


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


class Student:
    """One solution. `failed` names its faulty functions; the `stuck` ones are not safe to call again."""

    def __init__(self, script: Path, files: Files, timer: Timer, seed: int) -> None:
        self.folder = files.folder
        self.timer = timer
        self.rng = np.random.default_rng(seed)
        self.notes: list[str] = []
        self.failed: set[str] = set()
        self.stuck: set[str] = set()
        self.unscaled = False  # forward leaves pixels at 0 to 255
        self.squashes_logits = False  # forward applies phi in the last layer
        self.files = files
        self._helper = self._load_helper(script.with_name("fnn_utils.py"))
        self.source = Source(script)
        self.module = empty_module(script)
        self._load(self.source, self.module)

    def describe(self, error: BaseException) -> str:
        return describe(error, self.folder)

    def lookup(self, name: str) -> Any:
        if not hasattr(self.module, name):
            raise Unmarkable(f"the file does not define {name}")
        return getattr(self.module, name)

    def build(self, shape: Sequence[int] | None = None) -> Any:
        """A new network, of the student's default shape unless one is given."""
        network = self.lookup("BackPropagation")
        if "__init__" in self.stuck:
            raise Unmarkable("BackPropagation() does not work; see the note above")
        if shape is None and accepts(network):
            return network()
        sizes = list(shape or USUAL_SHAPE)
        return network(network_shape=sizes) if accepts(network, network_shape=sizes) else network(sizes)

    def method(self, name: str) -> Any:
        """A method that needs no weights or data, so it can be had even if the constructor fails."""
        network = self.lookup("BackPropagation")
        return getattr(network.__new__(network) if "__init__" in self.stuck else self.build(), name)

    def find_data(self) -> None:
        """Get the constructor working: on the small data set, else the full one, else the course's loader."""
        if not hasattr(self.module, "BackPropagation") or (error := self._try_building("small")) is None:
            return
        if isinstance(error, Exception):
            self.files.supply(self.files.full_data)
            if self._try_building("full", FULL_DATA_ALLOWANCES) is None:
                return
            self.files.supply(self.files.small_data)
            course = self._load_helper(KIT / "fnn_utils.py")
            for module in (self._helper, self.module):
                vars(module)["read_data"] = course.read_data
            if self._try_building("course") is None:
                self.notes.append(f"the course's read_data was used, as yours {self.describe(error)}")
                return
        self.notes.append(f"BackPropagation() {self.describe(error)}")
        self.stuck.add("__init__")

    def _try_building(self, label: str, allowances: int = 1) -> BaseException | None:
        try:
            with self.timer.step(f"constructor, {label} data", allowances):
                self.build()
        except BaseException as error:
            return error
        return None

    def _load_helper(self, path: Path) -> ModuleType:
        """The submission's `fnn_utils`, or else the course's, with its two slow plots skipped."""
        helper = sys.modules["fnn_utils"] = ModuleType("fnn_utils")
        path = path if path.is_file() else KIT / path.name
        helper.__file__ = str(path)
        self._load(Source(path), helper)
        vars(helper).update(plot_stats=Ignored(), display_predictions=Ignored())
        if hasattr(helper, "read_data"):
            vars(helper)["read_data"] = self._remembering(helper.read_data)
        return helper

    def _remembering(self, read_data: Callable[..., Any]) -> Callable[..., Any]:
        """Every check builds a network, and unzipping the data each time would be half of all the work."""
        results = {}

        def read(*args: Any, **kwargs: Any) -> Any:
            key = repr((self.files.data, args, kwargs))
            if key not in results:
                results[key] = read_data(*args, **kwargs)
            return copy.deepcopy(results[key])

        return read

    def _load(self, source: Source, module: ModuleType) -> None:
        self.notes += [f"syntax error at {slip.text}" for slip in source.slips[:5]]
        problems = []
        trained = False
        for line, code in source.statements():
            try:
                with self.timer.step(f"line {line} of {source.path.name}"):
                    run_without_training(code, module)
            except TrainingBegan:
                trained = True
            except BaseException as error:
                if not trained:  # what follows the skipped training cannot be expected to work
                    problems.append(f"on import, {source.path.name} {self.describe(error)}")
        self.notes += problems[:5]
        if trained:
            self.notes.append('importing the file starts training; put that under if __name__ == "__main__":')


def quietly(function: Callable[..., Any], *args: Any) -> Any:
    """The result of a call to a student's function, or None if it fails."""
    with suppress(Exception, SystemExit):
        return function(*args)
    return None

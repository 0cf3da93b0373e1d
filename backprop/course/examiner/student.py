"""A loaded solution, and what has been learnt about it so far."""

from __future__ import annotations

import copy
import gc
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from backprop.course.hosting.limits import Timer, describe
from backprop.course.hosting.loading import (
    TrainingBegan,
    accepts,
    build_network,
    empty_module,
    run_without_training,
)
from backprop.course.hosting.source import Source
from backprop.course.hosting.surroundings import Files, skip_plots
from backprop.course.rules import KIT
from backprop.engine.arrays import Array

EXAMPLES = 8  # that a network is checked on
USUAL_SHAPE = (784, 20, 20, 20, 10)
FEWEST_ROWS = 20  # holding 10,000 images back leaves none of the small data set
FULL_DATA_ALLOWANCES = 6  # of time: unzipping all the images on a busy machine is no endless loop


class Unmarkable(Exception):
    """Something that a check relies on is not there. The message is for the student."""


def one_of_each_class(labels: Any) -> Array:
    """The rows where each of a few classes first appears among one-hot `labels`."""
    return np.unique(np.reshape(labels, (len(labels), -1)).argmax(axis=1), return_index=True)[1][:EXAMPLES]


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
        self._repeating = False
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

    def build(self, shape: Sequence[int] | None = None, repeating: bool = False) -> Any:
        """A new network, of the student's default shape unless one is given.

        If `repeating`, the training set that `read_data` gives it is a few examples over and over.
        """
        self._repeating = repeating
        if self.files.data == self.files.full_data:
            gc.collect()  # each earlier network is hundreds of megabytes, held by the hooks that refer to it
        network = self.lookup("BackPropagation")
        if "__init__" in self.stuck:
            raise Unmarkable("BackPropagation() does not work; see the note above")
        if shape is None and accepts(network):
            return network()
        return build_network(network, shape or USUAL_SHAPE)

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
                rows = getattr(self.build(), "trainX", None)
                if isinstance(rows, (np.ndarray, list)) and len(rows) < FEWEST_ROWS:
                    raise ValueError(f"trainX is left with {len(rows)} rows")
        except BaseException as error:
            return error
        return None

    def _load_helper(self, path: Path) -> ModuleType:
        """The submission's `fnn_utils`, or else the course's, with its two slow plots skipped."""
        helper = sys.modules["fnn_utils"] = ModuleType("fnn_utils")
        path = path if path.is_file() else KIT / path.name
        helper.__file__ = str(path)
        self._load(Source(path), helper)
        skip_plots(helper)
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
            data = copy.deepcopy(results[key])
            if self._repeating:
                rows = np.resize(one_of_each_class(data[1]), len(data[1]))
                return data[0][rows], data[1][rows], *data[2:]
            return data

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

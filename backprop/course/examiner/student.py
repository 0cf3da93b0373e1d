"""A loaded solution, the data that it is given, and what has been learnt about it so far."""

import ast
import errno
import gc
import runpy
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from backprop.course.hosting.solution import Call, Solution
from backprop.course.hosting.source import Source
from backprop.course.marks import Finding, Kind
from backprop.course.rules import FULL_SIZE, KIT, METHODS, SCRIPT, USUAL_SHAPE
from backprop.engine.arrays import Array

EXAMPLES = 12  # the data set is these few images over and over, so any copy of it holds nothing else
SMALL_SIZE = 100 * EXAMPLES  # the skeleton's `evaluate` samples 1,000
FULL_DATA_ALLOWANCES = 6  # of time: 60,000 images on a busy machine are no endless loop


class CheckEnded(Exception):
    """A check cannot go on, for the reason in `finding`."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


def repeated(images: Array, labels: Array, rows: int) -> list[Array]:
    """A data set, for the host, with `rows` to train on and the course's 10,000 at most to test on."""
    chosen = np.arange(rows) % len(images)
    return [array[part] for part in (chosen, chosen[:10000]) for array in (images, labels)]


def raise_if_ours(error: BaseException) -> None:
    """A full disk is never the fault of the code that met it."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, getattr(errno, "EDQUOT", errno.ENOSPC)):
        raise error


class Student:
    """One solution. `failed` names its faulty functions; the `stuck` ones are not safe to call again."""

    def __init__(self, solution: Solution, images: Array, labels: Array, seed: int) -> None:
        self.solution = solution
        self.timer = solution.timer
        self.rng = np.random.default_rng([seed, 1])
        self.notes: list[str] = []
        self.failed: set[str] = set()
        self.stuck: set[str] = set()
        self.constructor_error: BaseException | None = None  # if so, the kit's constructor stands in
        self.squashes_logits = False  # forward applies phi in the last layer
        self.accumulates: bool | None = None  # backward adds to dw and db; None if it gives no gradient
        self.forward_range: tuple[float, float] | None = None  # of a[0] after forward(trainX[i])
        self.training_range: tuple[float, float] | None = None  # of a[0] while sgd runs
        self.overwritten = list(_drop_overwritten_arguments(solution.source))
        self._examples = images, labels
        self._rows = SMALL_SIZE
        solution.load()
        self._get_constructor_working()

    def lookup(self, name: str) -> Any:
        if not hasattr(self.solution.module, name):
            has_a_class = any(isinstance(node, ast.ClassDef) for node in ast.walk(self.solution.source.tree))
            may_be_renamed = name == "BackPropagation" and has_a_class
            raise CheckEnded(
                Finding(Kind.NAMES, f"the file does not define {name}", for_review=may_be_renamed)
            )
        return getattr(self.solution.module, name)

    def build(self, shape: Sequence[int] | None = None, as_main: bool = True) -> Any:
        """A new network, of the student's own shape unless one is given."""
        self.lookup("BackPropagation")
        if self.constructor_error:
            return self._with_the_kits_constructor(shape or USUAL_SHAPE)
        if self._rows == FULL_SIZE:
            gc.collect()  # each earlier network is hundreds of megabytes, held by the hooks that refer to it
        return self.solution.build(shape, as_main)

    def attributes_in(self, function: str) -> set[str]:
        """Each name that follows a dot in the student's function of this name."""
        functions = (each for each in self.solution.source.functions() if each.name == function)
        return {node.attr for each in functions for node in ast.walk(each) if isinstance(node, ast.Attribute)}

    @property
    def main_has_options(self) -> bool:
        """Whether `main` makes or trains its network in any but the default way."""
        run = self.solution.script_run
        return bool(run.prepared) or any(call not in (None, Call()) for call in (run.constructor, run.sgd))

    def _get_constructor_working(self) -> None:
        """As `main` calls it; else by its defaults, on a full-size data set, or with the course's loader."""
        solution = self.solution
        if not hasattr(solution.module, "BackPropagation"):
            return
        error = self._try_building("small data")
        if error and self.main_has_options and self._try_building("its defaults", as_main=False) is None:
            solution.script_run.constructor, solution.script_run.prepared, error = None, {}, None
        if any(isinstance(each, (IndexError, ValueError)) for each in [error, *solution.script_run.errors]):
            self._reload(FULL_SIZE)  # it, or `main`, may count on all the images
            if not self._try_building("full data") and (error or not solution.script_run.errors):
                return
            self._reload(SMALL_SIZE)
        if error:
            read_data = runpy.run_path(str(KIT / "fnn_utils.py"))["read_data"]
            for module in (sys.modules["fnn_utils"], solution.module):
                vars(module)["read_data"] = read_data
            if isinstance(error, Exception) and self._try_building("the course's loader") is None:
                self.notes.append(f"the course's read_data was used, as yours {solution.describe(error)}")
            else:
                self.constructor_error = error

    def _with_the_kits_constructor(self, shape: Sequence[int]) -> Any:
        net = object.__new__(self.solution.module.BackPropagation)
        runpy.run_path(str(KIT / SCRIPT))["BackPropagation"].__init__(net, shape)
        net.phi, net.phi_d = self.lookup("relu"), self.lookup("relu_d")
        return net

    def _reload(self, rows: int) -> None:
        self._rows = rows
        self.solution.supply(repeated(*self._examples, rows))
        self.solution.load(f"loading with {rows} rows")

    def _try_building(self, label: str, as_main: bool = True) -> BaseException | None:
        allowances = FULL_DATA_ALLOWANCES if self._rows == FULL_SIZE else 1
        try:
            with self.timer.step(f"constructor, {label}", allowances):
                rows = getattr(self.build(None, as_main), "trainX", None)
                if isinstance(rows, (np.ndarray, list)) and len(rows) < 10 * EXAMPLES:
                    raise ValueError(f"trainX is left with {len(rows)} rows")  # the rest are held back
        except BaseException as error:
            raise_if_ours(error)
            return error
        return None


def _drop_overwritten_arguments(source: Source) -> Iterator[ast.stmt]:
    """Take lines such as `epochs = 5` out of `sgd`, and yield them, so that the rest of it can be judged."""
    for sgd in (function for function in source.functions() if function.name == "sgd"):
        given = {argument.arg for argument in sgd.args.args} & set(METHODS["sgd"])
        for i, node in enumerate(sgd.body):
            given -= {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
            targets = (
                ast.unparse(node.targets[0]).strip("()").split(", ") if isinstance(node, ast.Assign) else []
            )
            if targets and given.issuperset(targets):
                sgd.body[i] = ast.copy_location(ast.Pass(), node)
                yield node

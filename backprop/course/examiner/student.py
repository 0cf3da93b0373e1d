"""A loaded solution, the data that it is given, what has been learnt about it, and what its errors mean."""

import ast
import errno
import gc
import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from backprop.course.hosting.limits import OutOfTime
from backprop.course.hosting.solution import Call, Solution, accepts
from backprop.course.marks import PART, Finding, Kind, undecided
from backprop.course.rules import METHODS
from backprop.engine.arrays import Array
from backprop.graded.adapter import DATA

EXAMPLES = 12  # the data set is these few images over and over, so any copy of it holds nothing else
SMALL_SIZE = 100 * EXAMPLES  # the skeleton's `evaluate` samples 1,000
FULL_DATA_ALLOWANCES = 6  # of time: 60,000 images on a busy machine are no endless loop


class CheckEnded(Exception):
    """A check cannot go on, for the reason in `finding`."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Paper(NamedTuple):
    """What a solution is examined on."""

    images: Array  # (EXAMPLES, height, width) bytes
    labels: Array
    shape: tuple[int, ...]  # of the assignment's network
    rows: tuple[int, int]  # in its real training and test sets
    seed: int
    checks: str = ""  # the lecturer's own, as Python

    def data(self, training: int = SMALL_SIZE, test: int = SMALL_SIZE) -> list[Array]:
        """The host's data. Test images are upside down and in the next class, so training on them shows."""
        turned = self.images.reshape(EXAMPLES, -1)[:, ::-1].reshape(self.images.shape)
        next_class = (self.labels.astype(int) + 1) % self.shape[-1]
        parts = (training, self.images, self.labels), (test, turned, next_class)
        return [array[np.arange(rows) % EXAMPLES] for rows, *arrays in parts for array in arrays]


def raise_if_ours(error: BaseException) -> None:
    """A full disk is never the fault of the code that met it."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, getattr(errno, "EDQUOT", errno.ENOSPC)):
        raise error


def trim(net: object) -> None:
    """Let go of all but the first rows of its data, so that only one network at a time holds the lot."""
    for name in DATA:
        if isinstance(rows := getattr(net, "__dict__", {}).get(name), np.ndarray) and len(rows) > SMALL_SIZE:
            setattr(net, name, rows[:SMALL_SIZE].copy())


class Student:
    """One solution. `failed` names its faulty functions; the `stuck` ones are not safe to call again."""

    def __init__(self, solution: Solution, paper: Paper) -> None:
        self.solution, self.paper, self.timer = solution, paper, solution.timer
        self.inputs, self.classes = paper.shape[0], paper.shape[-1]
        self.rng = np.random.default_rng([paper.seed, 1])
        self.failed: set[str] = set()
        self.stuck: set[str] = set()
        self.constructor_error: BaseException | None = None
        self.has_all_rows = False  # it would not run on fewer than the real data set has
        self.squashes_logits = False  # forward applies phi in the last layer
        self.accumulates: bool | None = None  # backward adds to dw and db; None if it gives no gradient
        self.has_stepped = False  # sgd has moved the weights
        self.first_rate = 1.0  # of its first step, as a share of epsilon
        self.forward_range: tuple[float, float] | None = None  # of a[0] after forward(trainX[i])
        self.training_range: tuple[float, float] | None = None  # of a[0] while sgd runs
        self.right_for: dict[int, Any] = {}  # by id: the right function in place of each faulty one
        self.overwritten = dict(self._overwritten_arguments())
        solution.load()
        if hasattr(solution.module, "BackPropagation"):
            self._get_constructor_working()

    def lookup(self, name: str) -> Any:
        if not hasattr(self.solution.module, name):
            has_a_class = any(isinstance(node, ast.ClassDef) for node in ast.walk(self.solution.source.tree))
            renamed = name == "BackPropagation" and has_a_class
            raise CheckEnded(Finding(Kind.NAMES, f"the file does not define {name}", for_review=renamed))
        return getattr(self.solution.module, name)

    def build(self, shape: Sequence[int] | None = None, as_main: bool = True) -> Any:
        """A new network, of the student's own shape unless one is given."""
        network = self.lookup("BackPropagation")
        if self.constructor_error:
            error = self.solution.describe(self.constructor_error)
            text = f"this could not be run, as BackPropagation() {error}"
            raise CheckEnded(Finding(Kind.CRASH, text, for_review=True))
        if self.has_all_rows:
            gc.collect()  # an earlier network may keep copies of the data, and the hooks on it keep it alive
        has_own_shape = accepts(network) or (as_main and self.solution.script_run.constructor)
        net = self.solution.build(shape or (None if has_own_shape else self.paper.shape), as_main)
        vars(net).update({name: self.right_for.get(id(each), each) for name, each in vars(net).items()})
        return net

    def attributes_in(self, function: str) -> set[str]:
        """Each name that follows a dot in the student's function of this name."""
        functions = (each for each in self.solution.source.functions() if each.name == function)
        return {node.attr for each in functions for node in ast.walk(each) if isinstance(node, ast.Attribute)}

    @property
    def main_has_options(self) -> bool:
        """Whether `main` makes or trains its network in any but the default way."""
        run = self.solution.script_run
        return bool(run.prepared) or any(call not in (None, Call()) for call in (run.constructor, run.sgd))

    def unfinished(self, name: str) -> Finding:
        line = self.solution.source.unfinished.get(name)
        blank = f", as {self.solution.source.place(line)} has a blank to fill in" if line else ""
        return Finding(Kind.UNFINISHED, f"{name} gives no result yet{blank}. Next: {PART[name].next_step}")

    def crash(
        self, name: str, error: BaseException, kind: Kind = Kind.CRASH, cost: float = Finding.cost
    ) -> Finding:
        """The finding for an `error` that was raised while the function called `name` was being checked."""
        raise_if_ours(error)
        if isinstance(error, CheckEnded):
            return error.finding
        solution, what = self.solution, self.solution.describe(error)
        if name in PART and (isinstance(error, NotImplementedError) or name in solution.source.unfinished):
            return self.unfinished(name)
        if isinstance(error, SyntaxError):
            spoilt = traceback.extract_tb(error.__traceback__)[-1].name
            if spoilt == name or name not in PART:
                return Finding(Kind.SYNTAX, f"{name} {what}", cost)
            return undecided(f"{name} could not be judged, as it calls {spoilt}, which {what}")
        absent = [e for e in [error, *solution.script_run.errors] if isinstance(e, ModuleNotFoundError)]
        if absent and isinstance(error, (NameError, ModuleNotFoundError)):
            return undecided(f"{name} {what}. {absent[0].name} is neither in the hand-in nor installed here")
        return Finding(kind, f"{name} {what}", cost, for_review=isinstance(error, (OutOfTime, MemoryError)))

    def _get_constructor_working(self) -> None:
        """As `main` calls it; else by its defaults, or on a data set of the full size."""
        solution, error = self.solution, self._try_building("small data")
        if error and self.main_has_options and self._try_building("its defaults", as_main=False) is None:
            solution.script_run.constructor, solution.script_run.prepared, error = None, {}, None
        if any(isinstance(each, (IndexError, ValueError)) for each in [error, *solution.script_run.errors]):
            self._reload(has_all_rows=True)  # it, or `main`, may count on all the images
            if not self._try_building("full data") and (error or not solution.script_run.errors):
                return
            self._reload(has_all_rows=False)
        self.constructor_error = error

    def _reload(self, has_all_rows: bool) -> None:
        self.has_all_rows = has_all_rows
        self.solution.supply(self.paper.data(*self.paper.rows if has_all_rows else ()))
        self.solution.load(f"loading with {'all' if has_all_rows else 'few'} rows")
        for value in vars(self.solution.module).values():
            trim(value)

    def _try_building(self, label: str, as_main: bool = True) -> BaseException | None:
        try:
            with self.timer.step(f"constructor, {label}", FULL_DATA_ALLOWANCES if self.has_all_rows else 1):
                rows = getattr(self.build(None, as_main), "trainX", None)
                if isinstance(rows, (np.ndarray, list)) and len(rows) < 10 * EXAMPLES:
                    raise ValueError(f"trainX is left with {len(rows)} rows")  # the rest are held back
        except BaseException as error:
            raise_if_ours(error)
            return error
        return None

    def _overwritten_arguments(self) -> Iterator[tuple[str, tuple[Any, int]]]:
        """Each one that `sgd` sets before reading it, as in `epochs = 5`, with that value and its line."""
        for sgd in (function for function in self.solution.source.functions() if function.name == "sgd"):
            unread = {argument.arg for argument in sgd.args.args} & set(METHODS["sgd"])
            for node in sgd.body:
                named = (each for each in ast.walk(node) if isinstance(each, ast.Name))
                unread -= {each.id for each in named if isinstance(each.ctx, ast.Load)}
                if isinstance(node, ast.Assign):
                    with suppress(ValueError, TypeError):  # it is not a plain number
                        names = ast.unparse(node.targets[0]).strip("()").split(", ")
                        values = ast.literal_eval(node.value)
                        for name, value in zip(names, values if len(names) > 1 else [values], strict=True):
                            if name in unread and value > 0:
                                yield name, (value, node.lineno)

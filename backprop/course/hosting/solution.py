"""A student's file, run as a script up to where it would train, and the networks that it builds."""

import ast
import builtins
import copy
import gzip
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from backprop.course.hosting.limits import OutOfTime, Timer
from backprop.course.hosting.replacements import SLOW_PLOTS, replace_in, skipped
from backprop.course.hosting.source import Source
from backprop.course.rules import DATA_FILES, KIT
from backprop.engine.arrays import Array
from backprop.errors import signature
from backprop.graded.adapter import BY_LAYER, replaced
from backprop.io.idx import idx_bytes

_NAMES_OF_THE_RATE = "epsilon", "learning_rate", "lr"  # any other is known by its place
MAX_PROMPTS = 20  # more, and it is a menu that wants a real answer
IMPORT_ALLOWANCES = 6  # of time: Matplotlib's first import lists all the computer's fonts


class TrainingBegan(BaseException):
    """Raised in place of `sgd` while the file is loaded. Students' `except Exception` does not catch it."""


class Call(NamedTuple):
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}  # noqa: RUF012 - never changed


@dataclass
class ScriptRun:
    """What the file did when it was run as a script."""

    errors: list[BaseException] = field(default_factory=list)  # before training; one for a statement at most
    prompted: bool = False  # it called `input`
    trains: bool = False
    trains_on_import: bool = False  # with no `if __name__ == "__main__":`
    constructor: Call | None = None  # how it made the network that it trains, or else its first
    prepared: dict[str, Any] = field(default_factory=dict)  # attributes that it then set, such as `phi`
    sgd: Call = field(default_factory=Call)


class Solution:
    """After `load`, `module` holds all that the file defines, and `script_run` what else it did."""

    def __init__(self, script: Path, folder: Path, timer: Timer) -> None:
        self.source = Source(script)
        helper = script.with_name("fnn_utils.py")
        self.helper_source = Source(helper if helper.is_file() else KIT / helper.name)
        self.folder = folder
        self.data_folder = script.with_name("fashion")
        self.timer = timer
        self.module = ModuleType("__main__")
        self.script_run = ScriptRun()
        self._made: dict[int, tuple[Call, dict[str, Any]]] = {}  # by id: each network's call and attributes
        self._prompts = 0
        sys.path[:] = str(script.parent), *sys.path, str(KIT)  # where a new worker finds our fnn_utils
        sys.argv = [script.name]

    def supply(self, data: Sequence[Array]) -> None:
        """Make these images and labels the data set that the solution's own loader finds."""
        if self.data_folder.is_file():  # what git makes of a link, on Windows
            self.data_folder.unlink()
        self.data_folder.mkdir(exist_ok=True)
        for name, array in zip(DATA_FILES, data, strict=True):
            with gzip.open(self.data_folder / name, "wb", compresslevel=0) as file:  # packing takes seconds
                file.write(idx_bytes(np.asarray(array, np.uint8)))

    def load(self, label: str = "loading") -> None:
        """Run `fnn_utils` and then the file, a statement at a time. An error ends only its own statement."""
        self.script_run, self._prompts = ScriptRun(), 0
        replace_in(self._run(self.helper_source, "fnn_utils", label), skipped(*SLOW_PLOTS))
        self.module = self._run(self.source, "__main__", label)
        self._made.clear()

    def build(self, shape: Sequence[int] | None = None, as_main: bool = True, **keywords: Any) -> Any:
        """A new network, made as the script makes its own, except for `shape` and the given keywords."""
        network = self.module.BackPropagation
        call = self.script_run.constructor if as_main else None
        if shape is not None:
            names = list(signature(network).parameters)
            first = names[0] if names and names[0] not in ("args", "kwargs") else "network_shape"
            keywords = {"network_shape" if "network_shape" in names else first: list(shape), **keywords}
        net = call_with(network, call or Call(), keywords)
        for name, value in self.script_run.prepared.items() if as_main else ():
            if name not in keywords:
                setattr(net, name, copy.copy(value))
        return net

    def train(
        self, net: Any, batch_size: int, epsilon: float, epochs: int, as_main: bool = True, **keywords: Any
    ) -> Any:
        """Call `sgd`, whatever it names these three, with any further arguments that the script gives it."""
        names = list(signature(net.sgd).parameters)
        rate = next((name for name in _NAMES_OF_THE_RATE if name in names), "epsilon")
        settings = {"batch_size": batch_size, rate: epsilon, "epochs": epochs}
        if len(names) >= len(settings):
            renamed = (name for name in names if name not in settings)
            settings = {name if name in names else next(renamed): value for name, value in settings.items()}
        return call_with(net.sgd, self.script_run.sgd if as_main else Call(), {**settings, **keywords})

    def describe(self, error: BaseException) -> str:
        """What happened and on which of the student's lines, worded to follow a function's name."""
        if isinstance(error, SyntaxError):
            return f"has a syntax error: {self._place(error.filename or '', error.lineno or 1)}: {error.msg}"
        if isinstance(error, (OutOfTime, MemoryError)):
            what = "ran out of memory" if isinstance(error, MemoryError) else str(error)
        elif isinstance(error, SystemExit):
            what = f"called sys.exit({'' if error.code is None else repr(error.code)})"
        else:
            first_line = "".join(str(error).strip().splitlines()[:1])
            what = f"raised {type(error).__name__}: {first_line[:300]}".rstrip(":. ")
        frames = traceback.extract_tb(error.__traceback__)
        for frame in [each for each in frames if self.folder in Path(each.filename).parents][-1:]:
            what += f", at {self._place(frame.filename, frame.lineno or 1)}"
            what += f": {frame.line[:100]}" if frame.line else ""
        return what.replace(f"{self.folder}{os.sep}", "")

    def _place(self, file: str, line: int) -> str:
        is_the_script = file == str(self.source.path)
        return self.source.place(line) if is_the_script else f"line {line} of {Path(file).name}"

    def _run(self, source: Source, name: str, label: str) -> ModuleType:
        self.module = module = sys.modules[name] = ModuleType(name)  # dataclasses and pickle look there
        module.__file__ = str(source.path)
        vars(module).update({"display": print} if source.path.suffix == ".ipynb" else {})
        run = self.script_run
        for node, code in source.statements():
            had_trained = run.trains
            allowances = IMPORT_ALLOWANCES if isinstance(node, (ast.Import, ast.ImportFrom)) else 1
            try:
                with self.timer.step(f"{label}, line {node.lineno} of {source.path.name}", allowances):  # noqa: SIM117
                    with self._intercepting(getattr(module, "BackPropagation", None)):
                        exec(code, vars(module))
            except BaseException as error:
                if not run.trains:  # what follows the skipped training cannot be expected to work
                    run.errors.append(error)
            if run.trains and not had_trained:
                run.trains_on_import = "__name__" not in code.co_names and source.path.suffix == ".py"
        return module

    @contextmanager
    def _intercepting(self, network: Any) -> Iterator[None]:
        """Note how networks are made, and stop at the first attempt to train one."""
        run, construct, sgd = self.script_run, network.__init__, getattr(network, "sgd", None)

        def noting(net: Any, /, *args: Any, **kwargs: Any) -> None:
            construct(net, *args, **kwargs)
            self._made[id(net)] = Call(args, kwargs), {n: (v, _start_of(v)) for n, v in vars(net).items()}
            run.constructor = run.constructor or Call(args, kwargs)

        def instead_of_sgd(net: Any, /, *args: Any, **kwargs: Any) -> NoReturn:
            signature(sgd).bind(net, *args, **kwargs)  # type: ignore[arg-type]
            if not run.trains and id(net) in self._made:
                run.sgd = Call(args, kwargs)
                run.constructor, at_first = self._made[id(net)]
                now = vars(net)
                same = {n for n, (v, start) in at_first.items() if now.get(n) is v and _start_of(v) == start}
                run.prepared = {name: now[name] for name in now.keys() - same - {*BY_LAYER}}
            stop()

        def stop(*_: Any) -> NoReturn:
            run.trains = True
            raise TrainingBegan

        def answer(prompt: str = "") -> str:
            run.prompted, self._prompts = True, self._prompts + 1
            if self._prompts > MAX_PROMPTS:
                raise EOFError
            return ""

        with ExitStack() as stack:
            stack.enter_context(replaced(builtins, {"input": answer}))
            stack.enter_context(replaced(BaseProcess, {"start": stop}))  # workers are started to train
            if isinstance(network, type):
                methods = {"__init__": noting, "sgd": instead_of_sgd} if sgd else {"__init__": noting}
                stack.enter_context(replaced(network, methods))
            yield


def _start_of(value: object) -> bytes:
    """Enough of an array to notice a change in place, such as `bp.trainX /= 255`."""
    return np.asarray(value).flat[:100_000].tobytes() if isinstance(value, np.ndarray) else b""


def accepts(function: Callable[..., Any], *args: Any, **kwargs: Any) -> bool:
    """Whether `function`'s signature allows this call."""
    try:
        signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def call_with(function: Callable[..., Any], call: Call, keywords: dict[str, Any]) -> Any:
    """Repeat `call`, with `keywords` in place of the arguments of those names."""
    positions = list(signature(function).parameters)[: len(call.args)]
    args = [keywords.get(name, value) for name, value in zip(positions, call.args, strict=False)]
    others = {name: value for name, value in keywords.items() if name not in positions}
    return function(*args, *call.args[len(args) :], **{**call.kwargs, **others})

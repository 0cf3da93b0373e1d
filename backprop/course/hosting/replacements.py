"""Everything that is changed around a student's code, so that it runs unattended and repeatably."""

import builtins
import functools
import itertools
import multiprocessing
import os
import random
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from backprop.course.rules import AUTOGRAD, DATA_FILES

ENVIRONMENT = {
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",
    "PYTHON_LAZY_IMPORTS": "normal",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8:replace",
    "VECLIB_MAXIMUM_THREADS": "1",
    **{f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")},
}
SLOW_PLOTS = "plot_stats", "display_predictions"  # in fnn_utils; they take longer than the training

type Table = Mapping[str, Mapping[str, object]]


def install(folder: Path, data_folder: Path, seed: int, own_code_only: bool) -> None:
    """Make these replacements, by module, for the rest of the process."""
    seeded = functools.partial(_seeded, seed, itertools.count())
    redirected_open = _redirected(builtins.open, folder, data_folder)
    table: Table = {
        "builtins": {"open": redirected_open, "input": lambda prompt="": ""},
        "io": {"open": redirected_open},
        "os": {"mkdir": _repeatable(os.mkdir)},
        "time": skipped("sleep"),
        "multiprocessing": skipped("set_start_method"),
        "random": {"seed": seeded(random.seed)},
        "numpy.random": {name: seeded(getattr(np.random, name)) for name in ("seed", "default_rng")},
        "matplotlib": skipped("use"),
        "matplotlib.style": skipped("use"),
        "matplotlib.pyplot": skipped(
            *("show", "pause", "draw", "savefig", "get_current_fig_manager"),
            *("Figure.savefig", "Figure.tight_layout", "Figure.ginput", "Figure.waitforbuttonpress"),
        ),
    }
    if sys.platform == "linux":  # a worker that started afresh would lose all that is replaced here
        multiprocessing.set_start_method("fork")
    for name in table.keys() & sys.modules.keys():
        replace_in(sys.modules[name], table[name])
    if own_code_only:  # from here on, `backprop` means the student's own package, or nothing
        for name in [name for name in sys.modules if name.partition(".")[0] == "backprop"]:
            del sys.modules[name]
    sys.meta_path.insert(0, _ImportHook(table, folder if own_code_only else None))
    random.seed()
    np.random.seed()


class Ignored:
    """Takes any call or attribute and does nothing."""

    def __call__(self, *args: Any, **kwargs: Any) -> Ignored:
        return self

    def __getattr__(self, name: str) -> Ignored:
        if name.startswith("__"):
            raise AttributeError(name)
        return self


def skipped(*names: str) -> dict[str, object]:
    return dict.fromkeys(names, Ignored())


def replace_in(module: ModuleType, values: Mapping[str, object]) -> None:
    for path, value in values.items():
        owner, _, name = path.rpartition(".")
        setattr(getattr(module, owner) if owner else module, name, value)


class _ImportHook:
    """Applies the table to a library as it is imported, and keeps a solution to the code in `own_folder`."""

    def __init__(self, table: Table, own_folder: Path | None) -> None:
        self.table = table
        self.own_folder = own_folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if self.own_folder and name in AUTOGRAD:
            raise ImportError(f"{name} is an autograd library, which the coursework bans")
        if self.own_folder and name == "backprop":
            inside = [entry for entry in sys.path if Path(entry).resolve().is_relative_to(self.own_folder)]
            if spec := PathFinder.find_spec(name, inside):
                return spec
            raise ImportError(
                "a solution is marked on the code that it brings, and cannot import the installed backprop"
            )
        spec = PathFinder.find_spec(name, path) if name in self.table else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_replace(module: ModuleType) -> None:
                execute(module)
                replace_in(module, self.table[name])

            vars(spec.loader)["exec_module"] = execute_and_replace
        return spec


def _redirected(real_open: Callable[..., Any], folder: Path, data_folder: Path) -> Callable[..., Any]:
    """An `open` that finds the data set at any path, and forgives folders that only the student has."""

    def open(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if "r" in mode:
            known = (data_folder / name for name in DATA_FILES if str(file).endswith(name))
            return real_open(next(known, file), mode, *args, **kwargs)
        with suppress(FileNotFoundError):
            return real_open(file, mode, *args, **kwargs)
        path = Path(os.fsdecode(file)).resolve()
        if not path.is_relative_to(folder):
            return real_open(os.devnull, mode, *args, **kwargs)
        path.parent.mkdir(parents=True, exist_ok=True)
        return real_open(path, mode, *args, **kwargs)

    return open


def _repeatable(real_mkdir: Callable[..., None]) -> Callable[..., None]:
    """Students make a folder for each run, named by the second, and we run their code more often."""

    def mkdir(*args: Any, **kwargs: Any) -> None:
        with suppress(FileExistsError):
            real_mkdir(*args, **kwargs)

    return mkdir


def _seeded(job_seed: int, unseeded: Iterator[int], seeder: Callable[[Any], Any]) -> Callable[..., Any]:
    """Makes all chance follow the job's seed, so that a job repeats and jobs with other seeds differ."""

    def call(seed: Any = None, *_: Any, **__: Any) -> Any:
        if isinstance(seed, (np.random.Generator, np.random.BitGenerator)):
            return seeder(seed)
        own = f"unseeded {next(unseeded)}" if seed is None else seed
        return seeder(zlib.crc32(f"{job_seed} {own}".encode()))

    return call

"""What a solution finds around it: data wherever it looks, no windows, no waiting, and no borrowed code."""

from __future__ import annotations

import builtins
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from backprop.course.rules import AUTOGRAD, DATA_FILES
from backprop.course.staging import swap_data


class Ignored:
    """Takes any call or attribute and does nothing: what a skipped plot returns."""

    def __call__(self, *args: Any, **kwargs: Any) -> Ignored:
        return self

    def __getattr__(self, name: str) -> Ignored:
        if name.startswith("__"):
            raise AttributeError(name)
        return self


class _OwnCodeOnly:
    """An import hook: `backprop` must be among the submission's files, and autograd is banned."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name in AUTOGRAD:
            raise ModuleNotFoundError(f"{name} is an autograd library, which the coursework bans", name=name)
        if name != "backprop":
            return None
        inside = [entry for entry in sys.path if Path(entry).resolve().is_relative_to(self.folder)]
        spec = PathFinder.find_spec(name, inside)
        if spec is None:
            raise ModuleNotFoundError(
                "a solution is marked on the code that it brings, and cannot import the installed backprop",
                name=name,
            )
        return spec


def allow_own_code_only(folder: Path) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == "backprop"]:
        del sys.modules[name]
    sys.meta_path.insert(0, _OwnCodeOnly(folder))


def never_wait(folder: Path) -> None:
    """Make sleeping, asking and showing return at once."""
    if any(b"matplotlib" in file.read_bytes() for file in folder.rglob("*.py") if file.is_file()):
        import matplotlib.pyplot as plt  # slow, so only for code that uses it

        plt.switch_backend("agg")
        figure = sys.modules["matplotlib.figure"].Figure
        skipped = {
            sys.modules["matplotlib"]: ["use"],
            plt.style: ["use"],
            plt: ["switch_backend", "show", "pause", "draw", "savefig", "get_current_fig_manager"],
            figure: ["savefig", "tight_layout", "ginput", "waitforbuttonpress"],
        }
        for owner, names in skipped.items():
            for name in names:
                setattr(owner, name, Ignored())
    time.sleep = Ignored()  # type: ignore[assignment]
    builtins.input = lambda prompt="": ""


def skip_plots(fnn_utils: ModuleType) -> None:
    """The course's two plots take far longer than the training between them."""
    vars(fnn_utils).update(plot_stats=Ignored(), display_predictions=Ignored())


class Files:
    """Stands in for `open` and `mkdir`, forgiving paths that only made sense on the student's computer."""

    def __init__(self, folder: Path, small_data: Path, full_data: Path) -> None:
        self.folder = folder
        self.data = self.small_data = small_data
        self.full_data = full_data
        self._open, builtins.open = builtins.open, self.open
        self._mkdir, os.mkdir = os.mkdir, self.mkdir

    def mkdir(self, *args: Any, **kwargs: Any) -> None:
        with suppress(FileExistsError):  # a folder for each run, named by the second, and we run it often
            self._mkdir(*args, **kwargs)

    def open(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        try:
            return self._open(file, mode, *args, **kwargs)
        except FileNotFoundError:
            path = Path(os.fsdecode(file)).resolve()
            known = [name for name in DATA_FILES if path.name.endswith(name)]
            if "r" in mode and not known:
                raise
        if "r" in mode:
            path = self.data / known[0]
        elif path.is_relative_to(self.folder):
            path.parent.mkdir(parents=True, exist_ok=True)
        else:
            path = Path(os.devnull)
        return self._open(path, mode, *args, **kwargs)

    def supply(self, data: Path) -> None:
        """Swap every copy of the data set for the one in `data`."""
        self.data = data
        swap_data(self.folder, data)

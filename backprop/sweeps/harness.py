"""The process in which a student's class runs one trial. `implementation.py` starts it.

It changes what it likes in its own interpreter, and answers in `reply.json` and `weights.npz`.
"""

from __future__ import annotations

import builtins
import contextlib
import importlib
import io
import itertools
import json
import os
import random
import shutil
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from backprop.course.hosting.limits import close_log, describe
from backprop.course.hosting.loading import (
    TrainingBegan,
    empty_module,
    run_without_training,
)
from backprop.course.hosting.source import Source
from backprop.course.hosting.surroundings import Files, Ignored, never_wait, skip_plots
from backprop.course.rules import DATA_FILES
from backprop.io import datasets
from backprop.sweeps.subject import Subject, Unfit, train


def supply_data(work: Path) -> datasets.Dataset:
    """Make the files in fashion/ the ones that open, wherever the student's loader looks for them."""
    data = datasets.load_idx_folder(work / "fashion")
    vars(datasets).update(bundled_folder=lambda: work / "fashion")  # for a class that is built on ours
    forgiving = Files(work, work / "fashion", work / "fashion").open

    def redirected(file: Any, *args: Any, **kwargs: Any) -> Any:
        known = [work / "fashion" / name for name in DATA_FILES if str(file).endswith(name)]
        return forgiving(known[0] if known else file, *args, **kwargs)

    builtins.open = redirected
    return data


def settle_seeds(seed: int) -> None:
    """Seed every source of chance, and ignore the file's own seeds, which would make all repeats the same."""
    np.random.seed(seed % 2**32)
    random.seed(seed)
    streams, new_generator = itertools.count(), np.random.default_rng
    vars(np.random).update(seed=Ignored(), default_rng=lambda *_, **__: new_generator([seed, next(streams)]))
    vars(random).update(seed=Ignored())


def load(script: Path) -> ModuleType:
    """Run the file up to where it would start training, with the course's slow plots skipped."""
    module = empty_module(script)
    skip_plots(importlib.import_module("fnn_utils"))
    with contextlib.suppress(TrainingBegan):
        for _, code in Source(script).statements():
            run_without_training(code, module)
    return module


def answer(request: dict[str, Any], folder: Path, work: Path) -> dict[str, Any]:
    never_wait(work)
    data = supply_data(work)
    settle_seeds(request["seed"])
    subject = Subject(load(work / request["script"]), request, data)
    if request["job"] == "score":
        with np.load(folder / "weights.npz") as arrays:
            subject.set_weights(list(arrays.values()))
        return subject.score(*subject.scored)
    reply = train(subject, request)
    np.savez(folder / "weights.npz", *subject.weights())
    return reply


def main(request: dict[str, Any]) -> None:
    folder = Path.cwd().resolve()

    def follow_parent() -> None:
        """Wait for a byte from the parent. If the input closes instead, the parent is gone."""
        if not os.read(0, 1):
            os.chdir(folder.parent)
            shutil.rmtree(folder, ignore_errors=True)
            os._exit(1)

    follow_parent()  # it sends one byte, once the folder is ready
    threading.Thread(target=follow_parent, daemon=True).start()
    close_log()
    sys.stdin = io.StringIO()
    os.chdir(work := folder / "work")
    try:
        reply = answer(request, folder, work)
    except Unfit as error:
        reply = {"error": str(error)}
    except (Exception, SystemExit) as error:
        reply = {"error": " ".join(describe(error, work).split())}
    (folder / "reply.json").write_text(json.dumps(reply), encoding="utf-8")
    os._exit(0)  # the student's code may have left threads running

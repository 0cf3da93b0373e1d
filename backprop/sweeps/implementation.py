"""Trials on a student's own `BackPropagation` class.

Each runs in its own process and folder (see `student_trial.py`), beside a `fashion/` whose "test" files
hold the validation rows. So the student's loader and scaling apply, and `sgd` may look at `testX` freely.
"""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from backprop import __version__
from backprop.course.hosting.process import Job, ProcessEnded, run
from backprop.course.hosting.source import local_sources
from backprop.course.rules import SCRIPT
from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.io.datasets import Dataset
from backprop.sweeps.student_trial import CLASSES, PIXELS, run_trial
from backprop.sweeps.trials import Outcome, Scores, Trial, digest
from backprop.workflows.settings import Settings

SETTINGS = "hidden", "activation", "learning_rate", "batch_size", "epochs"


class StudentLearner:
    """Carries the code with it, so a cluster needs no copy, and an edit in mid-sweep changes nothing."""

    def __init__(
        self, script: Path, data: Dataset, training: Array, held: Array, scratch: str | None
    ) -> None:
        self.scratch = scratch  # where the trials' folders go; None for each machine's temporary folder
        self.script = script / SCRIPT if script.is_dir() else script
        if not self.script.is_file():
            raise BackpropError(f"there is no file {self.script}; give the one that defines BackPropagation")
        x, y = data.train_x, data.train_y
        if x.dtype != np.uint8 or x.shape[1] != PIXELS or not 0 < (data.classes or 0) <= CLASSES:
            raise BackpropError(
                f"an implementation takes 28 x 28 images of bytes in up to {CLASSES} classes; give other data"
            )
        sources = local_sources(self.script)
        for bad_line in (bad_line for source in sources.values() for bad_line in source.bad_lines):
            raise BackpropError(f"{self.script} has a syntax error at {bad_line.text}; mend it first")
        self.sources = {name: source.text for name, source in sources.items()}
        self.training, self.validation = (x[training], y[training]), (x[held], y[held])
        self.fingerprint = digest(__version__, x, y, held, list(self.sources.values()))

    def check(self, settings: Settings) -> None:
        for name, value in asdict(settings).items():
            if name not in SETTINGS and value != getattr(Settings, name):
                raise BackpropError(f"the coursework's class has no {name}; it takes {', '.join(SETTINGS)}")

    def stack_limit(self, settings: Settings) -> int:
        return 1

    def train(self, stack: Sequence[Trial]) -> list[Outcome]:
        (trial,) = stack
        reply = self._ask(trial, self.validation)
        return [Outcome(trial, reply["diverged"], reply["curves"], reply["seconds"], reply["weights"])]

    def score(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Scores:
        return self._ask(trial, (x, y), weights)

    def _ask(
        self, trial: Trial, scored: tuple[Array, Array], weights: Sequence[Array] = ()
    ) -> dict[str, Any]:
        request = {"rows": len(self.training[0]), "labels": scored[1], **asdict(trial.settings)}
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            folder = Path(scratch).resolve()
            for name, source in self.sources.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(source, encoding="utf-8")
            task = partial(run_trial, request, weights)
            try:
                (reply,) = run(
                    Job(task, folder, folder / self.script.name, (*self.training, *scored), trial.seed)
                )
            except ProcessEnded as error:
                reply = {"error": str(error)}
        if "error" in reply:
            raise BackpropError(f"{self.script} {reply['error']}; `backprop grade` may say more")
        return dict(reply)

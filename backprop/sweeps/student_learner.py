"""Trials on a student's own `BackPropagation` class.

Each runs in a process and a folder of its own (see `student_trial.py`), beside a `fashion/` whose "test"
files hold the validation rows. So the student's loader and scaling apply, and `sgd` may look at `testX`.
"""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from backprop.course.hosting.process import Job, ProcessEnded, run
from backprop.course.hosting.source import local_sources
from backprop.course.rules import SCRIPT
from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.sweeps import student_trial
from backprop.sweeps.epoch_loop import only_counts_epochs
from backprop.sweeps.fingerprints import code_digest, digest, our_code
from backprop.sweeps.student_network import CLASSES, PIXELS, Rows
from backprop.sweeps.trials import Outcome, Pace, Scores, Trial, scores_of
from backprop.sweeps.values import Candidate
from backprop.workflows.fitting import Prepared

# Our files that bear on a student's numbers, and those that do as well if their code imports backprop.
_CODE = (
    *("sweeps/student_", "sweeps/epoch_loop.py", "graded/activations.py", "course/kit/fnn_utils.py"),
    *("course/hosting/solution.py", "course/hosting/replacements.py"),
)
_LIBRARY = "engine/", "graded/", "io/", "keras/", "lenses/"


class StudentCode:
    """A script and its local imports, read once. So a cluster needs no copy, and an edit changes no sweep."""

    def __init__(self, implementation: str | os.PathLike[str]) -> None:
        path = Path(implementation)
        self.script = path / SCRIPT if path.is_dir() else path
        if not self.script.is_file():
            raise BackpropError(f"there is no file {self.script}; give the one that defines BackPropagation")
        sources = local_sources(self.script)
        for bad_line in (bad_line for source in sources.values() for bad_line in source.bad_lines):
            raise BackpropError(f"{self.script} has a syntax error at {bad_line.text}; mend it first")
        self.texts = {name: source.text for name, source in sources.items()}
        imported = {name for source in sources.values() for _, name in source.imports()}
        self.ours = our_code(*_CODE, *(_LIBRARY if "backprop" in imported else ()))
        self.key = digest(self.ours.key, [code_digest(source.tree) for source in sources.values()])
        functions = (function for source in sources.values() for function in source.functions())
        self.only_counts_epochs = all(only_counts_epochs(f) for f in functions if f.name == "sgd")


class StudentLearner:
    """A `Learner`."""

    def __init__(self, implementation: str | os.PathLike[str], prepared: Prepared) -> None:
        self.code = StudentCode(implementation)
        self.our_code, self.code_key = self.code.ours, self.code.key
        x, self.classes = prepared.data.train_x, prepared.data.classes or 0
        if x.dtype != np.uint8 or x.shape[1] != PIXELS or not 0 < self.classes <= CLASSES:
            raise BackpropError(
                f"an implementation takes 28 x 28 images of bytes in up to {CLASSES} classes; give other data"
            )
        self.training, self.validation = prepared.rows(prepared.training), prepared.rows(prepared.held)

    def data_key(self) -> str:
        return digest(*self.training, *self.validation)

    def stack_limit(self, settings: Candidate) -> int:
        return 1

    def reads_off_epochs(self, settings: Candidate) -> bool:
        return self.code.only_counts_epochs

    def train(self, stack: Sequence[Trial]) -> list[Outcome]:
        outcomes: list[Outcome] = self._ask(
            partial(student_trial.train, stack), stack[0].seed, self.validation
        )
        return outcomes

    def paces(self, stacks: Sequence[Sequence[Trial]]) -> list[Pace]:
        started = time.perf_counter()
        task = partial(student_trial.paces, [stack[0].settings for stack in stacks])
        paces, timing_took = self._ask(task, 0, self.validation)
        launch = time.perf_counter() - started - timing_took
        return [pace._replace(start=pace.start + launch) for pace in paces]

    def probabilities(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Array:
        task = partial(student_trial.probabilities, trial.settings, weights)
        outputs: Array = self._ask(task, trial.seed, (x, y))
        return outputs

    def score(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Scores:
        return scores_of(self.probabilities(trial, weights, x, y), y)

    def _ask(self, task: Callable[..., Any], seed: int, scored: tuple[Array, Array]) -> Any:
        """What `task(solution, rows)` returns, in a new process whose `testX` holds the `scored` rows."""
        guarded = partial(student_trial.guarded, task, Rows(len(self.training[0]), scored[1]))
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve()
            for name, text in self.code.texts.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
            job = Job(guarded, folder, folder / self.code.script.name, (*self.training, *scored), seed)
            try:
                ((reply, problem),) = run(job)
            except ProcessEnded as error:
                problem = str(error)
        if problem:
            raise BackpropError(f"{self.code.script} {problem}; `backprop grade` may say more")
        return reply

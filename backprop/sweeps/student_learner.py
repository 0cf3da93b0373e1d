"""Trials on a student's own `BackPropagation` class.

Each runs in a process and a folder of its own (see `student_trial.py`), beside a `fashion/` whose "test"
files hold the validation rows. So the student's loader and scaling apply, and `sgd` may look at `testX`.
"""

import ast
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from backprop.course.hosting.process import Job, ProcessEnded, run
from backprop.course.hosting.source import local_sources
from backprop.course.rules import solution_in
from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.sweeps import student_trial
from backprop.sweeps.fingerprints import code_digest, digest, our_code
from backprop.sweeps.trials import Answers, Outcome, Pace, Scores, Trial
from backprop.sweeps.values import Candidate
from backprop.workflows.fitting import Prepared

# Our files that bear on a student's numbers, and those that do as well if their code imports backprop.
_CODE = (
    *("sweeps/student_", "graded/adapter.py", "graded/more_activations.py", "course/kit/fnn_utils.py"),
    *("course/hosting/solution.py", "course/hosting/replacements.py"),
)
_LIBRARY = "engine/", "graded/", "io/", "keras/", "lenses/"


class StudentCode:
    """A script and its local imports, read once. So a cluster needs no copy, and an edit changes no sweep."""

    def __init__(self, implementation: str | os.PathLike[str]) -> None:
        path = Path(implementation)
        self.script = solution_in(path) if path.is_dir() else path
        if not self.script.is_file():
            raise BackpropError(f"there is no file {self.script}; give the one that defines BackPropagation")
        sources = local_sources(self.script)
        for bad_line in (bad_line for source in sources.values() for bad_line in source.bad_lines):
            raise BackpropError(f"{self.script} has a syntax error at {bad_line.text}; mend it first")
        self.texts = {name: source.file_text for name, source in sources.items()}
        imported = {name for source in sources.values() for _, name in source.imports()}
        self.ours = our_code(*_CODE, *(_LIBRARY if "backprop" in imported else ()))
        self.key = digest(self.ours.key, [code_digest(source.tree) for source in sources.values()])
        functions = (function for source in sources.values() for function in source.functions())
        uses = [_uses_of_epochs(function) for function in functions if function.name == "sgd"]
        if [] in uses:
            raise BackpropError(f"{self.script} has an sgd that ignores its argument epochs; mend it first")
        # Otherwise a schedule may span the epochs, and a longer training need not begin as a shorter one.
        self.only_counts_epochs = all(each == ["range"] for each in uses)


def _uses_of_epochs(sgd: ast.FunctionDef) -> list[str]:
    """For each time that `sgd` reads the `epochs` that it was given, other than to print, what it calls."""
    names = [argument.arg for argument in (*sgd.args.args, *sgd.args.kwonlyargs)]
    epochs = "epochs" if "epochs" in names or len(names) < 4 else names[3]

    def uses(node: ast.AST, call: str = "") -> Iterator[str]:
        call = ast.unparse(node.func) if isinstance(node, ast.Call) else call
        if isinstance(node, ast.Name) and node.id == epochs and call != "print":
            yield call if isinstance(node.ctx, ast.Load) else "="
        for child in reversed(list(ast.iter_child_nodes(node))):  # a value before the name that it is given
            yield from uses(child, call)

    found = [use for statement in sgd.body for use in uses(statement)]
    return ["any"] if sgd.args.kwarg else [] if found[:1] == ["="] else found


class StudentLearner:
    """A `Learner`."""

    def __init__(self, implementation: str | os.PathLike[str], prepared: Prepared) -> None:
        self.code = StudentCode(implementation)
        self.our_code, self.code_key = self.code.ours, self.code.key
        x, self.classes = prepared.data.train_x, prepared.data.classes or 0
        self.image_shape = prepared.data.image_shape
        if x.dtype != np.uint8 or not self.image_shape or not 0 < self.classes <= 256:
            raise BackpropError("an implementation takes only images of bytes, in up to 256 classes")
        self.training, self.validation = prepared.rows(prepared.training), prepared.rows(prepared.held)

    def data_key(self) -> str:
        return digest(*self.training, *self.validation)

    def stack_limit(self, settings: Candidate) -> int:
        return 1

    def reads_off_epochs(self, settings: Candidate) -> bool:
        return self.code.only_counts_epochs

    def train(self, stack: Sequence[Trial]) -> list[Outcome]:
        return self._ask(partial(student_trial.train, stack), stack[0].seed, self.validation)

    def paces(self, stacks: Sequence[Sequence[Trial]]) -> list[Pace]:
        started = time.perf_counter()
        task = partial(student_trial.paces, [stack[0].settings for stack in stacks])
        paces, timing_took = self._ask(task, 0, self.validation)
        launch = time.perf_counter() - started - timing_took
        return [pace._replace(start=pace.start + launch) for pace in paces]

    def answers(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Answers:
        return self._ask(partial(student_trial.answers, trial.settings, weights), trial.seed, (x, y))

    def score(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Scores:
        return self.answers(trial, weights, x, y).scores(y)

    def _ask[T](self, task: Callable[..., T], seed: int, scored: tuple[Array, Array]) -> T:
        """What `task(solution, rows)` returns, in a new process whose `testX` holds the `scored` rows."""
        rows = student_trial.Rows(len(self.training[0]), scored[1], self.training[0].shape[1], self.classes)
        guarded, shape = partial(student_trial.guarded, task, rows), (-1, *(self.image_shape or ()))
        files = [part for x, y in (self.training, scored) for part in (x.reshape(shape), y)]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve()
            for name, text in self.code.texts.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
            job = Job(guarded, folder, folder / self.code.script.name, files, seed)
            try:
                ((reply, problem),) = run(job)
            except ProcessEnded as error:
                problem = str(error)
        if problem:
            raise BackpropError(f"{self.code.script} {problem}; `backprop grade` may say more")
        return cast("T", reply)

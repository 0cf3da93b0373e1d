"""`backprop.sweep`"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from backprop.engine.tuning.threads import job_count
from backprop.errors import require, whole_number
from backprop.io.datasets import Source
from backprop.io.loading import as_dataset
from backprop.sweeps import files
from backprop.sweeps.data import VALIDATION_SPLIT, prepare
from backprop.sweeps.engine_learner import EngineLearner
from backprop.sweeps.results import Results, describe
from backprop.sweeps.running import run_locally
from backprop.sweeps.space import Vary, check_size, expand
from backprop.sweeps.store import open_store
from backprop.sweeps.study import Runner, Study
from backprop.sweeps.trials import Learner, Trial
from backprop.workflows.settings import MAIN_SETTINGS


def sweep(
    vary: Vary,
    *,
    data: Source = None,
    target: str | None = None,
    task: str | None = None,
    ignore: Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    repeats: int = 3,
    seed: int = 0,
    samples: int | None = None,
    validation_split: float = VALIDATION_SPLIT,
    jobs: int | None = None,
    scheduler: str | None = None,
    implementation: str | os.PathLike[str] | None = None,
    plots: bool = True,
    verbose: int = 1,
    **fixed: Any,
) -> Results:
    """Train each setting from `repeats` seeds, choose one on validation rows, and score it on the test set.

    `vary` gives each varied setting a list of values or a `LogRange`; several such dicts are tried one after
    another. With `samples`, or any range, settings are drawn at random. Other keywords fix a setting.
    Trials that are already in the folder `out` do not run again. `jobs` defaults to all cores; `scheduler`
    is a Dask scheduler's address; `implementation` is a file whose `BackPropagation` does the training.
    `target`, `task` and `ignore` are as for `load_dataset`.
    """
    varied, candidates = expand(vary, fixed, samples)
    first, repeats = whole_number("seed", seed, minimum=0), whole_number("repeats", repeats)
    check_size(len(candidates) * repeats)
    jobs = job_count(jobs)
    trials = [Trial(settings, seed) for settings in candidates for seed in range(first, first + repeats)]

    dataset = as_dataset(data, target, task, ignore=ignore)
    prepared = prepare(dataset, validation_split)
    training, held = prepared.training, prepared.held
    tests = 0 if dataset.test_x is None else len(dataset.test_x)
    blank = Results(
        varied,
        {name: value for name, value in asdict(candidates[0]).items() if name not in varied},
        "val_loss" if dataset.labels is None else "val_accuracy",
        {"training": len(training), "validation": len(held), "test": tests},
    )

    with contextlib.ExitStack() as ending:
        # Ctrl-C kills the workers outright, so their files go in a folder that this process clears.
        scratch = ending.enter_context(tempfile.TemporaryDirectory())
        learner: Learner
        if implementation is None:
            learner = EngineLearner(prepared)
        else:
            from backprop.sweeps.implementation import StudentLearner

            learner = StudentLearner(
                Path(implementation), dataset, training, held, None if scheduler else scratch
            )
        for settings in candidates:
            learner.check(settings)
        folder = Path(scratch if out is None else out)
        runner = _runner(learner, jobs, scheduler, folder)
        store = ending.enter_context(open_store(folder, files.OUTPUTS))
        study = Study(blank, trials, learner, runner, store)
        if verbose:
            _announce(study)
        if missing := study.missing():
            with tqdm(
                desc="trials", total=len(missing), unit="trial", smoothing=0, disable=not verbose
            ) as bar:
                study.train(missing, bar.update)
        test = []
        try:
            if dataset.test_x is not None and dataset.test_y is not None:
                test = study.score_leader(dataset.test_x, dataset.test_y)
        finally:
            results = study.results(test)
            files.save_results(results, folder)
        store.drop_all_weights()
        if verbose:
            print(results)
        if plots and out is not None:
            from backprop.plots.sweeps import save_plots

            save_plots(results, folder)
    return results


def _runner(learner: Learner, jobs: int, scheduler: str | None, folder: Path) -> Runner:
    if scheduler is None:
        return functools.partial(run_locally, learner, jobs=jobs)
    require("distributed", "cluster")
    from backprop.sweeps.cluster import run_on_cluster

    return functools.partial(run_on_cluster, learner, address=scheduler, folder=folder)


def _announce(study: Study) -> None:
    done = len(study.keys) - len(study.missing())
    others = sum("curves" in record for record in study.store.records.values()) - done
    if fixed := {name: value for name, value in study.blank.fixed.items() if name in MAIN_SETTINGS}:
        print(f"fixed: {describe(fixed)}", file=sys.stderr)
    if done:
        print(f"{done} of {len(study.keys)} trials are already in {study.folder}", file=sys.stderr)
    if others:
        print(
            f"{others} earlier trials are not part of this sweep; they stay in {study.store.journal},"
            " and their own command brings them back",
            file=sys.stderr,
        )

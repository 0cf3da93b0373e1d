"""`backprop.sweep`"""

import contextlib
import functools
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from tqdm import tqdm

from backprop.errors import plural, require
from backprop.io.datasets import Source
from backprop.io.loading import as_dataset
from backprop.io.options import OPTIONS
from backprop.sweeps.files import OUTPUTS
from backprop.sweeps.plan import Plan
from backprop.sweeps.results import Results
from backprop.sweeps.running import Outcomes, run_locally
from backprop.sweeps.space import Vary
from backprop.sweeps.study import Runner, Study, open_store
from backprop.sweeps.values import describe, is_default
from backprop.workflows import describing
from backprop.workflows.settings import MAIN_SETTINGS


def sweep(
    vary: Vary,
    *,
    data: Source = None,
    out: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    plots: bool = True,
    verbose: int = 1,
    **options: Any,
) -> Results:
    """Train each setting from several seeds, choose one on validation rows, and score it on the test set.

    `vary` gives each varied setting a list of values or a `LogRange`; several such dicts are tried one after
    another. Trials that are already in the folder `out` do not run again. `scheduler` is a Dask scheduler's
    address. The `options` are those of `load_dataset`, a value for any setting that is not varied, and:

    - `repeats` (3) seeds, from `seed` (0) on, in `jobs` processes (one a core);
    - `samples`: draw this many settings at random, as is done whenever there is a range;
    - `best_rate`: compare each setting at its own best learning rate;
    - `validation_split` (1/6), and `split`, which is "random" or "blocks";
    - `rows` and `validation_rows`: use only this many;
    - `implementation`: a file whose `BackPropagation` does the training.
    """
    reading = {name: options.pop(name) for name in OPTIONS if name in options}
    plan = Plan(vary, data=as_dataset(data, **reading), **options)
    with contextlib.ExitStack() as ending:
        folder = Path(ending.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        runner = _runner(plan, scheduler, folder)
        study = Study(plan, runner, ending.enter_context(open_store(folder, OUTPUTS)))
        if verbose:
            _announce(study, scheduler)
        results = study.finish(_with_bar if verbose else lambda title, total, stacks: stacks)
        if verbose:
            print(results)
        if plots and out is not None:
            from backprop.plots.sweeps import save_plots

            save_plots(results, folder)
    return results


def _runner(plan: Plan, scheduler: str | None, folder: Path) -> Runner:
    if scheduler is None:
        return functools.partial(run_locally, plan.learner, jobs=plan.jobs)
    require("distributed", "cluster")
    from backprop.sweeps.cluster import run_on_cluster

    return functools.partial(run_on_cluster, plan.learner, address=scheduler, folder=folder)


def _with_bar(title: str, total: int, stacks: Outcomes) -> Outcomes:
    with tqdm(desc=title, total=total, unit="trial", smoothing=0) as bar:
        for outcomes in stacks:
            yield outcomes
            bar.update(len(outcomes))


def _announce(study: Study, scheduler: str | None) -> None:
    say, plan, missing = functools.partial(print, file=sys.stderr), study.plan, study.missing()
    if not plan.data.has_pixels or (plan.whole.order and plan.whole.order.why):
        say(*describing.describe(plan.prepared), sep="\n")
    fixed, varied = plan.blank.fixed, plan.blank.varied
    if main := {n: v for n, v in fixed.items() if n in MAIN_SETTINGS or not is_default(n, v)}:
        say(f"fixed: {describe(main)}")
    if following := [name for name in plan.candidates[0] if name not in (*fixed, *varied)]:
        say(f"as in `backprop train`, these follow the varied settings: {', '.join(following)}")
    done = len(plan.trials) - len(missing)
    if done:
        say(f"{done} of {len(plan.trials)} trials are already in {study.outputs.folder}")
    if others := sum("curves" in record for record in study.store.records.values()) - done:
        say(f"{others} earlier trials had other settings, data or code; they stay in {study.store.journal}")
    if missing:
        where = f"on {plural(plan.jobs, 'core')}{' like these' if scheduler else ''}"
        work = f"{plural(len(missing), 'trial')} on {len(plan.prepared.training):,} rows"
        say(f"{work}: about {_duration(plan.seconds(missing))} {where}")


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"

"""One sweep's progress: what is still to train, what is leading, and at the end its test score."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from backprop.engine.tuning.threads import one_core
from backprop.errors import BackpropError
from backprop.io.writing import atomically, locked, writing_to
from backprop.sweeps.files import Outputs, rounded
from backprop.sweeps.fingerprints import digest
from backprop.sweeps.plan import Plan
from backprop.sweeps.results import Results, Run, Summary
from backprop.sweeps.running import Outcomes
from backprop.sweeps.trials import Outcome, Scores, Trial
from backprop.sweeps.values import Candidate, describe, is_default

JOURNAL = "trials.jsonl"

type Record = dict[str, Any]
type Runner = Callable[[Sequence[Trial]], Outcomes]
type Progress = Callable[[str, int, Outcomes], Outcomes]  # given a title and a count, it passes outcomes on


class Study:
    """A plan being carried out in a store's folder."""

    def __init__(self, plan: Plan, runner: Runner, store: Store) -> None:
        self.plan, self.runner, self.store = plan, runner, store
        self.outputs = Outputs(store.journal.parent)
        self._weights = store.journal.with_name(".weights")  # of the trials that may still win
        fingerprint = digest(plan.learner.code_key, plan.learner.data_key())
        self.keys = {trial: trial.key(fingerprint) for trial in plan.trials}
        self._outputs_are_ours = False  # an earlier sweep's stay until this one has something to show
        self._leader: Summary | None = None
        self._leading: list[Trial] = []
        for settings in plan.candidates:
            self._challenge(settings)

    def missing(self) -> list[Trial]:
        return [trial for trial, key in self.keys.items() if key not in self.store.records]

    def finish(self, progress: Progress) -> Results:
        """Train what is missing and score the best. However this ends, the files hold what has finished."""
        try:
            self._train(self.missing(), "trials", progress)
            results = self._results(self._test_scores(progress))
        except BaseException:
            if self._outputs_are_ours:
                self.outputs.save(self._results())
            raise
        self.outputs.save(results)
        shutil.rmtree(self._weights, ignore_errors=True)
        return results

    def _results(self, test: Sequence[Scores] = ()) -> Results:
        runs = [self._run(trial) for trial, key in self.keys.items() if key in self.store.records]
        return replace(self.plan.blank, runs=runs, test=list(test))

    def _test_scores(self, progress: Progress) -> list[Scores]:
        """The chosen setting's, seed by seed. No other setting is ever scored."""
        x, y, store = self.plan.data.test_x, self.plan.data.test_y, self.store
        if x is None or y is None or self._leader is None or self._leader.diverged:
            return []
        content = digest(x, y)
        keys = {trial: digest(self.keys[trial], content) for trial in self._leading}
        unscored = [trial for trial, key in keys.items() if key not in store.records]
        # A setting that lost in an earlier sweep of this folder has no weights; its seeds give them again.
        self._train([t for t in unscored if not self._file(t).exists()], "chosen setting", progress)
        for trial in unscored:
            if not self._file(trial).exists():
                raise BackpropError("the chosen setting diverged when repeated; sweep into a new folder")
            with one_core(), np.load(self._file(trial)) as weights:
                scores = self.plan.learner.score(trial, list(weights.values()), x, y)
            test = {name: rounded(value) for name, value in scores.items()}
            store.add([{"key": keys[trial], "trial": self.keys[trial], "test": test}])
        return [store.records[key]["test"] for key in keys.values()]

    def _train(self, trials: Sequence[Trial], title: str, progress: Progress) -> None:
        if trials:
            stacks = self.runner(trials)
            shown = progress(title, len(trials), stacks)
            with contextlib.closing(stacks), contextlib.closing(shown):
                for outcomes in shown:
                    self._record(outcomes)

    def _record(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            if self.plan.blank.rows["test"] and not outcome.diverged:
                with atomically(self._file(outcome.trial)) as temporary:
                    np.savez(temporary, *outcome.weights)
        new = [outcome for outcome in outcomes if self.keys[outcome.trial] not in self.store.records]
        self.store.add([self._as_record(outcome) for outcome in new])
        if self._outputs_are_ours:
            self.outputs.append(self.plan.blank, [self._run(outcome.trial) for outcome in new])
        else:
            self._outputs_are_ours = True
            self.outputs.save(self._results())
        for outcome in new:
            self._challenge(outcome.trial.settings)

    def _challenge(self, settings: Candidate) -> None:
        """Once a setting has all its seeds, compare it with the leader. Only the better needs its weights."""
        trials = [Trial(settings, seed) for seed in self.plan.seeds]
        if all(self.keys[trial] in self.store.records for trial in trials):
            summary, beaten = Summary([self._run(trial) for trial in trials], self.plan.blank.metric), trials
            if self._leader is None or summary.rank() < self._leader.rank():
                self._leader, self._leading, beaten = summary, trials, self._leading
            for trial in beaten:
                self._file(trial).unlink(missing_ok=True)

    def _file(self, trial: Trial) -> Path:
        return self._weights / f"{self.keys[trial]}.npz"

    def _run(self, trial: Trial) -> Run:
        record = self.store.records[self.keys[trial]]
        values = {name: trial.settings[name] for name in self.plan.blank.varied}
        has_no_curve = record["status"] == "ok" and len(record["curves"]["loss"]) < trial.epochs
        stops = (trial.epochs,) if has_no_curve else ()
        return Run(values, trial.seed, record["status"], record["seconds"], record["curves"], stops)

    def _as_record(self, outcome: Outcome) -> Record:
        settings, seed = outcome.trial
        return {
            "key": self.keys[outcome.trial],
            "settings": describe({n: v for n, v in settings.items() if not is_default(n, v)}),
            "seed": seed,
            "status": "diverged" if outcome.diverged else "ok",
            "seconds": float(f"{outcome.seconds:.4g}"),
            "curves": {name: [rounded(v) for v in values] for name, values in outcome.curves.items()},
        }


class Store:
    """What survives a kill: a journal of records, each once its line is whole."""

    def __init__(self, folder: Path) -> None:
        self.journal = folder / JOURNAL
        self.records: dict[str, Record] = {}
        with writing_to(self.journal), open(self.journal, "a+b") as stream:
            stream.seek(0)
            whole = 0
            for number, line in enumerate(stream, 1):
                if line.endswith(b"\n"):
                    self._read(line, number)
                    whole += len(line)
            stream.truncate(whole)  # a kill may have cut the last line short

    def _read(self, line: bytes, number: int) -> None:
        try:
            record = json.loads(line)
            self.records[record["key"]] = record
        except ValueError, KeyError, TypeError:
            raise BackpropError(
                f"{self.journal}, line {number}, is damaged; delete the line, and its trial will run again"
            ) from None

    def add(self, records: Sequence[Record]) -> None:
        with writing_to(self.journal), open(self.journal, "ab") as stream:
            stream.write("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records).encode())
            stream.flush()
            os.fsync(stream.fileno())
        self.records.update((record["key"], record) for record in records)


@contextlib.contextmanager
def open_store(folder: Path, outputs: Sequence[str]) -> Iterator[Store]:
    """The folder's store, for this sweep alone. `outputs` match the files that the sweep will write."""
    if folder.is_file():
        raise BackpropError(f"{folder} is a file; give a folder for the results")
    if not (folder / JOURNAL).exists():
        for pattern in outputs:
            for file in folder.glob(pattern):
                raise BackpropError(f"{file} would be overwritten; move it, or give another folder")
    with locked(folder, "another sweep"):
        yield Store(folder)

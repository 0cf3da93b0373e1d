"""One sweep's progress: what is still to train, what is leading, and at the end its test score."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.sweeps import files
from backprop.sweeps.results import Results, Run, Summary, describe
from backprop.sweeps.running import Outcomes
from backprop.sweeps.store import Record, Store
from backprop.sweeps.trials import Learner, Outcome, Scores, Trial, digest
from backprop.workflows.settings import Settings

Runner = Callable[[Sequence[Trial]], Outcomes]


class Study:
    """`blank` is the sweep's results with no trial in them yet."""

    def __init__(
        self, blank: Results, trials: Sequence[Trial], learner: Learner, runner: Runner, store: Store
    ) -> None:
        self.blank, self.learner, self.runner, self.store = blank, learner, runner, store
        self.folder: Path = store.journal.parent
        self.keys = {trial: trial.key(learner.fingerprint) for trial in trials}
        self.seeds = sorted({trial.seed for trial in trials})
        self._files_are_ours = False  # an earlier sweep's stay until this one has something to show
        self.leader: Settings | None = None
        for settings in dict.fromkeys(trial.settings for trial in trials):
            self._challenge(settings)

    def missing(self) -> list[Trial]:
        return [trial for trial, key in self.keys.items() if key not in self.store.records]

    def results(self, test: Sequence[Scores] = ()) -> Results:
        runs = [self._run(trial) for trial, key in self.keys.items() if key in self.store.records]
        return replace(self.blank, runs=runs, test=list(test))

    def train(self, trials: Sequence[Trial], on_finished: Callable[[int], object]) -> None:
        """However this ends, the files hold every trial that has finished."""
        try:
            with contextlib.closing(self.runner(trials)) as stacks:
                for outcomes in stacks:
                    self._record(outcomes)
                    on_finished(len(outcomes))
        except BaseException:
            if self._files_are_ours:
                files.save_results(self.results(), self.folder)
            raise

    def score_leader(self, x: Array, y: Array) -> list[Scores]:
        """The test scores of the chosen setting, seed by seed. No other setting is ever scored."""
        if self.leader is None or self._summary(self.leader).diverged:
            return []
        content = digest(x, y)
        keys = {trial: digest(self.keys[trial], content) for trial in self._repeats(self.leader)}
        unscored = [trial for trial, key in keys.items() if key not in self.store.records]
        # A setting that lost in an earlier sweep of this folder has no weights; its seeds give them again.
        if lost := [trial for trial in unscored if not self.store.has_weights(self.keys[trial])]:
            self.train(lost, lambda count: None)
        for trial in unscored:
            if not self.store.has_weights(self.keys[trial]):
                raise BackpropError(
                    f"the chosen setting diverged when repeated; sweep afresh, not in {self.folder}"
                )
            with threadpool_limits(1):
                scores = self.learner.score(trial, self.store.weights(self.keys[trial]), x, y)
            test = {name: files.rounded(value) for name, value in scores.items()}
            self.store.add([{"key": keys[trial], "trial": self.keys[trial], "test": test}])
        return [self.store.records[key]["test"] for key in keys.values()]

    def _record(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            if self.blank.rows["test"] and not outcome.diverged:
                self.store.keep_weights(self.keys[outcome.trial], outcome.weights)
        new = [outcome for outcome in outcomes if self.keys[outcome.trial] not in self.store.records]
        if not self._files_are_ours:
            files.save_results(self.results(), self.folder)
            self._files_are_ours = True
        self.store.add([self._as_record(outcome) for outcome in new])
        files.append_runs(self.blank, [self._run(outcome.trial) for outcome in new], self.folder)
        for outcome in new:
            self._challenge(outcome.trial.settings)

    def _challenge(self, settings: Settings) -> None:
        """Once a setting has all its seeds, compare it with the leader. Only the better needs its weights."""
        if any(self.keys[trial] not in self.store.records for trial in self._repeats(settings)):
            return
        rivals = [settings] if self.leader is None else [settings, self.leader]
        self.leader, *beaten = sorted(rivals, key=lambda rival: self._summary(rival).rank())
        for loser in beaten:
            for trial in self._repeats(loser):
                self.store.drop_weights(self.keys[trial])

    def _repeats(self, settings: Settings) -> list[Trial]:
        return [Trial(settings, seed) for seed in self.seeds]

    def _summary(self, settings: Settings) -> Summary:
        return Summary([self._run(trial) for trial in self._repeats(settings)], self.blank.metric)

    def _run(self, trial: Trial) -> Run:
        record = self.store.records[self.keys[trial]]
        values = {name: getattr(trial.settings, name) for name in self.blank.varied}
        return Run(values, trial.seed, record["status"], record["seconds"], record["curves"])

    def _as_record(self, outcome: Outcome) -> Record:
        settings, seed = outcome.trial
        unusual = {name: v for name, v in asdict(settings).items() if v != getattr(Settings, name)}
        return {
            "key": self.keys[outcome.trial],
            "settings": describe(unusual),
            "seed": seed,
            "status": "diverged" if outcome.diverged else "ok",
            "seconds": float(f"{outcome.seconds:.4g}"),
            "curves": {name: [files.rounded(v) for v in values] for name, values in outcome.curves.items()},
        }

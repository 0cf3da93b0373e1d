"""What a sweep is to do: its rows, its trials, who trains them, and how long that will take."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.training_data import places
from backprop.engine.tuning.threads import job_count, one_core
from backprop.errors import BackpropError, whole_number
from backprop.io.datasets import Dataset, Source
from backprop.io.loading import as_dataset
from backprop.sweeps import engine_learner, timing
from backprop.sweeps.fingerprints import our_code
from backprop.sweeps.results import Results
from backprop.sweeps.running import make_stacks, train
from backprop.sweeps.space import Vary, check_size, expand, with_rates
from backprop.sweeps.trials import Answers, Learner, Trial
from backprop.sweeps.values import COURSEWORK_SETTINGS, Candidate, parse_value
from backprop.workflows.fitting import Prepared, prepare, settings_for
from backprop.workflows.settings import Settings, refuse_idle

VALIDATION_SPLIT = 1 / 6  # of Fashion-MNIST, as many images as its test set has
FEWEST_VALIDATION_ROWS = 1000  # that `rows` cuts them to

type Implementation = str | os.PathLike[str] | None


class Plan:
    """The keywords are those of `backprop.sweep`. Making one trains nothing and writes nothing."""

    def __init__(
        self,
        vary: Vary,
        *,
        data: Source = None,
        implementation: Implementation = None,
        rows: int | None = None,
        validation_rows: int | None = None,
        validation_split: float = VALIDATION_SPLIT,
        split: str | None = None,
        repeats: int = 3,
        seed: int = 0,
        samples: int | None = None,
        best_rate: bool = False,
        jobs: int | None = None,
        **fixed: Any,
    ) -> None:
        own_class = implementation is not None
        varied, given = expand(vary, fixed, samples, own_class)
        self.implementation = implementation
        self.data = as_dataset(data)
        if best_rate:
            varied, given = with_rates(varied, given, _settings(self.data, {}).optimizer)
        first, repeats = whole_number("seed", seed, minimum=0), whole_number("repeats", repeats)
        check_size(len(given) * repeats)
        self.seeds, self.jobs = range(first, first + repeats), job_count(jobs)
        self.candidates = _completed(given, self.data, own_class)
        self.trials = [Trial(settings, seed) for settings in self.candidates for seed in self.seeds]

        # The split is the same for every trial and seed.
        self.whole = prepare(self.data, validation_split, seed=0, split=split)
        if not len(self.whole.held):
            raise BackpropError("a sweep chooses on validation rows and has none; raise validation_split")
        if rows is not None and validation_rows is None:
            validation_rows = max(whole_number("rows", rows), FEWEST_VALIDATION_ROWS)
        self.prepared = _cut(self.whole, rows, validation_rows)
        self.learner = _learner(self.prepared, implementation)
        for settings in self.candidates:
            self.learner.stack_limit(settings)  # which refuses settings that cannot be trained

        sizes = {"training": len(self.prepared.training), "validation": len(self.prepared.held)}
        sizes["test"] = 0 if self.data.test_x is None else len(self.data.test_x)
        first_values = self.candidates[0].without(*varied).items()
        shared = {name: v for name, v in first_values if all(each[name] == v for each in self.candidates)}
        metric = "val_loss" if self.data.labels is None else "val_accuracy"
        self.blank = Results(varied, shared, metric, sizes, [], [], len(self.trials), best_rate, own_class)

    def seconds(self, trials: Sequence[Trial] | None = None) -> float:
        """About how long the trials (by default all) will take, on idle cores that have started."""
        stacks = make_stacks(self.learner, trials or self.trials, self.jobs)

        def probe() -> Learner:
            return _learner(_cut(self.whole, timing.PROBE_ROWS, timing.PROBE_ROWS // 4), self.implementation)

        known_by = self.learner.code_key, self.data.train_x.shape, self.data.classes
        with one_core():
            paces = timing.stack_paces(probe, stacks, known_by)
        rows, ends = (len(self.prepared.training), len(self.prepared.held)), np.zeros(self.jobs)
        for stack, pace in zip(stacks, paces, strict=True):  # each goes to the first worker that is free
            ends[ends.argmin()] += pace.seconds(max(trial.epochs for trial in stack), *rows)
        return float(ends.max())


def retrain(
    setting: Mapping[str, Any], data: Dataset, implementation: Implementation
) -> tuple[Answers, float] | None:
    """Train a classifier on all the training rows, validation rows included. None if it diverges.

    Returns its answers for the test rows, and the seconds that it took.
    """
    assert data.test_x is not None and data.test_y is not None
    own_class, prepared = implementation is not None, prepare(data, 0)
    given = Candidate({name: parse_value(name, value, own_class) for name, value in setting.items()})
    trial = Trial(_completed([given], data, own_class)[0], seed=0)
    # Each epoch is scored only to notice divergence, for which a few of the training rows will do.
    learner = _learner(prepared._replace(held=_some(prepared, prepared.training, 100)), implementation)
    (outcome,) = train(learner, [trial])
    if outcome.diverged:
        return None
    return learner.answers(trial, outcome.weights, data.test_x, data.test_y), outcome.seconds


def code_key(implementation: Implementation = None) -> str:
    """A digest of the code that trains: ours, or this file's with the modules that it imports."""
    if implementation is None:
        return our_code(*engine_learner.CODE).key
    from backprop.sweeps.student_learner import StudentCode

    return StudentCode(implementation).key


def _learner(prepared: Prepared, implementation: Implementation) -> Learner:
    if implementation is None:
        return engine_learner.EngineLearner(prepared)
    from backprop.sweeps.student_learner import StudentLearner  # it loads the host, which others do not need

    return StudentLearner(implementation, prepared)


def _completed(given: Sequence[Candidate], data: Dataset, own_class: bool) -> list[Candidate]:
    """With a value for every setting."""
    if own_class:
        for name in {name for values in given for name in values} - {*COURSEWORK_SETTINGS}:
            if not all(name in values for values in given):
                raise BackpropError(f"only some of the grids give {name} a value; give it in each")
        defaults = {name: getattr(Settings, name) for name in COURSEWORK_SETTINGS}
        return list(dict.fromkeys(Candidate({**defaults, **values}) for values in given))
    settings = [_settings(data, values) for values in given]
    refuse_idle(settings)
    return [Candidate(vars(each)) for each in dict.fromkeys(settings)]


def _settings(data: Dataset, given: Mapping[str, Any]) -> Settings:
    """The defaults are the coursework's for images, and `backprop train`'s for a table."""
    return Settings(**given) if data.has_pixels else settings_for(data, **given)


def _cut(prepared: Prepared, rows: int | None, validation_rows: int | None) -> Prepared:
    if rows is not None:
        prepared = prepared._replace(training=_some(prepared, prepared.training, whole_number("rows", rows)))
    if validation_rows is not None:
        count = whole_number("validation_rows", validation_rows)
        prepared = prepared._replace(held=_some(prepared, prepared.held, count))
    return prepared


def _some(prepared: Prepared, rows: Array, count: int) -> Array:
    """Up to `count` of these rows, with each class in proportion; the same ones every time."""
    if count >= len(rows):
        return rows
    classes = prepared.data.train_y[rows] if prepared.data.classes else None
    first = np.argsort(places(rows, 0, classes), kind="stable")[:count]
    return rows[np.sort(first)]

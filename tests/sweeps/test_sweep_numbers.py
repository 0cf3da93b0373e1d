"""What a sweep measures and chooses."""

import math
import statistics
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import backprop
from backprop.engine.architecture import Architecture
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.engine.training import Trainer
from backprop.sweeps.engine_learner import EngineLearner
from backprop.sweeps.results import Results, Run, estimate, t_quantile
from backprop.workflows.fitting import prepare
from backprop.workflows.settings import Settings

pytestmark = pytest.mark.task6

RATES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 1e9]


@pytest.mark.parametrize(
    "fixed",
    [
        {},
        {"batch_size": 7, "hidden": 1},
        {"batch_size": 499, "hidden": "none"},
        {"momentum": 0.9, "schedule": "one_cycle", "activation": "swish"},
        {"optimizer": "adamw", "weight_decay": 0.1, "schedule": "cosine", "activation": "tanh"},
        {"optimizer": "rmsprop", "global_clipnorm": 0.5, "label_smoothing": 0.1, "activation": "elu"},
        {"dropout": 0.2, "batch_norm": True},
    ],
    ids=str,
)
def test_a_trial_does_not_depend_on_its_companions(run, fixed):
    together = run({"learning_rate": RATES}, repeats=1, **fixed)
    for index in (0, 5):
        (alone,) = run({"learning_rate": [RATES[index]]}, repeats=1, **fixed).runs
        assert alone.curves == together.runs[index].curves


@pytest.mark.parametrize("fixed", [{}, {"optimizer": "adamw", "weight_decay": 1, "schedule": "one_cycle"}])
def test_a_trial_is_the_training_that_its_settings_describe(run, images, fixed):
    results = run({"learning_rate": [0.02]}, repeats=1, seed=4, activation="tanh", **fixed)

    data, settings = backprop.load_dataset(images), Settings(learning_rate=0.02, activation="tanh", **fixed)
    training, held = prepare(data, 1 / 6, 0)[2:4]
    architecture = Architecture(settings.make_layers(784, 10, None, None), (784,))
    network = Network(architecture).initialize(np.random.default_rng([4, 0]))
    objective = Objective(architecture, settings.make_loss(10))
    x, y = data.train_x / 255 - 0.5, data.train_y
    trainer = Trainer(network, objective, settings.make_optimizer())
    trainer.fit(objective.examples(x[training], y[training]), 50, 2, np.random.default_rng([4, 1]))

    def loss(x, y):
        return -np.log(network.predict(x)[np.arange(len(y)), y]).mean()

    assert results.runs[0].final("val_loss") == pytest.approx(loss(x[held], y[held]), rel=1e-3)
    assert results.test[0]["loss"] == pytest.approx(loss(data.test_x / 255 - 0.5, data.test_y), rel=1e-3)


def test_jobs_and_the_order_of_the_grid_change_nothing(run, helpers):
    grid = {"learning_rate": [0.01, 0.1, 0.3], "hidden": ["20-20-20", 100]}
    backwards = {name: grid[name][::-1] for name in reversed(grid)}
    expected = helpers.numbers(run(grid))
    assert helpers.numbers(run(backwards)) == expected
    assert helpers.numbers(run(grid, jobs=2)) == expected
    assert len({str(curves) for _, curves in expected[0].values()}) == 12


def test_one_job_also_trains_on_one_thread(run, monkeypatch):
    seen, train = set(), EngineLearner.train

    def watched(self, stack):
        seen.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return train(self, stack)

    monkeypatch.setattr(EngineLearner, "train", watched)
    with threadpool_limits(2):
        before = threadpool_info()
        run({"lr": [0.1]})
        assert threadpool_info() == before
    has_blas = any(pool["user_api"] == "blas" for pool in before)
    assert seen == ({1} if has_blas else set())  # Apple's BLAS has no such setting


def test_a_trial_that_diverges_is_recorded_and_ranked_last(run, tmp_path, helpers):
    results = run({"learning_rate": [1e9, 0.0, 0.1]}, out=tmp_path)
    assert [summary.values["learning_rate"] for summary in results.ranked][-1] == 1e9
    assert "2 diverged" in str(results)
    rows = helpers.table(tmp_path / "results.csv")
    assert [row["status"] for row in rows] == ["diverged"] * 2 + ["ok"] * 4
    assert rows[0]["val_accuracy"] == rows[0]["val_loss"] == ""


def test_nothing_is_chosen_when_everything_diverges(run, tmp_path):
    results = run({"learning_rate": [1e9, 1e12], "dropout": [0, 0.1]}, out=tmp_path, plots=True)
    assert results.best is None and results.test == []
    assert "lower learning rates" in str(results)


def test_the_test_set_sways_nothing_and_scores_only_the_chosen(run, images, helpers, monkeypatch):
    scored, score = [], EngineLearner.score
    monkeypatch.setattr(
        EngineLearner, "score", lambda s, trial, *a: scored.append(trial) or score(s, trial, *a)
    )
    grid, data = {"learning_rate": [0.001, 0.3, 0.01]}, backprop.load_dataset(images)
    results = run(grid, data=data, hidden=30)
    assert [(t.rate, t.seed) for t in scored] == [(0.3, 0), (0.3, 1)]
    spoilt = run(grid, data=replace(data, test_y=(data.test_y + 1) % 10), hidden=30)
    assert helpers.numbers(spoilt)[:2] == helpers.numbers(results)[:2]
    assert spoilt.test_score().mean < 0.2 < 0.4 < results.test_score().mean


def test_validation_rows_are_stratified_and_never_trained_on(run):
    x, y = (
        np.eye(120),
        np.repeat(["cat", "dog"], 60),
    )  # each row can be memorised, and says nothing of another
    results = run({"lr": [0.5]}, data=(x, y), hidden="none", optimizer="sgd", epochs=20, validation_split=0.5)
    assert results.rows == {"training": 60, "validation": 60, "test": 0}
    assert results.best.final("accuracy").mean == 1
    assert results.best.final().mean == 0.5


def test_regression_is_ranked_by_error_in_the_targets_units(run, tmp_path, helpers):
    rng = np.random.default_rng(0)
    x = rng.normal(1e6, 10, (1200, 2))
    y = 300 * (x[:, 0] - x[:, 1]) + rng.normal(5e4, 100, 1200)
    data = x[:900], y[:900], x[900:], y[900:]
    results = run({"lr": [1e-5, 0.1]}, data=data, hidden="none", epochs=5, out=tmp_path, plots=True)
    assert results.best.values == {"learning_rate": 0.1}
    assert results.best.final().mean == pytest.approx(100**2, rel=0.4)  # 180 rows: a deviation of 11%
    assert results.test_score().mean == pytest.approx(100**2, rel=0.3)
    assert "val_accuracy" not in helpers.table(tmp_path / "results.csv")[0]


def test_convolutions_and_augmentation_can_be_swept(run):
    results = run({"conv": ["none", 2], "flip": [True]}, epochs=1, repeats=1)
    assert [r.status for r in results.runs] == ["ok", "ok"] and len(results.test) == 1


def test_memory_does_not_grow_with_the_trials(run):
    def peak(count):
        tracemalloc.start()
        run({"lr": np.linspace(0.01, 0.1, count)}, hidden=400, epochs=1, repeats=1, batch_size=500)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(16) < peak(4) + 3 * 4 * 400 * 784  # twelve more trials, and less than three more models


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.706), (2, 4.303), (4, 2.776), (30, 2.042), (1000, 1.962)])
def test_t_matches_the_tables(freedom, t):
    assert t_quantile(freedom) == pytest.approx(t, abs=1e-3)


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3))
def test_the_interval_is_students(values):
    expected = statistics.mean(values), 4.30265 * statistics.stdev(values) / math.sqrt(3)
    assert estimate(values) == pytest.approx(expected, rel=1e-4, abs=1e-12)


def test_ranking_goes_by_the_mean_and_says_what_is_noise():
    scores = {1: [0.99, 0.5, 0.6], 2: [0.8, 0.7, 0.9], 3: [0.79, 0.69, 0.889], 4: [1.0, 1.0, None]}
    runs = [
        Run({"epochs": value}, seed, "ok" if a else "diverged", 1, {"val_accuracy": [a], "val_loss": [1]})
        for value, accuracies in scores.items()
        for seed, a in enumerate(accuracies)
    ]
    ranked = Results(["epochs"], {}, "val_accuracy", {}, runs).ranked
    assert [summary.values["epochs"] for summary in ranked] == [2, 3, 1, 4]
    assert "within noise" not in [summary.compared_with(ranked[0]) for summary in ranked[1:]]


@pytest.mark.parametrize(
    ("best", "other", "verdict"),
    [
        ([0.81, 0.8, 0.82], [0.8, 0.81, 0.81], "within noise"),
        ([0.81, 0.8, 0.82], [0.8, 0.79, 0.811], "differs"),
        ([0.81, 0.8, 0.82], [0.8, 0.1, 0.81], "too few seeds"),
        ([0.81, 0.8], [0.8, 0.805], "too few seeds"),
        ([0.82, 0.814], [0.8, 0.294], "too few seeds"),
    ],
)
def test_only_close_means_of_enough_seeds_are_within_noise(best, other, verdict):
    runs = [
        Run({"epochs": value}, seed, "ok", 1, {"val_accuracy": [a], "val_loss": [1]})
        for value, accuracies in enumerate([best, other], 1)
        for seed, a in enumerate(accuracies)
    ]
    results = Results(["epochs"], {}, "val_accuracy", {"validation": 100, "test": 0}, runs)
    assert results.ranked[1].compared_with(results.best) == verdict
    for words in ("within noise", "too few seeds"):
        assert (words in str(results)) == (words == verdict)
    assert ("+-" in str(results)) == (len(best) > 2)

"""Sweeps that do less work: epochs read off one run, fewer rows, and a rate for each setting."""

import re

import numpy as np
import pytest

import backprop
from backprop import BackpropError
from backprop.cli import main
from backprop.sweeps import engine_learner, load_results
from backprop.sweeps.plan import Plan, retrain

pytestmark = pytest.mark.task6


@pytest.mark.parametrize(
    ("fixed", "fits"),
    [
        ({}, [4]),
        ({"optimizer": "adam", "schedule": "step", "ema_momentum": 0.9}, [4]),
        ({"dropout": 0.2, "batch_norm": True}, [4]),
        ({"schedule": "cosine"}, [1, 2, 4]),
    ],
    ids=str,
)
def test_epochs_are_read_off_one_run_where_that_is_the_same_training(run, monkeypatch, fixed, fits):
    seen, fit = [], engine_learner._fit
    monkeypatch.setattr(engine_learner, "_fit", lambda *given: seen.append(given[2]) or fit(*given))
    together = run({"epochs": [1, 2, 4]}, repeats=1, **fixed)
    assert seen == fits
    for each in together.runs:
        alone = run(each.values, repeats=1, **fixed)
        assert alone.runs[0].curves == each.curves
        assert alone.test == together.test or each.values != together.best.values


def test_a_short_trial_is_tested_with_its_own_weights(images):
    plan = Plan({"epochs": [1, 3]}, data=images, repeats=1, batch_norm=True, ema_momentum=0.5)
    (alone,), (short, long) = plan.learner.train(plan.trials[:1]), plan.learner.train(plan.trials)
    assert all(map(np.array_equal, alone.weights, short.weights))
    assert not any(map(np.array_equal, long.weights, short.weights))


def test_rows_are_a_fair_sample_of_the_training_rows(run, images):
    whole, cut = (Plan({"lr": [0.1]}, data=images, rows=rows).prepared for rows in (None, 100))
    assert len(set(cut.training)) == 100 and set(cut.training) < set(whole.training)
    assert np.array_equal(cut.held, whole.held)
    counts = [np.bincount(whole.data.train_y[each.training]) for each in (whole, cut)]
    assert abs(counts[0] / 5 - counts[1]).max() <= 1
    fewer = run({"lr": [0.1]}, rows=100, validation_rows=40)
    assert fewer.rows == {"training": 100, "validation": 40, "test": 150}
    assert run({"lr": [0.1]}, rows=10**6).runs[0].curves == run({"lr": [0.1]}).runs[0].curves


def test_best_rate_compares_each_value_at_its_own_best(run, tmp_path):
    results = run({"batch_size": [5, 100]}, best_rate=True, repeats=1, hidden=30, out=tmp_path)
    assert len(results.runs) == 12 and len(results.tuned) == 2
    for summary in results.tuned:
        alike = [r for r in results.runs if r.values["batch_size"] == summary.values["batch_size"]]
        assert summary.final().mean == max(r.final("val_accuracy") or 0 for r in alike)
    small, large = (summary.values["learning_rate"] for summary in results.best_by("batch_size"))
    assert small < large
    assert str(results).splitlines()[3] == "" and str(load_results(tmp_path)) == str(results)
    assert "at the edge" in str(run({"hidden": [5], "lr": [0.001, 0.01]}, best_rate=True, repeats=1))
    with pytest.raises(BackpropError, match="fix no rate"):
        run({"hidden": [5]}, lr=0.1, best_rate=True)


def test_an_estimate_comes_first_and_counts_only_what_is_missing(run, tmp_path, capsys):
    run({"lr": [0.1]}, out=tmp_path)
    run({"lr": [0.1, 0.2]}, out=tmp_path, verbose=1)
    assert re.search(r"2 trials on 500 rows: about \d+ s on 1 core\n.*2/2", capsys.readouterr().err, re.S)


def test_retraining_uses_the_validation_rows_too(images, monkeypatch):
    data, learners, train = backprop.load_dataset(images), [], backprop.sweeps.plan.train
    monkeypatch.setattr("backprop.sweeps.plan.train", lambda *args: learners.append(args[0]) or train(*args))
    (classes, _), _ = retrain({"learning_rate": 0.1, "hidden": 30, "epochs": 3, "batch_size": 10}, data, None)
    assert len(learners[0].training.x) == 600 and np.mean(classes == data.test_y) > 0.5


def test_a_sweep_on_a_small_table_scores_like_train(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1150, 3))
    y = (x[:, 0] * x[:, 1] + x[:, 2] > 0).astype(int)
    rows = [f"{1000 * a},{b / 1000},{c},{label}\n" for (a, b, c), label in zip(x, y, strict=True)]
    (tmp_path / "t.csv").write_text("a,b,c,y\n" + "".join(rows[:150]))
    x *= [1000, 0.001, 1]
    assert main(["train", str(tmp_path / "t.csv"), "--seed=0", "--save", str(tmp_path / "m.npz")]) == 0
    trained = np.mean(backprop.load_model(tmp_path / "m.npz").predict(x[150:]).argmax(axis=1) == y[150:])
    data = x[:150], y[:150], x[150:], y[150:]
    swept = backprop.sweep({"flip": [False]}, data=data, repeats=1, jobs=1, verbose=0).test_score().mean
    assert swept > 0.8 and swept == pytest.approx(trained, abs=0.05)

"""Grids, random search and bad requests."""

import numpy as np
import pytest

from backprop import BackpropError
from backprop.sweeps import LogRange
from backprop.sweeps.space import expand


def test_a_grid_has_each_combination_once():
    names, found = expand({"lr": "0.1, 0.10,1e-2", "hidden": "20-20,100"}, {"batch-size": "10"}, None)
    assert names == ["learning_rate", "hidden"]
    assert [(s["learning_rate"], s["hidden"]) for s in found] == [
        (r, h) for r in (0.1, 0.01) for h in ((20, 20), (100,))
    ]
    assert {s["batch_size"] for s in found} == {10}


def test_random_search_gives_each_decade_its_share():
    _, found = expand({"lr": LogRange(1e-4, 1), "batch_size": "10:1000", "hidden": "8:64"}, {}, 1000)
    counts, _ = np.histogram([s["learning_rate"] for s in found], [1e-4, 1e-3, 1e-2, 0.1, 1])
    assert counts.sum() == 1000 and abs(counts - 250).max() < 50
    assert 80 < np.median([s["batch_size"] for s in found]) < 125
    assert all(8 <= s["hidden"][0] <= 64 for s in found)


def test_more_samples_add_to_the_same_draws():
    few = expand({"lr": "0.001:1", "activation": "relu,tanh"}, {}, 5)[1]
    more = expand({"activation": "tanh,relu", "lr": "0.001:1"}, {}, 8)[1]
    assert len(more) == 8 and more[:5] == few


def test_samples_never_repeat_a_setting():
    assert sorted(s["epochs"] for s in expand({"epochs": "1:3"}, {}, 10)[1]) == [1, 2, 3]
    assert len(expand({"epochs": range(1, 9)}, {}, 5)[1]) == 5


@pytest.mark.parametrize(
    ("vary", "options", "message"),
    [
        ({}, {}, "something to vary"),
        ({"learning_rat": [1]}, {}, "did you mean 'learning_rate'"),
        ({"lr": [1]}, {"epoch": 3}, "did you mean 'epochs'"),
        ({"lr": []}, {}, "no values"),
        ({"lr": "fast"}, {}, "learning_rate must be"),
        ({"lr": "nan"}, {}, "learning_rate must be"),
        ({"lr": "0:1"}, {}, "0 < low < high"),
        ({"activation": "relu:tanh"}, {}, "two numbers"),
        ({"batch_size": [0]}, {}, "batch_size must be"),
        ({"lr": [1]}, {"learning_rate": 2}, "both varied and fixed"),
        ({"lr": [1], "learning_rate": [2]}, {}, "the same setting"),
        ({"weight_decay": [0, 0.1]}, {}, "no effect"),
        ({"epochs": range(1, 1000), "batch_size": range(1, 1000)}, {}, "the limit of 50,000"),
        ({"lr": [1]}, {"repeats": 10**9}, "the limit of 50,000"),
        ({"lr": [1]}, {"repeats": 0}, "repeats must be"),
        ({"lr": [1]}, {"jobs": 0}, "jobs must be"),
        ({"lr": [1]}, {"validation_split": 0}, "validation rows"),
        ({"hidden": [10, 10**7]}, {}, "parameters"),
        ({"lr": [1]}, {"data": ([[1.0], [np.inf]] * 6, [0, 1] * 6)}, "inf"),
        ({"lr": [1]}, {"data": (np.eye(12), [0, 1])}, "does not fit"),
        ({"lr": [1]}, {"data": (np.eye(12), [0, 1] * 6), "target": "y"}, "is for a table's file"),
        ({"lr": [1]}, {"data": (np.eye(12), range(12))}, 'give task="regress"'),
        ({"lr": [1]}, {"data": (np.eye(12), np.arange(12) * 1e200)}, "change its units"),
        ({"epsilon": [1]}, {}, "is the setting learning_rate"),
        ({"flip": [False, True]}, {"data": (np.eye(12), [0, 1] * 6)}, "need images"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(run, tmp_path, vary, options, message):
    with pytest.raises(BackpropError, match=message):
        run(vary, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_task_overrides_the_type_of_an_array(run):
    x, y = np.eye(12), np.arange(12) % 2
    assert run({"lr": [0.1]}, data=(x, y), task="regress").metric == "val_loss"
    assert run({"lr": [0.1]}, data=(x, y * 1.0), task="classify").metric == "val_accuracy"

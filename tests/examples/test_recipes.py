import importlib
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import backprop as nn

ROOT = Path(__file__).resolve().parents[2]
NAMES = ["best-mlp", "quick-convnet", "best-convnet"]

pytestmark = pytest.mark.task6


@pytest.fixture(scope="module")
def data():
    return nn.load_dataset()


@pytest.fixture
def contest(monkeypatch, data):
    """Gives a script's contest, which then works on very few images."""
    monkeypatch.syspath_prepend(ROOT / "experiments")
    monkeypatch.setattr(importlib.import_module("best_accuracy"), "QUICK_ROWS", 64)
    monkeypatch.setattr(nn, "load_dataset", lambda: data)
    return lambda name: importlib.import_module(name.replace("-", "_")).CONTEST


@pytest.fixture
def run(contest, monkeypatch):
    def run(name, out, *flags):
        monkeypatch.setattr(sys, "argv", [name, "--quick", "--out", str(out), *flags])
        return contest(name).main()

    return run


def reported(name):
    return json.loads((ROOT / "report" / "results" / name / "test.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", NAMES)
def test_a_recipe_makes_the_network_that_is_committed(run, tmp_path, name):
    assert run(name, tmp_path) == 0
    made, committed = (
        nn.load_model(folder / "models" / f"{name}.npz") for folder in (tmp_path, ROOT / "report")
    )
    assert made.count_params() == committed.count_params() == reported(name)["parameters"]
    assert (ROOT / "report" / "models" / f"{name}.npz").stat().st_size < 4.2 * made.count_params() + 50_000


@pytest.mark.parametrize("name", NAMES)
def test_a_committed_model_scores_what_is_reported(data, name):
    model = nn.load_model(ROOT / "report" / "models" / f"{name}.npz")
    # The convnets are checked on the shirts, the hardest class, as all ten take several seconds.
    classes = range(10) if name == "best-mlp" else [6]
    for label in classes:
        guesses = model.predict(data.test_x[data.test_y == label]).argmax(axis=1)
        assert np.abs(np.bincount(guesses, minlength=10) - reported(name)["confusion"][label]).max() <= 1
    assert np.trace(reported(name)["confusion"]) / 10_000 == reported(name)["accuracy"]


def test_an_interrupted_recipe_resumes_to_the_same_weights(run, tmp_path, monkeypatch, capsys):
    recipes = importlib.import_module("recipes")

    class Interrupted(recipes.PlainFinish):
        def on_epoch_begin(self, epoch, logs=None):
            super().on_epoch_begin(epoch, logs)
            if epoch == 1:
                raise KeyboardInterrupt

    assert run("quick-convnet", tmp_path / "whole") == 0
    with monkeypatch.context() as patch:
        patch.setattr("best_accuracy.PlainFinish", Interrupted)
        assert run("quick-convnet", tmp_path / "cut") == 130
    assert "--resume" in capsys.readouterr().err
    assert run("quick-convnet", tmp_path / "cut", "--resume") == 0
    assert "Epoch 1/2" not in capsys.readouterr().out
    whole, cut = (
        nn.load_model(tmp_path / each / "models" / "quick-convnet.npz") for each in ("whole", "cut")
    )
    for expected, found in zip(whole.get_weights(), cut.get_weights(), strict=True):
        assert_array_equal(found, expected)
    assert [file.name for file in (tmp_path / "cut" / "models").iterdir()] == ["quick-convnet.npz"]


def test_a_plain_run_leaves_the_committed_files_alone(contest, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["best_mlp.py"])
    monkeypatch.setattr(contest("best-mlp"), "score_the_best", lambda: None)
    assert contest("best-mlp").main() == 0
    assert contest("best-mlp").out == ROOT / "out" / "recipes"


@pytest.mark.parametrize("own", ["models/best-mlp.npz", "results/best-mlp/test.json"])
def test_someones_own_file_is_refused_before_training(run, tmp_path, capsys, own):
    (tmp_path / own).parent.mkdir(parents=True)
    (tmp_path / own).write_text("mine")
    assert run("best-mlp", tmp_path) != 0
    assert "Epoch" not in capsys.readouterr().out
    assert (tmp_path / own).read_text() == "mine"


def test_a_quick_validation_cannot_choose_the_winner(run, tmp_path):
    winner = reported("best-mlp")["chosen"]
    assert run("best-mlp", tmp_path, "--validate", winner) == 0
    assert (
        json.loads((tmp_path / f"results/best-mlp/validation-{winner}.json").read_text())["trained_on"] == 64
    )
    assert run("best-mlp", tmp_path) == 0
    assert json.loads((tmp_path / "results/best-mlp/test.json").read_text())["chosen"] == winner

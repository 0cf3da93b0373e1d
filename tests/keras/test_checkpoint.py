import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal

import backprop as nn
from backprop.keras import checkpoint as checkpoints

X = np.random.default_rng(0).normal(size=(80, 5)).astype(np.float32)
Y = np.random.default_rng(1).integers(2, size=80)  # coin flips, so the best epoch is an early one


class Interrupt(nn.Callback):
    """Ctrl-C, after an epoch's steps and before its end."""

    def __init__(self, epoch):
        self.epoch, self.begun = epoch, []

    def on_epoch_begin(self, epoch, logs=None):
        self.begun.append(epoch)

    def on_progress(self, fraction):
        if self.begun[-1] == self.epoch:
            raise KeyboardInterrupt


def run(path, *callbacks, resume=True, optimizer=None, x=X, seed=0, epochs=12, patience=6):
    layers = [nn.Dense(16), nn.BatchNormalization(), nn.ReLU(), nn.Dropout(0.3), nn.Dense(2, "softmax")]
    model = nn.Sequential(layers, seed=seed)
    model.compile(
        optimizer or nn.Adam(0.03, use_ema=True, ema_momentum=0.5), "sparse_categorical_crossentropy"
    )
    callbacks = [
        *callbacks,
        nn.EarlyStopping(patience=patience),
        nn.ReduceLROnPlateau(factor=0.8, patience=2),
    ]
    with nn.Checkpoint(path, resume) as checkpoint:
        history = model.fit(x, Y, 16, epochs, 0, callbacks, validation_split=0.25, checkpoint=checkpoint)
    return model.get_weights(), history.history, history.epoch


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "COPYING", 1e9)  # copy after every epoch, however short
    return tmp_path / "run.checkpoint.npz"


@pytest.mark.parametrize("stops", [[0], [1], [5], [2, 3, 6]])
def test_a_run_resumes_to_the_very_weights_and_history(path, stops):
    whole = run(path)
    assert len(whole[2]) < 12  # it stops early, and has lowered its rate
    assert len(set(whole[1]["learning_rate"])) > 1
    for epoch in stops:
        with pytest.raises(KeyboardInterrupt):
            run(path, Interrupt(epoch))
    assert_equal(run(path, last := Interrupt(None)), whole)
    assert last.begun[0] == stops[-1]
    assert not path.exists()


def test_a_run_that_had_finished_trains_no_more(path):
    class FailToSave(nn.Callback):
        def on_train_end(self, logs=None):
            raise OSError

    whole = run(path)
    with pytest.raises(OSError):
        run(path, FailToSave())
    assert_equal(run(path, last := Interrupt(None)), whole)
    assert last.begun == []


def test_an_unseeded_run_resumes_with_its_own_split_and_shuffles(path):
    np.random.seed(0)
    whole = run(path, seed=None)
    np.random.seed(0)
    with pytest.raises(KeyboardInterrupt):
        run(path, Interrupt(3), seed=None)
    assert_equal(run(path, seed=None), whole)


def test_without_resume_a_run_starts_afresh(path):
    with pytest.raises(KeyboardInterrupt):
        run(path, Interrupt(3))
    run(path, last := Interrupt(None), resume=False)
    assert last.begun[0] == 0


@pytest.mark.parametrize(
    ("change", "named"),
    [({"epochs": 13}, "epochs"), ({"x": X[::-1]}, "data"), ({"optimizer": "sgd"}, "optimizer")],
)
def test_another_run_is_refused_and_the_checkpoint_kept(path, change, named):
    with pytest.raises(KeyboardInterrupt):
        run(path, Interrupt(3))
    before = path.read_bytes()
    with pytest.raises(nn.BackpropError, match=rf"other settings \({named}\)"):
        run(path, **change)
    assert path.read_bytes() == before
    with pytest.raises(nn.BackpropError, match="unfinished run"):
        nn.load_model(path)


def test_after_a_divergence_the_run_carries_on_at_a_new_rate(path):
    blow_up = nn.LearningRateScheduler(lambda epoch, rate: 1e30 if epoch == 3 else rate)
    with pytest.raises(nn.DivergenceError):
        run(path, blow_up, optimizer=nn.SGD(0.1))
    _, history, _ = run(path, optimizer=nn.SGD(0.01))
    assert history["learning_rate"][0] == 0.1
    assert history["learning_rate"][3] == 0.01


def test_a_file_that_is_no_checkpoint_is_left_alone(path):
    nn.Sequential([nn.Dense(1, input_dim=1)]).save(path)
    with pytest.raises(nn.BackpropError, match="not a checkpoint"):
        nn.Checkpoint(path)


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_killed_process_resumes(path, name):
    program = f"""
import runpy, time, backprop
from backprop.keras import checkpoint
checkpoint.FIRST_WRITE_SECONDS = 0
slowly = backprop.LambdaCallback(on_epoch_begin=lambda *_: time.sleep(0.05))
runpy.run_path({__file__!r})["run"]({str(path)!r}, slowly, epochs=100, patience=100)
"""
    root = Path(__file__).resolve().parents[2]
    with subprocess.Popen([sys.executable, "-c", program], cwd=root, stderr=subprocess.DEVNULL) as child:
        while not path.exists() and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(getattr(signal, name))
    resumed = run(path, last := Interrupt(None), epochs=100, patience=100)
    assert last.begun[0] > 0
    assert_equal(resumed, run(path, epochs=100, patience=100))

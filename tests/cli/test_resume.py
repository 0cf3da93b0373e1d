"""`backprop train --resume`, after the process has really been killed."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import backprop as library
from backprop import load_model

FLAGS = ["train", "data.csv", "--epochs", "12", "--hidden", "8", "--dropout", "0.1", "--batch-norm", "true"]
# The command, made to write a checkpoint every epoch and to signal itself at one call of some function.
KILLED = """
import os, signal, sys
from backprop.cli import main
from backprop.engine.training import Trainer
from backprop.keras import checkpoint
from backprop.keras.sequential import Sequential

name, place, call, *arguments = sys.argv[1:]
checkpoint.COPYING = checkpoint.WRITING = 1e9
owner = {"step": Trainer, "replace": os, "save": Sequential}[place]
usual, calls = getattr(owner, place), []

def dying(*args, **options):
    calls.append(None)
    if len(calls) == int(call):
        os.kill(os.getpid(), getattr(signal, name))
    return usual(*args, **options)

setattr(owner, place, dying)
sys.exit(main(arguments))
"""


@pytest.fixture
def data(write):
    x = np.random.default_rng(0).normal(size=(160, 3))
    return write([("a", "b", "c", "y"), *np.column_stack([x, x[:, 0] * x[:, 1] + x[:, 2]]).tolist()])


def kill(*moment, split=()):
    return subprocess.run(
        [sys.executable, "-c", KILLED, *map(str, moment), *FLAGS, *split, "--save", "m.npz"],
        env={**os.environ, "PYTHONPATH": str(Path(library.__file__).parents[1])},
        capture_output=True,
        text=True,
    )


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="Windows has no such signals")
@pytest.mark.parametrize(
    "moment",
    [
        ("SIGINT", "step", 7),
        ("SIGTERM", "step", 30),
        ("SIGKILL", "step", 42),
        ("SIGKILL", "replace", 5),
        ("SIGKILL", "save", 1),
    ],
    ids=str,
)
@pytest.mark.parametrize("split", [[], ["--validation-split=0.2"]], ids=["folds", "one split"])
def test_a_killed_run_resumes_to_the_same_weights(backprop, data, moment, split):
    killed = kill(*moment, split=split)
    assert killed.returncode != 0 and not Path("m.npz").exists()
    if moment[0] != "SIGKILL":
        (message,) = killed.stderr.splitlines()
        assert message.endswith("add --resume to carry on")

    resumed = backprop(*FLAGS, *split, "--save", "m.npz", "--resume")
    (seed,) = (line.split()[-1] for line in resumed if line.startswith("settings"))  # the one that was drawn
    whole = backprop(*FLAGS, *split, "--save", "whole.npz", "--seed", seed)
    assert resumed[0].startswith("resuming")
    assert not (split and any(line.startswith("Epoch  1/") for line in resumed))
    assert resumed[-1] == whole[-1]
    for first, second in zip(
        load_model("m.npz").get_weights(), load_model("whole.npz").get_weights(), strict=True
    ):
        assert np.array_equal(first, second)
    assert not Path("m.checkpoint.npz").exists()


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="Windows has no such signals")
def test_a_run_resumes_only_with_its_own_settings_and_data(backprop, data, write):
    kill("SIGINT", "step", 20)
    assert "other settings (epochs)" in backprop(
        *FLAGS, "--epochs", 20, "--save", "m.npz", "--resume", fails=True
    )
    Path(data).write_text(Path(data).read_text() + "1,2,3,4\n")
    assert "other settings (data)" in backprop(*FLAGS, "--save", "m.npz", "--resume", fails=True)


def test_resume_needs_save(backprop, data):
    assert "needs the --save" in backprop(*FLAGS, "--resume", fails=True)

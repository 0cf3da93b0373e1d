import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import backprop as nn
from backprop.io.idx import write_idx

SCRIPT = Path(__file__).resolve().parents[2] / "backprop-softmax.py"
pytestmark = pytest.mark.task5


def python(*args, cwd, stdin=""):
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    return subprocess.run(
        [sys.executable, *map(str, args)], cwd=cwd, input=stdin, env=env, capture_output=True, text=True
    )


@pytest.fixture
def letters(tmp_path):
    """Three classes numbered from 1, in 3 x 2 images."""
    labels = np.arange(60, dtype=np.uint8) % 3 + 1
    images = np.repeat(np.eye(3, dtype=np.uint8)[labels - 1, :, None] * 255, 2, axis=2)
    for kind in ("train", "t10k"):
        write_idx(tmp_path / f"{kind}-images-idx3-ubyte.gz", images)
        write_idx(tmp_path / f"{kind}-labels-idx1-ubyte.gz", labels)
    return tmp_path


def test_it_learns_fashion_mnist_and_leaves_bp_at_the_prompt(tmp_path):
    flags = ["--epochs", "3", "--epsilon", "0.1", "--seed", "0", "--save", "model.npz"]
    done = python("-i", SCRIPT, *flags, cwd=tmp_path, stdin="print(bp.evaluate(bp.testX, bp.testY, 10000))\n")
    *lines, last, at_prompt = done.stdout.splitlines()
    assert "Traceback" not in done.stderr
    assert sum(line.startswith("Epoch") for line in lines) == 3
    assert re.fullmatch(r"test accuracy: 0\.8\d{3}", last)
    assert float(at_prompt) == float(last.split()[-1])
    assert sorted(path.name for path in tmp_path.glob("out/*")) == [
        "confusion.png",
        "predictions.png",
        "training.png",
    ]
    data = nn.load_dataset()
    guesses = nn.load_model(tmp_path / "model.npz").predict(data.test_x).argmax(axis=1)
    assert np.mean(guesses == data.test_y) == pytest.approx(float(at_prompt), abs=2e-4)


def test_it_runs_on_other_data_with_only_numpy_and_matplotlib(letters):
    program = f"""
import importlib.util, sys
for name in "joblib threadpoolctl tqdm sympy h5py yaml dask typst pypdf".split():
    sys.modules[name] = None
spec = importlib.util.spec_from_file_location("solution", {str(SCRIPT)!r})
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
assert "matplotlib" not in sys.modules
sys.exit(module.main("--data . --epsilon 0.5 --batch-size 5 --epochs 9 --seed 0 --activation tanh".split()))
"""
    done = python("-c", program, cwd=letters)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "test accuracy: 1.0000"), done.stderr


def test_the_commands_names_mean_what_the_handouts_do(letters, monkeypatch):
    monkeypatch.chdir(letters)
    main, weights = runpy.run_path(str(SCRIPT))["main"], []
    for flags in ("--shape 6,5,4,3 --epsilon 0.3", "--hidden 5-4 --lr 0.3"):
        assert main(f"--data . --epochs 1 --seed 0 --save m.npz {flags}".split()) == 0
        weights.append(nn.load_model("m.npz").get_weights())
    assert [kernel.shape for kernel in weights[1][::2]] == [(6, 5), (5, 4), (4, 3)]
    assert all(map(np.array_equal, *weights))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--shape 784,10", "must start with 6 and end with 3"),
        ("--batch-size 0", "batch_size"),
        ("--activation gelu", "unknown activation"),
        ("--save model.pkl", ".npz or .h5"),
        ("--epsilon 1e9 --batch-size 2", "diverged"),
        ("--show", "needs a display"),
    ],
)
def test_bad_options_give_one_line(letters, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(letters)
    assert runpy.run_path(str(SCRIPT))["main"](["--data", ".", *flags.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line

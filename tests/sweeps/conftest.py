import csv
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import backprop
from backprop.io.idx import write_idx
from backprop.sweeps.engine_learner import EngineLearner

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """An idx folder with 600 training and 150 test images of Fashion-MNIST."""
    folder, data = tmp_path_factory.mktemp("images"), backprop.load_dataset()
    for kind, x, y, count in (
        ("train", data.train_x, data.train_y, 600),
        ("t10k", data.test_x, data.test_y, 150),
    ):
        write_idx(folder / f"{kind}-images-idx3-ubyte", x[:count].reshape(-1, 28, 28))
        write_idx(folder / f"{kind}-labels-idx1-ubyte", y[:count].astype(np.uint8))
    return folder


@pytest.fixture
def run(images):
    """`backprop.sweep`, small and quiet."""

    def run(vary, **options):
        small = {"data": images, "repeats": 2, "jobs": 1, "verbose": 0, "plots": False}
        return backprop.sweep(vary, **{**small, **({} if "epochs" in vary else {"epochs": 2}), **options})

    return run


@pytest.fixture
def trained(monkeypatch):
    """The trials that have been trained in this process."""
    trials, train = [], EngineLearner.train
    monkeypatch.setattr(
        EngineLearner, "train", lambda self, stack: trials.extend(stack) or train(self, stack)
    )
    return trials


class Helpers:
    @staticmethod
    def numbers(results):
        """Everything that must repeat exactly, whatever the order of the trials."""
        runs = {(*sorted(r.values.items()), r.seed): (r.status, r.curves) for r in results.runs}
        return runs, results.best.values, results.test

    @staticmethod
    def table(path):
        with open(path, encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))

    @staticmethod
    def python(*arguments, **options):
        environment = {**os.environ, "PYTHONPATH": str(ROOT)}
        return subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, text=True, **options)

    @staticmethod
    def sweep_command(*flags, **options):
        """`backprop sweep`, heeding Ctrl-C even if these tests run in the background."""
        start = "import signal, sys; signal.signal(2, signal.default_int_handler)"
        program = f"{start}; from backprop.cli import main; sys.exit(main())"
        return Helpers.python("-c", program, "sweep", *flags, **options)

    @staticmethod
    def copy_package(folder):
        """A copy of our code, which a Python that runs in `folder` imports in place of ours."""
        unwanted = shutil.ignore_patterns("*.gz")
        return shutil.copytree(ROOT / "backprop", folder / "backprop", ignore=unwanted)

    @staticmethod
    def edit(file, old, new):
        text = file.read_text(encoding="utf-8")
        assert old in text
        file.write_text(text.replace(old, new, 1), encoding="utf-8")

    @staticmethod
    def wait_for(condition):
        for _ in range(12_000):
            if condition():
                return
            time.sleep(0.01)
        pytest.fail("gave up waiting")


@pytest.fixture
def helpers():
    return Helpers

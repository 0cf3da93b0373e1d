"""A lecturer's own assignment, from the kit to the marks."""

import csv
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from backprop.cli import main
from backprop.course.assignment import read_assignment
from backprop.errors import BackpropError
from backprop.io.writing import locked

RIGHT = """
def sigmoid(x):
    return 1 / (1 + np.exp(-x))
def sigmoid_d(x):
    return sigmoid(x) * (1 - sigmoid(x))
def softmax(self, z):
    e = np.exp(z - np.max(z))
    return e / e.sum()
def forward(self, x):
    self.a[0] = x - 0.5
    for l in range(1, self.L):
        self.z[l] = self.w[l] @ self.a[l - 1] + self.b[l]
        self.a[l] = self.phi(self.z[l]) if l < self.L - 1 else self.softmax(self.z[l])
    return self.a[-1]
def loss(self, pred, y):
    return -np.log(pred @ y)
def backward(self, x, y):
    for l in range(self.L - 1, 0, -1):
        last = l == self.L - 1
        self.delta[l] = self.a[l] - y if last else self.w[l + 1].T @ self.delta[l + 1] * self.phi_d(self.z[l])
        self.dw[l], self.db[l] = np.outer(self.delta[l], self.a[l - 1]), self.delta[l]
for method in softmax, forward, loss, backward:
    setattr(BackPropagation, method.__name__, method)
"""
CHECKS = """
def check_wide(bp):
    assert bp.w[1].shape[0] >= 12, "the first layer needs 12 units"

def check_deep(bp):
    assert bp.L > 5, "it needs more layers"
"""
ASSIGNMENT = """
title = "Lab 3"
data = "shapes.npz"
shape = [36, 12, 3]
hand_in = "lab3"
checks = "checks.py"
[marks]
softmax = 2
wide = 3
deep = 1
"""


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = np.arange(900) % 3
    x = np.random.default_rng(0).integers(0, 100, (900, 6, 6), np.uint8)
    x[np.arange(900), y] = 255
    np.savez("shapes.npz", x_train=x[:600], y_train=y[:600], x_test=x[600:], y_test=y[600:])
    Path("checks.py").write_text(CHECKS)
    Path("lab.toml").write_text(ASSIGNMENT)


def table(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def solved_notebook():
    """The kit's notebook, with tasks 1 to 4 done in a last cell."""
    assert main(["starter", "kit", "--assignment", "lab.toml", "--notebook"]) == 0
    notebook = json.loads(Path("kit/backprop-softmax.ipynb").read_text(encoding="utf-8"))
    notebook["cells"].append(
        {"cell_type": "code", "source": "%matplotlib inline\nnp.outer?\nf = !ls\n" + RIGHT}
    )
    return json.dumps(notebook)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("titel = 'x'", "titel"),
        ("shape = [64, 10]", "784"),
        ("hints = 'all'", "hints"),
        ("[marks]\nsgf = 1", "sgf"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, named):
    Path("bad.toml").write_text(text)
    with pytest.raises(BackpropError, match=named):
        read_assignment("bad.toml")


def test_the_kit_follows_the_file_and_fails_its_own_check_until_it_is_filled_in():
    assert main(["starter", "kit", "--assignment", "lab.toml"]) == 0
    assert "Lab 3" in Path("kit/TASKS.md").read_text(encoding="utf-8")
    assert "needs 12 units" not in "".join(file.read_text("utf-8") for file in Path("kit").glob("*.*"))
    checked = subprocess.run(
        [sys.executable, "check.py"], cwd="kit", capture_output=True, text=True, check=False
    )
    assert checked.returncode == 1 and "Traceback" not in checked.stderr


def test_a_notebook_from_canvas_is_marked_with_the_lecturers_checks():
    notebook = solved_notebook()
    Path("class").mkdir()
    for name in "ada_101_9001_work.ipynb", "bo_LATE_102_9002_work.ipynb":
        Path("class", name).write_text(notebook, encoding="utf-8")
    assert main(["grade", "class", "--assignment", "lab.toml", "--out", "marks"]) == 0
    ada, bo = table("marks/grades.csv")
    assert [ada[f"task{task}"] for task in (1, 2, 3, 4)] == ["2", "3", "1", "5"]
    assert "late" in bo["note"] and "identical" in ada["note"]
    feedback = next(Path("marks").glob("*ada*/feedback.txt")).read_text(encoding="utf-8")
    assert "it needs more layers" in feedback and "12 units" not in feedback
    assert [row["ID"] for row in table("marks/canvas.csv") if row["ID"]] == ["101", "102"]
    assert main(["grade", "class", "--out", "marks"]) != 0  # which would mark them against other data
    assert table("marks/grades.csv") == [ada, bo]


def test_names_with_numbers_stay_apart_and_zstandard_opens():
    Path("work.ipynb").write_text(solved_notebook(), encoding="utf-8")
    Path("class").mkdir()
    for name in "alice", "bob":
        with tarfile.open(f"class/cw1_2020_11_{name}.tar.zst", "w:zst") as archive:
            archive.add("work.ipynb")
    assert main(["grade", "class", "--assignment", "lab.toml", "--out", "marks"]) == 0
    assert [row["task4"] for row in table("marks/grades.csv")] == ["5", "5"]


def test_a_second_run_into_one_folder_is_refused(capsys):
    Path("a.py").write_text("")
    Path("marks").mkdir()
    with locked(Path("marks"), "first"):
        assert main(["grade", "a.py", "--out", "marks"]) != 0
    assert not Path("marks/grades.csv").exists()

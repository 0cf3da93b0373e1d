import csv
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import backprop as nn

ROOT = Path(__file__).resolve().parents[2]
read_settings = runpy.run_path(str(ROOT / "experiments" / "learn_sum_settings.py"))["read_settings"]


def run(script, out, *args):
    command = [sys.executable, ROOT / "experiments" / script, "--out", out, *args]
    return subprocess.check_output(command, text=True).splitlines()


def table(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_both_saddle_networks_learn_both_terms(tmp_path):
    *_, exercise, better = run("saddle.py", tmp_path, "--seed", "10")  # one draw misses, not eleven
    # x2 is uniform on [-2, 2], so a network that ignores it is left with the variance of x2², 64/45 = 1.42.
    assert float(exercise.split()[-1]) < 0.71
    assert float(better.split()[-1]) < 0.01
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_a_batched_call_equals_the_loop(tmp_path):
    _, *rows = run("random_networks.py", tmp_path)
    assert [float(row.split()[-1]) < 1e-12 for row in rows] == [True, True]
    assert (tmp_path / "random-networks.png").exists()


def test_the_sum_phase_by_phase(tmp_path):
    (tmp_path / "small.yaml").write_text("number_points: 1e5\n", encoding="utf-8")
    for phase in ("generate", "train", "validate", "predict"):
        run("learn_sum.py", tmp_path, phase, "--settings", tmp_path / "small.yaml")
    assert [len(table(tmp_path / f"numbers_{part}.csv")) for part in ("train", "test", "validate")] == [
        60000,
        20000,
        20000,
    ]
    scores = {row["model"]: row for row in table(tmp_path / "validation.csv")}
    assert float(scores["regression"]["mse"]) < 1e-20
    assert float(scores["model2"]["accuracy"]) >= 0.999
    predictions = table(tmp_path / "predictions.csv")
    assert [float(row["regression"]) for row in predictions] == pytest.approx(
        [120, 71.2, 1001.3, -1001.3, 4, 400, 0]
    )
    assert [float(predictions[3][f"model{n}"]) for n in "123"] == [0, 0, 0]


def test_yaml_numbers_are_read_as_people_mean_them(tmp_path):
    (tmp_path / "s.yaml").write_bytes(b"\xef\xbb\xbfa: 1e6\r\nb: 010 # ten\r\nc: '-3'\r\n")
    assert read_settings(tmp_path / "s.yaml", dict.fromkeys("abcd", 7)) == {
        "a": 10**6,
        "b": 10,
        "c": -3,
        "d": 7,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_rnage: 1", "line 1: .*did you mean 'max_range'"),
        ("max_range: 1.5", "whole number"),
        ("max_range: [1]", "whole number"),
        ("max_range: 1\nmax_range: 2", "line 2: .*twice"),
        ("max_range:1", "name: value"),
        ("max_range: [", "not YAML"),
    ],
)
def test_bad_yaml(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(nn.BackpropError, match=message):
        read_settings(tmp_path / "s.yaml", {"max_range": 100})

"""The command and its figures."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

from backprop import sweep
from backprop.cli import main
from backprop.plots.sweeps import factor_plot, heat_map, learning_curves

pytestmark = pytest.mark.task6


def test_the_command_writes_tables_and_figures(images, tmp_path, helpers, capsys):
    flags = "--vary learning_rate=0.01,0.1 --vary hidden=20-20-20,100 --epochs 2 --repeats 3 --jobs 1"
    (tmp_path / "trials.jsonl").touch()
    (tmp_path / "factor-epochs.png").touch()  # as an earlier sweep would leave it
    assert main(["sweep", *flags.split(), "--data", str(images), "--out", str(tmp_path)]) == 0
    rows = helpers.table(tmp_path / "results.csv")
    assert list(rows[0]) == [
        "learning_rate",
        "hidden",
        "seed",
        "status",
        "val_accuracy",
        "val_loss",
        "seconds",
    ]
    assert len(rows) == 12 and len(helpers.table(tmp_path / "curves.csv")) == 24

    chosen = json.loads((tmp_path / "summary.json").read_text())["chosen"]
    assert (chosen["learning_rate"], chosen["hidden"]) == (0.1, "100")
    assert chosen["val_accuracy"]["mean"] == pytest.approx(
        np.mean([float(r["val_accuracy"]) for r in rows[9:]])
    )
    printed = capsys.readouterr()
    assert printed.out.splitlines()[1].split()[:3] == ["1", "0.1", "100"]
    assert printed.out.count("test accuracy") == 1 and "12/12" in printed.err
    figures = {"curves", "factor-hidden", "factor-learning_rate", "heat-learning_rate-hidden"}
    assert {file.stem for file in tmp_path.glob("*.png")} == figures
    assert pyplot.get_fignums() == []


def test_each_flag_is_a_keyword_of_the_same_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("y,note,a\n" + "".join(f"{n % 3},row {n},{n % 3 + n / 99}\n" for n in range(60)))
    given = {"data": "t.csv", "target": "y", "task": "regress", "ignore": "note", "lr": 0.05, "epochs": 2}
    given |= {"repeats": 1, "seed": 4, "validation_split": 0.25, "jobs": 1}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    assert main(["sweep", "--vary", "hidden=3,4", "--out", "command", "--no-plots", *flags]) == 0
    results = sweep({"hidden": [3, 4]}, out="python", plots=False, **given)
    assert results.metric == "val_loss" and results.rows["validation"] == 15
    assert Path("command/curves.csv").read_text() == Path("python/curves.csv").read_text()
    assert not list(tmp_path.glob("*/*.png"))


@pytest.mark.parametrize("flags", ["--vary lr", "--vary lr=1 --vary lr=2", "--vary seed=1,2", "--vary lr=x"])
def test_bad_flags_get_one_line(flags, images, tmp_path, capsys):
    assert main(["sweep", *flags.split(), "--data", str(images), "--out", str(tmp_path)]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_figures_show_the_results(run):
    results = run({"lr": [0.001, 0.1, 1e9], "batch_size": [10, 50]})
    means = {tuple(s.values.values()): 100 * s.final().mean for s in results.ranked}

    (axes,) = factor_plot(results, "learning_rate").axes
    assert (axes.get_xscale(), axes.get_xlabel()) == ("log", "learning rate  (only 2 seeds)")
    dots = sorted(y for drawn in axes.collections[:4:2] for _, y in drawn.get_offsets())
    assert dots == pytest.approx(sorted(100 * score for s in results.ranked for score in s.scores()))
    for line, size in zip(axes.lines, (10, 50), strict=False):
        assert line.get_ydata()[:2] == pytest.approx([means[0.001, size], means[0.1, size]])
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["10", "50", "diverged"]

    axes, _ = heat_map(results, "learning_rate", "batch_size").axes
    texts = {text.get_position(): text.get_text() for text in axes.texts}
    assert texts[1, 0] == f"{means[0.1, 10]:.1f}" and texts[2, 1] == "×"

    (axes,) = learning_curves(results).axes
    assert sorted(line.get_ydata()[-1] for line in axes.lines) == pytest.approx(sorted([*means.values()][:4]))
    assert len(axes.collections) == 8  # each run


def test_a_script_needs_no_main_guard(images, tmp_path, helpers):
    script = tmp_path / "script.py"
    call = f"backprop.sweep({{'lr': [0.1]}}, data={str(images)!r}, epochs=1, jobs=2, verbose=0)"
    script.write_text(f"import backprop\nprint('once')\nprint(len({call}.runs))\n", encoding="utf-8")
    process = helpers.python(script, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.communicate(timeout=120) == ("once\n3\n", "")

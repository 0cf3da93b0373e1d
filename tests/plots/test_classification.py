import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import backprop as nn
from backprop import plots
from backprop.io.data_info import DataInfo


@pytest.fixture(scope="module")
def bp():
    x, y = np.eye(4)[np.arange(30) % 4], np.eye(2)[np.arange(30) % 2]
    bp = nn.BackPropagation([4, 3, 2], data=(x, y, x, y), seed=0, activation="tanh")
    bp.sgd(5, 1.0, 20, track_test=True)
    return bp


def test_the_training_panel_draws_the_history(bp):
    accuracy, violins, loss = plots.training_panel(bp.history, bp.batch_a).axes
    assert [list(line.get_ydata()) for line in accuracy.lines[:2]] == [
        bp.history["accuracy"],
        bp.history["test_accuracy"],
    ]
    assert list(loss.lines[0].get_ydata()) == bp.history["loss"]
    assert len(violins.lines) == 3


def test_only_mistakes_are_red_and_names_stay_text(bp):
    bp.testY[3] = bp.testY[3][::-1].copy()
    bp.data_info = DataInfo(class_names=(r"$\bad{$", "b"))
    figure = plots.predictions(bp)
    assert [i for i, text in enumerate(figure.axes[0].texts) if text.get_color() == "red"] == [3]
    assert figure._repr_png_().startswith(b"\x89PNG")  # mathtext would fail to parse that name


def test_confusion_has_true_classes_in_rows():
    (axes,) = plots.confusion_matrix([0, 0, 0, 1], [1, 1, 0, 1]).axes
    assert {text.get_position(): text.get_text() for text in axes.texts} == {
        (0, 0): "1",
        (1, 0): "2",
        (1, 1): "1",
    }


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")  # as it says on Windows
def test_25_plots_leave_no_figure_open():
    for _ in range(25):
        figure = plots.confusion_matrix([0], [0])
    figure.show()
    assert pyplot.get_fignums() == []


def test_plotting_neither_needs_nor_sets_a_back_end(tmp_path):
    program = f"""
import sys, matplotlib
matplotlib.use("pdf")
from backprop import plots
plots.save(plots.confusion_matrix([0], [0]), {str(tmp_path / "new" / "plot.png")!r})
print(matplotlib.get_backend(), "matplotlib.pyplot" in sys.modules)
"""
    root = Path(__file__).resolve().parents[2]
    assert subprocess.check_output([sys.executable, "-c", program], cwd=root).split() == [b"pdf", b"False"]
    assert (tmp_path / "new" / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_confusion_takes_booleans_and_refuses_what_is_no_class_number():
    (axes,) = plots.confusion_matrix([True, False], [[1.0], [1.0]]).axes
    assert sorted(text.get_position() for text in axes.texts) == [(1, 0), (1, 1)]
    with pytest.raises(nn.BackpropError, match="whole numbers from 0"):
        plots.confusion_matrix([-1, 1], [1, 1])


def test_a_run_at_chance_looks_flat_and_chance_is_marked():
    history = {"accuracy": [0.099, 0.101], "loss": [2.3026, 2.3025]}
    accuracy, loss = plots.training_panel(history, classes=10).axes
    assert accuracy.get_ylim()[0] == loss.get_ylim()[0] == 0 and accuracy.get_ylim()[1] >= 1
    assert [axes.lines[-1].get_ydata()[0] for axes in (accuracy, loss)] == pytest.approx([0.1, 2.302585])


def test_a_sequentials_history_knows_chance():
    model = nn.Sequential([nn.Dense(4, "softmax")], seed=0)
    model.compile("sgd", "sparse_categorical_crossentropy", ["accuracy"])
    accuracy, _ = plots.training_panel(model.fit(np.eye(4), np.arange(4), verbose=0)).axes
    assert accuracy.lines[-1].get_ydata()[0] == 0.25


def test_a_name_without_an_ending_is_a_png(tmp_path):
    figure = plots.confusion_matrix([0], [0])
    for name in ("name", "rate-0.01", "page.PDF"):
        plots.save(figure, tmp_path / name)
    starts = {path.name: path.read_bytes()[1:4] for path in tmp_path.iterdir()}
    assert starts == {"name.png": b"PNG", "rate-0.01.png": b"PNG", "page.PDF": b"PDF"}
    with pytest.raises(nn.BackpropError, match="did you mean 'png'"):
        plots.save(figure, tmp_path / "name.pgn")

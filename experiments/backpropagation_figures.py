"""Draw the README's picture and the figures of docs/backpropagation.md."""

import argparse
import warnings
from pathlib import Path

import numpy as np

import backprop
from backprop import BackPropagation, Dense, Recorder, Sequential, plots
from backprop.cli.console import report_errors
from backprop.io.writing import check_folder

DPI = 100


def pencil(out: Path) -> None:
    bp = BackPropagation([2, 2, 2])
    bp.w[1], bp.b[1] = np.array([[0.5, 0.5], [0.5, -1]]), np.array([0.5, 0.5])
    bp.w[2], bp.b[2] = np.array([[1, 2], [-0.5, 1.5]]), np.array([0.0, 2])
    plots.save(plots.network(bp, [1.5, 2.5], [0, 1]), out / "two-two-two.png", DPI)


def healthy(out: Path) -> None:
    bp = BackPropagation([784, 20, 20, 10], seed=0)
    bp.sgd(epochs=10, verbose=0)
    plots.save(plots.network(bp, bp.testX[0], bp.testY[0]), out / "backpropagation.png", 120)
    plots.save(plots.weights(bp), out / "weights.png", DPI)
    plots.save(plots.mistakes(bp), out / "mistakes.png", DPI)
    plots.save(plots.saliency(bp), out / "saliency.png", DPI)


def troubled(out: Path) -> None:
    deep = BackPropagation([784, *[20] * 6, 10], activation="sigmoid", seed=0)
    hasty = BackPropagation(seed=0)
    for name, bp, rate in (("vanishing", deep, 0.01), ("dead-units", hasty, 1)):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", backprop.TrainingWarning)  # the trouble is the point
            bp.sgd(epsilon=rate, epochs=5, verbose=0, callbacks=[Recorder()])
        print(backprop.diagnose(bp, bp.trainX, bp.trainY))
        plots.save(plots.gradient_flow(bp, bp.trainX, bp.trainY), out / f"{name}.png", DPI)


def spirals(out: Path) -> None:
    x, y = backprop.toy_data("spirals")
    model = Sequential([Dense(16, "relu"), Dense(16, "relu"), Dense(2, "softmax")], seed=0)
    model.compile(backprop.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(x, y, epochs=25, verbose=0, callbacks=[Recorder()])
    plots.save(plots.boundary_animation(model, x, y), out / "spirals.gif", 80)
    plots.save(plots.loss_landscape(model, x, y), out / "landscape.png", DPI)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="where the figures go")
    out = parser.parse_args().out
    check_folder(out)
    for draw in (pencil, healthy, troubled, spirals):
        draw(out)
    print(f"wrote the figures in {out}")


if __name__ == "__main__":
    raise SystemExit(report_errors(main))

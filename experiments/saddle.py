"""Fit the saddle y = x1^2 - x2^2: first with the Keras exercise's network, then with a better one."""

from backprop.cli.console import exit_on_interrupt, report_errors

if __name__ == "__main__":
    exit_on_interrupt()  # the imports below take a moment

import argparse
from pathlib import Path

import figures
import numpy as np

from backprop import Activation, Adam, CosineDecay, Dense, Sequential, plots
from backprop.engine.arrays import Array
from backprop.io.writing import check_folder

MOST_DRAWS = 100


def fit_exercise(X: Array, y: Array, seed: int) -> Sequential:
    model = Sequential([Dense(10, input_dim=2), Activation("relu"), Dense(1)], seed=seed)
    model.compile(optimizer=Adam(lr=0.1), loss="mean_squared_error")
    model.fit(X, y, batch_size=10000, epochs=1000, verbose=0)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("out"), help="where the figures go")
    args = parser.parse_args()
    check_folder(args.out)

    x1, x2 = np.meshgrid(np.linspace(-5, 5, 100), np.linspace(-2, 2, 100))
    X, y = np.column_stack([x1.ravel(), x2.ravel()]), (x1**2 - x2**2).ravel()

    # Most draws spend all ten units on x1², the larger term. What they leave over is the variance of x2².
    without_x2, curves = np.var(x2**2), {}
    for seed in range(args.seed, args.seed + MOST_DRAWS):
        exercise = fit_exercise(X, y, seed)
        error = exercise.evaluate(X, y, verbose=0)
        if error < without_x2 / 2:
            break
        print(f"seed {seed}: MSE {error:.3g}, so it missed x2^2; drawing again", flush=True)
        curves["2-10-1, a draw that missed x2²"] = exercise.history["loss"]
    exercise.summary()

    # Smooth units suit a smooth surface, and small batches at a falling rate settle into the minimum.
    better = Sequential([Dense(32, "swish", input_dim=2), Dense(32, "swish"), Dense(1)], seed=args.seed)
    better.compile(optimizer=Adam(CosineDecay(0.01)), loss="mean_squared_error")
    better.fit(X, y, batch_size=100, epochs=60, verbose=0)

    models = {"2-10-1, ReLU": exercise, "2-32-32-1, swish": better}
    learned = {name: model.predict(X).reshape(x1.shape) for name, model in models.items()}
    curves |= {name: model.history["loss"] for name, model in models.items()}
    plots.save(
        figures.surfaces(x1, x2, {"true": y.reshape(x1.shape), **learned}), args.out / "saddle.png", 80
    )
    plots.save(figures.loss_curves(curves, "mean squared error"), args.out / "saddle-loss.png", 90)
    for name, model in models.items():
        print(f"{name}: MSE {model.evaluate(X, y, verbose=0):.3g}")


if __name__ == "__main__":
    raise SystemExit(report_errors(main))

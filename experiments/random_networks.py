"""Pictures of untrained sigmoid networks, and why one batched call beats a loop over the points."""

from backprop.cli.console import exit_on_interrupt, report_errors

if __name__ == "__main__":
    exit_on_interrupt()  # the imports below take a moment

import argparse
import time
from pathlib import Path

import figures
import numpy as np

from backprop import Dense, Sequential, plots
from backprop.engine.arrays import Array
from backprop.io.writing import check_folder


def random_network(sizes: list[int], seed: int) -> Sequential:
    layers = [
        Dense(size, "sigmoid", kernel_initializer=(-10, 10), bias_initializer=(-1, 1)) for size in sizes
    ]
    model = Sequential(layers, seed=seed)
    model.build((None, 2))
    return model


def grid(side: int) -> Array:
    """(side², 2) points that cover [-0.5, 0.5]², row by row."""
    steps = np.linspace(-0.5, 0.5, side)
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("out"), help="where the figure goes")
    args = parser.parse_args()
    check_folder(args.out)

    pictures, points = {}, grid(50)
    print("network      loop   batched   largest difference")
    for name, sizes in {"2-1": [1], "2-30-1": [30, 1]}.items():
        model = random_network(sizes, args.seed)
        started = time.perf_counter()
        looped = np.vstack([model.predict([point]) for point in points])
        between = time.perf_counter()
        batched = model.predict(points)
        loop_ms, batch_ms = 1000 * (between - started), 1000 * (time.perf_counter() - between)
        print(f"{name:8} {loop_ms:5.1f} ms {batch_ms:6.2f} ms   {np.abs(looped - batched).max():.0e}")
        pictures[name] = batched.reshape(50, 50)
    deep = random_network([30] * 6 + [1], args.seed)
    pictures["six hidden layers of 30"] = deep.predict(grid(500)).reshape(500, 500)
    plots.save(figures.images(pictures, (-0.5, 0.5, -0.5, 0.5)), args.out / "random-networks.png", 80)


if __name__ == "__main__":
    raise SystemExit(report_errors(main))

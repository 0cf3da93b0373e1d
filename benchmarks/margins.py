"""How near the score that `backprop train` prints is to that on fresh rows, and how often its margin covers
it.

python benchmarks/margins.py [--tables 100] [--first-seed 0]

Each made-up table has 100 to 2,000 noisy rows, for classes or a number. 5,000 more rows give the truth.
"""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

import joblib
import numpy as np

from backprop import load_model
from backprop.cli import main as command
from backprop.workflows.scores import score
from backprop.workflows.using import answers


def trial(seed: int) -> tuple[int, float, float]:
    """The rows, the printed score less the true one, and the printed margin."""
    rng = np.random.default_rng(seed)
    rows, columns, classes = round(100 * 20 ** rng.random()), rng.integers(3, 15), seed % 3 + 1
    x = rng.normal(size=(rows + 5000, columns))
    signal = x @ rng.normal(size=(columns, classes)) / np.sqrt(columns) + rng.random() * x[:, :1] * x[:, 1:2]
    noisy = signal + rng.normal(0, rng.uniform(0.3, 1.5), signal.shape)
    y = noisy[:, 0] if classes == 1 else noisy.argmax(axis=1)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as out:
        table, model = Path(folder, "t.csv"), Path(folder, "m.npz")
        np.savetxt(table, np.column_stack([x, y])[:rows], "%.5g", ",")
        command(["train", str(table), "--seed", str(seed), "--save", str(model)])
        truth = score(answers(load_model(model), x[rows:]), y[rows:], classes > 1)
    margin = next(line for line in out.getvalue().splitlines() if line.startswith("+-")).split()[1]
    return rows, float(out.getvalue().split()[-1]) - truth, float(margin)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.tables)
    rows, gaps, margins = np.transpose(joblib.Parallel(args.jobs)(map(joblib.delayed(trial), seeds)))
    print("| Rows | Tables | Printed less true, in points | Mean margin | Covered |\n|---|---|---|---|---|")
    for low, high in ((100, 300), (300, 2001), (100, 2001)):
        kept = (low <= rows) & (rows < high)
        cells = f"{100 * gaps[kept].mean():+.1f} | {100 * margins[kept].mean():.1f}"
        print(
            f"| {low} to {high - 1} | {kept.sum()} | {cells} |"
            f" {np.mean(abs(gaps[kept]) <= margins[kept]):.0%} |"
        )


if __name__ == "__main__":
    main()

"""Learn y = a + b + c + d by least squares and with one ReLU unit, in four phases that each run alone."""

from importlib.util import find_spec

from backprop.cli.console import exit_on_interrupt, report_errors

if __name__ == "__main__":
    exit_on_interrupt()  # the imports below take a moment

import argparse
import warnings
from pathlib import Path

import figures
import numpy as np
from learn_sum_settings import read_settings

import backprop as nn
from backprop import plots
from backprop.engine.arrays import Array
from backprop.errors import whole_number
from backprop.io.text import aligned
from backprop.io.writing import check_folder, write_csv

DEFAULTS = {
    **{f"random_seed_{name}": seed for name, seed in zip("abcd", (12, 34, 56, 78), strict=True)},
    "number_points": 1_000_000,
    "min_range": 1,
    "max_range": 100,
}
MAX_POINTS = 20_000_000
SUFFIX = ".h5" if find_spec("h5py") else ".npz"
NETWORKS = {"model1": (0.01, 12), "model2": (0.001, 4), "model3": (0.01, 12)}  # rate, epochs
# The published example's MSE and rounded accuracy.
PUBLISHED = {
    "regression": (6e-26, "-"),
    "model1": (0.27, 0.51),
    "model2": (0.0018, 1.0),
    "model3": (0.375, 0.31),
}


def generate(settings: dict[str, int], out: Path) -> None:
    count = whole_number("number_points", settings["number_points"], minimum=25)
    if count > MAX_POINTS:
        raise nn.BackpropError(f"number_points is {count:,}; the limit is {MAX_POINTS:,}")
    low, high = (
        settings["min_range"],
        whole_number("max_range", settings["max_range"], settings["min_range"] + 1),
    )
    seeds = [whole_number(name, seed, minimum=0) for name, seed in settings.items() if "seed" in name]
    x = np.column_stack([np.random.default_rng(seed).integers(low, high + 1, count) for seed in seeds])
    table = np.column_stack([x, x.sum(axis=1)])
    parts = dict(
        zip(("train", "test", "validate"), np.split(table, [count * 3 // 5, count * 4 // 5]), strict=True)
    )
    for name, rows in parts.items():
        write_csv(out / f"numbers_{name}.csv", [list("abcdy"), *rows.tolist()])
    matrices = {name: np.corrcoef(rows.T) for name, rows in parts.items()}
    plots.save(figures.correlations(matrices, list("abcdy")), out / "sum-correlations.png", 80)
    print(f"wrote {count:,} rows to {out}")


def read(out: Path, part: str) -> tuple[Array, Array]:
    path = out / f"numbers_{part}.csv"
    if not path.exists():
        raise nn.BackpropError(f"{path} is missing; run the generate phase first")
    data = nn.load_dataset(path, target="y", task="regress")
    return data.train_x, data.train_y


def train(settings: dict[str, int], out: Path) -> None:
    x, y = read(out, "train")
    # Centring first keeps the least-squares problem well conditioned.
    coefficients = np.linalg.lstsq(x - x.mean(axis=0), y - y.mean(), rcond=None)[0]
    intercept = y.mean() - x.mean(axis=0) @ coefficients
    regression = nn.Sequential([nn.Dense(1, input_dim=4)])
    regression.set_weights([coefficients[:, None], [intercept]])
    regression.compile("sgd", "mse", ["rounded_accuracy"])
    regression.save(out / f"regression{SUFFIX}")
    print(f"regression: coefficients {coefficients}, intercept {intercept:.1e}")

    seeds, curves = iter(range(40)), {}
    for name, (rate, epochs) in NETWORKS.items():
        for seed in seeds:
            model = nn.Sequential([nn.Dense(1, "relu", input_dim=4, kernel_initializer="uniform")], seed=seed)
            model.compile(nn.SGD(rate, global_clipnorm=1), "mse", ["rounded_accuracy"])
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("error", nn.DeadReLUWarning)
                    curves[name] = model.fit(x, y, epochs=epochs, verbose=0)["loss"]
                break
            except nn.DeadReLUWarning:
                print(f"{name}: with seed {seed} the ReLU is dead on the whole range; drawing again")
        else:
            raise nn.BackpropError("every draw died, since a ReLU cannot give sums below 0; raise min_range")
        model.save(out / f"{name}{SUFFIX}")
        print(f"{name}: seed {seed}, rate {rate}, {epochs} epochs, last loss {curves[name][-1]:.3g}")
    plots.save(figures.loss_curves(curves, "mean squared error"), out / "sum-loss.png", 90)


def models(out: Path) -> dict[str, nn.Sequential]:
    if not (out / f"model3{SUFFIX}").exists():
        raise nn.BackpropError(f"{out} has no models; run the train phase first")
    return {name: nn.load_model(out / f"{name}{SUFFIX}") for name in PUBLISHED}


def show(path: Path, rows: list[list[object]]) -> None:
    write_csv(path, rows)
    cells = [[f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    print("", *aligned(cells, ">"), sep="\n")


def validate(settings: dict[str, int], out: Path) -> None:
    validation, test = read(out, "validate"), read(out, "test")
    rows: list[list[object]] = [
        ["model", "mse", "published_mse", "accuracy", "published_accuracy", "test_mse"]
    ]
    for name, model in models(out).items():
        (mse, accuracy), (test_mse, _) = (model.evaluate(*part, verbose=0) for part in (validation, test))
        rows.append([name, mse, PUBLISHED[name][0], accuracy, PUBLISHED[name][1], test_mse])
    show(out / "validation.csv", rows)


def predict(settings: dict[str, int], out: Path) -> None:
    beyond = np.array([100.19, 200.28, 300.37, 400.46])
    ends = [[settings[end]] * 4 for end in ("min_range", "max_range")]
    x = np.array([[12, 24, 36, 48], [7.12, 14.24, 21.36, 28.48], beyond, -beyond, *ends, [0] * 4])
    answers = [model.predict(x) for model in models(out).values()]
    show(
        out / "predictions.csv",
        [[*"abcd", "sum", *PUBLISHED], *np.column_stack([x, x.sum(axis=1), *answers]).tolist()],
    )


def main() -> None:
    phases = {phase.__name__: phase for phase in (generate, train, validate, predict)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phase", nargs="?", choices=phases, help="by default, all four")
    parser.add_argument("--settings", type=Path, default=Path(__file__).with_suffix(".yaml"))
    parser.add_argument(
        "--out", type=Path, default=Path("out/sum"), help="where the data, models and tables go"
    )
    args = parser.parse_args()
    check_folder(args.out)
    settings = read_settings(args.settings, DEFAULTS)
    for name in [args.phase] if args.phase else phases:
        phases[name](settings, args.out)


if __name__ == "__main__":
    raise SystemExit(report_errors(main))

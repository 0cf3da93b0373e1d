"""Our scikit-learn estimators beside scikit-learn's own MLP, at equal settings.

python benchmarks/estimators.py [--repeats 5] [--dtype float64]

Both get the same standardised rows, layers, optimiser, constant rate, batch size and epochs, with no
validation split, weight decay or early stop, and one BLAS thread. Only `fit` is timed.
"""

import argparse
import statistics
import time
import warnings
from typing import Any, NamedTuple

from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import backprop
from backprop.sklearn import BackpropClassifier, BackpropRegressor


class Case(NamedTuple):
    data: str
    hidden: tuple[int, ...]
    optimizer: str
    rate: float
    batch_size: int
    epochs: int


CASES = [
    Case("Fashion-MNIST", (20, 20, 20), "sgd", 0.01, 50, 50),
    Case("Fashion-MNIST", (20, 20, 20), "adam", 0.001, 50, 20),
    Case("digits", (20, 20, 20), "sgd", 0.05, 50, 50),
    Case("digits", (100,), "adam", 0.001, 32, 50),
    Case("breast_cancer", (20, 20), "adam", 0.001, 32, 100),
    Case("iris", (10,), "adam", 0.01, 16, 200),
    Case("diabetes", (20, 20), "adam", 0.001, 32, 100),
]


def load(name: str, dtype: str) -> list[Any]:
    """Training x, test x, training y and test y."""
    if name == "Fashion-MNIST":
        data = backprop.load_dataset()
        x, y = data.train_x, data.train_y
    else:
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    y = scale(y).astype(dtype) if name == "diabetes" else y
    return train_test_split(scale(x.astype(float)).astype(dtype), y, test_size=0.2, random_state=0)


def estimators(case: Case) -> tuple[Any, Any]:
    regress = case.data == "diabetes"
    shared = {"batch_size": case.batch_size, "momentum": 0, "random_state": 0}
    ours = (BackpropRegressor if regress else BackpropClassifier)(
        case.hidden,
        optimizer=case.optimizer,
        learning_rate=case.rate,
        epochs=case.epochs,
        schedule="constant",
        activation="relu",
        dropout=0,
        ema_momentum=0,
        bins=0,
        validation_split=0,
        **shared,
    )
    theirs = (MLPRegressor if regress else MLPClassifier)(
        hidden_layer_sizes=case.hidden,
        solver=case.optimizer,
        learning_rate_init=case.rate,
        max_iter=case.epochs,
        n_iter_no_change=case.epochs,
        alpha=0,
        nesterovs_momentum=False,
        **shared,
    )
    return ours, theirs


def seconds(estimator: Any, x: Any, y: Any) -> float:
    started = time.perf_counter()
    estimator.fit(x, y)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float64")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # that the MLP has not converged after the epochs asked for
    print(f"{args.dtype}; medians of {args.repeats} interleaved runs; scores are test accuracy or R²")
    print("| Data | Hidden | Optimiser | Batch | Epochs | Ours, s | MLP, s | Ratio | Our score | MLP's |")
    print("|---" * 10 + "|")
    for case in CASES:
        x, test_x, y, test_y = load(case.data, args.dtype)
        pair = estimators(case)
        with threadpool_limits(1):
            runs = [[seconds(estimator, x, y) for estimator in pair] for _ in range(args.repeats)]
        cells = [case.data, "-".join(map(str, case.hidden)), case.optimizer, case.batch_size, case.epochs]
        cells += [f"{statistics.median(times):.3f}" for times in zip(*runs, strict=True)]
        cells += [f"{statistics.median(theirs / ours for ours, theirs in runs):.1f}"]
        cells += [f"{estimator.score(test_x, test_y):.3f}" for estimator in pair]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()

"""How well `backprop train`'s defaults score on public tables, beside scikit-learn's.

python benchmarks/table_scores.py FOLDER [--seeds 5]

FOLDER holds any of the files in TABLES, as they are published; scikit-learn's own four are always added.
Each seed draws a fifth of the rows to test on. Scores are accuracy, or R2 for regression.
"""

import argparse
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets, ensemble, impute, linear_model, metrics, pipeline, preprocessing

from backprop.engine.arrays import Array
from backprop.io.datasets import Dataset
from backprop.io.loading import as_dataset, read_dataset
from backprop.io.options import Reading
from backprop.workflows import fitting, folds

TABLES = {  # the target, and the GitHub repository that has the file
    "penguins.csv": ("species", "allisonhorst/palmerpenguins"),
    "breast-cancer-wisconsin.data": ("11", "jbrownlee/Datasets"),
    "auto-mpg.data": ("mpg", "oracle137/CS425-P1"),
    "glass.data": ("11", "jbrownlee/Datasets"),
    "abalone.csv": ("9", "jbrownlee/Datasets"),
    "tips.csv": ("tip", "mwaskom/seaborn-data"),
    "sonar.csv": ("61", "jbrownlee/Datasets"),
    "bike-day.csv": ("cnt", "udacity/deep-learning-v2-pytorch"),
    "ames-train.csv": ("SalePrice", "ta-data-mexpt/statistical-analysis-project"),
    "winequality-red.csv": ("quality", "zygmuntz/wine-quality"),
    "california.csv": ("median_house_value", "ageron/handson-ml2"),
}
IGNORED = {"bike-day.csv": ["casual", "registered"]}  # their sum is the target


def published(folder: Path) -> Iterator[tuple[str, Dataset]]:
    for name, (target, _) in TABLES.items():
        if (folder / name).exists():
            yield name, read_dataset(folder / name, Reading(target, ignore=IGNORED.get(name, [])))


def bundled() -> Iterator[tuple[str, Dataset]]:
    for name in ("iris", "wine", "breast_cancer", "diabetes"):
        yield name, as_dataset(getattr(datasets, f"load_{name}")(return_X_y=True))


def predictions(data: Dataset, x: Array, seed: int) -> list[Array]:
    """Ours as `backprop train` makes it, the linear model's and boosting's."""
    prepared, settings, stops = fitting.prepare(data, seed=seed), fitting.settings_for(data), []
    if folds.suits(data):
        stops = [
            folds.StopAfter(
                folds.cross_validate(prepared, settings, seed, None, lambda _: nullcontext()).epoch
            )
        ]
        prepared = fitting.prepare(data, 0, seed)
    outputs = fitting.fit(prepared, settings, seed, stops, verbose=0).model.predict(x)
    linear = linear_model.LogisticRegression(max_iter=2000) if data.labels else linear_model.RidgeCV()
    boosting = (
        ensemble.HistGradientBoostingClassifier if data.labels else ensemble.HistGradientBoostingRegressor
    )
    peers: list[Any] = [
        pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler(), linear),
        boosting(random_state=seed),
    ]
    ours = outputs.argmax(axis=1) if data.labels else outputs[:, 0]
    return [ours, *(peer.fit(data.train_x, data.train_y).predict(x) for peer in peers)]


def scores(data: Dataset, seed: int) -> list[float]:
    test, rest = np.split(
        np.random.default_rng(seed).permutation(len(data.train_x)), [len(data.train_x) // 5]
    )
    training = replace(data, train_x=data.train_x[rest], train_y=data.train_y[rest])
    score = metrics.accuracy_score if data.labels else metrics.r2_score
    return [score(data.train_y[test], each) for each in predictions(training, data.train_x[test], seed)]


def show(name: str, row: Array) -> None:
    print(f"| {name} | " + " | ".join(f"{score:.3f}" for score in row) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    print("| Table | Ours | Linear | HistGradientBoosting |\n|---|---|---|---|")
    for group in (published(args.folder), bundled()):
        rows = []
        for name, data in group:
            rows.append(np.mean([scores(data, seed) for seed in range(args.seeds)], axis=0))
            show(name, rows[-1])
        if rows:
            show("mean", np.mean(rows, axis=0))


if __name__ == "__main__":
    main()

"""A few lines that say what training makes of a data set."""

from collections.abc import Sequence

import numpy as np

from backprop.engine.training_data import row_hashes
from backprop.errors import listed, option, plural
from backprop.io.datasets import Dataset
from backprop.io.features import Feature, count_missing, counted, first_inputs, unnamed_features
from backprop.workflows.fitting import Prepared

_NAMES_SHOWN = 12


def describe(prepared: Prepared, folds: int = 0) -> list[str]:
    """The task, what became of each column, and how the rows are split."""
    data = prepared.data
    target = "the label" if data.target is None else repr(data.target)
    if data.class_names is None:
        lines = [f"regressing on {target}"]
    else:
        classes = listed(data.class_names, _NAMES_SHOWN)
        lines = [f"classifying {target} into {len(data.class_names)} classes: {classes}"]

    features = data.features or unnamed_features(data.train_x.shape[1])
    if data.image_shape is not None:
        lines.append(f"inputs: {' x '.join(map(str, data.image_shape))} pixels")
    else:
        numbers = [name for name, categories, _ in features if categories is None]
        categorical = [f"{name} ({len(categories)})" for name, categories, _ in features if categories]
        for kind, names in (("numbers", numbers), ("categories", categorical)):
            if names:
                lines.append(f"{kind} in {plural(len(names), 'column')}: {listed(names, _NAMES_SHOWN)}")
    lines += [f"read with {data.layout}"] * bool(data.layout) + [*data.notes]
    if leaks := [] if data.has_pixels else _giving_the_answer(data, features):
        cure = f"if new rows will lack it, use {option('ignore')}"
        lines.append(f"alone enough to give the answer: {listed(leaks, 5)}; {cure}")
    repeats = 0 if data.test_x is None else np.isin(row_hashes(data.test_x), row_hashes(data.train_x)).mean()
    if repeats > 0.01:
        lines.append(f"{repeats:.0%} of the test rows are training rows too, which flatters the test score")
    if (missing := count_missing(data.train_x, features)).any():
        lines.append(f"filled in from the training rows: {counted(missing, features, 'missing value')}")
    tests = "" if data.test_x is None else f", {len(data.test_x):,} to test"
    training, held = len(prepared.training), len(prepared.held)
    rows = f"{training:,} to train on, {held:,} to validate"
    rows = f"{training + held:,}, cross-validated in {folds} folds" if folds else rows
    return [*lines, *filter(None, [prepared.order and prepared.order.why]), f"rows: {rows}{tests}"]


def _giving_the_answer(data: Dataset, features: Sequence[Feature]) -> list[str]:
    """The columns that the target follows without exception, as a copy or a code of it does."""
    step, found = 1 + len(data.train_x) // 2000, []
    x, y = np.asarray(data.train_x)[::step], np.asarray(data.train_y)[::step]
    for feature, start in zip(features, first_inputs(features), strict=True) if len(features) > 1 else ():
        known = ~np.isnan(x[:, start])
        inputs, answers = x[known, start : start + feature.width], y[known]
        values = inputs.argmax(axis=1) if feature.categories else inputs[:, 0]
        order = np.lexsort((answers, values))
        changes, is_tie = np.diff(answers[order]), np.diff(values[order]) == 0
        if len(answers) < 30 or not changes.any() or changes[is_tie].any():
            continue
        most_runs = max(len(np.unique(answers)), 2 * len(feature.categories or ()))
        is_a_code = np.count_nonzero(changes) < most_runs and (data.labels or is_tie.mean() > 0.5)
        if is_a_code or (changes >= 0).all() or (changes <= 0).all():
            found.append(repr(feature.name))
    return found

"""Figures that are reported but not trained on.

A metric is a function (targets, predictions) -> each row's score, (..., batch). The log has their mean.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Union

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.losses import BinaryCrossentropy, Loss, MeanAbsoluteError, MeanSquaredError
from backprop.errors import BackpropError, look_up

Score = Callable[[Array, Array], Array]
Metric = Union[str, Score]


def rounded_accuracy(targets: Array, predictions: Array) -> Array:
    """The share of predictions that round to their target."""
    return (np.rint(predictions) == np.rint(targets)).mean(axis=-1)


def accuracy(targets: Array, predictions: Array) -> Array:
    """Whether the likeliest class is the right one. A single output is rounded instead."""
    if targets.shape[-1] == 1:
        return rounded_accuracy(targets, predictions)
    return predictions.argmax(axis=-1) == targets.argmax(axis=-1)


def r2_score(variance: Array) -> Score:
    """R² = 1 - mean squared error / the targets' `variance`, averaged over the outputs."""
    variance = np.where(variance > 0, variance, np.nan)  # a constant target has no R²
    return lambda targets, predictions: 1 - ((predictions - targets) ** 2 / variance).mean(axis=-1)


def get_metrics(metrics: Sequence[Metric], loss: Loss | None, y: Array | None = None) -> dict[str, Score]:
    """Each metric's function by its name. R² depends on the whole of the targets, `y`."""
    if not isinstance(metrics, (list, tuple)):
        raise BackpropError(f'metrics must be a list, such as ["accuracy"], not {metrics!r}')
    needs_variance = y is not None and ("r2" in metrics or "r2_score" in metrics)
    r2 = r2_score(np.var(y, axis=0, dtype=np.float64) if y is not None and needs_variance else np.ones(1))
    known: dict[str, Score] = {
        **dict.fromkeys(
            ["accuracy", "acc"], rounded_accuracy if isinstance(loss, BinaryCrossentropy) else accuracy
        ),
        "rounded_accuracy": rounded_accuracy,
        **dict.fromkeys(["mae", "mean_absolute_error"], MeanAbsoluteError().value),
        **dict.fromkeys(["mse", "mean_squared_error"], MeanSquaredError().value),
        **dict.fromkeys(["r2", "r2_score"], r2),
    }
    scores: dict[str, Score] = {}
    for metric in metrics:
        name = getattr(metric, "__name__", type(metric).__name__) if callable(metric) else metric
        score = metric if callable(metric) else look_up("metric", metric, known)
        scores[f"{name}_{len(scores) + 1}" if name in (*scores, "loss") else name] = score
    return scores


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """(classes, classes): how often each true class (row) was taken for each class (column)."""
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (truth, predicted), 1)
    return counts

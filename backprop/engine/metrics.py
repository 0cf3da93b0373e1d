"""Figures that are reported but not trained on.

A metric is a function (targets, predictions) -> each row's score, (..., batch). The log has their mean.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Union

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.configurable import BUILT_IN, Configurable
from backprop.engine.losses import MeanAbsoluteError, MeanSquaredError
from backprop.errors import BackpropError, look_up

Score = Callable[[Array, Array], Array]
Metric = Union[str, Score]


class NamedMetric(Configurable):
    """A metric with settings, or one that is not a plain mean of the rows' scores, such as precision."""

    prefix = "metrics."
    name: str
    classes: ClassVar[dict[str, type[NamedMetric]]] = {}  # by both names: "Precision" and "precision"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls in BUILT_IN.values():
            cls.classes.update(dict.fromkeys([cls.__name__, cls.name], cls))

    def __init__(self, name: str | None = None) -> None:
        self.name = name or self.name

    def __call__(self, targets: Array, predictions: Array) -> Array:
        """Each row's score, or several numbers for each row."""
        raise NotImplementedError

    def totals(self, targets: Array, predictions: Array) -> Array:
        """Whatever must be added up over the rows."""
        return self(targets, predictions).sum(axis=0, dtype=np.float64)

    def result(self, means: Array) -> Any:
        """The figure, from the totals divided by the number of rows."""
        return means


def rounded_accuracy(targets: Array, predictions: Array) -> Array:
    """The share of predictions that round to their target."""
    return (np.rint(predictions) == np.rint(targets)).mean(axis=-1)


def binary_accuracy(targets: Array, predictions: Array, threshold: float = 0.5) -> Array:
    """The share of outputs that lie on their 0-or-1 target's side of `threshold`."""
    return ((predictions > threshold) == targets).mean(axis=-1)


def percentage_error(targets: Array, predictions: Array) -> Array:
    return 100 * (np.abs(predictions - targets) / np.maximum(np.abs(targets), 1e-7)).mean(axis=-1)


def accuracy(targets: Array, predictions: Array) -> Array:
    """Whether the likeliest class is the right one. A single output is rounded instead."""
    if targets.shape[-1] == 1:
        return rounded_accuracy(targets, predictions)
    return predictions.argmax(axis=-1) == targets.argmax(axis=-1)


def r2_score(variance: Array) -> Score:
    """R² = 1 - mean squared error / the targets' `variance`, averaged over the outputs."""
    variance = np.where(variance > 0, variance, np.nan)  # a constant target has no R²
    return lambda targets, predictions: 1 - ((predictions - targets) ** 2 / variance).mean(axis=-1)


def get_metrics(
    metrics: Sequence[Metric], y: Array | None = None, by_pixel: bool = False
) -> dict[str, Score]:
    """Each metric's function by its name. R² depends on the whole of the targets, `y`.

    `by_pixel` says that each output stands alone, as in a grey image, and is not one of a row of classes.
    """
    if not isinstance(metrics, (list, tuple)):
        raise BackpropError(f'metrics must be a list, such as ["accuracy"], not {metrics!r}')
    needs_variance = y is not None and ("r2" in metrics or "r2_score" in metrics)
    r2 = r2_score(np.var(y, axis=0, dtype=np.float64) if y is not None and needs_variance else np.ones(1))
    known: dict[str, Score] = {
        **dict.fromkeys(["accuracy", "acc"], binary_accuracy if by_pixel else accuracy),
        **dict.fromkeys(["categorical_accuracy", "sparse_categorical_accuracy"], accuracy),
        "binary_accuracy": binary_accuracy,
        "rounded_accuracy": rounded_accuracy,
        **dict.fromkeys(["mae", "mean_absolute_error"], MeanAbsoluteError().value),
        **dict.fromkeys(["mse", "mean_squared_error"], MeanSquaredError().value),
        **dict.fromkeys(["mape", "mean_absolute_percentage_error"], percentage_error),
        **dict.fromkeys(["r2", "r2_score"], r2),
    }
    scores: dict[str, Score] = {}
    for metric in metrics:
        if isinstance(metric, str) and metric not in known and metric in NamedMetric.classes:  # such as "AUC"
            metric = NamedMetric.classes[metric](name=metric)
        by_name = isinstance(metric, str) or not callable(metric)
        score: Any = look_up("metric", metric, known) if by_name else metric
        name = metric if isinstance(metric, str) else getattr(metric, "__name__", type(metric).__name__)
        name = metric.name if isinstance(metric, NamedMetric) else name
        scores[f"{name}_{len(scores) + 1}" if name in (*scores, "loss") else name] = score
    return scores


def by_class(outputs: Array) -> Array:
    """Probabilities or targets with a column for each class: a single output is that of the second."""
    return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs


def cross_entropy(probabilities: Array, targets: Array) -> float:
    """The mean of -Σ y log p, for when there are no logits. A p of 0 costs about 708, not infinity."""
    logs = np.log(np.maximum(probabilities, np.finfo(float).tiny, dtype=float))
    return float(-np.sum(targets * logs) / len(logs))


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """(classes, classes): how often each true class (row) was taken for each class (column)."""
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (truth, predicted), 1)
    return counts

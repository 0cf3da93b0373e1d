"""Figures that are reported but not trained on.

A metric is a function (targets, predictions) -> each row's score, (..., batch). The log has their mean.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backprop.engine import losses
from backprop.engine.arrays import Array
from backprop.engine.configurable import Configurable, snake_case
from backprop.errors import BackpropError, look_up, real_number, whole_number

type Score = Callable[[Array, Array], Array]
type Metric = str | Score


class NamedMetric(Configurable):
    """A metric with settings, or one that is not a plain mean of the rows' scores, such as precision."""

    prefix = "metrics."

    def __init__(self, name: str | None = None) -> None:
        self.name: str = name or getattr(self, "name", None) or snake_case(type(self))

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


def accuracy(targets: Array, predictions: Array) -> Array:
    """Whether the likeliest class is the right one. A single output is rounded instead."""
    if targets.shape[-1] == 1:
        return rounded_accuracy(targets, predictions)
    return predictions.argmax(axis=-1) == targets.argmax(axis=-1)


def r2_score(y: Array | None) -> Score:
    """R² = 1 - mean squared error / the variance of y, averaged over the outputs. A constant y has none."""

    @functools.cache
    def variance() -> Array:
        spread = np.var(np.asarray(y), axis=0, dtype=np.float64)
        return np.where(spread > 0, spread, np.nan)

    return lambda targets, predictions: 1 - ((predictions - targets) ** 2 / variance()).mean(axis=-1)


class CategoricalAccuracy(NamedMetric):
    def __call__(self, targets: Array, predictions: Array) -> Array:
        return accuracy(targets, predictions)


class SparseCategoricalAccuracy(CategoricalAccuracy):
    """Class numbers arrive one-hot, so it is the same."""


class TopKCategoricalAccuracy(NamedMetric):
    """Whether the right class is among the `k` likeliest."""

    def __init__(self, k: int = 5, name: str | None = None) -> None:
        super().__init__(name)
        self.k = whole_number("k", k)

    def __call__(self, targets: Array, predictions: Array) -> Array:
        right = np.take_along_axis(predictions, targets.argmax(axis=-1)[..., None], axis=-1)
        likelier: Array = (predictions > right).sum(axis=-1)
        return likelier < self.k


class SparseTopKCategoricalAccuracy(TopKCategoricalAccuracy):
    """Class numbers arrive one-hot, so it is the same."""


class BinaryAccuracy(NamedMetric):
    """The share of outputs that lie on their 0-or-1 target's side of `threshold`."""

    def __init__(self, name: str | None = None, *, threshold: float = 0.5) -> None:
        super().__init__(name)
        self.threshold = real_number("threshold", threshold, -1e300)

    def __call__(self, targets: Array, predictions: Array) -> Array:
        return ((predictions > self.threshold) == targets).mean(axis=-1)


class MeanAbsoluteError(NamedMetric):
    def __call__(self, targets: Array, predictions: Array) -> Array:
        return losses.MeanAbsoluteError().value(predictions, targets)


class MeanAbsolutePercentageError(NamedMetric):
    def __call__(self, targets: Array, predictions: Array) -> Array:
        return 100 * (np.abs(predictions - targets) / np.maximum(np.abs(targets), 1e-7)).mean(axis=-1)


class MeanSquaredError(NamedMetric):
    def __call__(self, targets: Array, predictions: Array) -> Array:
        return losses.MeanSquaredError().value(predictions, targets)


class RootMeanSquaredError(MeanSquaredError):
    def result(self, means: Array) -> Any:
        return np.sqrt(means)


class Precision(NamedMetric):
    """Of the outputs above `thresholds`, the share whose target is 1."""

    def __init__(self, thresholds: float = 0.5, *, name: str | None = None) -> None:
        super().__init__(name)
        self.thresholds = real_number("thresholds", thresholds, below=1)

    def __call__(self, targets: Array, predictions: Array) -> Array:
        said, true = predictions > self.thresholds, targets != 0
        return np.stack([said & true, said, true], axis=-1).sum(axis=-2)

    def result(self, means: Array) -> Any:
        found, said, _ = means
        return found / (said or 1)


class Recall(Precision):
    """Of the targets that are 1, the share whose output is above `thresholds`."""

    def result(self, means: Array) -> Any:
        found, _, true = means
        return found / (true or 1)


class AUC(NamedMetric):
    """The area under the ROC curve, drawn through `num_thresholds` evenly spaced thresholds."""

    def __init__(self, num_thresholds: int = 200, *, name: str | None = None) -> None:
        super().__init__(name)
        self.num_thresholds = whole_number("num_thresholds", num_thresholds, minimum=2)

    def totals(self, targets: Array, predictions: Array) -> Array:
        """(2, bands): how many negatives and positives lie between each threshold and the next."""
        bands = self.num_thresholds - 1
        band = np.clip(np.ceil(predictions * bands).astype(int) - 1, 0, bands - 1)
        return np.bincount((band + bands * (targets != 0)).ravel(), minlength=2 * bands).reshape(2, bands)

    def result(self, means: Array) -> Any:
        """The chance that a positive outscores a negative, where a tie counts half."""
        negatives, positives = means
        return positives @ (np.cumsum(negatives) - negatives / 2) / (negatives.sum() * positives.sum() or 1)


_CLASSES = [*NamedMetric.__subclasses__(), SparseCategoricalAccuracy, SparseTopKCategoricalAccuracy]
_CLASSES += [Recall, RootMeanSquaredError]
_BY_NAME = {name: kind for kind in _CLASSES for name in (snake_case(kind), kind.__name__)}
_BY_NAME |= {"mae": MeanAbsoluteError, "mse": MeanSquaredError, "mape": MeanAbsolutePercentageError}


def get_metrics(
    metrics: Sequence[Metric], y: Array | None = None, by_pixel: bool = False
) -> dict[str, Score]:
    """Each metric's function by its name. R² depends on the whole of the targets, `y`.

    `by_pixel` says that each output stands alone, as in a grey image, and is not one of a row of classes.
    """
    if not isinstance(metrics, (list, tuple)):
        raise BackpropError(f'metrics must be a list, such as ["accuracy"], not {metrics!r}')
    usual, r2 = BinaryAccuracy() if by_pixel else accuracy, r2_score(y)
    named = {"accuracy": usual, "acc": usual, "rounded_accuracy": rounded_accuracy, "r2": r2, "r2_score": r2}
    scores: dict[str, Score] = {}
    for metric in metrics:
        if isinstance(metric, str) or not callable(metric):
            found: Any = look_up("metric", metric, named | _BY_NAME)
            name, score = str(metric), found() if isinstance(found, type) else found
        else:
            own_name = metric.name if isinstance(metric, NamedMetric) else type(metric).__name__
            name, score = getattr(metric, "__name__", own_name), metric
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

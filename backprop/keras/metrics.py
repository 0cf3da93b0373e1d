"""`keras.metrics`: objects for `compile(metrics=[...])`. Each scores (targets, predictions), row by row."""

from __future__ import annotations

from typing import Any

import numpy as np

from backprop.engine import losses
from backprop.engine.arrays import Array
from backprop.engine.metrics import (
    NamedMetric,
    accuracy,
    percentage_error,
)
from backprop.engine.metrics import binary_accuracy as _binary_accuracy
from backprop.errors import real_number, whole_number
from backprop.keras.losses import mean_absolute_error, mean_squared_error

__all__ = [
    "AUC",
    "BinaryAccuracy",
    "CategoricalAccuracy",
    "MeanAbsoluteError",
    "MeanAbsolutePercentageError",
    "MeanSquaredError",
    "Precision",
    "Recall",
    "RootMeanSquaredError",
    "SparseCategoricalAccuracy",
    "SparseTopKCategoricalAccuracy",
    "TopKCategoricalAccuracy",
    "mean_absolute_error",
    "mean_squared_error",
]

binary_accuracy = "binary_accuracy"
categorical_accuracy = "categorical_accuracy"
sparse_categorical_accuracy = "sparse_categorical_accuracy"


class CategoricalAccuracy(NamedMetric):
    name = "categorical_accuracy"

    def __call__(self, targets: Array, predictions: Array) -> Array:
        return accuracy(targets, predictions)


class SparseCategoricalAccuracy(CategoricalAccuracy):
    name = "sparse_categorical_accuracy"


class TopKCategoricalAccuracy(NamedMetric):
    """Whether the right class is among the `k` likeliest."""

    name = "top_k_categorical_accuracy"

    def __init__(self, k: int = 5, name: str | None = None) -> None:
        super().__init__(name)
        self.k = whole_number("k", k)

    def __call__(self, targets: Array, predictions: Array) -> Array:
        right = np.take_along_axis(predictions, targets.argmax(axis=-1)[..., None], axis=-1)
        likelier: Array = (predictions > right).sum(axis=-1)
        return likelier < self.k


class SparseTopKCategoricalAccuracy(TopKCategoricalAccuracy):
    name = "sparse_top_k_categorical_accuracy"


class BinaryAccuracy(NamedMetric):
    name = "binary_accuracy"

    def __init__(self, name: str | None = None, *, threshold: float = 0.5) -> None:
        super().__init__(name)
        self.threshold = real_number("threshold", threshold, -1e300)

    def __call__(self, targets: Array, predictions: Array) -> Array:
        return _binary_accuracy(targets, predictions, self.threshold)


class MeanAbsoluteError(NamedMetric):
    name = "mean_absolute_error"

    def __call__(self, targets: Array, predictions: Array) -> Array:
        return losses.MeanAbsoluteError().value(predictions, targets)


class MeanAbsolutePercentageError(NamedMetric):
    name = "mean_absolute_percentage_error"

    def __call__(self, targets: Array, predictions: Array) -> Array:
        return percentage_error(targets, predictions)


class MeanSquaredError(NamedMetric):
    name = "mean_squared_error"

    def __call__(self, targets: Array, predictions: Array) -> Array:
        return losses.MeanSquaredError().value(predictions, targets)


class RootMeanSquaredError(MeanSquaredError):
    name = "root_mean_squared_error"

    def result(self, means: Array) -> Any:
        return np.sqrt(means)


class Precision(NamedMetric):
    """Of the outputs above `thresholds`, the share whose target is 1."""

    name = "precision"

    def __init__(self, thresholds: float = 0.5, *, name: str | None = None) -> None:
        super().__init__(name)
        self.thresholds = real_number("thresholds", thresholds, below=1)

    def __call__(self, targets: Array, predictions: Array) -> Array:
        said, true = predictions > self.thresholds, targets != 0
        counts: Array = np.stack([said & true, said, true], axis=-1).sum(axis=-2)
        return counts

    def result(self, means: Array) -> Any:
        found, said, _ = means
        return found / (said or 1)


class Recall(Precision):
    """Of the targets that are 1, the share whose output is above `thresholds`."""

    name = "recall"

    def result(self, means: Array) -> Any:
        found, _, true = means
        return found / (true or 1)


class AUC(NamedMetric):
    """The area under the ROC curve, drawn through `num_thresholds` evenly spaced thresholds."""

    name = "auc"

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

"""`keras.metrics`: objects for `compile(metrics=[...])`. Each scores (targets, predictions), row by row."""

from backprop.engine.metrics import (
    AUC,
    BinaryAccuracy,
    CategoricalAccuracy,
    MeanAbsoluteError,
    MeanAbsolutePercentageError,
    MeanSquaredError,
    Precision,
    Recall,
    RootMeanSquaredError,
    SparseCategoricalAccuracy,
    SparseTopKCategoricalAccuracy,
    TopKCategoricalAccuracy,
)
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

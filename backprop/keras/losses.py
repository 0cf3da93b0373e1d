"""`keras.losses`. Calling an object gives the mean loss, and calling a function each row's."""

from backprop.engine.losses import (
    BinaryCrossentropy,
    CategoricalCrossentropy,
    Huber,
    Loss,
    MeanAbsoluteError,
    MeanSquaredError,
    SparseCategoricalCrossentropy,
    get_loss,
)
from backprop.keras.lookup import NamedFunction

__all__ = [
    "BinaryCrossentropy",
    "CategoricalCrossentropy",
    "Huber",
    "Loss",
    "MeanAbsoluteError",
    "MeanSquaredError",
    "SparseCategoricalCrossentropy",
]


def _function(name: str) -> NamedFunction:
    return NamedFunction(name, get_loss(name).each_row)


binary_crossentropy = _function("binary_crossentropy")
categorical_crossentropy = _function("categorical_crossentropy")
huber = _function("huber")
mean_absolute_error = mae = MAE = _function("mean_absolute_error")
mean_squared_error = mse = MSE = _function("mean_squared_error")
sparse_categorical_crossentropy = _function("sparse_categorical_crossentropy")

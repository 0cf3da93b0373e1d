"""`keras.optimizers`."""

from backprop.engine.optimizers import SGD, Adagrad, Adam, AdamW, Optimizer, RMSprop
from backprop.keras.lookup import other_names

__all__ = ["SGD", "Adagrad", "Adam", "AdamW", "Optimizer", "RMSprop"]

__getattr__ = other_names(
    globals(),
    {"choose SGD, RMSprop, Adagrad, Adam or AdamW": "Adadelta Adafactor Adamax Ftrl Lamb Lion Nadam"},
)

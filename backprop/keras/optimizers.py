"""`keras.optimizers`."""

from backprop.engine.optimizers import SGD, Adagrad, Adam, AdamW, Muon, Optimizer, RMSprop
from backprop.keras.lookup import other_names

__all__ = ["SGD", "Adagrad", "Adam", "AdamW", "Muon", "Optimizer", "RMSprop"]

__getattr__ = other_names(
    globals(),
    {"choose SGD, RMSprop, Adagrad, Adam, AdamW or Muon": "Adadelta Adafactor Adamax Ftrl Lamb Lion Nadam"},
)

"""A sweep's fixed validation split."""

from __future__ import annotations

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.io.datasets import Dataset
from backprop.workflows import fitting

VALIDATION_SPLIT = 1 / 6  # of Fashion-MNIST, as many images as its test set has


def prepare(data: Dataset, share: float) -> fitting.Prepared:
    """The data, split in the same way for every trial, whatever its seed."""
    prepared = fitting.prepare(data, share, seed=0)
    if not len(prepared.held):
        raise BackpropError("a sweep chooses on validation rows and has none; raise validation_split")
    return prepared


def split(data: Dataset, share: float) -> tuple[Array, Array]:
    """The training rows and the validation rows of every sweep."""
    prepared = prepare(data, share)
    return prepared.training, prepared.held

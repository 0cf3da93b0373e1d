"""Holding rows back for validation."""

from __future__ import annotations

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, real_number


def split_rows(
    count: int, fraction: float, rng: np.random.Generator, classes: Array | None = None
) -> tuple[Array, Array]:
    """(training rows, held-out rows), drawn at random and each in their original order.

    Given each row's class, every class gives up its own share, to within one row.
    """
    held = round(count * real_number("validation_split", fraction, below=1))
    if not 0 < held < count:
        raise BackpropError(f"a validation split of {fraction} of {count} rows leaves one side empty")
    order = rng.permutation(count)
    if classes is not None:
        order = order[np.argsort(classes[order], kind="stable")]
    is_held = np.zeros(count, bool)
    is_held[order[(2 * np.arange(held) + 1) * count // (2 * held)]] = True  # evenly spaced
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)

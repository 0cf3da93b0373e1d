"""Checked training data: holding some of it back, and weighting its classes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, real_number

_FEWEST_GROUPS = 10  # below this the inputs are a few cases, such as XOR's, and each must be trained on


class Examples(NamedTuple):
    """Checked inputs, targets and each row's weight in the loss."""

    x: Array
    y: Array
    weight: Array | None = None

    def take(self, rows: Array | slice) -> Examples:
        return Examples(self.x[rows], self.y[rows], None if self.weight is None else self.weight[rows])

    def classes(self) -> Array:
        """Each row's class, from class numbers, one-hot rows or a single 0/1 output."""
        y = self.y
        return y.argmax(axis=1) if y[0].size > 1 else np.rint(y.ravel().astype(float)).astype(np.intp)

    def with_class_weights(self, class_weight: Mapping[int, float], count: int) -> Examples:
        """Each row's weight times that of its class, which is one of `count`."""
        classes = self.classes()
        if not isinstance(class_weight, Mapping) or classes.min() < 0 or classes.max() >= count:
            raise BackpropError(
                "class_weight needs classes as targets, and is a dict such as {0: 1.0, 1: 5.0}"
            )
        weights = np.ones(count)
        for label, weight in class_weight.items():
            if label not in range(count):
                raise BackpropError(
                    f"class_weight has the class {label!r}, but the classes are 0 to {count - 1}"
                )
            weights[int(label)] = real_number(f"class_weight[{label}]", weight)
        return self._replace(weight=weights[classes] * (1 if self.weight is None else self.weight))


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


def split_for_validation(
    first_copy: Array, fraction: float, rng: np.random.Generator, classes: Array | None = None
) -> tuple[Array, Array]:
    """`split_rows`, with the copies of a row on one side, or remembering them would pass for learning."""
    count = len(first_copy)
    originals = np.flatnonzero(first_copy == np.arange(count))
    if len(originals) < _FEWEST_GROUPS:
        first_copy = originals = np.arange(count)
    _, held = split_rows(len(originals), fraction, rng, None if classes is None else classes[originals])
    is_held = np.zeros(count, bool)
    is_held[originals[held]] = True
    if classes is not None:  # a rare class's only row must be trained on
        untrained = np.bincount(classes[~is_held[first_copy]], minlength=classes.max() + 1) == 0
        is_held[first_copy[untrained[classes]]] = False
    return np.flatnonzero(~is_held[first_copy]), np.flatnonzero(is_held[first_copy])


def first_copies(x: Array) -> Array:
    """For each row, the first that is the same, found by a 64-bit hash of its bytes."""
    rows = np.ascontiguousarray(x).reshape(len(x), -1)
    words: Array = rows.view(np.uint32 if rows[0].nbytes % 4 == 0 else np.uint8)
    weights = np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    hashes = np.einsum("ij,j->i", words, weights)
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    copies: Array = first[inverse]
    return copies

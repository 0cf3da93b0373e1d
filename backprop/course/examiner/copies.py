"""Copies of the training set that a constructor made, since `sgd` may read those and never `trainX`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import close, flat
from backprop.engine.arrays import Array


class Copy(NamedTuple):
    """An attribute of the network, and the bench's examples in the form that it keeps them."""

    name: str
    examples: list[Any]
    axis: int | None  # that an array's examples lie along; None for a list

    def of(self, chosen: Array) -> Any:
        if self.axis is None:
            return [self.examples[i] for i in chosen]
        return np.stack(self.examples, self.axis).take(chosen, self.axis)


def find_copies(bench: Bench) -> list[Copy]:
    """Arrays and lists of the training images, of their labels, or of pairs of the two."""
    count, copies = len(bench.net.trainX), []
    for name, value in vars(bench.net).items():
        axis = None
        if name in ("trainX", "trainY"):
            continue
        if isinstance(value, np.ndarray) and count in value.shape:
            axis = value.shape.index(count)
            value = np.moveaxis(np.asarray(value), axis, 0)
        elif not isinstance(value, (list, tuple)) or len(value) != count:
            continue
        if examples := _as_ours(bench, [value[row] for row in bench.rows]):
            copies.append(Copy(name, examples, axis))
    return copies


def _as_ours(bench: Bench, theirs: Sequence[Any]) -> list[Any] | None:
    """What to put in place of a copy's entries for the bench's rows; None if they are something else."""
    if all(isinstance(entry, (tuple, list)) and len(entry) == 2 for entry in theirs):
        first, second = (_as_ours(bench, part) for part in zip(*theirs))
        return list(zip(first, second)) if first and second else None
    labels = [flat(bench.net.trainY[row]) for row in bench.rows]
    if all(close(entry, label.argmax()) for entry, label in zip(theirs, labels)):
        return [int(label.argmax()) for label in bench.labels]
    if all(map(close, theirs, labels)):
        return _shaped_like(theirs, bench.labels)
    if all(map(_same_picture, theirs, bench.pixels)):
        # A copy keeps its own scaling, unless the bench had to do the scaling that `forward` lacks.
        rescaled = bench.unscaled_range and not bench.setup.raw_pixels
        return _shaped_like(theirs, bench.images) if rescaled else list(theirs)
    return None


def _same_picture(entry: Any, image: Array) -> bool:
    pixels = flat(entry)
    return pixels.size == image.size and bool(np.corrcoef(pixels, flat(image))[0, 1] > 0.99)


def _shaped_like(theirs: Sequence[Any], ours: Array) -> list[Any]:
    return [values.reshape(np.shape(entry)) for entry, values in zip(theirs, ours)]

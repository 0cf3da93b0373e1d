"""Reading and setting a student's `w`, `b`, `a` and the rest, in whatever form they are kept."""

from __future__ import annotations

from typing import Any

import numpy as np

from backprop.course.examiner.comparing import flat, numbers
from backprop.course.hosting.loading import quietly
from backprop.engine.arrays import Array


def centred(image: Any) -> Array:
    """The a[0] that the handout intends."""
    pixels = flat(image)
    return (pixels / 255 if pixels.max() > 1.5 else pixels) - 0.5


def layer(net: Any, name: str, l: int) -> Array:
    """A copy of `net.name[l]`; empty if there is none."""
    return numbers(quietly(lambda: getattr(net, name)[l]))


def store(net: Any, name: str, l: int, values: Array) -> None:
    """Set `net.name[l]`, keeping it a column or an np.matrix if that is how the student holds it."""
    old = getattr(net, name)[l]
    if values.ndim == 1 and np.size(old) == values.size:
        values = values.reshape(np.shape(old))
    getattr(net, name)[l] = values.copy().view(np.matrix if isinstance(old, np.matrix) else np.ndarray)

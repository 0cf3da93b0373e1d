"""Keeps an optimiser's passes over the parameters quick."""

import itertools
from collections.abc import Collection, Sequence

import numpy as np

from backprop.engine.architecture import Place
from backprop.engine.arrays import Array

PIECE = 2**16  # parameters
FLUSH_EVERY = 64  # steps


def pieces(tensors: Sequence[Place], frozen: Collection[int], slots: int) -> list[Place]:
    """The parts of the flat vector to update, each in one call.

    Neighbouring tensors are joined, since a small network's update costs by the call. A rule with
    running values makes many passes, so a long run is cut into pieces that stay in the cache.
    """
    runs: list[list[int]] = []
    for index, (span, _) in enumerate(tensors):
        if index not in frozen:
            if not runs or index - 1 in frozen:
                runs.append([span.start, span.stop])
            runs[-1][1] = span.stop
    cuts = [[*range(start, stop, PIECE if slots else stop), stop] for start, stop in runs]
    return [(slice(a, b), (b - a,)) for edges in cuts for a, b in itertools.pairwise(edges)]


def flush_subnormals(slots: Sequence[Array]) -> None:
    """Zero the running values that are about to decay into subnormals, which are slow to compute with."""
    for slot in slots:
        slot *= np.abs(slot) > np.finfo(slot.dtype).tiny * 1e8

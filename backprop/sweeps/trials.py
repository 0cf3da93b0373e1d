"""A trial is one setting trained from one seed. A learner is whatever trains it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple, Protocol

import numpy as np

from backprop.engine.arrays import Array
from backprop.workflows.settings import Settings

Scores = dict[str, float]  # "loss", and for classification "accuracy"
Curves = dict[str, list[float]]  # the training scores and the "val_" ones, epoch by epoch


class Trial(NamedTuple):
    settings: Settings
    seed: int

    def key(self, fingerprint: str) -> str:
        """The same for any two trials that must give the same numbers."""
        return digest(asdict(self.settings), self.seed, fingerprint)


class Outcome(NamedTuple):
    """The curves of a trial that diverged end with its last sound epoch, and it has no weights."""

    trial: Trial
    diverged: bool
    curves: Curves
    seconds: float
    weights: Sequence[Array] = ()


class Learner(Protocol):
    """Holds the training and validation rows, and is sent to each worker. It never holds the test set."""

    fingerprint: str  # of the data's content and the code that trains

    def check(self, settings: Settings) -> None:
        """Refuse settings that cannot be trained."""

    def stack_limit(self, settings: Settings) -> int:
        """How many learning rates to train together, at most."""

    def train(self, stack: Sequence[Trial]) -> list[Outcome]:
        """Run trials that differ only in their learning rate."""

    def score(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Scores:
        """Score a finished trial on rows as the data set holds them."""


def digest(*parts: object) -> str:
    """A short name for the content of arrays and of anything that JSON can hold."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(np.ascontiguousarray(part).data)
            part = part.dtype.str, part.shape
        hashed.update(json.dumps(part, sort_keys=True).encode())
    return hashed.hexdigest()[:20]

"""A trial is one setting trained from one seed. A learner is whatever trains it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.losses import one_hot
from backprop.engine.metrics import cross_entropy
from backprop.sweeps.fingerprints import OurCode, digest
from backprop.sweeps.values import Candidate

type Scores = dict[str, float]  # "loss", and for classification "accuracy"
type Curves = dict[str, list[float]]  # the training scores and the "val_" ones, epoch by epoch

EXPLODED = 100  # a mean loss that only true classes with probabilities like 1e-44 can give


class Trial(NamedTuple):
    settings: Candidate
    seed: int

    @property
    def rate(self) -> float:
        return float(self.settings["learning_rate"])

    @property
    def epochs(self) -> int:
        return int(self.settings["epochs"])

    def key(self, fingerprint: str) -> str:
        """The same for any two trials that must give the same numbers."""
        return digest(self.settings, self.seed, fingerprint)


class Outcome(NamedTuple):
    """The curves of a trial that diverged end early. If a class hid its epochs, they have only the last."""

    trial: Trial
    diverged: bool
    curves: Curves
    seconds: float
    weights: Sequence[Array] = ()


class Answers(NamedTuple):
    classes: Array  # (rows,), as `predict` gives them
    probabilities: Array  # (rows, classes)

    def scores(self, labels: Array) -> Scores:
        loss = cross_entropy(self.probabilities, one_hot(labels, self.probabilities.shape[1]))
        return {"loss": loss, "accuracy": float(np.mean(self.classes == labels))}


class Pace(NamedTuple):
    """What training one stack costs, in seconds."""

    start: float
    epoch: float  # whatever its rows
    training_row: float
    scored_row: float
    loaded_row: float = 0
    training_sample: int = 0  # the most training rows that are scored after each epoch

    def seconds(self, epochs: int, training: int, validation: int) -> float:
        scored = validation + min(self.training_sample, training, validation)
        epoch = self.epoch + training * self.training_row + scored * self.scored_row
        return self.start + (training + validation) * self.loaded_row + epochs * epoch


class Learner(Protocol):
    """Holds the training and validation rows, and is sent to each worker. It never holds the test set."""

    our_code: OurCode  # the files of this package that it trains with
    code_key: str  # of those, and of a student's

    def data_key(self) -> str:
        """A digest of the rows that it holds."""

    def stack_limit(self, settings: Candidate) -> int:
        """How many learning rates to train together, at most. It refuses settings that cannot be trained."""

    def reads_off_epochs(self, settings: Candidate) -> bool:
        """Whether a longer training begins with the very steps of a shorter one."""

    def train(self, stack: Sequence[Trial]) -> list[Outcome]:
        """Run trials that differ only in their rate and epochs. It may leave out one that must run alone."""

    def paces(self, stacks: Sequence[Sequence[Trial]]) -> list[Pace]:
        """Time a little of each stack's training."""

    def answers(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Answers:
        """A finished classifier's, for rows as the data set holds them."""

    def score(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Scores:
        """Its scores on such rows."""

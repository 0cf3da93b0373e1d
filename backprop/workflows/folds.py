"""Cross-validation: a score for a small table from all its rows, and how long to train on all of them.

Nothing that scores a row has trained on it, or chosen its epoch by it.
"""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from backprop.engine.arrays import Array, Logs
from backprop.engine.callbacks import Callback
from backprop.engine.health import TrainingWarning
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Dataset
from backprop.workflows.fitting import Prepared, fit, inputs_of
from backprop.workflows.settings import Settings
from backprop.workflows.splitting import FEWEST_ROWS_TO_SPLIT

FOLDS = 5
MOST_ROWS = 2000

_STOPS = 40  # how many of the epochs are candidates

type Checkpoints = Callable[[int], AbstractContextManager[Any]]  # for each fold, its checkpoint or None


class CrossValidation(NamedTuple):
    predicted: Array  # for each row a class's number or a value, from the model that did not train on it
    linear: Array  # the same from a linear model
    epoch: int  # the median of the folds' best


def suits(data: Dataset) -> bool:
    return not data.has_pixels and FEWEST_ROWS_TO_SPLIT <= len(data.train_x) <= MOST_ROWS


def cross_validate(
    prepared: Prepared, settings: Settings, seed: int, bins: int | None, checkpoints: Checkpoints
) -> CrossValidation:
    """Each fold is scored at the epoch that the other folds' rows like best."""
    data, order = prepared.data, prepared.order
    assert order is not None
    fold_of, (predicted, linear) = (order.place * FOLDS).astype(int), np.zeros((2, len(order.place)))
    watchers: list[_Watcher] = []
    for fold in np.unique(fold_of).tolist():
        held, training = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
        part = Prepared(data, DataInfo.of(data, training, bins), training, held[:0])
        plain = part._replace(info=replace(part.info, binning=None))
        watchers.append(watcher := _Watcher(part, held, settings.epochs))
        with checkpoints(fold) as checkpoint, warnings.catch_warnings():
            warnings.simplefilter("ignore", TrainingWarning)  # the score tells, as the last fit does
            fit(part, settings, seed + 1 + fold, [watcher], verbose=0, checkpoint=checkpoint)
            model = fit(plain, _linear(len(training)), seed, verbose=0).model
        linear[held] = _answers(plain.info, model.network.predict(inputs_of(plain, held)[0]))
    losses = np.array([watcher.losses for watcher in watchers])
    for watcher, own in zip(watchers, losses, strict=True):
        predicted[watcher.held] = watcher.predicted[(losses.sum(axis=0) - own).argmin()]
    return CrossValidation(predicted, linear, watchers[0].stops[int(np.median(losses.argmin(axis=1)))])


def _linear(rows: int) -> Settings:
    """Logistic or ridge regression, by steps on all the rows at once."""
    steps = Settings(hidden=(), batch_size=rows, epochs=60, learning_rate=0.2, schedule="cosine")
    return replace(steps, optimizer="adamw", weight_decay=20 / rows)


def _answers(info: DataInfo, outputs: Array) -> Array:
    return np.argmax(outputs, axis=1) if info.labels else info.outputs(outputs).ravel()


class _Watcher(Callback):
    """Keeps the held rows' total loss and predictions, at each of the epochs `stops`."""

    remembers = "losses", "predicted"

    def __init__(self, part: Prepared, held: Array, epochs: int) -> None:
        self.info, self.held = part.info, held
        self.x, self.y = inputs_of(part, held)
        self.stops: list[int] = np.unique(np.linspace(1, epochs, _STOPS).round().astype(int)).tolist()
        self.losses: list[float] = []
        self.predicted: list[Array] = []

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if epoch + 1 in self.stops:
            outputs = self.model.network.predict(self.x)
            if self.info.labels:
                losses = -np.log(np.maximum(outputs[np.arange(len(outputs)), np.asarray(self.y)], 1e-12))
            else:
                losses = (outputs - self.info.targets(self.y)) ** 2
            self.losses = [*self.losses, float(np.nan_to_num(losses.sum(), nan=1e30, posinf=1e30))]
            self.predicted = [*self.predicted, _answers(self.info, outputs)]


class StopAfter(Callback):
    """Ends a fit part of the way through its schedule."""

    def __init__(self, epochs: int) -> None:
        self.epochs = epochs

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.model.stop_training = epoch + 1 >= self.epochs

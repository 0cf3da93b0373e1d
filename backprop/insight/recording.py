"""Keeping a model's weights as it trains, so that pictures can replay the training."""

import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from backprop.engine.arrays import Array, Logs
from backprop.engine.callbacks import Callback
from backprop.errors import BackpropError
from backprop.insight.any_model import weights_of
from backprop.insight.views import View

MOST_SNAPSHOTS = 200
MOST_BYTES = 2**28
_FEWEST_SNAPSHOTS = 4

# Each model's latest recorder, by the model's id. It is kept here so that the model stays as it is.
_LATEST: dict[int, Recorder] = {}


class Snapshot(NamedTuple):
    epoch: int  # how many had been trained
    theta: Array
    state: Array


class Recorder(Callback):
    """Keeps the weights from before training and after each epoch. The pictures of that model then use them.

    Pass it in `callbacks`. In a training loop of your own, call `record(model)` before the first epoch
    and after each one. A long run keeps every second epoch, then every fourth, and always the last.
    """

    def __init__(self) -> None:
        self.snapshots: list[Snapshot] = []
        self._every = 1
        self._watched: weakref.ref[Any] | None = None

    def on_train_begin(self, logs: Logs | None = None) -> None:
        if not self._watches(self.model):  # otherwise this run carries on from the last
            self.record(self.model)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.record(self.model)

    def on_train_end(self, logs: Logs | None = None) -> None:
        self.model = None  # or `_LATEST` would keep the model alive

    def record(self, model: Any) -> None:
        """Keep the model's present weights. Given another model than before, it starts afresh."""
        if not self._watches(model):
            self.snapshots, self._every, self._watched = [], 1, weakref.ref(model)
            weakref.finalize(model, _LATEST.pop, id(model), None)
        _LATEST[id(model)] = self
        latest = Snapshot(self.snapshots[-1].epoch + 1 if self.snapshots else 0, *weights_of(model))
        room = min(MOST_SNAPSHOTS, MOST_BYTES // latest.theta.nbytes)
        if len(self.snapshots) > max(_FEWEST_SNAPSHOTS, room):
            self._every *= 2
        self.snapshots = [*(kept for kept in self.snapshots if kept.epoch % self._every == 0), latest]

    def _watches(self, model: Any) -> bool:
        return self._watched is not None and self._watched() is model


def recorded(model: Any, view: View, recorder: Recorder | None, most: int) -> list[Snapshot]:
    """At most `most` snapshots, from `recorder` or else the model's latest. None if there is no record.

    They are closer together early on, where training changes the most.
    """
    recorder = recorder or _LATEST.get(id(model))
    if recorder is None:
        return []
    if not isinstance(recorder, Recorder):
        raise BackpropError(f"recorder must be a backprop.Recorder, not {type(recorder).__name__}")
    snapshots = recorder.snapshots
    if any(snapshot.theta.shape != view.theta.shape for snapshot in snapshots):
        raise BackpropError("the recorded weights are of a network with other layers; record it anew")
    if len(snapshots) > most:
        beyond_one_each = np.linspace(0, 1, most) ** 2 * (len(snapshots) - most)
        snapshots = [snapshots[i + round(skipped)] for i, skipped in enumerate(beyond_one_each)]
    return snapshots if len(snapshots) > 1 else []


def replay(view: View, snapshots: list[Snapshot]) -> Iterator[int]:
    """Give the view each snapshot's weights in turn, and yield its epoch."""
    for snapshot in snapshots:
        view.theta[...], view.state[...] = snapshot.theta, snapshot.state
        yield snapshot.epoch

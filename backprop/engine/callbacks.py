"""Code that runs between epochs: the history, early stopping, and your own."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from backprop.engine.arrays import Logs
from backprop.errors import BackpropError, look_up, real_number, unknown, whole_number

# Which way is better, by the end of a figure's name.
_BETTER = {
    "min": ("loss", "error", "mae", "mse", "mape"),
    "max": ("accuracy", "acc", "r2", "auc", "precision", "recall"),
}


class Callback:
    """Override any hook. `self.model` is what is being trained; set its `stop_training` to stop."""

    model: Any = None
    params: Mapping[str, Any] = {}  # the fit's `verbose`, `epochs`, and `steps` an epoch
    remembers: tuple[str, ...] = ()  # the attributes that a checkpoint must keep

    def on_train_begin(self, logs: Logs | None = None) -> None:
        pass

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        """`epoch` counts from 0."""

    def on_progress(self, fraction: float) -> None:
        """Called every few thousand rows, with the share of this epoch that is done."""

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        """`logs` has the epoch's loss, metrics and learning rate."""

    def on_train_end(self, logs: Logs | None = None) -> None:
        """Called however training ends, errors and Ctrl-C included, with the last epoch's logs."""

    def get_state(self) -> dict[str, Any]:
        """What it needs to carry on after a checkpoint: numbers, text and arrays that it will not change."""
        return {name: getattr(self, name) for name in self.remembers}

    def set_state(self, state: Mapping[str, Any]) -> None:
        for name in self.remembers:
            setattr(self, name, state[name])


def as_callbacks(callbacks: Any) -> list[Callback]:
    """The user's callbacks, checked."""
    callbacks = [callbacks] if isinstance(callbacks, Callback) else callbacks
    if not isinstance(callbacks, (list, tuple)) or not all(isinstance(c, Callback) for c in callbacks):
        raise BackpropError(f"callbacks must be a list such as [EarlyStopping()], not {callbacks!r}")
    hooks = [name for name in vars(Callback) if name.startswith("on_")]
    for name in (name for callback in callbacks for name in dir(callback)):
        if name.startswith("on_") and name not in hooks:
            raise unknown("callback hook", name, hooks)
    return list(callbacks)


class History(Callback):
    """Each epoch's figures: `history["loss"]`, or as Keras has it, `history.history["loss"]`."""

    classes: int | None = None  # of a classifier, so that a plot can mark chance

    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: list[int] = []

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.model.history, self.model = self, None  # it outlives Ctrl-C there, and need not keep the model

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)

    def __getitem__(self, name: str) -> list[Any]:
        return self.history[name]

    def __contains__(self, name: str) -> bool:
        return name in self.history

    def __repr__(self) -> str:
        last = (f", {name}={v[-1]:.4g}" for name, v in self.history.items() if isinstance(v[-1], float))
        return f"History(epochs={len(self.epoch)}{''.join(last)})"


class Monitor(Callback):
    """Follows one figure of the logs. `mode` says whether "min" or "max" is best, if its name does not."""

    def __init__(self, monitor: str, mode: str) -> None:
        self.monitor = monitor
        if mode == "auto":
            figure = monitor.lower().removesuffix("_score")
            mode = next((way for way, endings in _BETTER.items() if figure.endswith(endings)), "")
            if not mode:
                raise BackpropError(f'is a higher {monitor} better? Give mode="max" or mode="min"')
        self._sign = look_up("mode", mode, {"min": 1, "max": -1})
        self._worst = self._sign * math.inf

    def improves(self, logs: Logs, best: float, margin: float = 0.0) -> bool:
        """Whether the figure beats `best` by more than `margin`."""
        if self.monitor not in logs:
            raise unknown("figure to monitor (those named val_ need validation data)", self.monitor, logs)
        return bool(self._sign * logs[self.monitor] < self._sign * best - margin)


class EarlyStopping(Monitor):
    """Stops after `patience` epochs in which `monitor` has not improved by more than `min_delta`.

    The best weights are restored however training ends.
    """

    remembers = "best", "best_epoch", "stopped_epoch", "best_weights", "wait", "_last_gain"

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0.0,
        patience: int = 0,
        *,
        mode: str = "auto",
        restore_best_weights: bool = True,
    ) -> None:
        super().__init__(monitor, mode)
        self.min_delta = real_number("min_delta", min_delta)
        self.patience = whole_number("patience", patience, minimum=0)
        self.restore_best_weights = restore_best_weights
        self.on_train_begin()

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.best = self._last_gain = self._worst
        self.best_epoch = -1
        self.best_weights = None
        self.stopped_epoch = self.wait = 0

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if self.improves(logs, self.best):
            self.best, self.best_epoch = logs[self.monitor], epoch
            if self.restore_best_weights:
                self.best_weights = self.model.get_weights()
        self.wait += 1
        if self.improves(logs, self._last_gain, self.min_delta):
            self._last_gain, self.wait = logs[self.monitor], 0
        elif self.wait >= self.patience:
            self.stopped_epoch = epoch
            self.model.stop_training = True

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self.best_weights is not None:
            self.model.set_weights(self.best_weights)

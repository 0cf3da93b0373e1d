"""`keras.callbacks`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from backprop.engine import callbacks
from backprop.engine.arrays import Logs
from backprop.engine.callbacks import Callback, History, Monitor
from backprop.errors import BackpropError, real_number, unknown, whole_number
from backprop.io.archives import check_destination
from backprop.keras.lookup import other_names

__all__ = [
    "Callback",
    "EarlyStopping",
    "History",
    "LambdaCallback",
    "LearningRateScheduler",
    "ModelCheckpoint",
    "ReduceLROnPlateau",
]


class EarlyStopping(callbacks.EarlyStopping):
    """Stops after `patience` epochs in which `monitor` has not improved by more than `min_delta`.

    The best weights are restored however training ends. Epochs before `start_from_epoch` do not count.
    """

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0.0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        *,
        restore_best_weights: bool = True,
        start_from_epoch: int = 0,
    ) -> None:
        super().__init__(monitor, min_delta, patience, mode=mode, restore_best_weights=restore_best_weights)
        self.verbose = verbose
        self.start_from_epoch = whole_number("start_from_epoch", start_from_epoch, minimum=0)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if epoch >= self.start_from_epoch:
            super().on_epoch_end(epoch, logs)

    def on_train_end(self, logs: Logs | None = None) -> None:
        super().on_train_end(logs)
        if self.verbose and self.stopped_epoch:
            print(f"Epoch {self.stopped_epoch + 1}: early stopping")
        if self.verbose and self.best_weights is not None:
            print(f"Restored the weights of epoch {self.best_epoch + 1}, the best")


class ModelCheckpoint(Monitor):
    """Saves the model after each epoch, or each best one. `filepath` may hold {epoch} and {val_loss:.2f}."""

    remembers = ("best",)

    def __init__(
        self,
        filepath: str | os.PathLike[str],
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        save_freq: str = "epoch",
        initial_value_threshold: float | None = None,
    ) -> None:
        super().__init__(monitor, mode if save_best_only else "min")
        if save_freq != "epoch":
            raise unknown("save_freq", save_freq, ["epoch"])
        self.filepath, self.verbose = os.fspath(filepath), verbose
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self.best = self._worst if initial_value_threshold is None else initial_value_threshold

    def on_train_begin(self, logs: Logs | None = None) -> None:
        path = Path(self.filepath)
        check_destination(path.with_name(f"epoch{path.suffix}") if "{" in path.name else path)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if self.save_best_only:
            if not self.improves(logs, self.best):
                return
            self.best = logs[self.monitor]
        figures = {**logs, "epoch": epoch + 1}
        try:
            path = self.filepath.format(**figures)
        except KeyError as error:
            raise unknown("figure in the file's name", error.args[0], figures) from error
        (self.model.save_weights if self.save_weights_only else self.model.save)(path)
        if self.verbose:
            why = f"{self.monitor} improved to {self.best:.5g}; " if self.save_best_only else ""
            print(f"Epoch {epoch + 1}: {why}saved {path}")


class ReduceLROnPlateau(Monitor):
    """Multiplies the rate by `factor` after `patience` epochs with no gain, then rests for `cooldown`."""

    remembers = "best", "wait", "cooldown_counter"

    def __init__(
        self,
        monitor: str = "val_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 0,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0.0,
    ) -> None:
        super().__init__(monitor, mode)
        self.factor = real_number("factor", factor, below=1)
        self.patience = whole_number("patience", patience, minimum=0)
        self.verbose = verbose
        self.min_delta = real_number("min_delta", min_delta)
        self.cooldown = whole_number("cooldown", cooldown, minimum=0)
        self.min_lr = real_number("min_lr", min_lr)
        self.best, self.wait, self.cooldown_counter = self._worst, 0, 0

    def on_train_begin(self, logs: Logs | None = None) -> None:
        _rate(self)
        self.best, self.wait, self.cooldown_counter = self._worst, 0, 0

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self.improves(logs, self.best, self.min_delta):
            self.best, self.wait = logs[self.monitor], 0
        elif not self.cooldown_counter:
            self.wait += 1
            if self.wait >= self.patience and _rate(self) > self.min_lr:
                self.model.optimizer.learning_rate = max(_rate(self) * self.factor, self.min_lr)
                self.wait, self.cooldown_counter = 0, self.cooldown
                if self.verbose:
                    print(f"Epoch {epoch + 1}: lowered the learning rate to {_rate(self):.5g}")


class LearningRateScheduler(Callback):
    """Before each epoch, sets the rate to `schedule(epoch, rate)` or `schedule(epoch)`."""

    def __init__(self, schedule: Callable[..., float], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose
        self._takes_rate = len(inspect.signature(schedule).parameters) > 1

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        rate = _rate(self)
        rate = self.schedule(epoch, rate) if self._takes_rate else self.schedule(epoch)
        self.model.optimizer.learning_rate = real_number("the schedule's rate", rate)
        if self.verbose:
            print(f"Epoch {epoch + 1}: the learning rate is {rate:.5g}")


def _rate(callback: Callback) -> float:
    rate = callback.model.optimizer.learning_rate
    if callable(rate):
        raise BackpropError(
            f"{type(callback).__name__} sets the rate, so give the optimiser a number, not a schedule"
        )
    return float(rate)


class LambdaCallback(Callback):
    """Hooks given as functions: `LambdaCallback(on_epoch_end=lambda epoch, logs: ...)`."""

    def __init__(self, **hooks: Callable[..., Any]) -> None:
        vars(self).update(hooks)


__getattr__ = other_names(
    globals(),
    {
        "the figures are in the history that fit returns": "CSVLogger TensorBoard",
        "fit always stops when training diverges": "TerminateOnNaN",
        "use fit(checkpoint=Checkpoint(path))": "BackupAndRestore",
    },
)

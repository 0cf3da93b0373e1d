"""`keras.callbacks`."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from backprop.engine.arrays import Logs
from backprop.engine.callbacks import Callback, History
from backprop.errors import BackpropError, look_up, real_number, signature, unknown, whole_number
from backprop.io.array_files import check_destination
from backprop.io.model_files import write_weights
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

# Which way is better, by the end of a figure's name.
_BETTER = {
    "min": ("loss", "error", "mae", "mse", "mape"),
    "max": ("accuracy", "acc", "r2", "auc", "precision", "recall"),
}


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

    The best weights are restored however training ends. Epochs before `start_from_epoch` do not count.
    """

    remembers = "best", "best_epoch", "stopped_epoch", "best_weights", "wait", "_last_gain"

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
        super().__init__(monitor, mode)
        self.min_delta = real_number("min_delta", min_delta)
        self.patience = whole_number("patience", patience, minimum=0)
        self.verbose = verbose
        self.restore_best_weights = restore_best_weights
        self.start_from_epoch = whole_number("start_from_epoch", start_from_epoch, minimum=0)
        self.on_train_begin()

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.best = self._last_gain = self._worst
        self.best_epoch = -1
        self.best_weights = None
        self.stopped_epoch = self.wait = 0

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if epoch < self.start_from_epoch:
            return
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
        if self.verbose and self.stopped_epoch:
            print(f"Epoch {self.stopped_epoch + 1}: early stopping")
        if self.best_weights is not None:
            self.model.set_weights(self.best_weights)
            if self.verbose:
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
        if self.save_weights_only:
            write_weights(path, self.model.get_weights(), self.model.data_info)
        else:
            self.model.save(path)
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
        self._takes_rate = len(signature(schedule).parameters) > 1

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        rate = _rate(self)
        rate = self.schedule(epoch, rate) if self._takes_rate else self.schedule(epoch)
        self.model.optimizer.learning_rate = real_number("the schedule's rate", rate)
        if self.verbose:
            print(f"Epoch {epoch + 1}: the learning rate is {rate:.5g}")


def _rate(callback: Callback) -> float:
    name = type(callback).__name__
    if not hasattr(callback.model, "optimizer"):
        raise BackpropError(f"{name} is for a Sequential; call sgd again with another epsilon instead")
    rate = callback.model.optimizer.learning_rate
    if callable(rate):
        raise BackpropError(f"{name} sets the rate, so give the optimiser a number, not a schedule")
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

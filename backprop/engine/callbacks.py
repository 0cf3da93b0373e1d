"""What happens around the epochs of any training: callbacks, the history, stopping early, and Ctrl-C."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from backprop.engine.arrays import Logs
from backprop.errors import BackpropError, RefusesOptions, unknown, whole_number


class Callback(RefusesOptions):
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


class Loop:
    """The callbacks see `model`, and may set its `stop_training`. Use it like this:

    with loop.running():
        for epoch in loop:
            ...  # train
            loop.end_epoch({"loss": ...})
    """

    def __init__(self, model: Any, callbacks: list[Callback], epochs: int, initial_epoch: int = 0) -> None:
        self.model = model
        self.history = History()
        self.callbacks = [*callbacks, self.history]  # last, so that it records what the others add
        self.epochs = whole_number("epochs", epochs, minimum=0)
        self.epoch = whole_number("initial_epoch", initial_epoch, minimum=0)
        self.logs: Logs = {}

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """However training ends, errors and Ctrl-C included, each callback hears of it."""
        self.model.stop_training = False
        # We judge by the values, not by warnings, which some BLAS builds raise falsely.
        with np.errstate(all="ignore"), contextlib.ExitStack() as ending:
            for callback in self.callbacks:
                callback.model = self.model
                callback.on_train_begin({})
                ending.callback(lambda told: told.on_train_end(self.logs), callback)
            yield

    def __iter__(self) -> Iterator[int]:
        while self.epoch < self.epochs and not self.model.stop_training:
            for callback in self.callbacks:
                callback.on_epoch_begin(self.epoch, {})
            yield self.epoch
            self.epoch += 1

    @property
    def in_last_epoch(self) -> bool:
        return self.epoch + 1 == self.epochs

    def progress(self, fraction: float) -> None:
        """Say what share of this epoch is done."""
        for callback in self.callbacks:
            callback.on_progress(fraction)

    def end_epoch(self, logs: Logs) -> None:
        self.logs = logs
        for callback in self.callbacks:
            callback.on_epoch_end(self.epoch, logs)

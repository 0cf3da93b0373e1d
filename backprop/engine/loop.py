"""What happens around the epochs of any training: callbacks, the history, stopping early, and Ctrl-C."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Logs
from backprop.engine.callbacks import Callback, History
from backprop.errors import whole_number


class Loop:
    """The callbacks see `model`, and may set its `stop_training`. Use it like this:

    with Loop(model, callbacks, epochs) as loop:
        for epoch in loop:
            ...  # train
            loop.end_epoch({"loss": ...})
    """

    def __init__(
        self, model: Any, callbacks: Sequence[Callback], epochs: int, initial_epoch: int = 0
    ) -> None:
        self.model = model
        self.history = History()
        self.callbacks = [*callbacks, self.history]  # last, so that it records what the others add
        self.epochs = whole_number("epochs", epochs, minimum=0)
        self.epoch = whole_number("initial_epoch", initial_epoch, minimum=0)
        self.logs: Logs = {}

    def __enter__(self) -> Loop:
        self.model.stop_training = False
        with contextlib.ExitStack() as ending:
            # We judge by the values, not by warnings, which some BLAS builds raise falsely.
            ending.enter_context(np.errstate(all="ignore"))
            for callback in self.callbacks:
                callback.model = self.model
                callback.on_train_begin({})
                ending.callback(lambda told: told.on_train_end(self.logs), callback)
            self._ending = ending.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        """However training ends, errors and Ctrl-C included, each callback hears of it."""
        self._ending.__exit__(*error)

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

"""What training prints."""

import math
import time
from typing import Any

from backprop.engine.arrays import Logs
from backprop.engine.callbacks import Callback
from backprop.errors import unknown, whole_number

FEW_LINES = 20


def describe(logs: Logs) -> str:
    """`loss: 0.4321 - accuracy: 0.8500`"""
    return " - ".join(
        f"{name}: {value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{name}: {value:.4g}"
        for name, value in logs.items()
        if name != "learning_rate"
    )


class EpochLines(Callback):
    """Prints a line for the first and last epoch and about twenty between, or for `every_epoch`."""

    def __init__(self, epochs: int, every_epoch: bool = False) -> None:
        self.epochs = epochs
        self.every = 1 if every_epoch else max(1, math.ceil(epochs / FEW_LINES))
        self.started = time.perf_counter()
        self._unshown = ""

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        seconds = time.perf_counter() - self.started
        count = f"{epoch + 1:{len(str(self.epochs))}}/{self.epochs}"
        self._unshown = f"Epoch {count} - {describe(logs)} - {seconds:.1f} s"
        if epoch == 0 or (epoch + 1) % self.every == 0:
            self._show()

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self._unshown:
            self._show()

    def _show(self) -> None:
        print(self._unshown, flush=True)
        self._unshown = ""


class ProgressBar(EpochLines):
    """The same lines, over a bar with the time left once a fit has lasted a second."""

    _bar: Any = None
    _epoch = 0

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._epoch = epoch

    def on_progress(self, fraction: float) -> None:
        done = self._epoch + fraction
        if self._bar is not None:
            self._bar.update(min(done, self.epochs - 1e-6) - self._bar.n)  # rounding must not overshoot
        elif time.perf_counter() - self.started > 1:
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| {remaining} left"
            self._bar = tqdm(total=self.epochs, initial=done, leave=False, mininterval=0.5, bar_format=layout)

    def on_train_end(self, logs: Logs | None = None) -> None:
        super().on_train_end(logs)
        if self._bar is not None:
            self._bar.close()

    def _show(self) -> None:
        if self._bar is not None:
            self._bar.clear()
        super()._show()


def display(verbose: int | str, epochs: int, brief: type[EpochLines] = EpochLines) -> list[Callback]:
    """What `verbose` asks for: 0 is silent, 1 (or "auto") is `brief`, and 2 is a line an epoch."""
    if verbose not in (0, 1, 2, "auto"):
        raise unknown("verbose", verbose, ("0", "1", "2", "auto"))
    epochs = whole_number("epochs", epochs, minimum=0)
    if verbose == 0:
        return []
    return [EpochLines(epochs, every_epoch=True) if verbose == 2 else brief(epochs)]

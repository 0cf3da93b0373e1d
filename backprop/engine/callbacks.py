"""Code that runs between epochs: the history, and your own."""

from collections.abc import Mapping
from typing import Any

from backprop.engine.arrays import Logs
from backprop.errors import BackpropError, refusing_options, unknown


class Callback:
    """Override any hook. `self.model` is what is being trained; set its `stop_training` to stop."""

    model: Any = None
    params: Mapping[str, Any] = {}  # the fit's `verbose`, `epochs`, and `steps` an epoch
    remembers: tuple[str, ...] = ()  # the attributes that a checkpoint must keep

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" in vars(cls):
            cls.__init__ = refusing_options(cls.__init__)  # type: ignore[method-assign]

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

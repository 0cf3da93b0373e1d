"""Keeps a long `fit` from being lost, and resumes it to the very weights of an uninterrupted run."""

import json
import math
import os
import signal
import threading
import time
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from backprop.engine.architecture import MAX_PARAMETERS
from backprop.engine.arrays import Array, Logs
from backprop.engine.callbacks import Callback, History
from backprop.errors import BackpropError, DivergenceError
from backprop.io.array_files import check_destination, open_archive
from backprop.io.configs import encode
from backprop.io.model_files import TrainingState, read_manifest, write_with_manifest

# The share of the time that each kind of saving may take. The first write is taken to cost a hundredth of
# a second, so a run of under a second writes nothing.
COPYING, WRITING, FIRST_WRITE_SECONDS = 0.003, 0.01, 0.01
CHECKPOINT_VERSION = 1


class Checkpoint(Callback):
    """Use it around a fit and whatever saves the result:

        with Checkpoint("model.checkpoint.npz", resume=True) as checkpoint:
            model.fit(x, y, epochs=100, checkpoint=checkpoint)
            model.save("model.npz")

    The run is copied in memory at the ends of epochs, and the copy is written to `path` now and then, and
    when an error, Ctrl-C or SIGTERM ends the block. A block that ends well deletes the file.
    `notes` are any other settings that must be the same when the run resumes, such as its seed.
    """

    def __init__(
        self, path: str | os.PathLike[str], resume: bool = False, notes: Mapping[str, Any] | None = None
    ) -> None:
        self.path, self.resume, self.notes = Path(path), resume, dict(notes or {})
        self.resumed_epochs = self.saved_epochs = 0
        self._copy: dict[str, Any] | None = None
        self._run: dict[str, Any] = {}  # the settings of its fit
        check_destination(self.path)
        self.notes_in(self.path)  # refuses a file that is someone's own

    @staticmethod
    def beside(model_path: str | os.PathLike[str]) -> Path:
        """Where the run that makes this model file keeps its checkpoint."""
        return Path(os.fspath(model_path).removesuffix(".npz") + ".checkpoint.npz")

    @staticmethod
    def notes_in(path: str | os.PathLike[str]) -> dict[str, Any]:
        """The notes of the checkpoint at `path`; none if there is no file."""
        return dict(read_checkpoint(Path(path), "notes")[0]) if Path(path).exists() else {}

    def __enter__(self) -> Checkpoint:
        self._run = {}
        unhandled = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        self._handles_sigterm = unhandled and threading.current_thread() is threading.main_thread()
        if self._handles_sigterm:
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # raises KeyboardInterrupt
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        try:
            if error is None:
                self.path.unlink(missing_ok=True)
            elif self._copy is not None:
                self._write(diverged=isinstance(error, DivergenceError))
        finally:
            if self._handles_sigterm:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def attach(
        self, model: Any, callbacks: list[Callback], data: list[Array | None], settings: dict[str, Any]
    ) -> None:
        """Called by `fit` before it trains. If there is a run to resume, the model is put back to it."""
        if self._run:
            raise BackpropError("a Checkpoint keeps one fit; give each fit its own, with another file")
        self._callbacks = [callback for callback in callbacks if callback.get_state()]
        self._data, self._epochs = [array for array in data if array is not None], settings["epochs"]
        parts = {"layers": model.network.architecture.layers, "loss": model.loss, "metrics": model.metrics}
        names = [type(callback).__name__ for callback in self._callbacks]
        run = {**self.notes, **settings, **parts, "optimizer": model.optimizer, "callbacks": names}
        self._run = json.loads(json.dumps(encode(run)))  # now, since a callback may change a setting
        self._logs: list[tuple[int, Logs]] = []
        self._copy, self.resumed_epochs = None, 0
        if self.resume and self.path.exists():
            self._restore(model)
        self._next_copy, self._next_write = 0.0, time.perf_counter() + FIRST_WRITE_SECONDS / WRITING

    def _described(self) -> dict[str, Any]:
        if "data" not in self._run:  # a pass over all the data, which a short run is spared
            self._run["data"] = [zlib.crc32(np.ascontiguousarray(array).data) for array in self._data]
        return dict(self._run)

    def _restore(self, model: Any) -> None:
        run, diverged, copy, logs = read_checkpoint(self.path, "run", "diverged", "copy", "logs")
        now = self._described()
        changed = [name for name in {**now, **run} if now.get(name) != run.get(name)]
        mended = diverged and "optimizer" in changed  # a lower learning rate is the usual cure
        if others := [name for name in changed if not (mended and name == "optimizer")]:
            raise BackpropError(
                f"{self.path} is from a run with other settings ({', '.join(others)}); "
                "give the same ones to resume it, or start afresh without resume"
            )
        model.network.theta[...], model.network.state[...] = copy["theta"], copy["state"]
        if mended:
            copy.update(rate=None, training=TrainingState(*copy["training"])._replace(optimizer={}))
        if copy["rate"] is not None:
            model.optimizer.learning_rate = copy["rate"]
        model.training_state = TrainingState(*copy["training"])
        self._copy, self._logs = copy, [(epoch, figures) for epoch, figures in logs]
        self.resumed_epochs = self.saved_epochs = copy["epochs"]

    def on_train_begin(self, logs: Logs | None = None) -> None:
        if not self._run:
            raise BackpropError("a Checkpoint does not go in callbacks; give it as fit(checkpoint=...)")
        if self._copy is not None:  # after the other callbacks have reset themselves
            for callback, state in zip(self._callbacks, self._copy["callbacks"], strict=True):
                callback.set_state(state)
            self.model.stop_training = self._copy["stopped"]

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self._logs.append((epoch, logs))
        started = time.perf_counter()
        if started < self._next_copy:
            return
        network, rate = self.model.network, self.model.optimizer.learning_rate
        self._copy = {
            "epochs": epoch + 1,
            "stopped": bool(self.model.stop_training),
            "theta": network.theta.copy(),
            "state": network.state.copy(),
            "rate": None if callable(rate) else rate,
            "training": self.model.training_state,
            "callbacks": [callback.get_state() for callback in self._callbacks],
        }
        copied = time.perf_counter()
        self._next_copy = started + (copied - started) / COPYING
        if copied >= self._next_write and epoch + 1 < self._epochs:
            self._write()
            self._next_write = copied + (time.perf_counter() - copied) / WRITING

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self.resumed_epochs:
            history: History = self.model.history
            history.epoch, history.history = [], {}
            for epoch, figures in self._logs:
                history.on_epoch_end(epoch, figures)

    def _write(self, diverged: bool = False) -> None:
        assert self._copy is not None
        logs = [entry for entry in self._logs if entry[0] < self._copy["epochs"]]
        content = {"notes": self.notes, "run": self._described(), "diverged": diverged, "logs": logs}
        arrays: dict[str, Array] = {}

        def set_aside(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return encode(value)
            arrays[name := f"array_{len(arrays)}"] = value
            return {"stored_as": name}

        content |= {"checkpoint_version": CHECKPOINT_VERSION, "copy": self._copy}
        write_with_manifest(self.path, json.dumps(content, default=set_aside), arrays)
        self.saved_epochs = self._copy["epochs"]


def read_checkpoint(path: Path, *keys: str) -> list[Any]:
    """The entries of these names."""

    def with_array(entry: dict[str, Any]) -> Any:
        if "stored_as" not in entry:
            return entry
        shape, dtype = archive.header(entry["stored_as"])
        if math.prod(shape) > 2 * MAX_PARAMETERS or dtype.kind not in "buif":
            raise BackpropError(f"it holds {dtype} {shape}, which is no part of a network")
        return archive.read(entry["stored_as"])

    with open_archive(path) as archive:
        manifest = read_manifest(archive, with_array)
        if manifest.get("checkpoint_version") != CHECKPOINT_VERSION:
            raise BackpropError("it is not a checkpoint of this release; move it away")
        return [manifest[key] for key in keys]

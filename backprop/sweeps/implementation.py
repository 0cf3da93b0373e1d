"""Trials on a student's own `BackPropagation` class.

Each runs in a process and a folder of its own (see `harness.py`), beside a `fashion/` whose "test" files
hold the validation rows. So the student's loader and scaling apply, and `sgd` may look at `testX` freely.
"""

from __future__ import annotations

import contextlib
import gzip
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from backprop import __version__
from backprop.course.hosting.process import host, last_words
from backprop.course.hosting.source import Source
from backprop.course.rules import DATA_FILES, SCRIPT
from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.io.datasets import Dataset
from backprop.io.idx import write_idx
from backprop.sweeps.trials import Outcome, Scores, Trial, digest
from backprop.workflows.settings import Settings

SETTINGS = "hidden", "activation", "learning_rate", "batch_size", "epochs"
PIXELS, CLASSES = 784, 10
MAX_SOURCE_BYTES = 20_000_000


class StudentLearner:
    """Carries the code with it, so a cluster needs no copy, and an edit in mid-sweep changes nothing."""

    def __init__(
        self, script: Path, data: Dataset, training: Array, held: Array, scratch: str | None
    ) -> None:
        self.scratch = scratch  # where the trials' folders go; None for each machine's temporary folder
        self.script = script / SCRIPT if script.is_dir() else script
        if not self.script.is_file():
            raise BackpropError(f"there is no file {self.script}; give the one that defines BackPropagation")
        x, y = data.train_x, data.train_y
        if x.dtype != np.uint8 or x.shape[1] != PIXELS or not 0 < (data.classes or 0) <= CLASSES:
            raise BackpropError(
                f"an implementation takes 28 x 28 images of bytes in up to {CLASSES} classes; give other data"
            )
        self.sources = _sources(self.script)
        self.training, self.validation = (x[training], y[training]), (x[held], y[held])
        self.fingerprint = digest(__version__, x, y, held, list(self.sources.values()))

    def check(self, settings: Settings) -> None:
        for name, value in asdict(settings).items():
            if name not in SETTINGS and value != getattr(Settings, name):
                raise BackpropError(f"the coursework's class has no {name}; it takes {', '.join(SETTINGS)}")

    def stack_limit(self, settings: Settings) -> int:
        return 1

    def train(self, stack: Sequence[Trial]) -> list[Outcome]:
        (trial,) = stack
        reply, weights = self._ask("train", trial, self.validation)
        return [Outcome(trial, reply["diverged"], reply["curves"], reply["seconds"], weights)]

    def score(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Scores:
        return self._ask("score", trial, (x, y), weights)[0]

    def _ask(
        self, job: str, trial: Trial, scored: tuple[Array, Array], weights: Sequence[Array] = ()
    ) -> tuple[dict[str, Any], list[Array]]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            folder = Path(scratch).resolve()
            request = {"job": job, "script": self.script.name, "seed": trial.seed, **asdict(trial.settings)}
            # If we are killed, the harness sees its input close and clears up. So it starts before we write.
            with host("backprop.sweeps.harness", request, folder, subprocess.PIPE) as process:
                self._furnish(folder / "work", scored)
                np.savez(folder / "weights.npz", *weights)
                assert process.stdin is not None
                with contextlib.suppress(OSError):  # it may have failed to start
                    os.write(process.stdin.fileno(), b"\n")
                status = process.wait()
            if not (folder / "reply.json").exists():
                if reason := last_words(folder):
                    raise BackpropError(f"the process for {self.script} did not start: {reason}")
                raise BackpropError(
                    f"{self.script} ended its process (status {status}); try `backprop grade`"
                )
            reply = json.loads((folder / "reply.json").read_text(encoding="utf-8"))
            if "error" in reply:
                raise BackpropError(f"{self.script} {reply['error']}; `backprop grade` may say more")
            with np.load(folder / "weights.npz") as arrays:
                return reply, list(arrays.values())

    def _furnish(self, work: Path, scored: tuple[Array, Array]) -> None:
        for name, source in self.sources.items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_text(source, encoding="utf-8")
        for name, array in zip(DATA_FILES, (*self.training, *scored)):
            plain = work / "fashion" / "plain"
            write_idx(plain, array.reshape(-1, 28, 28) if array.ndim == 2 else array.astype(np.uint8))
            # Stored, not compressed, which would take seconds.
            plain.with_name(name).write_bytes(gzip.compress(plain.read_bytes(), compresslevel=0))
            plain.unlink()


def _sources(script: Path) -> dict[str, str]:
    """The text of the script, and of the modules beside it that it imports, by their relative paths."""
    found: dict[str, str] = {}
    waiting, size = [script], 0
    while waiting:
        file = waiting.pop()
        name = file.relative_to(script.parent).as_posix()
        if name in found:
            continue
        size += file.stat().st_size
        if size > MAX_SOURCE_BYTES:
            raise BackpropError(
                f"{script} and its imports are over {MAX_SOURCE_BYTES:,} bytes; is it the right file?"
            )
        source = Source(file)
        found[name] = source.text
        if source.slips:
            raise BackpropError(f"{script} has a syntax error at {source.slips[0].text}; mend it first")
        for module in sorted({module for _, module in source.imports()} - {"backprop"}):
            waiting += [*script.parent.glob(f"{module}.py"), *sorted(script.parent.glob(f"{module}/**/*.py"))]
    return found

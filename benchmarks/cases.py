"""The work that every side of a benchmark does, and its data."""

from __future__ import annotations

import gzip
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

FASHION = Path(__file__).resolve().parents[1] / "data" / "fashion"
SWEEP_RATES = (0.002, 0.004, 0.008, 0.016, 0.03, 0.06, 0.12, 0.2)
SWEEP_SEEDS = 4
SWEEP_ROWS = 50_000  # trained on; the rest validate

# A side's function takes a Case and prepares; the Job that it returns is what is timed. The job in
# turn returns a function that scores its result, untimed: accuracy, or for regression the MSE.
Job = Callable[[], Callable[[], float]]


@dataclass(frozen=True)
class Case:
    sizes: tuple[int, ...] = (784, 20, 20, 20, 10)
    batch: int = 50
    epochs: int = 1
    optimizer: str = "sgd"
    rate: float = 0.01
    activation: str = "relu"
    data: str = "fashion"
    dtype: str = "float32"
    rows: int | None = None  # of the training data; more than it has repeats it

    @property
    def classify(self) -> bool:
        return self.data == "fashion"

    def gigaflops(self) -> float:
        """In matrix products: three a layer, less the first layer's input gradient."""
        weights = [m * n for m, n in zip(self.sizes, self.sizes[1:])]
        return 2 * (3 * sum(weights) - weights[0]) * (self.rows or 60_000) * self.epochs / 1e9

    def with_adam(self) -> Case:
        return replace(self, optimizer="adam", rate=0.001)

    def __str__(self) -> str:
        hidden = self.sizes[1:-1]
        sizes = (
            (self.sizes[0], f"{hidden[0]}x{len(hidden)}", self.sizes[-1]) if len(hidden) > 3 else self.sizes
        )
        named = ("optimizer", "activation", "dtype")
        unusual = [getattr(self, name) for name in named if getattr(self, name) != getattr(Case, name)]
        rows = [f"{self.rows:,} rows"] if self.rows else []
        return ", ".join(["-".join(map(str, sizes)), f"batch {self.batch}", *unusual, *rows])


class Data(NamedTuple):
    x: Any
    y: Any
    test_x: Any
    test_y: Any


def _idx(name: str, header: int) -> Any:
    return np.frombuffer(
        gzip.decompress((FASHION / f"{name}-ubyte.gz").read_bytes()), np.uint8, offset=header
    )


def _centred(kind: str, dtype: str) -> Any:
    x = np.divide(_idx(f"{kind}-images-idx3", 16).reshape(-1, 784), 255, dtype=dtype)
    x -= 0.5
    return x


def load(case: Case) -> Data:
    """Inputs ready for the first layer, with class numbers or a column of amounts."""
    if case.data == "fashion":
        x, test_x = (_centred(kind, case.dtype) for kind in ("train", "t10k"))
        y, test_y = (_idx(f"{kind}-labels-idx1", 8).astype(np.int64) for kind in ("train", "t10k"))
        if case.rows:
            x, y = (np.concatenate([a[: case.rows]] * math.ceil(case.rows / len(a))) for a in (x, y))
        return Data(x, y, test_x, test_y)
    if case.data == "saddle":
        x = np.stack(np.meshgrid(np.linspace(-5, 5, 100), np.linspace(-2, 2, 100)), axis=-1).reshape(-1, 2)
        y = x[:, :1] ** 2 - x[:, 1:] ** 2
    else:
        x = np.random.default_rng(0).integers(1, 101, (case.rows, 4))
        y = x.sum(axis=1, keepdims=True)
    return Data(*[x.astype(case.dtype), y.astype(case.dtype)] * 2)


def score(outputs: Any, data: Data) -> float:
    outputs = np.asarray(outputs).reshape(len(outputs), -1)
    truth = data.test_y[: len(outputs)]
    return float(np.mean(outputs.argmax(axis=1) == truth if truth.ndim == 1 else (outputs - truth) ** 2))


def starting_weights(case: Case, seed: int = 0) -> list[Any]:
    """Kernel (in, out), bias, kernel, ...: the same for every side that lets us set them."""
    rng, weights = np.random.default_rng(seed), []
    for m, n in zip(case.sizes, case.sizes[1:]):
        low = 0 if case.data == "sum" else -1  # the sum's one ReLU must start alive
        limit = 0.05 if case.data == "sum" else math.sqrt(6 / (m + n))
        weights += [(limit * rng.uniform(low, 1, (m, n))).astype(case.dtype), np.zeros(n, case.dtype)]
    return weights

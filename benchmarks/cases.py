"""The work that every side of a benchmark does, and its data."""

import gzip
import itertools
import json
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
# The layers between 28 x 28 images and the ten outputs. "conv:32:3:1" is 32 filters of 3 x 3 that move by 1,
# padded, and a layer has no bias if batch norm follows.
NETWORKS = {
    "dense 512-256 with batch norm": "flat drop:0.1 dense:512 norm relu drop:0.15"
    " dense:256 norm relu drop:0.15",
    "convnet 32-48-64-96": "conv:32:3:1 pool norm relu conv:48:3:1 norm relu conv:64:3:1 pool norm relu"
    " conv:96:3:1 norm relu flat drop:0.25 dense:128 norm relu",
    "convnet 32-32-64-64": "conv:32:3:1 relu conv:32:3:1 relu pool"
    " conv:64:3:1 relu conv:64:3:1 relu pool flat",
    "convnet 32-64, 5 x 5": "conv:32:5:1 relu pool conv:64:5:1 relu pool flat dense:256 relu",
    "convnet 32-64": "conv:32:3:1 relu pool conv:64:3:1 relu pool flat drop:0.5",
    "convnet 32-64, stride 2": "conv:32:3:2 relu conv:64:3:2 relu flat",
    "convnet 6-16, 5 x 5": "conv:6:5:1 relu pool conv:16:5:1 relu pool flat dense:120 relu dense:84 relu",
}

# A side's function takes a Case and prepares; the Job that it returns is what is timed. The job in
# turn returns a function that scores its result, untimed: accuracy, or for regression the MSE.
type Job = Callable[[], Callable[[], float]]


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
    network: str = ""  # a name in NETWORKS, in place of `sizes`

    @property
    def classify(self) -> bool:
        return self.data == "fashion"

    def gigaflops(self) -> float:
        """In matrix products: three a layer, less the first layer's input gradient."""
        weights = [m * n for m, n in itertools.pairwise(self.sizes)]
        return 2 * (3 * sum(weights) - weights[0]) * (self.rows or 60_000) * self.epochs / 1e9

    def layers(self) -> list[tuple[str, list[Any], bool]]:
        """For each layer of `network`: its kind, its numbers, and whether it has a bias."""
        words = [*NETWORKS[self.network].split(), "dense:10"]
        return [
            (
                word.split(":")[0],
                [json.loads(n) for n in word.split(":")[1:]],
                "norm" not in words[i + 1 : i + 3],
            )
            for i, word in enumerate(words)
        ]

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
        return ", ".join([self.network or "-".join(map(str, sizes)), f"batch {self.batch}", *unusual, *rows])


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
    """Inputs ready for the first layer, with class numbers or a column of targets."""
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
    for m, n in itertools.pairwise(case.sizes):
        low = 0 if case.data == "sum" else -1  # the sum's one ReLU must start alive
        limit = 0.05 if case.data == "sum" else math.sqrt(6 / (m + n))
        weights += [(limit * rng.uniform(low, 1, (m, n))).astype(case.dtype), np.zeros(n, case.dtype)]
    return weights

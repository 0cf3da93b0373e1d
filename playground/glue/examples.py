"""The examples that a run learns from, and those held out to score it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from backprop import BackpropError, toy_data

HELD_OUT_TOYS = 200
HOLD_OUT_EVERY = 4
FASHION_FILE = "/tmp/fashion.npz"  # the worker fetches it when it is first needed
FASHION_LABELS = [
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
]


@dataclass(frozen=True)
class Examples:
    """Inputs as rows of floats, and one-hot targets."""

    train_x: np.ndarray
    train_y: np.ndarray
    held_x: np.ndarray
    held_y: np.ndarray
    labels: list[str]

    @classmethod
    def split(cls, x: np.ndarray, classes: np.ndarray, held: np.ndarray, labels: list[str]) -> Self:
        y = np.eye(len(labels), dtype=x.dtype)[classes]
        return cls(x[~held], y[~held], x[held], y[held], labels)

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """As `BackPropagation` takes its data."""
        return self.train_x, self.train_y, self.held_x, self.held_y


def toy(name: str, points: int, noise: float, seed: int) -> Examples:
    x, classes = toy_data(name, points + HELD_OUT_TOYS, noise, seed)
    return Examples.split(x, classes, np.arange(len(x)) >= points, ["class 0", "class 1"])


def own_points(points: list[list[float]], labels: list[str]) -> Examples:
    """From rows of (x₀, x₁, class). Each class gives up the same share, however the rows are ordered."""
    rows = np.array(points, float).reshape(-1, 3)
    classes, held = rows[:, 2].astype(int), np.zeros(len(rows), bool)
    for label in range(len(labels)):
        held[np.flatnonzero(classes == label)[HOLD_OUT_EVERY - 1 :: HOLD_OUT_EVERY]] = True
    if len(set(classes)) < 2 or not held.any():
        raise BackpropError(
            f"A network needs points of two classes, with at least {HOLD_OUT_EVERY} in one of them."
        )
    return Examples.split(rows[:, :2], classes, held, labels)


def fashion() -> Examples:
    with np.load(FASHION_FILE) as file:
        x = np.concatenate([file["train_x"], file["t10k_x"]]) / np.float32(255)
        classes = np.concatenate([file["train_y"], file["t10k_y"]])
        return Examples.split(x, classes, np.arange(len(x)) >= len(file["train_y"]), FASHION_LABELS)

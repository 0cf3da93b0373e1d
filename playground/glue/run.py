"""One network in training."""

import time
from typing import Any

import numpy as np

from backprop import BackPropagation, DivergenceError
from glue.examples import Examples


class Run:
    def __init__(
        self,
        network_class: type[BackPropagation],
        examples: Examples,
        layers: list[int],
        activation: str,
        rate: float,
        batch: int,
        seed: int,
    ) -> None:
        self.network_class, self.examples = network_class, examples
        self.shape = [examples.train_x.shape[1], *layers, len(examples.labels)]
        self.activation, self.rate, self.batch, self.seed = activation, rate, batch, seed
        self.model = self.untrained(examples.arrays)
        self.first_weights = self.model.w[1].copy()
        self.epoch = 0
        self.diverged: str | None = None
        self._unreported: list[list[float]] = []
        self.score()

    def untrained(self, data: tuple[np.ndarray, ...]) -> BackPropagation:
        """The network that this run began with."""
        return self.network_class(self.shape, activation=self.activation, seed=self.seed, data=data)

    def train(self, seconds: float) -> None:
        """At least one epoch. They go one at a time, so that a run is the same on a slow machine."""
        deadline = time.monotonic() + seconds
        for _ in range(1 + self.epoch // 30):  # the first epochs change most, so each gets a frame
            try:
                self.model.sgd(self.batch, self.rate, 1, verbose=0)
            except DivergenceError:
                self.diverged = f"Training blew up in epoch {self.epoch + 1}. Try a lower rate, or ask why."
                return
            self.epoch += 1
            self.score()
            if time.monotonic() >= deadline:
                return

    def score(self) -> None:
        model, examples = self.model, self.examples
        training_loss = model.loss(model.forward(examples.train_x), examples.train_y)
        self.held_out_p = model.forward(examples.held_x)
        self._unreported.append([self.epoch, training_loss, model.loss(self.held_out_p, examples.held_y)])

    def progress(self) -> dict[str, Any]:
        """With a row of (epoch, training loss, held-out loss) for each epoch since the last call."""
        losses, self._unreported = self._unreported, []
        right = self.held_out_p.argmax(axis=1) == self.examples.held_y.argmax(axis=1)
        return {"losses": losses, "accuracy": float(right.mean()), "diverged": self.diverged}

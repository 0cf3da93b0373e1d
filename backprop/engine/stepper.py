"""Runs an optimiser on a flat parameter vector: rates, clipping, the running values and the step count."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, buffer
from backprop.engine.optimizers import Optimizer
from backprop.errors import real_number

CHUNK = 2**15  # parameters updated together, so that the optimiser's many passes stay in the cache
FLUSH_EVERY = 64  # steps


class Stepper:
    """`theta` and `gradient` are (n,); `tensors` are the pieces of `gradient`.

    For a stack of K models they are (K, n), and `rate_factors` multiplies the learning rate for each.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        theta: Array,
        gradient: Array,
        tensors: Sequence[Array] = (),
        rate_factors: Sequence[float] | None = None,
    ) -> None:
        self.optimizer, self.theta, self.gradient, self.tensors = optimizer, theta, gradient, tensors
        self.rate_factors = None if rate_factors is None else np.array(rate_factors, theta.dtype)[:, None]
        self.slots: list[Array] = []
        self.steps = 0
        self.prepare()

    def prepare(self) -> None:
        """Follow the optimiser's settings, which may have been changed since the last epoch."""
        optimizer, theta, gradient = self.optimizer, self.theta, self.gradient
        if len(self.slots) != optimizer.slots:
            self.slots = [buffer(theta.shape, theta.dtype) for _ in range(optimizer.slots)]
        self._limit = optimizer.clipnorm or optimizer.global_clipnorm
        self._clipped = self.tensors if optimizer.clipnorm else [gradient] if self._limit else []
        size = CHUNK if self.slots else theta.shape[-1]
        pieces = [np.s_[..., start : start + size] for start in range(0, theta.shape[-1], size)]
        self._chunks = [(theta[p], gradient[p], [slot[p] for slot in self.slots]) for p in pieces]

    def rates(self, times: Sequence[float], epochs: int) -> list[float]:
        """The learning rate at each of these times, which count in epochs."""
        rate = self.optimizer.learning_rate
        if callable(rate):
            return [real_number("the schedule's rate", rate(time, epochs)) for time in times]
        return [real_number("learning_rate", rate)] * len(times)

    def plan(self, shares: Array, rates: list[float]) -> tuple[Array, Sequence[Any]]:
        """For some steps: what to multiply each row's output delta by, and the rate to call `step` with.

        `shares` (steps, rows) is each row's part in its batch's mean loss. Backpropagation is linear in the
        delta, so plain SGD can have its rate applied there, to a few numbers instead of the whole gradient.
        """
        factors = self.rate_factors
        if not self.optimizer.folds_rate or self._clipped:
            return shares, rates if factors is None else [rate * factors for rate in rates]
        scales = shares * np.array(rates)[:, None]
        return scales if factors is None else scales * factors[:, None], [None] * len(rates)

    def logged(self, rate: float) -> Any:
        """The rate as a log has it: one for each model."""
        return rate if self.rate_factors is None else (rate * self.rate_factors[:, 0]).tolist()

    def restart(self, models: Array) -> None:
        """Forget the running values of the models that are marked."""
        for slot in self.slots:
            slot[models] = 0

    def step(self, rate: Any) -> None:
        """Use up the gradient."""
        self.steps += 1
        for tensor in self._clipped:
            for one_models in tensor if self.theta.ndim == 2 else (tensor,):
                self._clip(one_models)
        for theta, gradient, slots in self._chunks:
            self.optimizer.update(theta, gradient, slots, rate, self.steps)
        if self.slots and self.steps % FLUSH_EVERY == 0:
            self._flush()

    def _clip(self, gradient: Array) -> None:
        norm = math.sqrt(np.vdot(gradient, gradient))
        if norm == math.inf:  # the squares overflowed float32
            norm = float(np.linalg.norm(gradient.astype(np.float64)))
        if self._limit and norm > self._limit:
            gradient *= self._limit / norm

    def _flush(self) -> None:
        """Zero the running values that are about to decay into subnormals, which are slow to compute with."""
        negligible = np.finfo(self.theta.dtype).tiny * 1e8
        for slot in self.slots:
            slot *= np.abs(slot) > negligible

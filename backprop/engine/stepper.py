"""Runs an optimiser on a flat parameter vector: clipping, the running values and the step count."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, buffer
from backprop.engine.optimizers import Optimizer

CHUNK = 2**15  # parameters updated together, so that the optimiser's many passes stay in the cache
FLUSH_EVERY = 64  # steps


class Stepper:
    """`theta` and `gradient` are (n,), or (K, n) for K models; `tensors` are the pieces of `gradient`."""

    def __init__(
        self, optimizer: Optimizer, theta: Array, gradient: Array, tensors: Sequence[Array] = ()
    ) -> None:
        self.optimizer, self.theta, self.gradient, self.tensors = optimizer, theta, gradient, tensors
        self.slots: list[Array] = []
        self.steps = 0
        self.prepare()

    def prepare(self) -> None:
        """Follow the optimiser's settings, which may have been changed since the last epoch."""
        optimizer, theta, gradient = self.optimizer, self.theta, self.gradient
        if len(self.slots) != optimizer.slots:
            self.slots = [buffer(theta.shape, theta.dtype) for _ in range(optimizer.slots)]
        self._limit = optimizer.clipnorm or optimizer.global_clipnorm
        self._clipped = list(self.tensors) if optimizer.clipnorm else [gradient] if self._limit else []
        self.folds_rate = optimizer.folds_rate and not self._clipped
        size = CHUNK if self.slots else theta.shape[-1]
        pieces = [np.s_[..., start : start + size] for start in range(0, theta.shape[-1], size)]
        self._chunks = [(theta[p], gradient[p], [slot[p] for slot in self.slots]) for p in pieces]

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

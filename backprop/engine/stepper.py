"""Runs an optimiser on a flat parameter vector: clipping, the running values, and averaged weights."""

import contextlib
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape, buffer
from backprop.engine.network import Network
from backprop.engine.optimizers import Optimizer
from backprop.engine.tuning.updates import FLUSH_EVERY, flush_subnormals, pieces
from backprop.errors import BackpropError, real_number


class Stepper:
    """For a network, or one `model` of a stack. `tensors` says where each lies in `theta` and `gradient`."""

    def __init__(self, optimizer: Optimizer, network: Network, model: Shape = ()) -> None:
        self.optimizer, self.theta, self.gradient = optimizer, network.theta[model], network.gradient[model]
        self.tensors = network.architecture.parameters.tensors
        self.slots: list[Array] = []
        self.steps = 0
        self._averages: list[Array] = []  # with `use_ema`: the average of θ, and θ as the last step left it
        self.prepare()

    def step(self, rate: Any) -> None:
        """Use up the gradient."""
        self.steps += 1
        for gradient in self._clipped:
            self._clip(gradient)
        if self.optimizer.by_tensor:
            for index, piece in enumerate(self._pieces):
                self.optimizer.update_tensor(index, len(self._pieces), *piece, rate, self.steps)
        else:
            for theta, gradient, slots in self._pieces:
                self.optimizer.update(theta, gradient, slots, rate, self.steps)
        if self._averages:
            self._update_average()
        if self.slots and self.steps % FLUSH_EVERY == 0:
            flush_subnormals(self.slots)

    def rates(self, times: Sequence[float], epochs: int) -> Array:
        """The learning rate at each of these times, which count in epochs."""
        rate = self.optimizer.learning_rate
        if callable(rate):
            return np.array([real_number("the schedule's rate", rate(time, epochs)) for time in times])
        return np.full(len(times), real_number("learning_rate", rate))

    def prepare(self, frozen: Collection[int] = ()) -> None:
        """Follow the optimiser's settings, which may have changed. The `frozen` tensors are left alone."""
        optimizer, theta, gradient = self.optimizer, self.theta, self.gradient
        if len(self.slots) != optimizer.slots:
            self.slots = [buffer(theta.shape, theta.dtype) for _ in range(optimizer.slots)]
        if optimizer.use_ema != bool(self._averages):
            self._averages = [theta.copy(), theta.copy()] if optimizer.use_ema else []
        trained = [place for index, place in enumerate(self.tensors) if index not in frozen]
        self._unused = [gradient[self.tensors[index][0]] for index in frozen]
        self._clipped = [gradient[span] for span, _ in trained] if optimizer.clipnorm else []
        self._clipped += [gradient] if optimizer.global_clipnorm else []
        if not optimizer.by_tensor:
            trained = pieces(self.tensors, frozen, optimizer.slots)
        self._pieces = []
        for span, shape in trained:
            views = [vector[span].reshape(shape) for vector in (theta, gradient, *self.slots)]
            self._pieces.append((views[0], views[1], views[2:]))

    @contextlib.contextmanager
    def stepping(self, frozen: Collection[int] = ()) -> Iterator[None]:
        """A block of steps. Outside it, an optimiser with `use_ema` leaves the averaged weights in θ."""
        self.prepare(frozen)
        if self._averages:
            average, latest = self._averages
            if np.array_equal(self.theta, average):
                for span, _ in (self.tensors[index] for index in frozen):
                    latest[span] = average[span]
                self.theta[...] = latest
            else:  # someone has set the weights since
                average[...] = self.theta
        slots = [(kept, list(kept)) for _, _, kept in self._pieces]
        try:
            yield
        finally:
            for kept, views in slots:  # a user's rule may have replaced a slot instead of changing it
                for slot, view in zip(kept, views, strict=True):
                    if slot is not view:
                        view[...] = slot
            if self._averages:
                latest[...] = self.theta
                self.theta[...] = average

    def restart(self) -> None:
        """Forget the running values."""
        self.steps = 0
        for slot in self.slots:
            slot[...] = 0
        for kept in self._averages:
            kept[...] = self.theta

    def state(self) -> dict[str, Array]:
        """Copies of all that the next step depends on besides θ. Each vector lists the tensors in order."""
        kept = self._kept().items()
        vectors = {name: np.concatenate([v[span] for span, _ in self.tensors]) for name, v in kept}
        return {"steps": np.array(self.steps), **vectors}

    def restore(self, state: Mapping[str, Array]) -> None:
        """The reverse of `state`. θ must be back in place already."""
        self.prepare()
        given, needed = ({name: v.shape for name, v in each.items()} for each in (state, self.state()))
        if given != needed:
            raise BackpropError("the optimiser's saved state does not fit this optimiser and network")
        self.restart()
        self.steps = int(state["steps"])
        for name, vector in self._kept().items():
            start = 0
            for span, shape in self.tensors:
                vector[span] = state[name][start : start + math.prod(shape)]
                start += math.prod(shape)

    def _kept(self) -> dict[str, Array]:
        slots = {f"slot_{index}": slot for index, slot in enumerate(self.slots)}
        return {**slots, **dict(zip(("average", "latest"), self._averages, strict=False))}

    def _clip(self, gradient: Array) -> None:
        for unused in self._unused:  # frozen layers do not count towards the norm
            unused[...] = 0
        limit = self.optimizer.clipnorm or self.optimizer.global_clipnorm
        norm = math.sqrt(np.vdot(gradient, gradient))
        if norm == math.inf:  # the squares overflowed float32
            norm = float(np.linalg.norm(gradient.astype(np.float64)))
        if limit and norm > limit:
            gradient *= limit / norm

    def _update_average(self) -> None:
        """average ← average + (1 - momentum) (θ - average), starting from the first step's θ."""
        average, change = self._averages[0], self.gradient
        np.subtract(self.theta, average, out=change)
        change *= 1 - self.optimizer.ema_momentum if self.steps > 1 else 1
        average += change

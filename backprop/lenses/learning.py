"""An epoch as a lens, and training as its `put` repeated."""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, as_numbers, require_finite
from backprop.engine.health import LIKELY_CAUSE, exploded
from backprop.engine.tuning.threads import blas_threads_for
from backprop.errors import BackpropError, DivergenceError, whole_number
from backprop.lenses.lens import Lens, identity_lens, reverse_derivative, stage_of
from backprop.lenses.maps import Map, as_vector, row_by_row
from backprop.lenses.on_engine import Training
from backprop.lenses.optimizers import LensOptimizer
from backprop.lenses.smooth import Para, require_map

type Optimizer = Callable[[int], Lens]  # n -> a lens from a state to n parameters


def one_batch_update(loss: Para, optimizer: Optimizer, batch_size: int) -> Lens:
    """One step of learning, as a composite. `put(w + batch)` starts with the next state.

    The last lens sends back -1, so what reaches the optimiser is the negative gradient.
    """
    updater = _optimizer_lens(loss, optimizer)
    on_batch = loss.adjust_to_batch_size(batch_size)
    seed = Lens((1, 1), (1, 0), stage_of(lambda value: value, lambda value, _: -np.ones_like(value)))
    return updater @ identity_lens(on_batch.source) >> reverse_derivative(on_batch) >> seed


class Epoch(Lens):
    """Nothing comes back into this lens, so `put` takes the state alone, and needs no `get` first."""

    def __init__(self, size: int, get: Callable[[Array], Array], put: Callable[[Array], Array]) -> None:
        super().__init__((size, size), (1, 0), stage_of(get, lambda state, _: put(state)))
        self._get, self._put = get, put

    @property
    def get(self) -> Map:
        return Map({"w": self.source[0]}, 1, row_by_row(self._get))

    @property
    def put(self) -> Map:
        return Map({"w": self.source[0]}, self.source[1], row_by_row(self._put))


def one_epoch_update(loss: Para, optimizer: Optimizer, examples: ArrayLike, batch_size: int) -> Lens:
    """`get(w)` is the mean loss over the examples. `put(w)` is the state after an update on each batch.

    `w` is the optimiser's state. Each row of `examples` is one input of `loss`; they are taken in order.
    To minimise a loss that has no inputs, give `[[]]`: each epoch is then one step.
    """
    updater = _optimizer_lens(loss, optimizer)
    batch_size = whole_number("batch_size", batch_size)
    rows = as_numbers("examples", examples)
    if rows.shape[1:] != (loss.source,) or not len(rows):
        needs = f"rows of {loss.source} numbers, x and then y" if loss.source else "no inputs, so give [[]]"
        raise BackpropError(f"examples has shape {rows.shape}, but the loss needs {needs}")
    require_finite("examples", rows)
    training = Training(loss, rows)
    step = functools.cache(lambda size: one_batch_update(loss, optimizer, size))

    def put(state: Array) -> Array:
        if isinstance(optimizer, LensOptimizer) and state.dtype != object:
            return training.epoch(optimizer, state, batch_size)  # the same updates, sooner
        with blas_threads_for(loss.parameters, batch_size):
            for x, y in training.batches(batch_size):
                _, back = step(len(x)).run(np.concatenate([state, np.hstack([x, y]).ravel()]))
                state = back(state[:0])[: len(state)]
        return state

    return Epoch(updater.source[0], lambda state: training.mean_loss(updater.run(state)[0]), put)


def _optimizer_lens(loss: Para, optimizer: Optimizer) -> Lens:
    require_map("loss", loss)
    n = loss.parameters
    if not n or loss.target != 1:
        raise BackpropError(
            f"loss must have parameters and end in ℝ^1, not {loss}; use loss_morphism or parametrised"
        )
    updater = optimizer(n) if callable(optimizer) and not isinstance(optimizer, Para) else None
    if not isinstance(updater, Lens) or updater.target != (n, n) or len(set(updater.source)) != 1:
        raise BackpropError(
            "optimizer must be such as lenses.adam(0.01), or your own function from n to a lens "
            f"(ℝ^s, ℝ^s) -> (ℝ^n, ℝ^n), not {optimizer!r}"
        )
    return updater


class Diverged(DivergenceError):
    """`fit` blew up; `w` is the state after its last sound epoch."""

    w: Array


def fit(
    lens: Lens,
    epochs: int,
    w: ArrayLike,
    *,
    verbose: bool = True,
    on_epoch: Callable[[Array, float], object] | None = None,
) -> Array:
    """Apply `lens.put` to the state `w`, `epochs` times, and return the new state.

    Before training and after each epoch it prints the loss, and calls `on_epoch(w, loss)`.
    """
    if not isinstance(lens, Lens) or lens.target != (1, 0) or len(set(lens.source)) != 1:
        raise BackpropError(f"fit needs a lens from one_epoch_update, not {lens!r}")
    epochs = whole_number("epochs", epochs, minimum=0)
    state = as_vector("w", w)
    if len(state) != lens.source[0]:
        raise BackpropError(
            f"w must be the optimiser's whole state, in ℝ^{lens.source[0]}, but has length {len(state)}; "
            "optimizer.initial_state(theta) makes one"
        )
    first = loss = _loss(lens, state)
    if not math.isfinite(first):
        raise BackpropError(f"the loss is {first} before any training; start from another w")
    for epoch in range(epochs + 1):
        if epoch:
            state, loss = _next_epoch(lens, state, epoch, first)
        if verbose:
            print(f"Epoch {epoch:{len(str(epochs))}}/{epochs} - loss = {loss!r}", flush=True)
        if on_epoch is not None:
            on_epoch(state.copy(), loss)
    return state


def _loss(lens: Lens, state: Array) -> float:
    with np.errstate(all="ignore"):  # we judge by the value
        return float(lens.get(state)[0]) if np.isfinite(state).all() else math.nan


def _next_epoch(lens: Lens, state: Array, epoch: int, first: float) -> tuple[Array, float]:
    """The next state and its loss, unless that has exploded."""
    with np.errstate(all="ignore"):
        after = lens.put(state)
    loss = _loss(lens, after)
    if not exploded(loss, first, lambda: _loss(lens, np.zeros_like(state))):
        return after, loss
    error = Diverged(
        f"training diverged in epoch {epoch} (loss {loss:.3g}), and this error's w is the state before it; "
        f"the learning rate {LIKELY_CAUSE}"
    )
    error.w = state
    raise error

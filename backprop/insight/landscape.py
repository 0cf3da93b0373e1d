"""The loss over a plane of weights, which passes through the model's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.insight.any_model import view_of
from backprop.insight.recording import Recorder, recorded
from backprop.insight.views import View, norm

_MOST_SNAPSHOTS = 60
_SIDE, _SIDE_IF_SLOW = 25, 13  # of the grid
_ENOUGH_ROWS = 100


@dataclass(frozen=True)
class Landscape:
    """`losses[j, i]` is the loss at the present weights plus `u[i]` and `v[j]` of two directions."""

    u: Array
    v: Array
    losses: Array
    rows: int  # how many examples each loss is the mean of
    path: Array | None  # (snapshots, 2): each one's nearest point in the plane
    shares: Array | None  # how much of the path's squared distance from here lies along each direction


def landscape(model: Any, x: ArrayLike, y: ArrayLike, recorder: Recorder | None = None) -> Landscape:
    """In the plane that holds most of the recorded path; without a record, in a random one."""
    view = view_of(model)
    centre = view.theta.copy()
    snapshots = recorded(model, view, recorder, _MOST_SNAPSHOTS)
    offsets = np.array([*(snapshot.theta - centre for snapshot in snapshots), 0 * centre])
    directions, path, shares = _random_directions(view), None, None
    low, high = -np.ones(2), np.ones(2)
    if offsets.any():
        directions, shares = _main_directions(offsets, directions[0])
        path = offsets @ directions.T
        margin = 0.3 * np.maximum(np.ptp(path, axis=0), 0.5 * np.ptp(path))
        low, high = path.min(axis=0) - margin, path.max(axis=0) + margin

    side = _SIDE if view.rows_in_time(_SIDE**2) >= _ENOUGH_ROWS else _SIDE_IF_SLOW
    x, targets = view.sample(x, y, passes=side**2 // 3, most=400)  # few rows make a rough landscape
    u, v = np.linspace(low, high, side).T
    losses = np.empty((side, side))
    for j, i in np.ndindex(side, side):
        view.theta[...] = centre + u[i] * directions[0] + v[j] * directions[1]
        losses[j, i] = view.loss(x, targets)
    return Landscape(u, v, losses, len(x), path, shares)


def _random_directions(view: View) -> Array:
    """Two, in which each tensor's part is as large as the tensor, so that no layer is drowned out."""
    rng, centre, directions = np.random.default_rng(0), view.theta.copy(), []
    for _ in range(2):
        view.theta[...] = centre
        for tensor in view.tensors:
            noise = rng.standard_normal(tensor.shape)
            tensor[...] = noise * (norm(tensor) / norm(noise))
        directions.append(view.theta.copy())
    return np.array(directions)


def _main_directions(offsets: Array, spare: Array) -> tuple[Array, Array]:
    """The two principal components of the offsets, and their shares. `spare` serves if there is only one."""
    squares, mixes = np.linalg.eigh(offsets @ offsets.T)  # small, however many weights there are
    shares = np.maximum(squares[:-3:-1], 0) / squares.sum()
    first, second = mixes[:, :-3:-1].T @ offsets
    first *= -np.sign(offsets[0] @ first or 1) / norm(first)  # training runs from left to right
    if shares[1] < 1e-6:
        second = spare - (spare @ first) * first
    return np.array([first, second / (norm(second) or 1)]), shares

"""The loss as a landscape, which training walks down."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.insight.any_model import view_of
from backprop.insight.recording import Recorder, recorded
from backprop.insight.views import View, norm
from backprop.plots.style import COLOURS, new_figure

_MOST_DECADES = 4  # below that the floor is drawn flat
_FEWEST_DECADES = 0.2  # so that a plateau looks flat
_MOST_SNAPSHOTS = 60
_SIDE, _SIDE_IF_SLOW = 25, 13  # of the grid
_ENOUGH_ROWS = 100


def loss_landscape(model: Any, x: ArrayLike, y: ArrayLike, recorder: Recorder | None = None) -> Figure:
    """The loss over a plane of weights through the model's own, as a map and as a surface.

    If a `Recorder` watched the training, the plane is the one that holds most of its path, which is drawn
    too. Otherwise the directions are random, and 1 is a change as large as the weights themselves.
    """
    land = landscape(model, x, y, recorder)
    finite = land.losses[np.isfinite(land.losses)]
    if not finite.size or finite.max() <= 0:
        raise BackpropError("the loss is not a positive number anywhere near these weights")
    high = float(finite.max())
    low = max(float(finite.min()), high / 10**_MOST_DECADES)
    heights = np.log10(np.clip(np.nan_to_num(land.losses, nan=high), low, high))
    u, v, heights = _finer(land.u), _finer(land.v), _finer(_finer(heights).T).T
    spare = max(1e-3, (_FEWEST_DECADES - np.ptp(heights)) / 2)
    floor, ceiling = heights.min() - spare, heights.max() + spare
    ticks = _round_losses(floor, ceiling)

    figure = new_figure(10.5, 4.4)
    flat = figure.add_subplot(1, 2, 1)
    filled = flat.contourf(u, v, heights, np.linspace(floor, ceiling, 26), cmap="viridis")
    flat.contour(filled, colors="white", linewidths=0.3, alpha=0.5)
    bar = figure.colorbar(filled, label=f"loss on {land.rows} examples (log scale)")
    bar.set_ticks(list(ticks), labels=list(ticks.values()))

    solid: Any = figure.add_subplot(1, 2, 2, projection="3d", computed_zorder=False)
    solid.plot_surface(*np.meshgrid(u, v), heights, cmap="viridis", vmin=floor, vmax=ceiling, linewidth=0)
    solid.set(zlim=(floor, ceiling), xticks=[], yticks=[])
    solid.set_xlabel("first direction", labelpad=-10)
    solid.set_ylabel("second direction", labelpad=-10)
    solid.set_zticks(list(ticks), list(ticks.values()))
    solid.view_init(42, -65)

    def mark(points: Array, style: str, **look: Any) -> None:
        flat.plot(*points.T, style, **look)
        on_surface = [np.interp(b, v, [np.interp(a, u, row) for row in heights]) for a, b in points]
        solid.plot(*points.T, on_surface, style, zorder=3, **look)

    if land.path is None or land.shares is None:
        title, notes = "The loss around the weights", ["(random)"] * 2
    else:
        title, notes = "The way that training went", [f"({s:.0%} of the path)" for s in land.shares]
        mark(land.path, ".-", color=COLOURS[1], markersize=6, label="epochs")
        mark(land.path[:1], "o", color="white", markeredgecolor="black", markersize=8, label="start")
    mark(np.zeros((1, 2)), "*", color="white", markeredgecolor="black", markersize=15, label="now")
    if high < 1.05 * low:
        title = f"A plateau: the loss stays between {low:.3g} and {high:.3g}"
    flat.set(title=title, xlabel=f"first direction {notes[0]}", ylabel=f"second direction {notes[1]}")
    flat.legend(loc="upper right", ncols=3, fontsize=9, columnspacing=1, handletextpad=0.4)
    return figure


def _round_losses(floor: float, ceiling: float) -> dict[float, str]:
    """Round numbers whose logarithms are within these: each one's logarithm, and its label."""
    decades = ceiling - floor
    locator = MaxNLocator(5) if decades < 1 else LogLocator(subs=(1, 3) if decades < 2.5 else (1,))
    low, high = 10**floor, 10**ceiling
    return {math.log10(tick): f"{tick:g}" for tick in locator.tick_values(low, high) if low <= tick <= high}


def _finer(values: Array) -> Array:
    """With a row halfway between each two, by a cubic through its neighbours, so that contours are smooth."""
    padded = np.concatenate([[2 * values[0] - values[1]], values, [2 * values[-1] - values[-2]]])
    between = (9 * (padded[1:-2] + padded[2:-1]) - padded[:-3] - padded[3:]) / 16
    return np.insert(values, np.arange(1, len(values)), np.clip(between, values.min(), values.max()), axis=0)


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

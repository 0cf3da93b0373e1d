"""The loss as a landscape, which training walks down."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.insight.landscape import landscape
from backprop.insight.recording import Recorder
from backprop.plots.style import COLOURS, new_figure

_MOST_DECADES = 4  # below that the floor is drawn flat


def loss_landscape(model: Any, x: ArrayLike, y: ArrayLike, recorder: Recorder | None = None) -> Figure:
    """The loss over a plane of weights through the model's own, as a map and as a surface.

    If a `Recorder` watched the training, the plane is the one that holds most of its path, which is drawn
    too. Otherwise the directions are random, and 1 is a change as large as the weights themselves.
    """
    land = landscape(model, x, y, recorder)
    finite = land.losses[np.isfinite(land.losses)]
    if not finite.size or finite.max() <= 0:
        raise BackpropError("the loss is not a positive number anywhere near these weights; try diagnose")
    high = finite.max()
    low = min(max(finite.min(), high / 10**_MOST_DECADES), high / 1.5)  # a plateau stays flat
    heights = np.log10(np.clip(np.nan_to_num(land.losses, nan=high), low, high))
    u, v, heights = _finer(land.u), _finer(land.v), _finer(_finer(heights).T).T

    figure = new_figure(10.5, 4.4)
    axes = figure.add_subplot(1, 2, 1)
    levels = np.geomspace(low / 1.001, high * 1.001, 25)
    filled = axes.contourf(u, v, 10**heights, levels, norm=LogNorm(), cmap="viridis")
    axes.contour(u, v, 10**heights, levels, colors="white", linewidths=0.3, alpha=0.5)
    ticks = (
        LogLocator(subs=(1, 3)).tick_values(low, high)
        if high > 8 * low
        else MaxNLocator(5).tick_values(low, high)
    )
    ticks = [tick for tick in ticks if low <= tick <= high]
    bar = figure.colorbar(filled, ticks=ticks, format=FuncFormatter(lambda tick, _: f"{tick:g}"))
    bar.set_label(f"loss on {land.rows} examples (log scale)")
    bar.ax.yaxis.set_minor_locator(NullLocator())

    solid: Any = figure.add_subplot(1, 2, 2, projection="3d", computed_zorder=False)
    floor, ceiling = np.log10([low, high])
    solid.plot_surface(
        *np.meshgrid(u, v), heights, cmap="viridis", vmin=floor, vmax=ceiling, rcount=49, ccount=49, lw=0
    )
    solid.set(
        xlabel="first direction", ylabel="second direction", zlim=(floor, ceiling), xticks=[], yticks=[]
    )
    solid.set_zticks(np.log10(ticks), [f"{tick:g}" for tick in ticks])
    solid.xaxis.labelpad = solid.yaxis.labelpad = -10
    solid.view_init(42, -65)

    def mark(points: Array, style: str, **look: Any) -> None:
        axes.plot(*points.T, style, **look)
        on_surface = [np.interp(b, v, [np.interp(a, u, row) for row in heights]) for a, b in points]
        solid.plot(*points.T, on_surface, style, zorder=3, **look)

    if land.path is None or land.shares is None:
        axes.set(title="The loss around the weights", xlabel="a random direction", ylabel="another")
    else:
        first, second = (f"direction ({share:.0%} of the path)" for share in land.shares)
        axes.set(title="The way that training went", xlabel=f"first {first}", ylabel=f"second {second}")
        mark(land.path, ".-", color=COLOURS[1], markersize=6, label="epochs")
        mark(land.path[:1], "o", color="white", markeredgecolor="black", markersize=8, label="start")
    mark(np.zeros((1, 2)), "*", color="white", markeredgecolor="black", markersize=15, label="now")
    axes.legend(loc="upper right", ncols=3, fontsize=9, columnspacing=1, handletextpad=0.4)
    return figure


def _finer(values: Array) -> Array:
    """With a row halfway between each two, by a cubic through its neighbours, so that contours are smooth."""
    padded = np.concatenate([[2 * values[0] - values[1]], values, [2 * values[-1] - values[-2]]])
    between = (9 * (padded[1:-2] + padded[2:-1]) - padded[:-3] - padded[3:]) / 16
    return np.insert(values, np.arange(1, len(values)), np.clip(between, values.min(), values.max()), axis=0)

"""Pictures of functions of two variables, and of correlations."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from backprop.engine.arrays import Array
from backprop.plots.style import new_figure, plain, tidy


def surfaces(x1: Array, x2: Array, heights: Mapping[str, Array]) -> Figure:
    """For each named grid of heights, its surface above its contours, all on the first one's scale."""
    figure = new_figure(3.6 * len(heights), 6)
    first = next(iter(heights.values()))
    levels = np.asarray(MaxNLocator(15).tick_values(first.min(), first.max()))
    flats = []
    for column, (name, height) in enumerate(heights.items(), 1):
        solid: Any = figure.add_subplot(2, len(heights), column, projection="3d")
        solid.plot_surface(x1, x2, height, cmap="viridis", vmin=levels[0], vmax=levels[-1])
        solid.set(title=plain(name), xlabel="x1", ylabel="x2", zlim=levels[[0, -1]])
        flats.append(figure.add_subplot(2, len(heights), len(heights) + column, xlabel="x1", ylabel="x2"))
        contours = flats[-1].contourf(x1, x2, height, levels, extend="both")
    figure.colorbar(contours, ax=flats, label="y")
    return figure


def loss_curves(curves: Mapping[str, Sequence[float]], ylabel: str = "loss") -> Figure:
    """Named losses by epoch, on a log scale."""
    figure = new_figure(5.5, 3.5)
    axes = tidy(figure.subplots(), "epoch", ylabel)
    for (name, losses), dashes in zip(curves.items(), itertools.cycle(("-", "--", ":")), strict=False):
        axes.semilogy(range(1, len(losses) + 1), losses, dashes, label=plain(name))
    axes.legend(frameon=False)
    return figure


def images(pictures: Mapping[str, Array], extent: tuple[float, float, float, float]) -> Figure:
    """Named grids of values side by side, each with a colour bar. `extent` is (left, right, bottom, top)."""
    figure = new_figure(4 * len(pictures), 3.3)
    for axes, (name, values) in zip(
        figure.subplots(1, len(pictures), squeeze=False)[0], pictures.items(), strict=True
    ):
        figure.colorbar(axes.imshow(values, origin="lower", extent=extent), label="output")
        axes.set(title=plain(name), xlabel="x1", ylabel="x2")
    return figure


def correlations(matrices: Mapping[str, Array], columns: Sequence[str]) -> Figure:
    """Named correlation matrices side by side."""
    figure = new_figure(3.5 * len(matrices), 3.3)
    for axes, (name, matrix) in zip(
        figure.subplots(1, len(matrices), squeeze=False)[0], matrices.items(), strict=True
    ):
        image = axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
        axes.set_title(plain(name))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(range(len(columns)), [plain(column) for column in columns])
        for (row, column), value in np.ndenumerate(matrix):
            colour = "white" if abs(value) > 0.7 else "black"
            axes.text(column, row, f"{round(value, 2) + 0:.2f}", ha="center", va="center", color=colour)
    figure.colorbar(image, label="correlation")
    return figure

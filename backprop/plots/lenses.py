"""Pictures of a map as it learns. `thetas[k]` and `losses[k]` are from after epoch k; 0 is the start."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.animation import PillowWriter
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.io.writing import atomically
from backprop.lenses import Para
from backprop.plots.style import COLOURS, new_figure, tidy

_MARKERS = "os^Dv"


class Story:
    """How `f` changed while it learnt `examples`, whose rows are x and then y."""

    def __init__(
        self, f: Para, examples: ArrayLike, thetas: Sequence[Array], losses: Sequence[float]
    ) -> None:
        rows = np.asarray(examples, float)
        self.f, self.thetas, self.losses = f, thetas, losses
        self.x, self.y = rows[:, : f.source], rows[:, f.source :]

    def title(self, epoch: int) -> str:
        return f"epoch {epoch}: loss {self.losses[epoch]:.3g}"


def lines(story: Story) -> Figure:
    """A map ℝ -> ℝ at every epoch, beside the loss."""
    figure = new_figure(8, 3.2)
    left, right = figure.subplots(1, 2)
    epochs = range(len(story.thetas))
    shades = ScalarMappable(Normalize(0, epochs[-1]), colormaps["viridis_r"])
    _draw_lines(left, story, dict(zip(epochs, shades.to_rgba(np.array(epochs)))))
    figure.colorbar(shades, ax=left, label="epoch", ticks=MaxNLocator(5, integer=True))
    tidy(right, "epoch", "loss").semilogy(story.losses, marker="o", markersize=4)
    right.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def draw_line(axes: Axes, story: Story, epoch: int) -> None:
    """A map ℝ -> ℝ after one epoch, over the faint lines of those before."""
    _draw_lines(axes, story, {**dict.fromkeys(range(epoch), "0.85"), epoch: COLOURS[0]})
    axes.set_title(story.title(epoch))


def _draw_lines(axes: Axes, story: Story, colours: dict[int, object]) -> None:
    tidy(axes, "x", "y")
    x = np.linspace(story.x.min() - 1, story.x.max() + 1, 50)[:, None]
    for epoch, theta in enumerate(story.thetas):
        # The epochs that are not shown are drawn in no colour, so that every frame has the same limits.
        axes.plot(x, story.f(theta, x), color=colours.get(epoch, "none"))
    axes.plot(story.x, story.y, "o", color=COLOURS[1])


def regions(story: Story) -> Figure:
    """The class that a map of the plane predicts, with a panel for each epoch."""
    columns = min(len(story.thetas), 5)
    rows = -(-len(story.thetas) // columns)
    figure = new_figure(2.1 * columns, 2.4 * rows)
    for epoch in range(len(story.thetas)):
        draw_regions(figure.add_subplot(rows, columns, epoch + 1), story, epoch)
    return figure


def draw_regions(axes: Axes, story: Story, epoch: int, reach: float = 3.0, step: float = 0.5) -> None:
    """The predicted class on a grid from -reach to reach, under the examples in their true colours."""
    ticks = np.arange(-reach, reach + step / 2, step)
    x1, x2 = np.meshgrid(ticks, ticks)
    predicted = story.f(story.thetas[epoch], np.column_stack([x1.ravel(), x2.ravel()])).argmax(axis=1)
    colours = [COLOURS[label % len(COLOURS)] for label in range(story.f.target)]
    shading = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(colours) - 0.5, "alpha": 0.3}
    axes.pcolormesh(x1, x2, predicted.reshape(x1.shape), **shading)  # type: ignore[arg-type]
    for label, colour in enumerate(colours):
        points = story.x[story.y.argmax(axis=1) == label]
        axes.plot(*points.T, _MARKERS[label % len(_MARKERS)], color=colour, markersize=4)
    axes.set(aspect="equal", xlabel="x₁", ylabel="x₂")
    axes.set_title(story.title(epoch), fontsize=10)


def save_animation(
    story: Story, draw: Callable[[Axes, Story, int], None], path: str | os.PathLike[str], fps: int = 2
) -> None:
    """Write a GIF with a frame for each epoch. `draw` is `draw_line` or `draw_regions`."""
    figure, writer = new_figure(3.6, 3.2), PillowWriter(fps=fps)
    with atomically(path) as temporary, writer.saving(figure, temporary, dpi=80):
        for epoch in range(len(story.thetas)):
            figure.clear()
            draw(figure.subplots(), story, epoch)
            writer.grab_frame()

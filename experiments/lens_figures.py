"""Pictures of a map as it learns. `thetas[k]` and `losses[k]` are from after epoch k; 0 is the start."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.lenses import Para
from backprop.plots.style import COLOURS, Animation, new_figure, tidy

_MARKERS = "os^Dv"


class TrainingRun:
    """How `f` changed while it learnt `examples`, whose rows are x and then y."""

    def __init__(
        self, f: Para, examples: ArrayLike, thetas: Sequence[Array], losses: Sequence[float]
    ) -> None:
        rows = np.asarray(examples, float)
        self.f, self.thetas, self.losses = f, thetas, losses
        self.x, self.y = rows[:, : f.source], rows[:, f.source :]

    def title(self, epoch: int) -> str:
        return f"epoch {epoch}: loss {self.losses[epoch]:.3g}"


def lines(run: TrainingRun) -> Figure:
    """A map ℝ -> ℝ at every epoch, beside the loss."""
    figure = new_figure(8, 3.2)
    left, right = figure.subplots(1, 2)
    epochs = range(len(run.thetas))
    shades = ScalarMappable(Normalize(0, epochs[-1]), colormaps["viridis_r"])
    _draw_lines(left, run, dict(zip(epochs, shades.to_rgba(np.array(epochs)), strict=True)))
    figure.colorbar(shades, ax=left, label="epoch", ticks=MaxNLocator(5, integer=True))
    tidy(right, "epoch", "loss").semilogy(run.losses, marker="o", markersize=4)
    right.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def draw_line(axes: Axes, run: TrainingRun, epoch: int) -> None:
    """A map ℝ -> ℝ after one epoch, over the faint lines of those before."""
    _draw_lines(axes, run, {**dict.fromkeys(range(epoch), "0.85"), epoch: COLOURS[0]})
    axes.set_title(run.title(epoch))


def _draw_lines(axes: Axes, run: TrainingRun, colours: dict[int, object]) -> None:
    tidy(axes, "x", "y")
    x = np.linspace(run.x.min() - 1, run.x.max() + 1, 50)[:, None]
    for epoch, theta in enumerate(run.thetas):
        # The epochs that are not shown are drawn in no colour, so that every frame has the same limits.
        axes.plot(x, run.f(theta, x), color=colours.get(epoch, "none"))
    axes.plot(run.x, run.y, "o", color=COLOURS[1])


def regions(run: TrainingRun) -> Figure:
    """The class that a map of the plane predicts, with a panel for each epoch."""
    columns = min(len(run.thetas), 5)
    rows = -(-len(run.thetas) // columns)
    figure = new_figure(2.1 * columns, 2.4 * rows)
    for epoch in range(len(run.thetas)):
        draw_regions(figure.add_subplot(rows, columns, epoch + 1), run, epoch)
    return figure


def draw_regions(axes: Axes, run: TrainingRun, epoch: int, reach: float = 3.0, step: float = 0.5) -> None:
    """The predicted class on a grid from -reach to reach, under the examples in their true colours."""
    ticks = np.arange(-reach, reach + step / 2, step)
    x1, x2 = np.meshgrid(ticks, ticks)
    predicted = run.f(run.thetas[epoch], np.column_stack([x1.ravel(), x2.ravel()])).argmax(axis=1)
    colours = [COLOURS[label % len(COLOURS)] for label in range(run.f.target)]
    shading = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(colours) - 0.5, "alpha": 0.3}
    axes.pcolormesh(x1, x2, predicted.reshape(x1.shape), **shading)  # type: ignore[arg-type]
    for label, colour in enumerate(colours):
        points = run.x[run.y.argmax(axis=1) == label]
        axes.plot(*points.T, _MARKERS[label % len(_MARKERS)], color=colour, markersize=4)
    axes.set(aspect="equal", xlabel="x₁", ylabel="x₂")
    axes.set_title(run.title(epoch), fontsize=10)


def animation(run: TrainingRun, draw: Callable[[Axes, TrainingRun, int], None], fps: int) -> Animation:
    """A frame for each epoch. `draw` is `draw_line` or `draw_regions`."""
    figure = new_figure(3.6, 3.2)

    def frame(epoch: int) -> None:
        figure.clear()
        draw(figure.subplots(), run, epoch)

    return Animation(figure, frame, len(run.thetas), fps)

"""Where a classifier of points in the plane draws the line."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from backprop.errors import BackpropError
from backprop.insight.any_model import view_of
from backprop.insight.recording import Recorder, recorded, replay
from backprop.insight.views import View
from backprop.plots.style import COLOURS, TO_THE_RIGHT, Animation, new_figure, place, plain, shortened, tidy

_MOST_POINTS = 2000
_MOST_FRAMES = 40
_MOST_NAMED_CLASSES = 12
_MARKERS = "o^sDvP"


def decision_boundary(model: Any, x: ArrayLike, y: ArrayLike) -> Figure:
    """The class that a model of two inputs predicts all over the plane, under the examples.

    The stronger the colour, the surer the model.
    """
    figure = new_figure(5.4, 4.4)
    plane = _Plane(figure.subplots(), view_of(model), x, y, frames=1)
    plane.draw()
    names = plane.view.class_names
    if len(names) <= _MOST_NAMED_CLASSES:
        labels = [shortened(name, 16) for name in names]
        plane.axes.legend(plane.points, labels, title="class", **TO_THE_RIGHT)
    return figure


def boundary_animation(model: Any, x: ArrayLike, y: ArrayLike, recorder: Recorder | None = None) -> Animation:
    """`decision_boundary` over the epochs that a `Recorder` kept, beside the loss. Save it as a GIF."""
    view = view_of(model)
    snapshots = recorded(model, view, recorder, _MOST_FRAMES)
    if not snapshots:
        raise BackpropError("no training of this model was recorded; train it with callbacks=[Recorder()]")
    figure = new_figure(7.4, 4, by_hand=True)
    plane = _Plane(place(figure, 0.8, 0.55, 3.5, 0.35), view, x, y, len(snapshots))
    epochs = [snapshot.epoch for snapshot in snapshots]
    losses = [view.loss(plane.x, plane.targets) for _ in replay(view, snapshots)]
    axes = tidy(place(figure, 4.75, 0.55, 0.15, 0.35), "epoch", "loss")
    axes.plot(epochs, losses, color="0.85")
    axes.set_ylim(bottom=0)
    axes.locator_params("x", integer=True, nbins=6)
    (so_far,) = axes.plot([], [], "o-", color="black", markevery=[-1], clip_on=False)

    def draw(frame: int) -> None:
        for epoch in replay(view, [snapshots[frame]]):
            plane.draw(f"Epoch {epoch}: ")
        so_far.set_data(epochs[: frame + 1], losses[: frame + 1])

    return Animation(figure, draw, len(snapshots), fps=8)


class _Plane:
    """The examples on some axes. `draw` shades them by the view's present weights."""

    def __init__(self, axes: Axes, view: View, x: ArrayLike, y: ArrayLike, frames: int) -> None:
        if view.input_shape != (2,):
            inputs = np.prod(view.input_shape)
            raise BackpropError(f"a decision boundary needs a model of 2 inputs, not {inputs}; try toy_data")
        self.axes, self.view = axes, view
        self.x, self.targets = view.sample(x, y, passes=1, most=_MOST_POINTS)
        self.truth = view.by_class(self.targets).argmax(axis=1)
        palette = COLOURS[:6] if len(view.class_names) <= 6 else colormaps["tab20"](np.arange(20) * 7 % 20)
        self.colours = np.resize(to_rgba_array(palette)[:, :3], (len(view.class_names), 3))

        low, high = self.x.min(axis=0).astype(float), self.x.max(axis=0).astype(float)
        margin = np.where(high > low, 0.08 * (high - low), 1)
        side = int(np.clip(np.sqrt(view.rows_in_time(frames)), 40, 200))
        ticks, points = np.linspace(low - margin, high + margin, side), self.x
        self.inputs = np.stack(np.meshgrid(*ticks.T), axis=2).reshape(-1, 2)
        if scaling := view.info.scaling:  # the axes are in the table's own units
            ticks, points = scaling.undo(ticks), scaling.undo(points)
        self.grid, extent = np.meshgrid(*ticks.T), ticks[[0, -1]].T.ravel().tolist()
        self.shading = axes.imshow(np.ones((side, side, 3)), origin="lower", extent=extent, aspect="auto")
        self.shading.set_interpolation("bilinear")
        look: Any = {"markersize": 4.5, "markeredgecolor": "white", "markeredgewidth": 0.5}
        self.points = [
            axes.plot(*points[self.truth == c].T, _MARKERS[c % len(_MARKERS)], color=colour, **look)[0]
            for c, colour in enumerate(self.colours)
        ]
        columns = view.info.columns or ()
        xlabel, ylabel = map(plain, columns) if len(columns) == 2 else ("x₁", "x₂")
        axes.set(xlabel=xlabel, ylabel=ylabel, xlim=extent[:2], ylim=extent[2:])
        axes.locator_params(nbins=5)

    def draw(self, heading: str = "") -> None:
        view, axes = self.view, self.axes
        p = view.by_class(view.outputs(self.inputs))
        p = np.nan_to_num(p).reshape(*self.grid[0].shape, -1)
        chosen, (second, first) = p.argmax(axis=2), np.moveaxis(np.sort(p)[..., -2:], 2, 0)
        strength = 0.06 + 0.34 * np.clip(first - second, 0, 1)
        self.shading.set_data(1 - strength[..., None] * (1 - self.colours[chosen]))
        for old in list(axes.collections):
            old.remove()
        for c in np.unique(chosen)[1:]:  # the edge of a class is where its lead over the others is zero
            lead = p[..., c] - np.delete(p, c, axis=2).max(axis=2)
            if lead.min() < 0 < lead.max():
                axes.contour(*self.grid, lead, [0], colors="0.15", linewidths=1.2)
        right = view.by_class(view.outputs(self.x)).argmax(axis=1) == self.truth
        axes.set_title(f"{heading}{right.mean():.1%} of these points are right", fontsize=11)

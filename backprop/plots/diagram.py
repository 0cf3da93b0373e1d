"""A network's diagram, with one example's values going forward and its gradients coming back."""

import re
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.insight.any_model import view_of
from backprop.insight.views import Trace, View
from backprop.plots.style import FAINT, NEGATIVE, POSITIVE, SIGNED, new_figure, place, shortened
from backprop.plots.tiles import as_picture, as_signed

_MOST_LAYERS = 24
_MOST_UNITS = 10  # a larger layer shows its five most active units and its two least active
_MOST_MAPS = 5
_WIDEST_LABELLED = 3  # in a network no wider, each weight has its number
_WIDEST_FIGURE = 15  # inches, with the two diagrams side by side

_FORWARD = r"$z^{[l]} = w^{[l]}\, a^{[l-1]} + b^{[l]}$      $a^{[l]} = \phi(z^{[l]})$"
_BACKWARD = (
    r"$\delta^{[l]} = (w^{[l+1]})^T\, \delta^{[l+1]} \odot \phi'(z^{[l]})$      "
    r"$dw^{[l]} = \delta^{[l]}\, (a^{[l-1]})^T$"
)
_KEY = "Forward, the units show a and the lines w; backward, δ and dw. Blue is positive and orange negative."


class _Column(NamedTuple):
    """What is drawn of a layer."""

    shown: Array  # which of its units
    units: int
    values: Array  # a number or a picture for each of those shown
    caption: str
    weights: Array | None = None  # from the column before, unless there are too many to draw
    biases: Array | None = None
    z: Array | None = None

    @property
    def has_pictures(self) -> bool:
        return self.values.ndim > 1


def network(model: Any, x: ArrayLike, y: ArrayLike) -> Figure:
    """One example in two diagrams: forward with `a`, `w` and `b`, and backward with `delta` and `dw`.

    A large layer shows its most and least active units, and a convolution its most active feature maps.
    """
    view = view_of(model)
    trace = view.trace(*view.one_example(x, y))
    if len(trace.layers) > _MOST_LAYERS:
        raise BackpropError(f"a diagram has room for {_MOST_LAYERS} layers, not {len(trace.layers)}")
    forward, backward = (_columns(view, trace, back) for back in (False, True))
    sheet = _Sheet(forward)
    beside = 2 * sheet.width <= _WIDEST_FIGURE
    figure = new_figure(sheet.width * (1 + beside), sheet.height * (2 - beside) + 0.3, by_hand=True)
    right, below = sheet.width * beside, sheet.height * (not beside)
    first, second = place(figure, 0, 0.3 + below, right, 0), place(figure, right, 0.3, 0, below)

    textbook = all(layer.is_plain for layer in trace.layers)
    smoothing = getattr(trace.loss_function, "label_smoothing", 0)
    asides = ["This one pass, not averaged with the mirrored image."] * getattr(model, "average_mirrored", 0)
    asides += [f"The loss and δ use y smoothed by {smoothing:g}."] * bool(smoothing)
    title = f"Forward: values, to a loss of {trace.loss:.3g}"
    sheet.head(first, title, " ".join(asides) or _FORWARD * textbook, "-|>")
    sheet.head(second, "Backward: the loss's gradients", _BACKWARD * textbook, "<|-")
    answers, errors = ([], []) if forward[-1].has_pictures else _notes(view, trace, forward[-1].shown, sheet)
    sheet.draw(first, forward, answers, backward=False)
    sheet.draw(second, backward, errors, backward=True)
    figure.text(0.5, 0.1 / figure.get_figheight(), _KEY, ha="center", fontsize=9, color=FAINT)
    return figure


def _columns(view: View, trace: Trace, backward: bool) -> list[_Column]:
    columns = [_input_column(view, trace, backward)]
    for number, layer in enumerate(trace.layers, 1):
        is_output = number == len(trace.layers)
        activity = (layer.a if is_output else layer.activated)[0]
        values, before = layer.delta[0] if backward else activity, columns[-1]
        caption = f"layer {number}: {layer.activation}"
        if layer.w.ndim == 4 and values.ndim == 3:
            shown = np.sort(np.argsort(-activity.std(axis=(0, 1)))[:_MOST_MAPS])
            maps = np.moveaxis(values, 2, 0)[shown]
            pictures = np.array([as_signed(each, np.quantile(np.abs(maps), 0.995)) for each in maps])
            caption += f"\n{len(layer.w)} maps of {len(values)}×{values.shape[1]}"
            if layer.z.shape != layer.activated.shape:  # it pools before its activation
                caption += ",\nbefore pooling" if backward else ",\nafter pooling"
            columns.append(_Column(shown, len(layer.w), pictures, caption))
            continue
        wanted = np.abs(trace.targets[0]) if is_output and view.classes else 0
        shown = _chosen(np.abs(activity.ravel()) + wanted)
        caption += f"\n{len(shown)} of {activity.size} units" * (len(shown) < activity.size)
        column = _Column(shown, activity.size, values.ravel()[shown], caption)
        if not before.has_pictures and layer.w.shape == (column.units, before.units):
            weights = (layer.dw if backward else layer.w)[np.ix_(shown, before.shown)]
            column = column._replace(weights=weights)
            if not backward:
                column = column._replace(biases=layer.b[shown], z=layer.z[0].ravel()[shown])
        columns.append(column)
    return columns


def _input_column(view: View, trace: Trace, backward: bool) -> _Column:
    if shape := view.image_shape:
        gradient = as_signed(trace.dx[0].reshape(shape).sum(axis=2))
        picture = gradient if backward else as_picture(trace.x[0].reshape(shape))
        size = f"up to ±{np.abs(trace.dx).max():.1g}" if backward else f"{shape[0]}×{shape[1]} pixels"
        return _Column(np.arange(1), 1, picture[None], f"input\n{size}")
    inputs = trace.inputs[0].ravel()
    shown = _chosen(np.abs(inputs))
    caption = "input" + f"\n{len(shown)} of {len(inputs)}" * (len(shown) < len(inputs))
    return _Column(shown, len(inputs), inputs[shown], caption)


def _chosen(activity: Array) -> Array:
    order = np.argsort(-activity, kind="stable")
    return np.sort(order if len(order) <= _MOST_UNITS else np.append(order[:5], order[-2:]))


def _notes(view: View, trace: Trace, shown: Array, sheet: _Sheet) -> tuple[list[str], list[str]]:
    """What stands beside each output unit: its class and target, and the sum that gives its delta."""
    p, targets, delta = trace.layers[-1].a[0].ravel(), trace.targets[0], trace.layers[-1].delta[0].ravel()
    is_difference = delta.shape == p.shape and np.allclose(delta, p - targets, atol=1e-6)
    named = view.classes == len(p) and not all(map(str.isdigit, view.class_names))
    answers, errors = [], []
    for unit in shown:
        target = sheet.number(targets[unit])
        matters = bool(sheet.labelled or targets[unit] or not view.classes)
        name = shortened(view.class_names[unit], 13) if named else ""
        answers.append(f"{name}\n{f'y = {target}' * matters}".strip())
        output = sheet.number(p[unit])
        errors.append(f"= {output} − {target}" * (is_difference and matters and output != target))
    return answers, errors


class _Sheet:
    """Where everything goes, in inches, which is the same for both diagrams."""

    def __init__(self, columns: list[_Column]) -> None:
        self.labelled = all(c.units <= _WIDEST_LABELLED and not c.has_pictures for c in columns)
        gap, pitch = (2.3, 1.15) if self.labelled else (1.55, 0.5)
        self.radius = 0.3 if self.labelled else 0.22
        self.font = 10 if self.labelled else 7.5
        pitches = [0.9 if column.has_pictures else pitch for column in columns]
        slots = [len(column.shown) + 0.6 * (len(column.shown) < column.units) for column in columns]
        tall = max(count * each for count, each in zip(slots, pitches, strict=True))
        self.width, self.height = max(gap * (len(columns) - 1) + 2.2, 6.6), tall + 1.55
        self.x = self.width / 2 - 0.3 + gap * (np.arange(len(columns)) - (len(columns) - 1) / 2)
        self.y = [
            0.55 + tall / 2 + each * ((count - 1) / 2 - np.arange(len(column.shown)))
            for column, count, each in zip(columns, slots, pitches, strict=True)
        ]

    def number(self, value: float) -> str:
        """Short enough to fit inside a unit."""
        if not value:
            return "0"
        if 0.001 <= abs(value) < 1000:
            text = f"{round(value, 3 if self.labelled or abs(value) < 0.01 else 2):.3g}"
        else:
            text = re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.0e}")
        return text.replace("-", "−")

    def head(self, axes: Axes, title: str, equations: str, arrow: str) -> None:
        middle, top = self.x.mean(), self.height
        axes.text(middle, top - (0.3 if equations else 0.65), title, ha="center", fontsize=13, weight="bold")
        axes.text(middle, top - 0.65, equations, ha="center", fontsize=12)
        look = {"arrowstyle": arrow, "color": "0.25", "lw": 1.8, "mutation_scale": 18}
        axes.annotate("", (self.x[-1] + 0.3, top - 0.85), (self.x[0] - 0.3, top - 0.85), arrowprops=look)

    def draw(self, axes: Axes, columns: list[_Column], notes: list[str], backward: bool) -> None:
        # Going back all layers share one scale, so that a vanishing gradient fades away.
        largest_delta = _largest([column.values for column in columns[1:] if not column.has_pictures])
        largest_weight = _largest([column.weights for column in columns if column.weights is not None])
        for l, column in enumerate(columns):
            if l:
                self._lines(axes, l, column.weights, largest_weight)
            if column.has_pictures:
                self._pictures(axes, l, column)
            elif backward:  # the input has no delta, but stays, as each dw needs one of its values
                self._units(axes, l, column, largest_delta if l else None)
            else:
                self._units(axes, l, column, max(1, _largest([column.values])))
            if len(column.shown) < column.units:
                below = 0.62 if column.has_pictures else 0.45
                axes.text(self.x[l], self.y[l][-1] - below, "⋮", ha="center", va="center", fontsize=14)
            axes.text(self.x[l], 0.45, column.caption, ha="center", va="top", fontsize=9.5)
        for y, note in zip(self.y[-1], notes, strict=False):
            axes.text(self.x[-1] + self.radius + 0.08, y, note, va="center", fontsize=max(self.font, 9))
        axes.set(xlim=(0, self.width), ylim=(0, self.height))
        axes.set_axis_off()

    def _lines(self, axes: Axes, l: int, weights: Array | None, largest: float) -> None:
        lines = [np.array([(self.x[l - 1], a), (self.x[l], b)]) for b in self.y[l] for a in self.y[l - 1]]
        if weights is None:  # each line stands for a bundle
            axes.add_collection(LineCollection(lines, colors="0.85", linewidths=0.7, zorder=0))
            return
        values = np.nan_to_num(weights.ravel())
        strength = np.minimum(np.abs(values) / largest, 1)
        colours = [POSITIVE if value > 0 else NEGATIVE if value < 0 else "0.7" for value in values]
        widths = 0.6 + strength * (4.5 if self.labelled else 2.5)
        drawn = LineCollection(lines, colors=colours, linewidths=widths, zorder=0)
        drawn.set_alpha((0.6 + 0.3 * strength if self.labelled else 0.12 + 0.8 * strength).tolist())
        axes.add_collection(drawn)
        if self.labelled:
            box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": "none"}
            for (start, end), value in zip(lines, weights.ravel(), strict=True):
                x, y = start + 0.27 * (end - start)
                axes.text(x, y, self.number(value), ha="center", va="center", fontsize=9.5, bbox=box)

    def _units(self, axes: Axes, l: int, column: _Column, largest: float | None) -> None:
        x, ink = self.x[l], "black" if largest else FAINT
        for y, value in zip(self.y[l], column.values, strict=True):
            shade = SIGNED(0.5 + 0.3 * np.nan_to_num(value / largest)) if largest else "white"
            axes.add_artist(Circle((x, y), self.radius, facecolor=shade, edgecolor=ink, linewidth=0.9))
            axes.text(x, y, self.number(value), ha="center", va="center", fontsize=self.font, color=ink)
        if self.labelled and column.biases is not None and column.z is not None:
            for y, bias, z in zip(self.y[l], column.biases, column.z, strict=True):
                above, below = y + self.radius + 0.07, y - self.radius - 0.16
                axes.text(x, above, f"z = {self.number(z)}", ha="center", fontsize=8.5)
                axes.text(x, below, f"b = {self.number(bias)}", ha="center", fontsize=8.5, color=FAINT)

    def _pictures(self, axes: Axes, l: int, column: _Column) -> None:
        x, shape = self.x[l], np.array(column.values.shape[1:3])
        up, across = (0.39 if l else 0.55) * shape / shape.max()
        for y, picture in zip(self.y[l], column.values, strict=True):
            extent = (x - across, x + across, y - up, y + up)
            axes.imshow(picture, extent=extent, aspect="auto", interpolation="nearest", zorder=1)
            axes.add_artist(Rectangle(extent[::2], 2 * across, 2 * up, fill=False, color=FAINT, lw=0.6))


def _largest(arrays: list[Array]) -> float:
    return max((float(np.abs(np.nan_to_num(array)).max()) for array in arrays), default=0) or 1

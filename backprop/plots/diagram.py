"""A network's diagram, with one example's values going forward and its gradients coming back."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.insight.models import view_of
from backprop.insight.traces import Trace
from backprop.insight.views import View
from backprop.plots.style import FAINT, NEGATIVE, POSITIVE, SIGNED, new_figure, place, shortened
from backprop.plots.tiles import as_picture, as_signed

_MOST_LAYERS = 24
_MOST_UNITS, _UNITS_SHOWN, _MAPS_SHOWN = 10, 7, 5  # a larger layer shows only its first few
_WIDEST_LABELLED = 3  # in a network no wider, each weight has its number

_FORWARD = r"$z^{[l]} = w^{[l]}\, a^{[l-1]} + b^{[l]}$      $a^{[l]} = \phi(z^{[l]})$"
_BACKWARD = (
    r"$\delta^{[l]} = (w^{[l+1]})^T\, \delta^{[l+1]} \odot \phi\,\prime(z^{[l]})$      "
    r"$dw^{[l]} = \delta^{[l]}\, (a^{[l-1]})^T$"
)
_KEY = "Forward, the units show a and the lines w; backward, δ and dw. Blue is positive and orange negative."


class _Column(NamedTuple):
    """What is drawn of a layer: a number or a picture for each unit, and the weights that lead to them."""

    values: Array
    weights: Array | None
    biases: Array | None
    units: int
    caption: str


def network(model: Any, x: ArrayLike, y: ArrayLike) -> Figure:
    """One example in two diagrams: forward with `a`, `w` and `b`, and backward with `delta` and `dw`.

    A large layer shows its first few units, and a convolution its first few feature maps.
    """
    view = view_of(model)
    trace = view.trace(*view.one_example(x, y))
    if len(trace.layers) > _MOST_LAYERS:
        raise BackpropError(
            f"a diagram has room for {_MOST_LAYERS} layers, not {len(trace.layers)}; use gradient_flow"
        )
    forward, backward = (_columns(view, trace, back) for back in (False, True))
    sheet = _Sheet(forward)
    beside = 2 * sheet.width <= 14.5
    figure = new_figure(sheet.width * (1 + beside), sheet.height * (2 - beside) + 0.3, by_hand=True)
    right, below = sheet.width * beside, sheet.height * (not beside)
    first, second = place(figure, 0, 0.3 + below, right, 0), place(figure, right, 0.3, 0, below)

    p, target = trace.layers[-1].a[0].ravel(), trace.targets[0]
    names = view.class_names if view.classes == len(p) and view.info.class_names else [""] * len(p)
    answers = [f"{shortened(name, 13)}\ny = {wanted:.3g}".strip() for name, wanted in zip(names, target)]
    is_difference = np.allclose(trace.layers[-1].delta[0], p - target, atol=1e-6)
    errors = [f"= {_number(a)} − {wanted:.3g}" * is_difference for a, wanted in zip(p, target)]
    textbook = all(layer.is_plain for layer in trace.layers)
    there, back = (_FORWARD, _BACKWARD) if textbook else ("", "")
    sheet.draw(
        first, forward, answers, f"Forward: values, to a loss of {trace.loss:.3g}", there, backward=False
    )
    sheet.draw(second, backward, errors, "Backward: the loss's gradients", back, backward=True)
    figure.text(0.5, 0.1 / figure.get_figheight(), _KEY, ha="center", fontsize=9, color=FAINT)
    return figure


def _columns(view: View, trace: Trace, backward: bool) -> list[_Column]:
    inputs = trace.inputs[0]
    if view.image_shape:
        gradient = as_signed(trace.dx[0].reshape(view.image_shape).sum(axis=2))
        picture = gradient if backward else as_picture(trace.x[0].reshape(view.image_shape))
        columns = [
            _Column(picture[None], None, None, 1, "input\n" + "×".join(map(str, view.image_shape[:2])))
        ]
    else:
        columns = [_Column(_first(inputs.ravel()), None, None, inputs.size, "input")]
    for number, layer in enumerate(trace.layers, 1):
        is_output = number == len(trace.layers)
        values = (layer.delta if backward else layer.a if is_output else layer.activated)[0]
        w, b = (layer.dw, layer.db) if backward else (layer.w, layer.b)
        units, before, caption = len(w), columns[-1], f"layer {number}: {layer.activation}"
        if values.ndim == 3:
            maps = np.moveaxis(values, 2, 0)[:_MAPS_SHOWN]
            pictures = np.array([as_signed(each, np.quantile(np.abs(maps), 0.995)) for each in maps])
            columns.append(
                _Column(
                    pictures, None, None, units, f"{caption}\n{units} maps of {len(values)}×{values.shape[1]}"
                )
            )
            continue
        shown = _first(values.ravel())
        joins_units = before.values.ndim == 1 and w.shape == (values.size, before.units)
        weights = w[: len(shown), : len(before.values)] if joins_units else None
        caption += f"\n{len(shown)} of {values.size} units" * (len(shown) < values.size)
        columns.append(_Column(shown, weights, b, values.size, caption))
    return columns


def _first(values: Array) -> Array:
    return values if len(values) <= _MOST_UNITS else values[:_UNITS_SHOWN]


class _Sheet:
    """Where everything goes, in inches, which is the same for both diagrams."""

    def __init__(self, columns: list[_Column]) -> None:
        tallest = max(len(column.values) for column in columns)
        self.labelled = tallest <= _WIDEST_LABELLED and all(c.values.ndim == 1 for c in columns)
        gap, pitch, self.radius = (2.3, 1.15, 0.3) if self.labelled else (1.55, 0.5, 0.22)
        self.font = 10 if self.labelled else 7.5
        pitches = [pitch if column.values.ndim == 1 else 0.9 for column in columns]
        slots = [len(column.values) + 0.6 * (len(column.values) < column.units) for column in columns]
        tall = max(count * each for count, each in zip(slots, pitches))
        self.width, self.height = max(gap * (len(columns) - 1) + 2.1, 6.6), tall + 1.55
        left = (self.width - gap * (len(columns) - 1)) / 2 - 0.3
        self.x = left + gap * np.arange(len(columns))
        self.y = [
            0.55 + tall / 2 + each * ((count - 1) / 2 - np.arange(len(column.values)))
            for column, count, each in zip(columns, slots, pitches)
        ]

    def draw(
        self, axes: Axes, columns: list[_Column], notes: list[str], title: str, equation: str, backward: bool
    ) -> None:
        axes.set_axis_off()
        ends = [(self.x[0] - 0.3, self.height - 0.85), (self.x[-1] + 0.3, self.height - 0.85)]
        arrow = {"arrowstyle": "<|-" if backward else "-|>", "color": "0.25", "lw": 1.8, "mutation_scale": 18}
        axes.annotate("", ends[1], ends[0], arrowprops=arrow)
        middle = self.x.mean()
        axes.text(
            middle, self.height - (0.3 if equation else 0.65), title, ha="center", fontsize=13, weight="bold"
        )
        axes.text(middle, self.height - 0.65, equation, ha="center", fontsize=12)
        # Going back all layers share one scale, so that a vanishing gradient fades away.
        largest_value = _largest([column.values for column in columns[1:] if column.values.ndim == 1])
        largest_weight = _largest([column.weights for column in columns if column.weights is not None])
        for l, column in enumerate(columns):
            if l:
                self._lines(axes, l, column.weights, largest_weight)
            if column.values.ndim > 1:
                self._pictures(axes, l, column)
            elif backward and not l:  # the input has no delta, but each dw is a delta times one of these
                self._units(axes, l, column, None, "")
            else:
                largest = largest_value if backward else max(1, _largest([column.values]))
                self._units(axes, l, column, largest, "db" if backward else "b")
            if len(column.values) < column.units:
                below = 0.45 if column.values.ndim == 1 else 0.62
                axes.text(self.x[l], self.y[l][-1] - below, "⋮", ha="center", va="center", fontsize=14)
            axes.text(self.x[l], 0.45, column.caption, ha="center", va="top", fontsize=9.5)
        for y, note in zip(self.y[-1], notes):
            axes.text(self.x[-1] + self.radius + 0.08, y, note, va="center", fontsize=max(self.font, 8.5))
        axes.set(xlim=(0, self.width), ylim=(0, self.height))

    def _lines(self, axes: Axes, l: int, weights: Array | None, largest: float) -> None:
        lines = np.array(
            [[(self.x[l - 1], start), (self.x[l], end)] for end in self.y[l] for start in self.y[l - 1]]
        )
        if weights is None:  # too many to draw: each line stands for a bundle
            axes.add_collection(LineCollection(list(lines), colors="0.85", linewidths=0.7, zorder=0))
            return
        values = np.nan_to_num(weights.ravel())
        strength = np.minimum(np.abs(values) / largest, 1)
        colours = [POSITIVE if value > 0 else NEGATIVE if value < 0 else "0.7" for value in values]
        widths = 0.5 + strength * (4.5 if self.labelled else 2.5)
        bundle = LineCollection(list(lines), colors=colours, linewidths=widths, zorder=0)
        bundle.set_alpha(0.6 + 0.3 * strength if self.labelled else 0.12 + 0.8 * strength)
        axes.add_collection(bundle)
        if self.labelled:
            box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}
            for (start, end), value in zip(lines, weights.ravel()):
                x, y = start + 0.27 * (end - start)
                axes.text(x, y, _number(value), ha="center", va="center", fontsize=9.5, bbox=box)

    def _units(self, axes: Axes, l: int, column: _Column, largest: float | None, bias: str) -> None:
        for unit, (y, value) in enumerate(zip(self.y[l], column.values)):
            shade = SIGNED(0.5 + 0.3 * np.nan_to_num(value / largest)) if largest else "white"
            ink = "black" if largest else FAINT
            axes.add_artist(
                Circle((self.x[l], y), self.radius, facecolor=shade, edgecolor=ink, linewidth=0.9)
            )
            axes.text(self.x[l], y, _number(value), ha="center", va="center", fontsize=self.font, color=ink)
            if self.labelled and column.biases is not None:
                text = f"{bias} = {_number(column.biases[unit])}"
                axes.text(
                    self.x[l], y - self.radius - 0.05, text, ha="center", va="top", fontsize=8.5, color=FAINT
                )

    def _pictures(self, axes: Axes, l: int, column: _Column) -> None:
        x, reach = self.x[l], 0.39 if l else 0.55
        for y, picture in zip(self.y[l], column.values):
            across, up = reach * np.array(picture.shape[1::-1]) / max(picture.shape[:2])
            corners = (x - across, x + across, y - up, y + up)
            axes.imshow(picture, extent=corners, aspect="auto", interpolation="nearest", zorder=1)
            axes.fill(
                np.repeat(corners[:2], 2), [y - up, y + up, y + up, y - up], fill=False, color=FAINT, lw=0.6
            )


def _largest(arrays: list[Array]) -> float:
    return max((float(np.abs(np.nan_to_num(array)).max()) for array in arrays), default=0) or 1


def _number(value: float) -> str:
    """In five characters or so, to fit inside a unit."""
    size = abs(value)
    text = (
        f"{value + 0.0:.3g}"
        if size >= 10
        else f"{round(value, 2) + 0.0:g}"
        if size >= 0.02
        else f"{value:.3f}"
    )
    if size < 0.001 or size >= 1000:
        text = re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.0e}") if value else "0"
    return text.replace("-", "−")

"""Axes, ticks and legends for sweep figures, legible at half a page's width."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from backprop.plots.style import SLANTED, new_figure, plain, tidy
from backprop.sweeps.values import format_value

SIZE = 3.4, 2.4  # inches
MOST_CELLS = 20  # along each side of a heat map
_LABELS = {
    "val_accuracy": "validation accuracy (%)",
    "val_loss": "validation loss",
    "accuracy": "training accuracy (%)",
    "loss": "training loss",
    "hidden": "hidden layers",
}
_LETTERS = 46  # that fit across a figure
_LETTER_WIDTH = 0.07  # inches, in a tick's label


def small_figure(x: str, y: str, size: tuple[float, float] = SIZE) -> tuple[Figure, Axes]:
    figure = new_figure(*size)
    axes = tidy(figure.add_subplot(), label_of(x), label_of(y))
    axes.tick_params(labelsize=8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set_fontsize(9)
    return figure, axes


def number_axis(axes: Axes, values: Sequence[float]) -> None:
    """Values that spread by factors get a log scale."""
    low, high = min(values), max(values)
    if low > 0 and high >= 10 * low:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlim(low / (high / low) ** 0.05, high * (high / low) ** 0.05)
    if len(values) <= 9:
        axes.set_xticks(values)
        along = np.sort(np.log(values) if axes.get_xscale() == "log" else values)
        widest = max(len(f"{value:g}") for value in values) * _LETTER_WIDTH
        if len(values) > 1 and 2.4 * np.diff(along).min() < widest * np.ptp(along):
            axes.tick_params("x", labelrotation=60)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def name_ticks(axis: Axis, values: Sequence[Any], inches: float = 2.7) -> None:
    """A label at 0, 1, 2 ... Along an x axis of this length, they slant if they would touch."""
    step = 1 + (len(values) - 1) // MOST_CELLS
    texts = [text_of(value) for value in values[::step]]
    crowded = isinstance(axis, XAxis) and len(texts) * (1 + max(map(len, texts))) * _LETTER_WIDTH > inches
    axis.set_ticks(range(0, len(values), step), texts, **(SLANTED if crowded else {}))


def add_legend(axes: Axes, title: str) -> None:
    """Above the axes, where it hides nothing. The figure grows if it takes more than two lines."""
    labels, heading = axes.get_legend_handles_labels()[1], textwrap.wrap(plain(title), _LETTERS)
    if not labels:
        axes.set_title("\n".join(heading), size=8)
        return
    columns = max(1, _LETTERS // (3 + max(map(len, labels))))
    lines = len(heading) + math.ceil(len(labels) / columns)
    figure: Any = axes.figure
    figure.set_figheight(SIZE[1] + 0.14 * max(lines - 2, 0))
    text: dict[str, Any] = {"title": "\n".join(heading), "fontsize": 8, "title_fontsize": 8}
    tight: dict[str, Any] = {
        "labelspacing": 0.2,
        "columnspacing": 0.8,
        "handlelength": 1.5,
        "handletextpad": 0.4,
    }
    axes.legend(
        loc="lower center",
        bbox_to_anchor=(0.46, 1),
        ncols=columns,
        frameon=False,
        borderpad=0,
        **text,
        **tight,
    )


def label_of(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").strip())


def text_of(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else format_value(value)

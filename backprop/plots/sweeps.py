"""Figures of a sweep, legible at half a page's width. Bars and bands are 95% intervals over seeds."""

from __future__ import annotations

import itertools
import math
import os
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from backprop.errors import BackpropError
from backprop.plots.style import COLOURS, new_figure, plain, save, tidy
from backprop.settings import Settings, format_setting

if TYPE_CHECKING:
    from backprop.sweeps.results import Results, Summary

SIZE = 3.4, 2.4  # inches
DPI = 250
MOST_CURVES = 6
MOST_CELLS = 20  # along each side of a heat map

_LABELS = {
    "val_accuracy": "validation accuracy (%)",
    "val_loss": "validation loss",
    "accuracy": "training accuracy (%)",
    "loss": "training loss",
    "hidden": "hidden layers",
}
_MARKERS = "os^Dv<>p"
_MOST_JOINED = 15  # more points than this are likely to be random draws
_LETTERS = 46  # that fit across a figure


def save_plots(results: Results, folder: str | os.PathLike[str]) -> None:
    """Write `curves.png`, each `factor-NAME.png`, and `heat-NAME-NAME.png` for each pair on a grid."""
    names = [setting.name for setting in fields(Settings)]
    for stem in [f"factor-{x}" for x in names] + [f"heat-{x}-{y}" for x in names for y in names]:
        Path(folder, f"{stem}.png").unlink(missing_ok=True)  # an earlier sweep's would mislead
    counts = {name: len(results.best_by(name)) for name in results.varied}
    pairs = [
        (x, y)
        for x, y in itertools.combinations(results.varied, 2)
        if all(1 < counts[name] <= MOST_CELLS for name in (x, y))
        and 2 * len(results.best_by(x, y)) > counts[x] * counts[y]
    ]
    for x, y in pairs:
        save(heat_map(results, x, y), Path(folder, f"heat-{x}-{y}.png"), DPI)
    for name in results.varied:
        save(factor_plot(results, name), Path(folder, f"factor-{name}.png"), DPI)
    save(learning_curves(results), Path(folder, "curves.png"), DPI)


def factor_plot(results: Results, name: str) -> Figure:
    """The validation score for each value of one setting.

    A second factor with few values gets a line for each. Otherwise, each value has the rest at their best.
    """
    others = [other for other in results.varied if other != name]
    if len(others) == 1 and len(results.best_by(*others)) <= MOST_CURVES:
        series: dict[str, dict[Any, Summary]] = {}
        for summary in results.best_by(*others, name):
            series.setdefault(_text(summary.values[others[0]]), {})[summary.values[name]] = summary
        return error_bars(series, name, title=_label(others[0]))
    tuned = f"each at its best {' and '.join(map(_label, others))}" if others else ""
    return error_bars({"": {s.values[name]: s for s in results.best_by(name)}}, name, title=tuned)


def learning_curves(results: Results, score: str | None = None) -> Figure:
    """A score after each epoch, for the best few settings."""
    shown = sorted((s for s in results.ranked[:MOST_CURVES] if s.ok), key=lambda s: list(s.values.values()))
    lines = {", ".join(map(_text, summary.values.values())): summary for summary in shown}
    return bands(lines, score or results.metric, title=", ".join(map(_label, results.varied)))


def error_bars(series: Mapping[str, Mapping[Any, Summary]], name: str, title: str = "") -> Figure:
    """A line for each label, through a setting for each value of `name`. A cross marks divergence."""
    metric = next(summary.metric for points in series.values() for summary in points.values())
    values = list(dict.fromkeys(value for points in series.values() for value in points))
    numeric = all(type(value) in (int, float) for value in values)
    if all(isinstance(value, tuple) for value in values):
        values.sort(key=lambda sizes: (len(sizes), sizes))
    place = {value: value if numeric else index for index, value in enumerate(values)}
    figure, axes = _small(name, metric)
    crosses = []
    for (label, points), colour, marker in zip(
        series.items(), itertools.cycle(COLOURS), _MARKERS * len(series)
    ):
        x = np.array([place[value] for value in points], float)
        mean, margin = _shown([summary.final() for summary in points.values()], metric)
        diverged = np.array([summary.diverged > 0 for summary in points.values()])
        mean[diverged] = np.nan
        style = marker + ("-" if numeric and len(x) <= _MOST_JOINED else "")
        axes.errorbar(x, mean, margin, fmt=style, color=colour, ms=3, lw=1, capsize=2, label=plain(label))
        crosses += list(x[diverged])
    if crosses:
        axes.plot(
            crosses, [0.03] * len(crosses), "kx", ms=4, transform=axes.get_xaxis_transform(), label="diverged"
        )
    if numeric:
        _number_axis(axes, values)
    else:
        _name_ticks(axes.xaxis, values, crowded=len(values) * max(len(_text(v)) for v in values) > 36)
        axes.set_xlim(-0.5, len(values) - 0.5)
    _limit(axes, metric)
    _legend(axes, title)
    return figure


def bands(
    lines: Mapping[str, Summary],
    score: str,
    *,
    title: str = "",
    training: bool = False,
) -> Figure:
    """A learning curve for each label. With `training`, the same score on the training rows is dashed."""
    plain_score = score.removeprefix("val_")
    figure, axes = _small("epoch", score)
    for (label, summary), colour, marker in zip(
        lines.items(), itertools.cycle(COLOURS), _MARKERS * len(lines)
    ):
        styles = {score: {"label": plain(label), "marker": marker}}
        if training:
            styles[plain_score] = {"linestyle": "--"}
        for name, style in styles.items():
            mean, margin = _shown(summary.curve(name), name)
            epochs = np.arange(1, len(mean) + 1)
            look: dict[str, Any] = {"color": colour, "lw": 1, "ms": 2.5, **style}
            axes.plot(epochs, mean, markevery=1 + len(mean) // 12, **look)
            axes.fill_between(epochs, mean - margin, mean + margin, color=colour, alpha=0.18, lw=0)
    if training:
        axes.yaxis.label.set_text(_label(score).removeprefix("validation "))
        title = f"{title} (solid: validation; dashed: training)".lstrip()
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    _limit(axes, score)
    _legend(axes, title)
    return figure


def heat_map(results: Results, x: str, y: str) -> Figure:
    """The mean validation score of each pair of values. Each row's best is bold; a cross is divergence."""
    columns, rows = ([summary.values[name] for summary in results.best_by(name)] for name in (x, y))
    if max(len(columns), len(rows)) > MOST_CELLS:
        raise BackpropError(f"a heat map shows up to {MOST_CELLS} values a side; use factor_plot")
    cells = {(rows.index(s.values[y]), columns.index(s.values[x])): s for s in results.best_by(x, y)}
    grid = np.full((len(rows), len(columns)), np.nan)
    for cell, summary in cells.items():
        if not summary.diverged:
            grid[cell] = _shown([summary.final()], results.metric)[0][0]
    sign = 1 if results.metric == "val_accuracy" else -1
    merit = sign * grid
    # The worst quarter share one colour, or a few failures would flatten the differences that matter.
    worst, best = np.nanpercentile(merit, [25, 100]) if np.isfinite(merit).any() else (0, 1)

    figure, axes = _small(
        x, y, (max(SIZE[0], 0.3 * len(columns) + 0.6), max(SIZE[1], 0.17 * len(rows) + 0.8))
    )
    axes.imshow(merit, cmap="viridis", vmin=worst, vmax=best, origin="lower", aspect="auto")
    for (row, column), summary in cells.items():
        text = "×" if summary.diverged else format(grid[row, column], ".1f" if sign > 0 else ".3g")
        dark = merit[row, column] <= (worst + best) / 2
        weight = "bold" if not summary.diverged and merit[row, column] == np.nanmax(merit[row]) else "normal"
        colour = "white" if dark else "black"
        axes.text(column, row, text, ha="center", va="center", size=7, color=colour, weight=weight)
    axes.grid(False)
    axes.set_title(_label(results.metric), size=8, pad=3)
    _name_ticks(axes.xaxis, columns, crowded=len(columns) * max(len(_text(v)) for v in columns) > 36)
    _name_ticks(axes.yaxis, rows, crowded=False)
    return figure


def _small(x: str, y: str, size: tuple[float, float] = SIZE) -> tuple[Figure, Axes]:
    figure = new_figure(*size)
    axes = tidy(figure.add_subplot(), _label(x), _label(y))
    axes.tick_params(labelsize=8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set_fontsize(9)
    return figure, axes


def _shown(estimates: Sequence[Any], score: str) -> Any:
    """(means, margins), with accuracies in percent."""
    return np.array(estimates, float).reshape(-1, 2).T * (100 if score.endswith("accuracy") else 1)


def _number_axis(axes: Axes, values: Sequence[float]) -> None:
    """Values that spread by factors get a log scale."""
    low, high = min(values), max(values)
    if low > 0 and high >= 10 * low:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlim(low / (high / low) ** 0.05, high * (high / low) ** 0.05)
    if len(values) <= 9:
        axes.set_xticks(values)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def _name_ticks(axis: Axis, values: Sequence[Any], crowded: bool) -> None:
    step = 1 + (len(values) - 1) // MOST_CELLS
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(0, len(values), step), [_text(value) for value in values[::step]], **slant)


def _limit(axes: Axes, score: str) -> None:
    """An interval from a few seeds can reach beyond what a score can be."""
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, 0), min(high, 101) if "accuracy" in score else high)


def _legend(axes: Axes, title: str) -> None:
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


def _label(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " "))


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else format_setting(value)

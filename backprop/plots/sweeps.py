"""Figures of a sweep. Each shows the runs themselves beside their mean."""

import itertools
import math
import os
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.collections import LineCollection
from matplotlib.colors import FuncNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from backprop.errors import BackpropError, plural
from backprop.plots.style import ABOVE, COLOURS, SLANTED, new_figure, plain, save, tidy
from backprop.sweeps.files import Outputs
from backprop.sweeps.results import FEWEST_SEEDS, Results, Summary
from backprop.sweeps.values import format_value, in_order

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
DPI = 250
MOST_CURVES = 6

_LOOKS = list(zip(COLOURS, "os^Dv<>p", strict=False))  # a colour and a marker for each line
_MOST_JOINED = 15  # more points than this are likely to be random draws


def save_plots(results: Results, folder: str | os.PathLike[str]) -> None:
    """Write `curves.png`, each `factor-NAME.png`, and `heat-NAME-NAME.png` for each pair on a grid."""
    counts = {name: len(results.best_by(name)) for name in results.varied}
    pairs = [
        (x, y)
        for x, y in itertools.combinations(results.varied, 2)
        if all(1 < counts[name] <= MOST_CELLS for name in (x, y))
        and 2 * len(results.best_by(x, y)) > counts[x] * counts[y]
    ]
    outputs = Outputs(Path(folder))

    def write(name: str, figure: Figure) -> None:
        with outputs.writing(f"{name}.png") as path:
            save(figure, path, DPI)

    for x, y in pairs:
        write(f"heat-{x}-{y}", heat_map(results, x, y))
    for name in results.varied:
        write(f"factor-{name}", factor_plot(results, name))
    write("curves", learning_curves(results))


def factor_plot(results: Results, name: str) -> Figure:
    """The validation score for each value of one setting.

    A second factor with few values gets a line for each. Otherwise, each value has the rest at their best.
    """
    others = [other for other in results.varied if other != name]
    at_best_rate = results.best_rate and name != "learning_rate"
    if len(others) == 1 and not at_best_rate and len(results.best_by(*others)) <= MOST_CURVES:
        series: dict[str, dict[Any, Summary]] = {}
        for summary in results.best_by(*others, name):
            series.setdefault(text_of(summary.values[others[0]]), {})[summary.values[name]] = summary
        return error_bars(series, name, title=label_of(others[0]))
    tuned = f"each at its best {' and '.join(map(label_of, others))}" if others else ""
    return error_bars({"": {s.values[name]: s for s in results.best_by(name)}}, name, title=tuned)


def learning_curves(results: Results, score: str | None = None) -> Figure:
    """A score after each epoch, for the best few settings."""
    best = (results.tuned if results.best_rate else results.ranked)[:MOST_CURVES]
    shown = sorted((s for s in best if s.ok), key=lambda s: list(map(in_order, s.values.values())))
    lines = {", ".join(map(text_of, summary.values.values())): summary for summary in shown}
    return bands(lines, score or results.metric, title=", ".join(map(label_of, results.varied)))


def error_bars(series: Mapping[str, Mapping[Any, Summary]], name: str, title: str = "") -> Figure:
    """A line for each label, through a setting for each value of `name`.

    Dots are the runs, and a cross marks divergence. Given enough seeds, bars are 95% intervals of the mean.
    """
    metric = next(summary.metric for points in series.values() for summary in points.values())
    values = list(dict.fromkeys(value for points in series.values() for value in points))
    numeric = all(type(value) in (int, float) for value in values)
    if all(isinstance(value, tuple) for value in values):
        values.sort(key=lambda sizes: (len(sizes), sizes))
    place = {value: value if numeric else index for index, value in enumerate(values)}
    figure, axes = small_figure(name, metric)
    crosses = []
    for (label, points), (colour, marker) in zip(series.items(), itertools.cycle(_LOOKS), strict=False):
        x = np.array([place[value] for value in points], float)
        mean, margin = _shown([summary.final() for summary in points.values()], metric)
        diverged = np.array([summary.diverged > 0 for summary in points.values()])
        mean[diverged] = np.nan
        style = marker + ("-" if numeric and len(x) <= _MOST_JOINED else "")
        axes.plot(x, mean, style, color=colour, ms=3.5, lw=1, label=plain(label))
        runs = [(place[value], score) for value, summary in points.items() for score in summary.scores()]
        at, scores = np.reshape(runs, (-1, 2)).T
        axes.scatter(at, scores * _unit(metric), s=6, color=colour, alpha=0.45, lw=0)
        margin[[len(summary.ok) < FEWEST_SEEDS for summary in points.values()]] = np.nan
        lowest, highest = (0, 100) if _unit(metric) > 1 else (0, np.inf)  # a score cannot lie beyond these
        axes.vlines(x, *np.clip([mean - margin, mean + margin], lowest, highest), color=colour, lw=0.7)
        crosses += list(x[diverged])
    low, high = axes.get_ylim()
    axes.set_ylim(low - 0.06 * (high - low) * bool(crosses), high)
    if crosses:
        along_the_foot = axes.get_xaxis_transform()
        axes.plot(crosses, [0.03] * len(crosses), "kx", ms=4, transform=along_the_foot, label="diverged")
    if numeric:
        number_axis(axes, values)
    else:
        name_ticks(axes.xaxis, values)
        axes.set_xlim(-0.5, len(values) - 0.5)
    _say_if_few_seeds(axes, [summary for points in series.values() for summary in points.values()])
    add_legend(axes, title)
    return figure


def bands(lines: Mapping[str, Summary], score: str, *, title: str = "", training: bool = False) -> Figure:
    """A mean learning curve for each label, amid the faint curves of its runs.

    With `training`, the mean of the same score on the training rows is dashed.
    """
    plain_score = score.removeprefix("val_")
    figure, axes = small_figure("epoch", score)
    for (label, summary), (colour, marker) in zip(lines.items(), itertools.cycle(_LOOKS), strict=False):
        styles = {score: {"label": plain(label), "marker": marker}}
        if training:
            styles[plain_score] = {"linestyle": "--"}
        for name, style in styles.items():
            mean = _shown(summary.curve(name), name)[0]
            epochs = summary.ok[0].epochs if summary.ok else ()
            look: dict[str, Any] = {"color": colour, "lw": 1, "ms": 2.5, **style}
            axes.plot(epochs, mean, markevery=1 + len(mean) // 12, **look)
        for run in summary.ok if len(summary.ok) > 1 else ():
            curve = np.column_stack([epochs, np.multiply(run.curves[score], _unit(score))])
            axes.add_collection(LineCollection([curve], color=colour, alpha=0.35, lw=0.5))
    axes.autoscale_view()
    if training:
        axes.yaxis.label.set_text(label_of(score).removeprefix("validation "))
        title = f"{title} (solid: validation; dashed: training)".lstrip()
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    _say_if_few_seeds(axes, list(lines.values()))
    add_legend(axes, title)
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
    # Colours go by distance from the best, on a log scale: near misses differ, and so do failures.
    found = merit[np.isfinite(merit)] if np.isfinite(merit).any() else np.zeros(1)
    best, worst = found.max(), found.min()
    near = max(best - np.median(found), (best - worst) / 100) / 2 or 1.0

    def stretch(score: Any) -> Any:
        return -sign * np.arcsinh((best - sign * score) / near)

    def unstretch(place: Any) -> Any:
        return sign * (best - near * np.sinh(-sign * place))

    low, high = sorted([sign * best, sign * min(worst, best - near)])
    norm = FuncNorm((stretch, unstretch), low, high)
    colours = colormaps["viridis" if sign > 0 else "viridis_r"]
    width = max(SIZE[0], 0.27 * len(columns) + 1.1)
    figure, axes = small_figure(x, y, (width, max(SIZE[1], 0.17 * len(rows) + 0.9)))
    image = axes.imshow(grid, colours, norm, origin="lower", aspect="auto")
    for (row, column), summary in cells.items():
        text = "×" if summary.diverged else format(grid[row, column], ".1f" if sign > 0 else ".3g")
        dark = not summary.diverged and colours(norm(grid[row, column]))[1] < 0.6  # by its green
        weight = "bold" if not summary.diverged and merit[row, column] == np.nanmax(merit[row]) else "normal"
        colour = "white" if dark else "black"
        axes.text(column, row, text, ha="center", va="center", size=6.5, color=colour, weight=weight)
    ticks = unstretch(np.linspace(stretch(low), stretch(high), 5))
    bar = figure.colorbar(image, ax=axes, pad=0.02, aspect=25)
    bar.set_ticks(ticks.clip(low, high).tolist(), labels=[f"{tick:.3g}" for tick in ticks], size=7)
    axes.grid(False)
    axes.set_title(f"{label_of(results.metric)}; log scale of the gap to the best", size=6.5, pad=3)
    name_ticks(axes.xaxis, columns, width - 1.2)
    name_ticks(axes.yaxis, rows)
    return figure


def _say_if_few_seeds(axes: Axes, summaries: Sequence[Summary]) -> None:
    seeds = max((len(summary.ok) + summary.diverged for summary in summaries), default=FEWEST_SEEDS)
    if seeds < FEWEST_SEEDS:
        axes.set_xlabel(f"{axes.get_xlabel()}  (only {plural(seeds, 'seed')})")


def _unit(score: str) -> int:
    """Accuracies are shown in percent."""
    return 100 if score.endswith("accuracy") else 1


def _shown(estimates: Sequence[Any], score: str) -> Any:
    """(means, margins)"""
    return np.array(estimates, float).reshape(-1, 2).T * _unit(score)


# Axes, ticks and legends that are legible at half a page's width.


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
    tight: dict[str, Any] = {"labelspacing": 0.2, "columnspacing": 0.8, "borderpad": 0}
    axes.legend(bbox_to_anchor=(0.46, 1), ncols=columns, **text, **tight, **ABOVE)


def label_of(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").strip())


def text_of(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else format_value(value)

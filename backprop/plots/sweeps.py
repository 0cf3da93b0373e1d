"""Figures of a sweep. Bars and bands are 95% intervals over seeds."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from backprop.errors import BackpropError
from backprop.plots.half_page import (
    MOST_CELLS,
    SIZE,
    add_legend,
    label_of,
    limit_scores,
    name_ticks,
    number_axis,
    small_figure,
    text_of,
)
from backprop.plots.style import COLOURS, plain, save
from backprop.sweeps.results import Results, Summary
from backprop.workflows.settings import Settings

DPI = 250
MOST_CURVES = 6

_MARKERS = "os^Dv<>p"
_MOST_JOINED = 15  # more points than this are likely to be random draws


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
            series.setdefault(text_of(summary.values[others[0]]), {})[summary.values[name]] = summary
        return error_bars(series, name, title=label_of(others[0]))
    tuned = f"each at its best {' and '.join(map(label_of, others))}" if others else ""
    return error_bars({"": {s.values[name]: s for s in results.best_by(name)}}, name, title=tuned)


def learning_curves(results: Results, score: str | None = None) -> Figure:
    """A score after each epoch, for the best few settings."""
    shown = sorted((s for s in results.ranked[:MOST_CURVES] if s.ok), key=lambda s: list(s.values.values()))
    lines = {", ".join(map(text_of, summary.values.values())): summary for summary in shown}
    return bands(lines, score or results.metric, title=", ".join(map(label_of, results.varied)))


def error_bars(series: Mapping[str, Mapping[Any, Summary]], name: str, title: str = "") -> Figure:
    """A line for each label, through a setting for each value of `name`. A cross marks divergence."""
    metric = next(summary.metric for points in series.values() for summary in points.values())
    values = list(dict.fromkeys(value for points in series.values() for value in points))
    numeric = all(type(value) in (int, float) for value in values)
    if all(isinstance(value, tuple) for value in values):
        values.sort(key=lambda sizes: (len(sizes), sizes))
    place = {value: value if numeric else index for index, value in enumerate(values)}
    figure, axes = small_figure(name, metric)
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
        number_axis(axes, values)
    else:
        name_ticks(axes.xaxis, values)
        axes.set_xlim(-0.5, len(values) - 0.5)
    limit_scores(axes, metric)
    add_legend(axes, title)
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
    figure, axes = small_figure("epoch", score)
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
        axes.yaxis.label.set_text(label_of(score).removeprefix("validation "))
        title = f"{title} (solid: validation; dashed: training)".lstrip()
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    limit_scores(axes, score)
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
    # The worst quarter share one colour, or a few failures would flatten the differences that matter.
    worst, best = np.nanpercentile(merit, [25, 100]) if np.isfinite(merit).any() else (0, 1)

    figure, axes = small_figure(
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
    axes.set_title(label_of(results.metric), size=8, pad=3)
    name_ticks(axes.xaxis, columns)
    name_ticks(axes.yaxis, rows)
    return figure


def _shown(estimates: Sequence[Any], score: str) -> Any:
    """(means, margins), with accuracies in percent."""
    return np.array(estimates, float).reshape(-1, 2).T * (100 if score.endswith("accuracy") else 1)

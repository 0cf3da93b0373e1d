"""A score in words: its margin, what it was measured on, and what simpler models would get."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.metrics import confusion
from backprop.io.text import aligned

# The rows' own scatter is not all the doubt: the folds' models share rows, and differ from the one that is
# saved. benchmarks/margins.py measures how often a margin this much wider covers the truth.
CROSS_VALIDATED = 1.3


def score(predicted: Array, y: Array, classifies: bool, within: Array | None = None) -> float:
    """The accuracy, or R2."""
    return float(np.mean(predicted == y)) if classifies else _errors(predicted, y, within)["R2"][0]


def margin(terms: Array, groups: Array | None = None) -> float:
    """Half the width of a 95% interval for the mean of `terms`. Rows of one group count as one draw."""
    group = np.arange(len(terms)) if groups is None else np.unique(groups, return_inverse=True)[1]
    totals = np.bincount(group, terms - terms.mean())
    if (count := len(totals)) < 2:
        return math.inf
    return t_quantile(min(count - 1, 1000)) * math.sqrt(np.sum(totals**2) * count / (count - 1)) / len(terms)


class Scored(NamedTuple):
    """Predictions beside the truth. `names` are the classes', or None for regression."""

    predicted: Array
    y: Array
    names: Sequence[str] | None
    groups: Array | None = None  # rows that share a number here count as one draw
    in_stretches: bool = False  # if new rows will come as one stretch, R2 is against the spread within each
    linear: Array | None = None  # a linear model's predictions, where these are cross-validated

    def report(self, part: str, about: str, training_y: Array | None = None) -> list[str]:
        """Lines that end like `test accuracy: 0.8650`. The baseline goes by `training_y`, or else by y."""
        predicted, y, names, groups = self.predicted, np.asarray(self.y), self.names, self.groups
        within = groups if self.in_stretches else None
        widening = 1 if self.linear is None else CROSS_VALIDATED
        usual, lines = y if training_y is None else np.asarray(training_y), []
        if names is None:
            mean, errors = float(np.sum(usual / len(usual))), _errors(predicted, y, within)
            (rmse, _), _, (r2, _) = _errors(np.full(len(y), mean), y, within).values()
            baseline = f"always the mean ({mean:.6g}): RMSE {rmse:.6g}, R2 {_share(r2)}"
            figures = {name: _share(x) if name == "R2" else f"{x:.6g}" for name, (x, _) in errors.items()}
            margins = {name: widening * k * margin(t, groups) for name, (_, (k, t)) in errors.items()}
            known = [name for name in reversed(margins) if figures[name] != "undefined"]
            doubt = ", ".join(f"+- {float(f'{margins[name]:.2g}'):g} in {name}" for name in known)
            about += "; R2 is within each stretch" * self.in_stretches
        else:
            commonest = int(np.bincount(usual).argmax())
            lines = _class_table(names, predicted.astype(int), y)
            baseline = f"always {names[commonest]!r}: {np.mean(y == commonest):.4f}"
            figures = {"accuracy": _share(score(predicted, y, True))}
            # Even where every row is right, three more wrong ones would have been no surprise.
            width = math.hypot(widening * margin(1.0 * (predicted == y), groups), 3 / len(y))
            doubt = f"+- {min(width, 1):.2g}"
        is_one_draw = len(y if groups is None else np.unique(groups)) < 2
        lines.append(f"no margin from one draw, {about}" if is_one_draw else f"{doubt} (95%), {about}")
        if self.linear is not None:
            simple = score(self.linear, y, bool(names), within)
            lines.append(f"a linear model: {'accuracy' if names else 'R2'} {_share(simple)}")
        lines.append(f"baseline, {baseline}")
        return lines + [f"{part} {name}: {value}".lstrip() for name, value in figures.items()]


def _share(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.4f}"


def _errors(predicted: Array, y: Array, within: Array | None) -> dict[str, tuple[float, tuple[float, Array]]]:
    """Each figure; and a size and a term for each row, such that the figure varies as size * their mean."""
    unit = max(np.abs(y).max(), np.abs(predicted).max()) or 1.0  # so that squares stay in range
    part = np.zeros(len(y), int) if within is None else np.unique(within, return_inverse=True)[1]
    means = np.bincount(part, y / unit) / np.bincount(part)
    errors, spread = (predicted / unit - y / unit) ** 2, (y / unit - means[part]) ** 2
    squared, variance = errors.mean(), spread.mean() if y.min() < y.max() and spread.any() else math.nan
    return {
        "RMSE": (unit * math.sqrt(squared), (unit / (2 * math.sqrt(squared) or 1), errors)),
        "MAE": (unit * np.sqrt(errors).mean(), (unit, np.sqrt(errors))),
        "R2": (1 - squared / variance, (1 / variance, errors - squared / variance * spread)),
    }


def _class_table(names: Sequence[str], predicted: Array, y: Array) -> list[str]:
    """Precision is the share of a class's predictions that are right; recall, the share of its rows found."""
    counts = confusion(y, predicted, len(names))
    actual, claimed, right = counts.sum(axis=1), counts.sum(axis=0), counts.diagonal()
    table = [["class", "rows", "precision", "recall", "F1"]]
    for name, rows, claims, hits in zip(names, actual, claimed, right, strict=True):
        shares = (f"{hits / total:.4f}" if total else "-" for total in (claims, rows, (claims + rows) / 2))
        table.append([name, str(rows), *shares])
    return aligned(table, "<>")


@functools.cache
def t_quantile(freedom: int) -> float:
    """The t within which 95% of Student's distribution lies. If t = √ν tan θ, θ's density ∝ cos(θ)^(ν-1)."""
    angles = np.linspace(0, math.pi / 2, 20_001)
    area = np.cumsum(np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * area[-1], area, angles[1:]))

"""How training went, which classes a network confuses, and which columns it relies on."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from backprop.engine.arrays import as_numbers
from backprop.engine.callbacks import History
from backprop.engine.metrics import confusion
from backprop.errors import BackpropError
from backprop.io.features import MAX_CLASSES
from backprop.plots.style import ABOVE, COLOURS, FAINT, SLANTED, new_figure, place, shortened, tidy

_SETS = {"": "training", "val_": "validation", "test_": "test"}
_PANEL = 3.7  # inches
_MOST_NUMBERED_CLASSES = 15
_MOST_NAMED_CLASSES = 50
_LONGEST_NAME = 24
_MOST_BARS = 20


def training_panel(
    history: History | Mapping[str, Sequence[float]],
    activations: Sequence[ArrayLike] = (),
    figure: Figure | None = None,
    *,
    classes: int | None = None,
) -> Figure:
    """Accuracy and loss by epoch, either side of a violin for each layer of `activations` (`bp.batch_a`).

    `history` may be your own lists, such as `{"loss": [...], "test_accuracy": [...]}`. A dashed line marks
    chance, which is an even guess among the `classes`; the history or the activations usually tell them.
    """
    if not isinstance(history, (History, Mapping)):
        raise BackpropError(f"training_panel takes what sgd or fit returns, not a {type(history).__name__}")
    classes = classes or (np.size(activations[-1]) if len(activations) else getattr(history, "classes", None))
    curves = {
        name: {label: history[prefix + name] for prefix, label in _SETS.items() if prefix + name in history}
        for name in ("accuracy", "loss")
    }
    panels = ["accuracy"] * bool(curves["accuracy"]) + ["activations"] * bool(len(activations)) + ["loss"]
    figure = new_figure(_PANEL * len(panels), 3.5, figure, by_hand=True)
    width = figure.get_figwidth() / len(panels)  # a window may have been resized
    for before, name in enumerate(panels):
        axes = place(figure, width * before + 0.75, 0.55, width * (len(panels) - before - 1) + 0.15, 0.3)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        if name == "activations":
            _violins(axes, activations)
        else:
            chance = None if not classes else 1 / classes if name == "accuracy" else math.log(classes)
            _curves(axes, name, curves[name], chance)
    return figure


def _curves(axes: Axes, name: str, curves: Mapping[str, Sequence[float]], chance: float | None) -> None:
    tidy(axes, "epoch", name)
    for label, curve in curves.items():
        axes.plot(range(1, len(curve) + 1), curve, marker="o" * (len(curve) < 15), markersize=4, label=label)
    if chance is not None:
        axes.axhline(chance, color=FAINT, linestyle="--", linewidth=1, label="chance")
    # From zero, so that a run which learns nothing looks flat, and its noise is not magnified.
    low, high = axes.dataLim.intervaly if axes.lines else (0, 1)
    axes.set_ylim(min(0, low), 1.02 if name == "accuracy" and high <= 1 else max(1.1 * high, 0) or 1)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if axes.lines:
        axes.legend(bbox_to_anchor=(0.5, 1), ncols=4, borderaxespad=0, columnspacing=1, fontsize=9, **ABOVE)


def _violins(axes: Axes, activations: Sequence[ArrayLike]) -> None:
    tidy(axes, "layer", "mean activation in the last batch")
    for layer, values in enumerate(map(np.ravel, activations)):
        if np.ptp(values) > 1e-12:  # a density needs some spread
            violin: Any = axes.violinplot(values, [layer], widths=0.8, showextrema=False)
            violin["bodies"][0].set(color=COLOURS[0], alpha=0.5)
        axes.plot(layer, np.median(values), "_", color="black")


def confusion_matrix(
    truth: ArrayLike, predicted: ArrayLike, class_names: Sequence[str] | None = None
) -> Figure:
    """How often each true class (row) was taken for each class (column). Both are class numbers."""
    given = as_numbers("truth", truth).ravel(), as_numbers("predicted", predicted).ravel()
    if given[0].size != given[1].size or not given[0].size:
        raise BackpropError(f"there are {given[0].size} true classes and {given[1].size} predictions")
    class_names = None if class_names is None else list(class_names)
    both = np.stack(given).astype(float)
    most = len(class_names) if class_names else MAX_CLASSES
    if not np.isin(both, np.arange(most)).all():
        raise BackpropError(f"classes must be whole numbers from 0 to {most - 1}")
    classes = len(class_names) if class_names else int(both.max()) + 1
    counts = confusion(both[0].astype(int), both[1].astype(int), classes)

    named = classes <= _MOST_NAMED_CLASSES
    names = [shortened(str(name), _LONGEST_NAME) for name in class_names or range(classes)]
    room = 0.085 * max(map(len, names))  # inches
    side = max(4.2, 0.16 * classes * named)
    left, bottom = 0.5 + room, 0.6 + 0.71 * room
    figure = new_figure(left + side + 0.15, bottom + side + 0.15, by_hand=True)
    axes = place(figure, left, bottom, 0.15, 0.15)
    shade = np.sqrt(counts / counts.max())  # the root keeps the few mistakes visible beside the diagonal
    axes.imshow(colormaps["Blues"](shade, bytes=True))
    axes.set(xlabel="predicted class", ylabel="true class")
    if named:
        axes.set_xticks(range(classes), names, **(SLANTED if room > 0.3 else {}))
        axes.set_yticks(range(classes), names)
    if classes <= _MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(counts).tolist():
            colour = "white" if shade[row, column] > 0.6 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    return figure


def importances(falls: Mapping[str, float], measure: str) -> Figure:
    """A bar for each of a table's columns that matter most: how far the `measure` falls if it is shuffled."""
    names = list(falls)[:_MOST_BARS]
    figure = new_figure(6, 1 + 0.25 * len(names))
    axes = tidy(figure.add_subplot(), f"{measure} lost when the column is shuffled", "")
    axes.barh(range(len(names)), [falls[name] for name in names], color=COLOURS[0])
    axes.set_yticks(range(len(names)), [shortened(name, _LONGEST_NAME) for name in names])
    axes.invert_yaxis()
    return figure

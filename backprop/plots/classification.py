"""The coursework's figures: how training went, and what the network gets wrong."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from backprop.engine.arrays import as_numbers
from backprop.engine.callbacks import History
from backprop.engine.metrics import confusion
from backprop.errors import BackpropError
from backprop.graded import BackPropagation
from backprop.io.classes import MAX_CLASSES
from backprop.plots.style import COLOURS, new_figure, plain, tidy

_SETS = {"": "training", "val_": "validation", "test_": "test"}
_MOST_NUMBERED_CLASSES = 15
_MOST_NAMED_CLASSES = 50


def training_panel(
    history: History, activations: Sequence[ArrayLike] = (), figure: Figure | None = None
) -> Figure:
    """Accuracy and loss by epoch, either side of a violin for each layer of `activations` (`bp.batch_a`)."""
    panels = ["accuracy"] * ("accuracy" in history) + ["activations"] * bool(len(activations)) + ["loss"]
    figure = new_figure(3.7 * len(panels), 3.3, figure)
    for name, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0]):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if name == "activations":
            tidy(axes, "layer", "mean activation in the last batch")
            for layer, values in enumerate(map(np.ravel, activations)):
                if np.ptp(values) > 1e-12:  # a density needs some spread
                    for body in axes.violinplot(values, [layer], widths=0.8, showextrema=False)["bodies"]:
                        body.set(color=COLOURS[0], alpha=0.5)
                axes.plot(layer, np.median(values), "_", color="black")
            continue
        tidy(axes, "epoch", name)
        for colour, (prefix, label) in zip(
            COLOURS, ((p, s) for p, s in _SETS.items() if p + name in history)
        ):
            curve = history[prefix + name]
            marker = "o" if len(curve) < 15 else None
            axes.plot(range(1, len(curve) + 1), curve, color=colour, marker=marker, markersize=4, label=label)
        if axes.lines:
            axes.legend(frameon=False)
    return figure


def predictions(bp: BackPropagation, figure: Figure | None = None) -> Figure:
    """The first 25 test images, each with its predicted class and probability. Mistakes are red."""
    figure = new_figure(7.5, 8.2, figure)
    grid = figure.subplots(5, 5).ravel()
    for axes in grid:
        axes.set_axis_off()
    names = bp.data_info.class_names or ()
    for axes, x, y in zip(grid, bp.testX, bp.testY):
        guess, truth = bp.predict(x), int(np.argmax(y))
        said, right = (plain(names[c] if len(names) == len(y) else c) for c in (guess, truth))
        side = math.isqrt(x.size)
        shape = bp.data_info.image_shape or ()
        if math.prod(shape) != x.size:
            shape = (side, side) if side**2 == x.size else (1, -1)
        image = x.reshape(shape)
        axes.imshow(image if image.shape[2:] == (3,) else image.reshape(len(image), -1), cmap="gray_r")
        title = f"{said} {bp.predict_pct(guess):.0%}" + ("" if guess == truth else f"\nis: {right}")
        axes.set_title(title, fontsize=10, color="black" if guess == truth else "red")
    return figure


def confusion_matrix(
    truth: ArrayLike, predicted: ArrayLike, class_names: Sequence[str] | None = None
) -> Figure:
    """How often each true class (row) was taken for each class (column). Both are class numbers."""
    given = as_numbers("truth", truth).ravel(), as_numbers("predicted", predicted).ravel()
    if given[0].size != given[1].size or not given[0].size:
        raise BackpropError(f"there are {given[0].size} true classes and {given[1].size} predictions")
    both = np.stack(given).astype(float)
    most = len(class_names) if class_names else MAX_CLASSES
    if not np.isin(both, np.arange(most)).all():
        raise BackpropError(f"classes must be whole numbers from 0 to {most - 1}")
    classes = len(class_names) if class_names else int(both.max()) + 1
    counts = confusion(both[0].astype(int), both[1].astype(int), classes)

    figure = new_figure(6, 5.2)
    axes = figure.subplots()
    shade = np.sqrt(counts / counts.max())  # the root keeps the few mistakes visible beside the diagonal
    axes.imshow(shade, cmap="Blues", vmin=0)
    axes.set(xlabel="predicted class", ylabel="true class")
    if classes <= _MOST_NAMED_CLASSES:
        names = [plain(name) for name in class_names or range(classes)]
        axes.set_xticks(range(classes), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(classes), names)
    if classes <= _MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(counts):
            colour = "white" if shade[row, column] > 0.6 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    return figure

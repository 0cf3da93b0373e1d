"""A network layer by layer: how large its gradients are, and what its first weights look for."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.errors import whole_number
from backprop.insight.any_model import view_of
from backprop.insight.layer_health import LayerHealth, measure
from backprop.insight.recording import Recorder, recorded, replay
from backprop.io.data_info import DataInfo
from backprop.plots.style import COLOURS, SIGNED, SLANTED, TO_THE_RIGHT, new_figure, shortened, tidy
from backprop.plots.tiles import as_signed, tiles

_MOST_EPOCHS = 25
_MOST_NAMED_LAYERS = 8
_MOST_NAMED_INPUTS = 40
_SMALLEST_SHARE = 0.005
_FEWEST_DECADES = 3  # on a log scale, so that a healthy network's gradients look as even as they are


def gradient_flow(model: Any, x: ArrayLike, y: ArrayLike, recorder: Recorder | None = None) -> Figure:
    """The size of each layer's gradients, and the share that is dead or saturated if any is.

    If a `Recorder` watched the training, another panel follows each layer's gradient over the epochs.
    """
    view = view_of(model)
    layers = measure(view.trace(*view.sample(x, y, passes=3), as_in_training=True))
    snapshots = recorded(model, view, recorder, _MOST_EPOCHS)
    any_stuck = any(layer.dead + layer.saturated >= _SMALLEST_SHARE for layer in layers)
    count = 1 + any_stuck + bool(snapshots)
    figure = new_figure(0.8 + 4 * count, 3.7)
    panels = figure.subplots(1, count, squeeze=False)[0]
    _draw_sizes(panels[0], layers)
    if any_stuck:
        _draw_stuck(panels[1], layers)
    if snapshots:
        sample = view.sample(x, y, passes=3 * len(snapshots), most=500)
        history = {t: measure(view.trace(*sample, as_in_training=True)) for t in replay(view, snapshots)}
        _draw_epochs(panels[-1], history)
    return figure


def _by_layer(axes: Axes, layers: list[LayerHealth], ylabel: str, title: str) -> list[int]:
    tidy(axes, "layer (the input is to the left)", ylabel).set(title=title, xlim=(0.5, len(layers) + 0.5))
    numbers = [layer.number for layer in layers]
    if len(layers) <= _MOST_NAMED_LAYERS:
        names = ("conv" if layer.kind == "Conv2D" else layer.activation for layer in layers)
        axes.set_xticks(numbers, [f"{n}\n{name}" for n, name in zip(numbers, names, strict=True)])
        axes.tick_params("x", labelsize=min(10, 50 / len(layers)))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    return numbers


def _draw_sizes(axes: Axes, layers: list[LayerHealth]) -> None:
    numbers = _by_layer(axes, layers, "size (norm)", "Gradients, coming back from the right")
    delta, gradient = _log_scale(axes, np.array([(layer.delta, layer.gradient) for layer in layers])).T
    axes.plot(numbers, delta, "o-", label="δ, for one example")
    axes.plot(numbers, gradient, "s--", markersize=4, label="dw, for the batch")
    axes.legend(frameon=False)


def _draw_stuck(axes: Axes, layers: list[LayerHealth]) -> None:
    numbers = _by_layer(axes, layers, "share of the layer (%)", "Where the activation is flat")
    for name, colour in (("dead", "0.25"), ("saturated", COLOURS[4])):
        shares = np.array([getattr(layer, name) for layer in layers])
        if shares.max() >= _SMALLEST_SHARE:
            bars = axes.bar(numbers, 100 * shares, 0.6, color=colour, label=name)
            if len(layers) <= _MOST_NAMED_LAYERS:
                axes.bar_label(bars, [f"{s:.0%}" if s >= _SMALLEST_SHARE else "" for s in shares], padding=2)
    axes.set(ylim=(0, 122), yticks=range(0, 101, 25))
    axes.grid(False, axis="x")
    axes.legend(frameon=False, loc="upper right", ncols=2, borderaxespad=0)


def _draw_epochs(axes: Axes, history: dict[int, list[LayerHealth]]) -> None:
    tidy(axes, "epoch", "size of δ").set_title("Each layer's gradient during training")
    sizes = _log_scale(axes, np.array([[layer.delta for layer in layers] for layers in history.values()]))
    shades = ScalarMappable(Normalize(1, 1.12 * sizes.shape[1]), colormaps["viridis"])
    for number in range(sizes.shape[1], 0, -1):
        colour = shades.to_rgba(np.array(number))
        axes.plot(list(history), sizes[:, number - 1], ".-", color=colour, label=str(number))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    named = axes.lines[:: -(-len(axes.lines) // 10)]
    axes.legend(handles=named, title="layer", **TO_THE_RIGHT)


def _log_scale(axes: Axes, sizes: Array) -> Array:
    """Label the y axis in powers of ten, and return the sizes' heights on it. 0 and ∞ get a place too."""
    with np.errstate(divide="ignore"):
        powers = np.log10(sizes)
    finite = powers[np.isfinite(powers)] if np.isfinite(powers).any() else np.zeros(1)
    spare = max(0, _FEWEST_DECADES - np.ptp(finite)) / 2
    low, high = finite.min() - spare, finite.max() + spare
    gap, steps = 0.15 * (high - low), MaxNLocator(7, integer=True).tick_values(low, high)
    ticks = {power: f"$10^{{{int(power)}}}$" for power in steps if low - gap / 3 <= power <= high + gap / 3}
    heights: Array = np.nan_to_num(powers, neginf=low - gap, posinf=high + gap, nan=high + gap)
    ticks |= {height: name for height, name in ((low - gap, "0"), (high + gap, "∞")) if height in heights}
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set_ylim(min(low, heights.min()) - gap / 2, max(high, heights.max()) + gap / 2)
    return heights


def weights(model: Any, count: int = 40) -> Figure:
    """The first layer's weights: each unit's as an image, or each filter, up to `count` of them.

    If the inputs are not images, they are one table with a row for each unit.
    """
    view = view_of(model)
    every = view.first_weights()
    w = every[: whole_number("count", count)]
    noun = "filters" if w.ndim == 4 else "units"
    which = f"{len(w)}" if len(w) == len(every) else f"first {len(w)} of {len(every)}"
    title = f"The weights of layer 1's {which} {noun}"
    if w.ndim != 4:
        if view.image_shape is None or w[0].size != math.prod(view.image_shape):
            return _weight_table(w.reshape(len(w), -1), view.info, title)
        w = w.reshape(len(w), *view.image_shape)
    if w.shape[3] == 3:
        pictures = [0.5 + 0.5 * unit / (np.abs(unit).max() or 1) for unit in np.nan_to_num(w)]
        note = "grey is zero; each picture has its own scale"
    else:  # a channel under another; one scale for all shows which units have learnt little
        largest = float(np.quantile(np.abs(w), 0.995))
        pictures = [as_signed(np.vstack(list(np.moveaxis(unit, 2, 0))), largest) for unit in w]
        note = f"blue is positive and orange negative, in full at ±{largest:.2g}"
    is_output = len(view.tensors) <= 2 and len(every) == view.classes
    captions = [shortened(view.class_names[unit], 12) if is_output else str(unit) for unit in range(len(w))]
    columns = 5 if len(w) <= 20 and len(w) % 5 == 0 else 8
    return tiles(pictures, captions, columns, inches=1.1, title=title, note=note)


def _weight_table(w: Array, info: DataInfo, title: str) -> Figure:
    """Each of the data's columns is one step wide. Its own weight comes first, and then those of its bins."""
    units, inputs = w.shape
    bins = info.binning.columns if info.binning else ()
    columns = inputs - len(bins)
    column_of = np.array([*range(columns), *bins])
    widths = 1 / np.bincount(column_of)[np.sort(column_of)]
    edges = np.append(0, np.cumsum(widths)) - 0.5
    w, largest = w[:, np.argsort(column_of, kind="stable")], np.abs(w).max() or 1

    figure = new_figure(min(max(4.5, 2 + 0.3 * inputs), 11), min(max(3, 1.8 + 0.22 * units), 8))
    axes = figure.subplots()
    cells = axes.pcolorfast(edges, np.arange(units + 1) - 0.5, w, cmap=SIGNED, vmin=-largest, vmax=largest)
    figure.colorbar(cells, label="weight")
    axes.set(title=title, xlabel="input, then its bins" if bins else "input", ylabel="unit")
    axes.invert_yaxis()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if info.columns and len(info.columns) == columns <= _MOST_NAMED_INPUTS:
        names = [shortened(name, 24) for name in info.columns]
        axes.set_xticks(range(columns), names, **SLANTED)
    if bins:
        axes.vlines(np.arange(1, columns) - 0.5, -0.5, units - 0.5, colors="0.3", linewidths=0.6)
    elif inputs <= 8 and units <= 24:
        for (unit, column), weight in np.ndenumerate(w):
            colour = "white" if abs(weight) > 0.7 * largest else "black"
            axes.text(column, unit, f"{weight:.2g}", ha="center", va="center", color=colour, fontsize=9)
    return figure

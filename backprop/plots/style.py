"""What all our figures share."""

from __future__ import annotations

import io
import os
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from backprop.io.writing import atomically

# Okabe and Ito's palette, whose colours stay apart under every common kind of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")


class Plot(Figure):
    """A figure that pyplot does not hold, so none is left open and no display is needed."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()

    def show(self, warn: bool = True) -> None:
        """Open it in a window until that is closed."""
        from matplotlib import pyplot

        adopt: Any = lambda *_, **__: self  # noqa: E731
        pyplot.figure(FigureClass=adopt)
        pyplot.show(block=True)
        pyplot.close(self)


def new_figure(width: float, height: float, reuse: Figure | None = None) -> Figure:
    """An empty figure of this size in inches; or `reuse`, cleared."""
    if reuse is None:
        return Plot(figsize=(width, height), layout="constrained")
    reuse.clear()
    return reuse


def tidy(axes: Axes, xlabel: str, ylabel: str) -> Axes:
    """Label the axes and give them our colours, a faint grid and no box. Call it before drawing."""
    axes.set(xlabel=plain(xlabel), ylabel=plain(ylabel), axisbelow=True)
    axes.set_prop_cycle(color=COLOURS)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def plain(text: object) -> str:
    """Users' text, which Matplotlib would otherwise read as mathematics between dollar signs."""
    return str(text).replace("$", r"\$")


def save(figure: Figure, path: str | os.PathLike[str], dpi: int = 130) -> None:
    """Write a figure, whole or not at all, making its folder if need be."""
    with atomically(path) as temporary:
        figure.savefig(temporary, dpi=dpi)

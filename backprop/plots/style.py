"""What all our figures share."""

import base64
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from PIL import Image

from backprop.errors import unknown
from backprop.io.writing import atomically

# Okabe and Ito's palette, whose colours stay apart under every common kind of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
POSITIVE, NEGATIVE = COLOURS[:2]
SIGNED = LinearSegmentedColormap.from_list("signed", [NEGATIVE, "white", POSITIVE], 255)
FAINT = "0.4"  # for notes and guides

SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}  # for long tick labels
TO_THE_RIGHT: dict[str, Any] = {"frameon": False, "loc": "upper left", "bbox_to_anchor": (1, 1)}  # a legend
ABOVE: dict[str, Any] = {"frameon": False, "loc": "lower center", "handlelength": 1.5, "handletextpad": 0.4}
_ANIMATION_DPI = 90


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


class Animation:
    """`draw(k)` changes `figure` to show frame k. `save` writes it as a GIF, and Jupyter plays it."""

    def __init__(self, figure: Figure, draw: Callable[[int], object], frames: int, fps: float) -> None:
        self.figure, self.draw, self.frames, self.fps = figure, draw, frames, fps

    def write_gif(self, file: Path | IO[bytes], dpi: int = _ANIMATION_DPI) -> None:
        self.figure.set_dpi(dpi)
        canvas: Any = FigureCanvasAgg(self.figure)
        pictures = []
        for frame in range(self.frames):
            self.draw(frame)
            canvas.draw()
            picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
            pictures.append(picture.quantize(method=Image.Quantize.MAXCOVERAGE))
        milliseconds = [1000 / self.fps] * (self.frames - 1) + [2000]  # a pause on the result
        pictures[0].save(file, "GIF", append_images=pictures[1:], duration=milliseconds, loop=0)

    def _repr_html_(self) -> str:
        gif = io.BytesIO()
        self.write_gif(gif)
        return f'<img src="data:image/gif;base64,{base64.b64encode(gif.getvalue()).decode()}">'


def new_figure(width: float, height: float, reuse: Figure | None = None, *, by_hand: bool = False) -> Figure:
    """An empty figure of this size in inches; or `reuse`, cleared.

    If it is laid out `by_hand`, with `place`, it is drawn once instead of twice, and so saves much sooner.
    """
    if reuse is None:
        return Plot(figsize=(width, height), layout=None if by_hand else "constrained")
    reuse.clear()
    return reuse


def place(figure: Figure, left: float, bottom: float, right: float, top: float) -> Axes:
    """New axes with these margins, in inches."""
    width, height = figure.get_size_inches()
    across, up = 1 - (left + right) / width, 1 - (bottom + top) / height
    return figure.add_axes((left / width, bottom / height, across, up))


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


def shortened(text: str, most: int) -> str:
    """Users' text, `plain` and cut to fit a label."""
    return plain(text if len(text) <= most else text[: most - 1] + "…")


def save(
    figure: Figure | Animation,
    path: str | os.PathLike[str],
    dpi: int | None = None,
    *,
    author: str | None = None,
) -> Path:
    """Write a figure, whole or not at all, making its folder if need be. Returns the file's path.

    The name's ending chooses the format. Without one it gets `.png`, or `.gif` for an animation.
    A PNG names its `author`, if one is given.
    """
    path = Path(path)
    formats = ["gif"] if isinstance(figure, Animation) else ["png", *figure.canvas.get_supported_filetypes()]
    ending = path.suffix[1:].lower()
    if ending not in formats and not path.is_dir():
        if ending.isalpha():
            raise unknown("picture format", ending, dict.fromkeys(formats))
        ending = formats[0]
        path = path.with_name(f"{path.name}.{ending}")  # "rate-0.01" has a dot, but no ending
    with atomically(path) as temporary:
        if isinstance(figure, Animation):
            figure.write_gif(temporary, dpi or _ANIMATION_DPI)
        else:
            png: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}, "metadata": {"Author": author}}
            figure.savefig(temporary, format=ending, dpi=dpi or 130, **(png if ending == "png" else {}))
    return path

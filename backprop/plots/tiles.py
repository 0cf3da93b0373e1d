"""Small pictures in a grid, each with a caption."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from backprop.engine.arrays import Array
from backprop.plots.style import FAINT, SIGNED, new_figure, place

_LINE = 0.18  # inches, for a line of a caption
_MARGIN = 0.12  # of a tile's width, on each side of it


def as_picture(image: Array) -> Array:
    """An input (height, width[, channels]) as RGB from 0 to 1. Grey ones are drawn as ink on white."""
    image = np.atleast_3d(np.asarray(image, float))
    image = (image - image.min()) / (np.ptp(image) or 1)
    return image if image.shape[2] == 3 else np.dstack([1 - image.mean(axis=2)] * 3)


def as_signed(values: Array, largest: float | None = None) -> Array:
    """Numbers (height, width) as RGB: blue above zero and orange below, in full at ± `largest`."""
    largest = np.abs(values).max() if largest is None else largest
    colours: Array = SIGNED(0.5 + 0.5 * np.nan_to_num(values / (largest or 1)))
    return colours[..., :3]


def tiles(
    pictures: Sequence[Array],
    captions: Sequence[str],
    columns: int,
    *,
    colours: Sequence[str] = (),
    inches: float = 1.4,
    title: str = "",
    note: str = "",
    figure: Figure | None = None,
) -> Figure:
    """RGB `pictures` of one size, `inches` apart, with their captions in `colours` above them."""
    columns = min(columns, len(pictures))
    rows = -(-len(pictures) // columns)
    height, width, _ = pictures[0].shape
    shape = min(max(height / width, 0.25), 2)  # a row of a table is drawn as a strip
    tall = shape * (1 - 2 * _MARGIN) * inches
    pitch = tall + 0.12 + _LINE * max(caption.count("\n") + 1 if caption else 0 for caption in captions)
    top, bottom = 0.4 * bool(title), 0.1 + 0.3 * bool(note)
    across = max(columns * inches, 0.095 * len(title), 0.07 * len(note))
    figure = new_figure(across, rows * pitch + top + bottom, figure, by_hand=True)
    # One set of axes holds them all, as making a set for each takes far longer than drawing.
    side = (across - columns * inches) / 2
    axes = place(figure, side, bottom, side, top)
    axes.set_axis_off()
    for index, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        left, foot = index % columns + _MARGIN, (index // columns + 1) * pitch
        right = left + 1 - 2 * _MARGIN
        as_bytes = np.rint(255 * picture).astype(np.uint8)
        axes.imshow(as_bytes, extent=(left, right, foot, foot - tall), aspect="auto", interpolation="nearest")
        colour = colours[index] if colours else "black"
        axes.text((left + right) / 2, foot - tall - 0.04, caption, ha="center", va="bottom", color=colour)
    axes.set(xlim=(0, columns), ylim=(rows * pitch, 0))
    inch = 1 / figure.get_figheight()
    if title:
        figure.text(0.5, 1 - 0.12 * inch, title, ha="center", va="top", fontsize=12)
    if note:
        figure.text(0.5, 0.1 * inch, note, ha="center", fontsize=9, color=FAINT)
    return figure

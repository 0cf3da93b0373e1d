"""What a classifier makes of single examples: its answers, its worst mistakes, and what decided them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, whole_number
from backprop.insight.any_model import view_of
from backprop.insight.views import View
from backprop.io.idx_folders import load_idx_folder
from backprop.plots.style import new_figure, shortened
from backprop.plots.tiles import as_picture, as_signed, tiles

_LONGEST_NAME = 13
_ROWS_FOR_AVERAGES = 300
_PLACES = 14  # of the patch, along each side of the image
_PATCH = 1 / 6  # of a side


def predictions(
    model: Any,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    class_names: Sequence[str] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """The first 25 examples, each with its predicted class and probability. Mistakes are red.

    Without x they are the model's `testX`, or for a `Sequential` Fashion-MNIST's test images.
    """
    view = view_of(model)
    x, truth = _examples(model, view, x, y, most=25)
    p, names = view.by_class(view.outputs(x)), _names(class_names, view.class_names)
    truth = p.argmax(axis=1) if truth is None else truth
    captions, colours = _verdicts(p, truth, names)
    return tiles(list(map(as_picture, _images(view, x))), captions, 5, colours=colours, figure=figure)


def mistakes(
    model: Any,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    count: int = 12,
    columns: int = 6,
    class_names: Sequence[str] | None = None,
) -> Figure:
    """The examples that the model gets wrong with the most confidence; without x, of its test images."""
    view = view_of(model)
    x, truth = _examples(model, view, x, y)
    if truth is None:
        raise BackpropError("mistakes needs the true classes too: mistakes(model, x, y)")
    p = view.by_class(view.outputs(x))
    names = view.class_names if class_names is None else class_names
    return mistakes_among(_images(view, x), p, truth, names, count, columns)


def mistakes_among(
    images: Array,
    probabilities: Array,
    truth: Array,
    class_names: Sequence[str] | None = None,
    count: int = 12,
    columns: int = 6,
) -> Figure:
    """`mistakes`, from images (n, height, width), probabilities (n, classes) and class numbers (n,)."""
    names = _names(class_names, [str(number) for number in range(probabilities.shape[1])])
    wrong = np.flatnonzero(probabilities.argmax(axis=1) != truth)
    if not len(wrong):
        figure = new_figure(5, 0.6)
        figure.suptitle(f"No mistakes in {len(truth):,} examples", y=0.5, va="center")
        return figure
    surest_first = np.argsort(-probabilities[wrong].max(axis=1), kind="stable")
    worst = wrong[surest_first[: whole_number("count", count)]]
    captions, _ = _verdicts(probabilities[worst], truth[worst], names)
    title = f"The most confident of {len(wrong):,} mistakes in {len(truth):,} examples"
    return tiles([*map(as_picture, images[worst])], captions, whole_number("columns", columns), title=title)


def saliency(
    model: Any,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    count: int = 6,
    class_names: Sequence[str] | None = None,
) -> Figure:
    """The pixels that decided the first `count` predictions, each against the model's second choice.

    Where y shows a prediction to be wrong, it is against the true class. A small patch is hidden at each
    place in turn, and the colour there shows how the odds of the two classes change. What hides it is that
    part of the other class's average image in x; or a blank, if x has none of that class.
    """
    view, count = view_of(model), whole_number("count", count)
    if view.image_shape is None:
        raise BackpropError("saliency draws pixels, and this model's inputs are not images")
    x, truth = _examples(model, view, x, y, most=max(count, _ROWS_FOR_AVERAGES))
    images, names = _images(view, x), _names(class_names, view.class_names)
    p = view.by_class(view.outputs(x))
    first = p.argmax(axis=1)
    truth = first if truth is None else truth
    rivals = [_runner_up(p, row) if truth[row] == first[row] else truth[row] for row in range(len(p[:count]))]
    pictures, maps = [as_picture(image) for image in images[:count]], []
    for row, rival in enumerate(rivals):
        others = images[(truth == rival) & (np.arange(len(x)) != row)]
        cover = others.mean(axis=0) if len(others) else np.full_like(images[row], x.min())
        maps.append(as_signed(evidence(view, images[row], cover, first[row], rival)))
    captions, colours = _verdicts(p[:count], truth[:count], names)
    return tiles(
        pictures + [shade * (0.72 + 0.28 * picture) for shade, picture in zip(maps, pictures, strict=True)],
        [*captions, *(f"rather than\n{names[rival]}" for rival in rivals)],
        len(maps),
        colours=[*colours, *["black"] * len(maps)],
        title="The pixels that decided each prediction",
        note="blue speaks for the prediction, and orange for the other class",
    )


def _runner_up(p: Array, row: int) -> int:
    """The second choice. Where the model is sure that is noise, so all rows with its answer decide."""
    first = p[row].argmax()
    votes = p[row] if np.sort(p[row])[-2] > 0.05 else p[p.argmax(axis=1) == first].mean(axis=0)
    return int(np.argsort(votes)[-2])


def _examples(
    model: Any, view: View, x: ArrayLike | None, y: ArrayLike | None, most: int | None = None
) -> tuple[Array, Array | None]:
    """The first `most` inputs, and their class numbers if those are known."""
    if x is None and hasattr(model, "testX"):
        x, y = model.testX[:most], model.testY[:most]
    elif x is None:
        fashion = load_idx_folder(None)
        if view.image_shape != (28, 28, 1) or view.info.class_names not in (None, fashion.class_names):
            raise BackpropError("give the examples to draw, x and y; this model is not one of Fashion-MNIST")
        x, y = np.asarray(fashion.test_x)[:most] / np.float32(255), np.asarray(fashion.test_y)[:most]
    if y is None:
        return view.inputs(x)[:most], None
    x, targets = view.examples(x, y)
    return x[:most], view.by_class(targets[:most]).argmax(axis=1)


def _images(view: View, x: Array) -> Array:
    return x.reshape(len(x), *(view.image_shape or (1, -1)))


def _names(given: Sequence[str] | None, otherwise: Sequence[str]) -> list[str]:
    if given is not None and len(given) != len(otherwise):
        raise BackpropError(f"there are {len(given)} class_names for {len(otherwise)} classes")
    return [shortened(str(name), _LONGEST_NAME) for name in (otherwise if given is None else given)]


def _verdicts(p: Array, truth: Array, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each example's caption, and its colour."""
    captions, colours = [], []
    for guess, sureness, true in zip(p.argmax(axis=1), p.max(axis=1), truth, strict=True):
        captions.append(f"{names[guess]} {sureness:.0%}" + f"\nis: {names[true]}" * bool(guess != true))
        colours.append("black" if guess == true else "red")
    return captions, colours


def evidence(view: View, image: Array, cover: Array, chosen: int, rival: int) -> Array:
    """(height, width): how far log(p[chosen] / p[rival]) falls when a patch there is taken from `cover`.

    Both images are (height, width, channels). Each pixel gets the mean over the patches that hide it.
    """

    def log_odds(images: Array) -> Array:
        p = view.by_class(view.outputs(images.reshape(len(images), *view.input_shape)))
        logs: Array = np.log(np.maximum(p, np.finfo(p.dtype).tiny))
        return logs[:, chosen] - logs[:, rival]

    down, across = (_strips(side) for side in image.shape[:2])
    patches = (row[:, None, None] & across[:, None, :, None] for row in down)
    falls = log_odds(image[None]) - np.array([log_odds(np.where(patch, cover, image)) for patch in patches])
    return np.asarray((down / down.sum(axis=0)).T @ falls @ (across / across.sum(axis=0)))


def _strips(side: int) -> Array:
    """(places, side): which pixels along one side the patch hides in each of its places."""
    centres = np.linspace(0, side - 1, min(side, _PLACES))
    return np.abs(np.arange(side) - centres[:, None]) <= max(_PATCH * side / 2, 0.5)

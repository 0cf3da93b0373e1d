"""Every picture that suits a model, in one folder: what `backprop inspect` writes."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.insight.any_model import view_of
from backprop.io.writing import check_file
from backprop.plots.boundaries import decision_boundary
from backprop.plots.by_layer import gradient_flow, weights
from backprop.plots.classification import confusion_matrix, importances
from backprop.plots.diagram import network
from backprop.plots.landscapes import loss_landscape
from backprop.plots.style import save
from backprop.plots.verdicts import mistakes, predictions, saliency

_AUTHOR = "backprop inspect"  # in each file's header, to tell ours from someone's own of the same name

type Picture = Callable[[Any, Array, Array], Figure]


def _confusion(model: Any, x: Array, y: Array) -> Figure:
    view = view_of(model)
    x, targets = view.examples(x, y)
    truth, predicted = (view.by_class(rows).argmax(axis=1) for rows in (targets, view.outputs(x)))
    return confusion_matrix(truth, predicted, view.class_names)


def _pictures(model: Any, falls: Mapping[str, float]) -> dict[str, tuple[Picture, bool]]:
    """By file name: how to draw it, and whether it suits this model."""
    view = view_of(model)
    classifies = view.classes is not None
    sees = classifies and view.image_shape is not None
    return {
        "columns.png": (lambda *_: importances(falls, "accuracy" if classifies else "R2"), bool(falls)),
        "network.png": (lambda model, x, y: network(model, x[:1], y[:1]), True),
        "gradient-flow.png": (gradient_flow, True),
        "weights.png": (lambda model, x, y: weights(model), True),
        "loss-landscape.png": (loss_landscape, True),
        "decision-boundary.png": (decision_boundary, classifies and view.input_shape == (2,)),
        "confusion.png": (_confusion, classifies),
        "predictions.png": (predictions, sees),
        "mistakes.png": (mistakes, sees),
        "saliency.png": (saliency, sees),
    }


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _AUTHOR.encode() in file.read(512)


def check(model: Any, folder: Path, falls: Mapping[str, float]) -> None:
    """Refuse a folder in which a picture cannot be written, or would replace someone's own file."""
    for name, (_, suits) in _pictures(model, falls).items():
        if suits:
            check_file(folder / name, _is_ours)


def write(model: Any, x: Array, y: Array, folder: Path, falls: Mapping[str, float]) -> list[str]:
    """Write the pictures and return their names. None that we drew of an earlier model is left among them."""
    written = []
    for name, (draw, suits) in _pictures(model, falls).items():
        path = folder / name
        try:
            figure = draw(model, x, y) if suits else None
        except BackpropError as reason:  # a model that has blown up is the very one to inspect
            warnings.warn(f"no {name}: {reason}", stacklevel=2)
            figure = None
        if figure is not None:
            written.append(save(figure, path, author=_AUTHOR).name)
        elif path.is_file() and _is_ours(path):
            path.unlink()
    return written

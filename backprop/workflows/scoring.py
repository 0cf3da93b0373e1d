"""Using any trained model on a file's examples: what `backprop predict` and `backprop evaluate` do."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.layers.activations import Sigmoid, Softmax
from backprop.engine.layers.base import Workspace
from backprop.engine.losses import BinaryCrossentropy, CategoricalCrossentropy, Crossentropy, one_hot
from backprop.engine.metrics import confusion
from backprop.errors import BackpropError
from backprop.io.data_info import DataInfo
from backprop.io.examples import RawExamples, read_examples
from backprop.io.pixels import BYTES, to_unit_range
from backprop.io.tables.features import as_pixels
from backprop.io.text import aligned
from backprop.keras.sequential import Sequential


def labels_of(model: Sequential, *, scoring: bool = False) -> tuple[str, ...] | None:
    """The model's classes, numbered from 0 if it has no names for them; None if it predicts amounts.

    When `scoring` against one target column, several outputs can only be one for each class.
    """
    if model.data_info.labels is not None:
        return model.data_info.labels
    architecture = model.network.architecture
    width, last = math.prod(architecture.shapes[-1]), architecture.steps[-1]
    if width == 1:
        classifies = isinstance(model.loss, BinaryCrossentropy) or (
            model.loss is None and isinstance(last, Sigmoid)
        )
    else:
        classifies = scoring or isinstance(last, Softmax) or isinstance(model.loss, CategoricalCrossentropy)
    return tuple(map(str, range(max(width, 2)))) if classifies else None


def examples_for(
    model: Sequential, source: str | os.PathLike[str] | None, target: str | None = None, *, answers: bool
) -> RawExamples:
    """A file's examples, with the columns and labels in the model's order."""
    expected = replace(model.data_info, labels=labels_of(model, scoring=answers))
    inputs = math.prod(model.network.architecture.shapes[0])
    return read_examples(source, expected, inputs, target, answers=answers)


def load_examples(
    model: Sequential,
    source: str | os.PathLike[str] | None = None,
    target: str | None = None,
    *,
    answers: bool = True,
) -> tuple[Array, Array | None]:
    """(x, y) for `model.predict` and `model.evaluate`, read as the commands of those names read a file.

    Columns, categories and classes are in the model's order. Without `answers` y is None, and not looked for.
    """
    examples = examples_for(model, source, target, answers=answers)
    y = examples.y
    if y is not None and type(model.loss) is CategoricalCrossentropy:
        y = one_hot(y, model.network.architecture.shapes[-1][-1])
    return _as_inputs(model, examples.x), y


def _as_inputs(model: Sequential, x: Array) -> Array:
    """A file's unscaled rows as the model takes them. Every model takes pixels in [0, 1]."""
    info = model.data_info
    is_pixels = info.pixel_range is None and x.dtype == np.uint8 and info.columns is None
    if not is_pixels and info == DataInfo():
        is_pixels = as_pixels(x, brighter_than=1) is not None
    return to_unit_range(x, BYTES) if is_pixels else x


def outputs_for(model: Sequential, x: Array) -> Array:
    """(n, outputs) for a file's unscaled rows."""
    with np.errstate(all="ignore"):
        outputs = model.predict(_as_inputs(model, x))
    outputs = outputs.reshape(len(x), -1)
    if not np.isfinite(outputs).all():
        row = int(np.isfinite(outputs).all(axis=1).argmin()) + 1
        raise BackpropError(
            f"data row {row} overflows the model; its values are far beyond the training data's"
        )
    if isinstance(model.loss, Crossentropy) and model.loss.from_logits:
        return model.loss.activation().forward(outputs, Workspace())
    return outputs


def _by_class(outputs: Array) -> Array:
    """A column for each class: a single output is the probability of the second."""
    return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs


def prediction_rows(model: Sequential, x: Array) -> Iterable[Sequence[object]]:
    """A header, then a row for each of x's, with the prediction first."""
    outputs, labels = outputs_for(model, x), labels_of(model)
    columns: dict[str, Iterable[object]]
    if labels is None:
        several = outputs.shape[1] > 1
        columns = {
            f"prediction {n}" if several else "prediction": c.tolist() for n, c in enumerate(outputs.T, 1)
        }
    else:
        probabilities = _by_class(outputs)
        classes = probabilities.argmax(axis=1).tolist()
        columns = {
            "prediction": map(labels.__getitem__, classes),
            "probability": map("{:.4f}".format, probabilities.max(axis=1)),
        }
        if (names := model.data_info.class_names) and names != labels:
            columns["name"] = map(names.__getitem__, classes)
    return itertools.chain([list(columns)], zip(*columns.values()))


def report(model: Sequential, x: Array, y: Array, part: str = "", *, by_class: bool = False) -> list[str]:
    """Lines that score the model on unscaled rows. The last is like `test accuracy: 0.8650`."""
    outputs, labels = outputs_for(model, x), labels_of(model, scoring=True)
    if labels is None:
        table, figures = [], _errors(outputs[:, 0].astype(float), y)
    else:
        predicted = _by_class(outputs).argmax(axis=1)
        table = _class_table(model.data_info.class_names or labels, predicted, y) if by_class else []
        figures = {"accuracy": f"{np.mean(predicted == y):.4f}"}
    return table + [f"{part} {name}: {value}".lstrip() for name, value in figures.items()]


def _errors(predicted: Array, y: Array) -> dict[str, str]:
    unit = max(np.abs(y).max(), np.abs(predicted).max()) or 1.0  # so that squares stay in range
    error, variance = predicted / unit - y / unit, np.var(y / unit)
    squared = np.mean(error**2)
    return {
        "RMSE": f"{unit * np.sqrt(squared):.6g}",
        "MAE": f"{unit * np.abs(error).mean():.6g}",
        "R2": f"{1 - squared / variance:.4f}" if y.min() < y.max() and variance else "undefined",
    }


def _class_table(names: Sequence[str], predicted: Array, y: Array) -> list[str]:
    """Precision is the share of a class's predictions that are right; recall, the share of its rows found."""
    counts = confusion(y, predicted, len(names))
    actual, claimed, right = counts.sum(axis=1), counts.sum(axis=0), counts.diagonal()
    table = [["class", "rows", "precision", "recall", "F1"]]
    for name, rows, claims, hits in zip(names, actual, claimed, right):
        shares = (f"{hits / total:.4f}" if total else "-" for total in (claims, rows, (claims + rows) / 2))
        table.append([name, str(rows), *shares])
    return aligned(table, "<>")

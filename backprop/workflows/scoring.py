"""Using any trained model on a file's examples: what `backprop predict` and `backprop evaluate` do."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.layers.activations import Sigmoid, Softmax
from backprop.engine.layers.reshaping import Rescaling
from backprop.engine.losses import BinaryCrossentropy, CategoricalCrossentropy, Crossentropy, one_hot
from backprop.engine.metrics import by_class, confusion
from backprop.errors import BackpropError
from backprop.io import pixels
from backprop.io.examples import FileExamples, read_examples
from backprop.io.text import aligned
from backprop.keras.sequential import Sequential

_VALUES_AT_ONCE = 1 << 22  # inputs or outputs, so that memory does not grow with rows times classes


def labels_of(model: Sequential, *, scoring: bool = False) -> tuple[str, ...] | None:
    """The model's classes, numbered from 0 if it has no names for them; None if it predicts numbers.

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
    model: Sequential,
    sources: Sequence[str | os.PathLike[str] | None],
    *,
    answers: bool,
    **options: str | None,
) -> FileExamples:
    """The examples in a file, a folder or some pictures, with the columns and labels in the model's order."""
    info = replace(
        model.data_info,
        labels=labels_of(model, scoring=answers),
        input_range=model.data_info.input_range or _likely_range(model),
    )
    return read_examples(sources, info, model.network.architecture.shapes[0], answers=answers, **options)


def _likely_range(model: Sequential) -> pixels.Range | None:
    """For a model that never noted the range of its inputs: bytes, if it starts by dividing them."""
    for step in model.network.architecture.steps:
        if isinstance(step, Rescaling) and np.ndim(step.scale) == 0:
            return pixels.BYTES if abs(step.scale) < 1 / pixels.BEYOND_NOISE else None
    return None


def load_examples(
    model: Sequential,
    source: str | os.PathLike[str] | None = None,
    target: str | None = None,
    *,
    answers: bool = True,
    decimal: str | None = None,
) -> tuple[Array, Array | None]:
    """(x, y) for `model.predict` and `model.evaluate`, read as the commands of those names read a file.

    Columns, categories and classes are in the model's order. Without `answers` y is None, and not looked for.
    """
    x, y, *_ = examples_for(model, [source], answers=answers, target=target, decimal=decimal)
    if y is not None and type(model.loss) is CategoricalCrossentropy:
        y = one_hot(y, model.network.architecture.shapes[-1][-1])
    return x, y


def _outputs(model: Sequential, x: Array) -> Iterator[Array]:
    """(rows, outputs), for some rows of x at a time. Logits become probabilities."""
    shapes = model.network.architecture.shapes
    step = 1 + _VALUES_AT_ONCE // max(math.prod(shapes[0]), math.prod(shapes[-1]))
    for start in range(0, len(x), step):
        rows = x[start : start + step]
        with np.errstate(all="ignore"):
            outputs = model.predict(rows).reshape(len(rows), -1)
        if not np.isfinite(outputs).all():
            row = start + int(np.isfinite(outputs).all(axis=1).argmin()) + 1
            raise BackpropError(
                f"data row {row} overflows the model; its values are far beyond the training data's"
            )
        if isinstance(model.loss, Crossentropy) and model.loss.from_logits:
            outputs = model.loss.probabilities(outputs)
        yield outputs


def prediction_rows(model: Sequential, examples: FileExamples) -> Iterator[Iterable[Sequence[object]]]:
    """In batches: a header, then a row for each example, with the prediction first."""
    labels, done = labels_of(model), 0
    for outputs in _outputs(model, examples.x):
        columns: dict[str, Iterable[object]] = {}
        if labels is None:
            for number, column in enumerate(outputs.T, 1):
                columns[f"prediction {number}" if outputs.shape[1] > 1 else "prediction"] = column.tolist()
        else:
            probabilities = by_class(outputs)
            classes = probabilities.argmax(axis=1)
            columns["prediction"] = map(labels.__getitem__, classes.tolist())
            chosen = probabilities[np.arange(len(classes)), classes]
            columns["probability"] = map("{:.4f}".format, chosen.tolist())
            if (names := model.data_info.class_names) and names != labels:
                columns["name"] = map(names.__getitem__, classes.tolist())
        if examples.pictures:
            columns["file"] = map(str, examples.pictures[done : done + len(outputs)])
        if not done:
            yield [list(columns)]
        yield zip(*columns.values(), strict=True)
        done += len(outputs)


def report(
    model: Sequential,
    x: Array,
    y: Array,
    part: str = "",
    *,
    training_y: Array | None = None,
    each_class: bool = False,
) -> list[str]:
    """Lines that score the model on unscaled rows. The last is like `test accuracy: 0.8650`.

    Above the score is that of always giving the commonest class, or the mean, of `training_y` or else of y.
    """
    labels, usual = labels_of(model, scoring=True), y if training_y is None else training_y
    if labels is None:
        predicted = np.concatenate([outputs[:, 0] for outputs in _outputs(model, x)]).astype(float)
        mean = float(np.sum(usual / len(usual)))
        figures, guessed = _errors(predicted, y), _errors(np.full(len(y), mean), y)
        lines = [f"baseline, always the mean ({mean:.6g}): RMSE {guessed['RMSE']}, R2 {guessed['R2']}"]
    else:
        names = model.data_info.class_names or labels
        predicted = np.concatenate([by_class(outputs).argmax(axis=1) for outputs in _outputs(model, x)])
        commonest = int(np.bincount(usual).argmax())
        figures = {"accuracy": f"{np.mean(predicted == y):.4f}"}
        lines = _class_table(names, predicted, y) if each_class else []
        lines.append(f"baseline, always {names[commonest]!r}: {np.mean(y == commonest):.4f}")
    return lines + [f"{part} {name}: {value}".lstrip() for name, value in figures.items()]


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
    for name, rows, claims, hits in zip(names, actual, claimed, right, strict=True):
        shares = (f"{hits / total:.4f}" if total else "-" for total in (claims, rows, (claims + rows) / 2))
        table.append([name, str(rows), *shares])
    return aligned(table, "<>")

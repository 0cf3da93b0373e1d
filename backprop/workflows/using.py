"""Using any trained model on a file's examples: what `backprop predict` and `backprop evaluate` do."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, as_rows
from backprop.engine.layers.activations import Sigmoid, Softmax
from backprop.engine.layers.reshaping import Rescaling
from backprop.engine.losses import BinaryCrossentropy, CategoricalCrossentropy, Crossentropy, one_hot
from backprop.engine.metrics import by_class
from backprop.engine.training_data import row_hashes
from backprop.errors import BackpropError, plural
from backprop.io import pixels
from backprop.io.datasets import Location
from backprop.io.features import first_inputs, unnamed_features
from backprop.io.for_model import FileExamples, read_examples
from backprop.io.options import Reading
from backprop.keras.sequential import Sequential
from backprop.workflows.scores import Scored, score

_MOST_ROWS_SHUFFLED = 2000
_VALUES_AT_ONCE = 1 << 20  # inputs or outputs, so that memory does not grow with rows times classes


def labels_of(model: Sequential, *, scoring: bool = False) -> tuple[str, ...] | None:
    """The model's classes, numbered from 0 if it has no names for them; None if it predicts numbers.

    When `scoring` against one target column, several outputs can only be one for each class.
    """
    if model.data_info.labels is not None:
        return model.data_info.labels
    architecture = model.network.architecture
    width, last = math.prod(architecture.shapes[-1]), architecture.steps[-1]
    if width == 1:
        classifies = isinstance(model.loss or last, (BinaryCrossentropy, Sigmoid))
    else:
        classifies = scoring or isinstance(last, Softmax) or isinstance(model.loss, CategoricalCrossentropy)
    return tuple(map(str, range(max(width, 2)))) if classifies else None


def examples_for(
    model: Sequential, sources: Sequence[Location], options: Reading, answers: bool
) -> FileExamples:
    """The examples in a file, a folder or some pictures, with the columns and labels in the model's order."""
    ends = model.data_info.input_range or _likely_range(model)
    info = replace(model.data_info, labels=labels_of(model, scoring=answers), input_range=ends)
    return read_examples(sources, info, model.network.architecture.shapes[0], options, answers)


def _likely_range(model: Sequential) -> pixels.Range | None:
    """For a model that never noted the range of its inputs: bytes, if it starts by dividing them."""
    for step in model.network.architecture.steps:
        if isinstance(step, Rescaling) and np.ndim(step.scale) == 0:
            return pixels.BYTES if abs(step.scale) < 1 / pixels.BEYOND_NOISE else None
    return None


def load_examples(
    model: Sequential,
    source: Location = None,
    target: str | None = None,
    *,
    answers: bool = True,
    **options: Any,
) -> tuple[Array, Array | None]:
    """(x, y) for `model.predict` and `model.evaluate`, read as the commands of those names read a file.

    Columns, categories and classes are in the model's order. Without `answers` y is None, and not looked for.
    """
    x, y, *_ = examples_for(model, [source], Reading(target, **options), answers)
    if y is not None and type(model.loss) is CategoricalCrossentropy:
        return x, one_hot(y, model.network.architecture.shapes[-1][-1])
    return x, None if y is None else model.data_info.numbered(y)


def _outputs(model: Sequential, x: Array, hashes: list[Array] | None = None) -> Iterator[Array]:
    """(rows, outputs), for some rows of x at a time. Logits become probabilities."""
    shapes = model.network.architecture.shapes
    step = 1 + _VALUES_AT_ONCE // max(math.prod(shapes[0]), math.prod(shapes[-1]))
    for start in range(0, len(x), step):
        rows = as_rows("x", model.data_info.scaled(x[start : start + step]), shapes[0])
        if hashes is not None:
            hashes.append(row_hashes(rows))
        with np.errstate(all="ignore"):
            outputs = model.predict_inputs(rows).reshape(len(rows), -1)
        if not np.isfinite(outputs).all():
            row = start + int(np.isfinite(outputs).all(axis=1).argmin()) + 1
            raise BackpropError(f"data row {row} overflows the model; its values are far beyond any it saw")
        if isinstance(model.loss, Crossentropy) and model.loss.from_logits:
            outputs = model.loss.probabilities(outputs)
        yield outputs


def prediction_rows(
    model: Sequential, examples: FileExamples, each_class: bool = False
) -> Iterator[Iterable[Sequence[object]]]:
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
            for label, column in zip(labels, probabilities.T, strict=True) if each_class else ():
                columns[f"probability of {label}"] = map("{:.4f}".format, column.tolist())
        for name, (codes, spellings) in examples.copied.items():
            heading = f"{name} (given)" if name in columns else name
            columns[heading] = map(spellings.__getitem__, codes[done : done + len(outputs)].tolist())
        if not done:
            yield [list(columns)]
        yield zip(*columns.values(), strict=True)
        done += len(outputs)


def answers(model: Sequential, x: Array, hashes: list[Array] | None = None) -> Array:
    """For each unscaled row, the number of its likeliest class, or its value."""
    classifies = labels_of(model, scoring=True)
    outputs = _outputs(model, x, hashes)
    return np.concatenate(
        [by_class(each).argmax(axis=1) if classifies else each[:, 0].astype(float) for each in outputs]
    )


def evaluation(
    model: Sequential, x: Array, y: Array, part: str = "", training_y: Array | None = None
) -> list[str]:
    """Lines that score the model on unscaled rows. The last is like `test accuracy: 0.8650`."""
    info, hashes = model.data_info, list[Array]()
    predicted, about = answers(model, x, hashes if info.seen else None), f"on {plural(len(y), 'row')}"
    if info.seen and (share := np.isin(np.array(info.seen, np.uint64), np.concatenate(hashes)).mean()) > 0.1:
        about += f", which flatter the model: they include about {share:.0%} of those that it trained on"
    names = info.class_names or labels_of(model, scoring=True)
    return Scored(predicted, y, names).report(part, about, training_y)


def importances(model: Sequential, x: Array, y: Array) -> dict[str, float]:
    """By column of a table, the most first: how far the score falls when that column is shuffled."""
    rng, features = np.random.default_rng(0), model.data_info.features or unnamed_features(x.shape[1])
    rows = np.sort(rng.permutation(len(x))[:_MOST_ROWS_SHUFFLED])
    repeats = min(max(_MOST_ROWS_SHUFFLED // len(rows), 1), 10)
    x, y = np.tile(x[rows], (repeats, 1)), np.tile(y[rows], repeats)
    classifies = bool(labels_of(model, scoring=True))
    whole, falls = score(answers(model, x), y, classifies), {}
    for feature, start in zip(features, first_inputs(features), strict=True):
        shuffled, inputs = x.copy(), slice(start, start + feature.width)
        shuffled[:, inputs] = x[rng.permutation(len(x)), inputs]
        falls[feature.name] = whole - score(answers(model, shuffled), y, classifies)
    return dict(sorted(falls.items(), key=lambda item: -item[1]))

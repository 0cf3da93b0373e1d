"""Reading a file's examples in the form that an already trained model expects."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from backprop.errors import BackpropError
from backprop.io.data_info import DataInfo
from backprop.io.idx import looks_like_idx, read_idx
from backprop.io.idx_folders import check_images
from backprop.io.loading import load_dataset
from backprop.io.tables import targets
from backprop.io.tables.matching import read_for_model


@dataclass(frozen=True)
class RawExamples:
    """Unscaled examples."""

    x: NDArray[Any]  # (n, inputs)
    y: NDArray[Any] | None = None  # (n,) indices into the model's labels, or amounts
    is_test_set: bool = False


def read_examples(
    source: str | os.PathLike[str] | None,
    expected: DataInfo,
    inputs: int,
    target: str | None = None,
    *,
    answers: bool,
) -> RawExamples:
    """Read a CSV file, an idx file of images, or an idx folder's test set (failing that, its training set).

    The model takes rows of `inputs` numbers. With `answers`, the target must be there too; without, it is
    not looked at. `target` names it in a table where it is not the column that the model learnt.
    """
    if source is None or Path(source).is_dir():
        examples = _from_folder(source, expected, inputs, answers)
    elif looks_like_idx(Path(source)):
        if answers:
            raise BackpropError(f"{source} is one idx file; give its folder, which has the labels too")
        images = read_idx(source)
        check_images(images, Path(source))
        examples = RawExamples(images.reshape(len(images), -1))
    else:
        return RawExamples(*read_for_model(Path(source), expected, inputs, target, answers))
    if target is not None:
        raise BackpropError("idx files have no named columns; give a CSV file, or drop --target")
    if examples.x.shape[1] != inputs:
        raise BackpropError(
            f"{source or 'Fashion-MNIST, the default data,'} has {examples.x.shape[1]} values an example but"
            f" the model takes {inputs}; give data of the kind that it learnt"
        )
    return examples


def _from_folder(
    folder: str | os.PathLike[str] | None, expected: DataInfo, inputs: int, answers: bool
) -> RawExamples:
    data = load_dataset(folder, task="regress" if expected.labels is None else None)
    if data.test_x is None or data.test_y is None:
        x, y = data.train_x, data.train_y
    else:
        x, y = data.test_x, data.test_y
    if answers and expected.labels and data.labels and x.shape[1] == inputs:
        indices = targets.match_labels(data.labels, expected.labels)[y]
        if indices.min() < 0:
            raise BackpropError(
                f"{folder or 'Fashion-MNIST'} has the label {data.labels[y[indices.argmin()]]}, which the"
                " model never predicts; give data of the kind that it learnt"
            )
        y = indices
    return RawExamples(x, y if answers else None, is_test_set=data.test_x is not None)

"""From a data set to a trained model that takes the file's own values: what `backprop train` does."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, generator
from backprop.engine.callbacks import EarlyStopping
from backprop.engine.examples import split_rows
from backprop.engine.layers import Rescaling
from backprop.errors import BackpropError, real_number
from backprop.io.datasets import Dataset
from backprop.io.model_files import DataInfo
from backprop.io.scaling import pixel_range, standardising
from backprop.sequential import Sequential
from backprop.settings import Settings, build_model

FEWEST_ROWS_TO_SPLIT = 50

_STEPS = 4000  # a small data set needs about this many updates, however few its rows
_RATES = {"sgd": (0.03, 0.05), "rmsprop": (0.003, 0.001)}  # (narrow tables, images and wide tables)
_ADAM_RATES = (0.01, 0.002)


def settings_for(data: Dataset, **given: Any) -> Settings:
    """The `given` settings, and for the rest, values that suit the size and kind of the data."""
    rows, images = len(data.train_x), _has_pixels(data)
    optimizer = given.get("optimizer", "adamw")
    batch_size = min(max(32, 2 ** int(math.log2(max(rows / 400, 1)))), 256)
    steps_an_epoch = math.ceil(rows / batch_size)
    defaults = {
        "hidden": (256, 128) if images else (100, 50),
        "optimizer": optimizer,
        "learning_rate": _RATES.get(optimizer, _ADAM_RATES)[images or data.train_x.shape[1] > 200],
        "batch_size": batch_size,
        "epochs": min(max(math.ceil(_STEPS / steps_an_epoch), 15 if rows < 200_000 else 5), 1000),
        "schedule": "one_cycle",
        "initializer": "glorot_uniform",
        "momentum": 0.9 if optimizer == "sgd" else 0.0,
        "weight_decay": 0.05 if optimizer == "adamw" else 0.0,
    }
    return Settings(**{**defaults, **given})


def split(data: Dataset, share: float | None = None, seed: int | None = None) -> tuple[Array, Array]:
    """(training rows, validation rows), drawn at random with each class in proportion.

    By default a fifth is held out: a tenth of a large data set, and none of a tiny one.
    """
    count = len(data.train_x)
    if share is None:
        share = 0.0 if count < FEWEST_ROWS_TO_SPLIT else 0.2 if count < 10_000 else 0.1
    if real_number("validation_split", share, below=1) == 0:
        return np.arange(count), np.arange(0)
    if data.labels is None:
        return split_rows(count, share, generator(seed))
    training, held = split_rows(count, share, generator(seed), data.train_y)
    # A rare class's only row must be trained on.
    learnable = np.isin(data.train_y[held], data.train_y[training])
    return np.sort(np.concatenate([training, held[~learnable]])), held[learnable]


def fit(
    data: Dataset, settings: Settings, training: Array, held: Array, seed: int | None = None, verbose: int = 1
) -> tuple[Sequential, int]:
    """A trained model, and the epoch whose weights it has: the best on the `held` rows, or the last."""
    x, y = data.train_x[training], data.train_y[training]
    # Amounts are learnt in standard deviations from their mean, so that one learning rate suits any units.
    scale, offset = (float(value[0]) for value in standardising(y[:, None]))
    if not scale:
        raise BackpropError(
            f"the target {data.target or 'label'!r} is the same on every training row,"
            " so there is nothing to learn; add rows or choose another --target"
        )
    pixels = pixel_range(x) if _has_pixels(data) else None
    info = DataInfo.of(data, pixels)
    model = build_model(
        settings,
        x.shape[1],
        None if data.labels is None else len(data.labels),
        image_shape=data.image_shape,
        rescaling=Rescaling(1, -0.5) if pixels else Rescaling(*data.scaling(training)),
        seed=seed,
    )
    model.data_info = info

    if data.labels is None:
        model.compile(settings.make_optimizer(), model.loss, ["r2"])

    def prepared(x: Array, y: Array) -> tuple[Array, Array]:
        x = info.from_pixels(x) if pixels else x.astype(float, copy=False)
        return x, y if data.labels else y * scale + offset

    best = EarlyStopping(
        "val_accuracy" if data.labels and len(held) >= 1000 else "val_loss", patience=settings.epochs
    )
    model.fit(
        *prepared(x, y),
        batch_size=settings.batch_size,
        epochs=settings.epochs,
        verbose=verbose,
        validation_data=prepared(data.train_x[held], data.train_y[held]) if len(held) else None,
        callbacks=[best] if len(held) else [],
    )
    if data.labels is None:
        model.add(Rescaling(1 / scale, -offset / scale))
    return model, best.best_epoch + 1 or settings.epochs


def _has_pixels(data: Dataset) -> bool:
    return data.image_shape is not None or data.train_x.dtype == np.uint8

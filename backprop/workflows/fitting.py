"""From a data set to a trained model that takes the file's own values: what `backprop train` does."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, generator
from backprop.engine.callbacks import EarlyStopping
from backprop.engine.examples import split_rows
from backprop.engine.layers.reshaping import Rescaling
from backprop.errors import BackpropError, real_number
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Dataset
from backprop.io.scaling import pixel_range, standardising
from backprop.keras.sequential import Sequential
from backprop.workflows.settings import Settings, refuse_idle

FEWEST_ROWS_TO_SPLIT = 50

_STEPS = 4000  # a small data set needs about this many updates, however few its rows
_RATES = {"sgd": (0.03, 0.05), "rmsprop": (0.003, 0.001)}  # (narrow tables, images and wide tables)
_ADAM_RATES = (0.01, 0.002)


def settings_for(data: Dataset, **given: Any) -> Settings:
    """The `given` settings, and for the rest, values that suit the size and kind of the data."""
    rows, images = len(data.train_x), data.has_pixels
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
    settings = Settings(**{**defaults, **given})
    refuse_idle([settings])
    return settings


def split(data: Dataset, share: float | None = None, seed: int | None = None) -> tuple[Array, Array]:
    """(training rows, validation rows), drawn at random with each class in proportion.

    By default a fifth is held out: a tenth of a large data set, and none of a tiny one.
    """
    count = len(data.train_x)
    if share is None:
        share = 0.0 if count < FEWEST_ROWS_TO_SPLIT else 0.2 if count < 10_000 else 0.1
    if real_number("validation_split", share, below=1) == 0:
        training, held = np.arange(count), np.arange(0)
    elif data.labels is None:
        training, held = split_rows(count, share, generator(seed))
    else:
        training, held = split_rows(count, share, generator(seed), data.train_y)
        # A rare class's only row must be trained on.
        learnable = np.isin(data.train_y[held], data.train_y[training])
        training, held = np.sort(np.concatenate([training, held[~learnable]])), held[learnable]
    if not target_scaling(data.train_y[training])[0]:
        name, cure = (f" {data.target!r}", " or choose another --target") if data.target else ("", "")
        raise BackpropError(
            f"the target{name} is the same on every training row,"
            f" so there is nothing to learn; add rows{cure}"
        )
    return training, held


def target_scaling(y: Array) -> tuple[float, float]:
    """Amounts are learnt in standard deviations from their mean, so that one rate suits any units."""
    scale, offset = standardising(y[:, None])
    return float(scale[0]), float(offset[0])


def fit(
    data: Dataset, settings: Settings, training: Array, held: Array, seed: int | None = None
) -> tuple[Sequential, int]:
    """A trained model, and the epoch whose weights it has: the best on the `held` rows, or the last."""
    x, y = data.train_x[training], data.train_y[training]
    scale, offset = target_scaling(y)
    pixels = pixel_range(x) if data.has_pixels else None
    rescaling = Rescaling(1, -0.5) if pixels else Rescaling(*replace(data, train_x=x).scaling())
    model = Sequential(settings.make_layers(x.shape[1], data.classes, data.image_shape, rescaling), seed=seed)
    model.compile(
        settings.make_optimizer(), settings.make_loss(data.classes), ["accuracy" if data.classes else "r2"]
    )
    model.data_info = info = DataInfo.of(data, pixels)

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
        validation_data=prepared(data.train_x[held], data.train_y[held]) if len(held) else None,
        callbacks=[best] if len(held) else [],
    )
    if data.labels is None:
        model.add(Rescaling(1 / scale, -offset / scale))
    return model, best.best_epoch + 1 or settings.epochs

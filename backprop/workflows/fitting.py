"""The one way from a data set to a model: `prepare`, `settings_for`, `fit`.

`backprop train`, sweeps and the scikit-learn estimators all come this way.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.layers.base import Layer
from backprop.engine.layers.reshaping import Rescaling
from backprop.errors import BackpropError, listed, plural, whole_number
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Dataset
from backprop.io.features import count_missing, counted, unnamed_features
from backprop.io.pixels import centring
from backprop.keras.callbacks import EarlyStopping
from backprop.keras.sequential import Sequential
from backprop.workflows.settings import WITH_WEIGHT_DECAY, Settings
from backprop.workflows.splitting import FEWEST_ROWS_TO_SPLIT, split

_STEPS = 4000  # a small data set needs about this many updates, however few its rows
_RATES = {"sgd": (0.03, 0.05), "rmsprop": (0.003, 0.001)}  # (narrow tables, images and wide tables)
_BINS_LIMIT = 256
_ADAM_RATES = (0.01, 0.002)


class Prepared(NamedTuple):
    """A data set, split, with the description of its training rows."""

    data: Dataset
    info: DataInfo
    training: Array  # row numbers
    held: Array

    def rows(self, which: Array) -> tuple[Array, Array]:
        """(x, y), unscaled."""
        rows = slice(None) if len(which) == len(self.data.train_x) else which  # which spares a copy
        return self.data.train_x[rows], self.data.train_y[rows]


class Fitted(NamedTuple):
    model: Sequential
    epoch: int  # whose weights it has, from 1


def prepare(
    data: Dataset, validation_split: float | None = None, seed: int | None = None, bins: int | None = None
) -> Prepared:
    """Hold some rows out, and describe the rest. `bins` is for each column of numbers in a table."""
    if bins is not None and whole_number("bins", bins, minimum=0) and (data.has_pixels or bins > _BINS_LIMIT):
        raise BackpropError(f"bins are for tables, and at most {_BINS_LIMIT}; drop or lower it")
    training, held = split(data, validation_split, seed)
    info = DataInfo.of(data, training if len(held) else slice(None), bins)
    if not (info.target_scaling.scale[0] if info.target_scaling else np.ptp(data.train_y[training])):
        name, cure = (f" {data.target!r}", " or choose another --target") if data.target else ("", "")
        raise BackpropError(
            f"the target{name} is the same on every training row,"
            f" so there is nothing to learn; add rows{cure}"
        )
    return Prepared(data, info, training, held)


def settings_for(data: Dataset, **given: Any) -> Settings:
    """The `given` settings, and for the rest, values that suit the size and kind of the data."""
    rows, images = len(data.train_x), data.has_pixels
    optimizer = given.get("optimizer", "adamw")
    batch_size = min(max(32, 2 ** int(math.log2(max(rows / 400, 1)))), 256)
    epochs = max(math.ceil(_STEPS / math.ceil(rows / batch_size)), 15 if rows < 200_000 else 5)
    defaults = {
        "hidden": (256, 128) if images else (100, 50),
        "optimizer": optimizer,
        "learning_rate": _RATES.get(optimizer, _ADAM_RATES)[images or data.train_x.shape[1] > 200],
        "batch_size": batch_size,
        "epochs": min(epochs, 1000),
        "schedule": "one_cycle",
        "initializer": "glorot_uniform",
        "momentum": 0.9 if optimizer == "sgd" else 0.0,
        "weight_decay": 0.05 if optimizer in WITH_WEIGHT_DECAY else 0.0,
    }
    # With few rows or inputs, the data is usually a puzzle, such as XOR or a spiral, to be learnt exactly.
    if images or rows < FEWEST_ROWS_TO_SPLIT or data.train_x.shape[1] <= 2:
        return Settings(**{**defaults, **given})

    # Other tables are noisy. A smooth activation with weight decay pulls the network towards a linear model,
    # the more so the fewer the rows, and averaged weights steady the choice of an epoch.
    defaults.update(activation="swish", dropout=0.1, epochs=min(epochs, 200))
    chosen = Settings(**{**defaults, **given})
    if optimizer in WITH_WEIGHT_DECAY:
        capacity = min(sum(chosen.hidden) / 150, 1)  # a smaller network needs larger weights
        decay = capacity * (300 if data.labels else 600) / max(rows, 200)
        defaults.update(weight_decay=float(f"{decay:.2g}"))
    if chosen.epochs * math.ceil(rows / chosen.batch_size) >= 1000:  # or the average would lag behind
        defaults.update(ema_momentum=0.99)
    return Settings(**{**defaults, **given})


def layers_for(
    info: DataInfo, width: int, settings: Settings, *, unscaled_pixels: bool = False
) -> list[Layer]:
    """The network for rows of `width` from `info.inputs`, or for pixels as stored. It centres pixels on 0."""
    rescaling = None
    if info.pixel_range is not None:
        rescaling = Rescaling(*centring(info.pixel_range if unscaled_pixels else (0, 1)))
    return settings.make_layers(width, len(info.labels or ()), info.image_shape, rescaling)


def fit(
    prepared: Prepared,
    settings: Settings,
    seed: int | None = None,
    **options: Any,
) -> Fitted:
    """A model with the weights of its best epoch on the held rows, or of its last if there are none.

    `options` go to `Sequential.fit`.
    """
    data, info, training, held = prepared
    model = Sequential(layers_for(info, info.inputs(data.train_x[:1]).shape[1], settings), seed=seed)
    model.data_info = info
    model.compile(
        settings.make_optimizer(), settings.make_loss(data.classes), ["accuracy" if data.classes else "r2"]
    )
    best = EarlyStopping(_figure_to_watch(prepared), patience=settings.epochs)
    model.fit(
        *prepared.rows(training),
        batch_size=settings.batch_size,
        epochs=settings.epochs,
        validation_data=prepared.rows(held) if len(held) else None,
        callbacks=[best] if len(held) else [],
        **options,
    )
    return Fitted(model, best.best_epoch + 1 or settings.epochs)


def _figure_to_watch(prepared: Prepared) -> str:
    """On images, accuracy goes on rising after the loss has turned. But it is blind to a rare class."""
    data, _, _, held = prepared
    if data.labels and data.has_pixels and len(held) >= 1000:
        counts = np.bincount(data.train_y[held], minlength=len(data.labels))
        if counts.max() <= 4 * counts.min():
            return "val_accuracy"
    return "val_loss"


_NAMES_SHOWN = 12


def describe(prepared: Prepared) -> list[str]:
    """The task, what became of each column, and how the rows are split."""
    data = prepared.data
    target = "the label" if data.target is None else repr(data.target)
    if data.class_names is None:
        lines = [f"regressing on {target}"]
    else:
        classes = listed(data.class_names, _NAMES_SHOWN)
        lines = [f"classifying {target} into {len(data.class_names)} classes: {classes}"]

    features = data.features or unnamed_features(data.train_x.shape[1])
    if data.image_shape is not None:
        lines.append(f"inputs: {' x '.join(map(str, data.image_shape))} pixels")
    else:
        numbers = [name for name, categories, _ in features if categories is None]
        categorical = [f"{name} ({len(categories)})" for name, categories, _ in features if categories]
        for kind, names in (("numbers", numbers), ("categories", categorical)):
            if names:
                lines.append(f"{kind} in {plural(len(names), 'column')}: {listed(names, _NAMES_SHOWN)}")
    lines += data.notes
    if (missing := count_missing(data.train_x, features)).any():
        lines.append(f"filled in from the training rows: {counted(missing, features, 'missing value')}")
    tests = "" if data.test_x is None else f", {len(data.test_x):,} to test"
    return [
        *lines,
        f"rows: {len(prepared.training):,} to train on, {len(prepared.held):,} to validate{tests}",
    ]

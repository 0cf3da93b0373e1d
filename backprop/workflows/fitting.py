"""The one way from a data set to a model: `prepare`, `settings_for`, `fit`.

`backprop train`, sweeps and the scikit-learn estimators all come this way.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.callbacks import Callback
from backprop.engine.layers.base import Layer
from backprop.engine.layers.reshaping import Rescaling
from backprop.engine.training_data import row_hashes, split_at
from backprop.errors import BackpropError, real_number, whole_number
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Dataset
from backprop.io.pixels import centring
from backprop.keras.callbacks import EarlyStopping
from backprop.keras.sequential import Sequential
from backprop.workflows.settings import WITH_WEIGHT_DECAY, Settings
from backprop.workflows.splitting import FEWEST_ROWS_TO_SPLIT, Order, order_of

_STEPS = 4000  # a small data set needs about this many updates, however few its rows
_RATES = {"sgd": (0.03, 0.05), "rmsprop": (0.003, 0.001)}  # (narrow tables, images and wide tables)
_ROWS_SEEN = 600_000
_BINS_LIMIT = 256
_ROWS_REMEMBERED = 32
_ADAM_RATES = (0.01, 0.002)


class Prepared(NamedTuple):
    """A data set, split, with the description of its training rows."""

    data: Dataset
    info: DataInfo
    training: Array  # row numbers
    held: Array
    order: Order | None = None

    def rows(self, which: Array) -> tuple[Array, Array]:
        """(x, y), unscaled."""
        rows = slice(None) if len(which) == len(self.data.train_x) else which  # which spares a copy
        return self.data.train_x[rows], self.data.train_y[rows]


class Fitted(NamedTuple):
    model: Sequential
    epoch: int  # whose weights it has, from 1


def prepare(
    data: Dataset,
    validation_split: float | None = None,
    seed: int | None = None,
    bins: int | None = None,
    split: str | None = None,
) -> Prepared:
    """Hold some rows out, and describe the rest. `bins` is for each column of numbers in a table.

    By default a fifth is held out: a tenth of a large data set, and none of a tiny one.
    """
    if bins is not None and whole_number("bins", bins, minimum=0) and (data.has_pixels or bins > _BINS_LIMIT):
        raise BackpropError(f"bins are for tables, and at most {_BINS_LIMIT}; drop or lower it")
    count, share = len(data.train_x), validation_split
    if share is None:
        share = 0 if count < FEWEST_ROWS_TO_SPLIT else 0.2 if count < 10_000 else 0.1
    training, held, order = np.arange(count), np.arange(0), None
    if real_number("validation_split", share, below=1):
        order = order_of(data, whole_number("seed", seed or 0, minimum=0), share, split)
        least = 0 if data.groups is None else np.nextafter(order.place.min(), 1)  # one whole group
        training, held = split_at(order.place, max(share, least))
    info = DataInfo.of(data, training if len(held) else slice(None), bins)
    if not (info.target_scaling.scale[0] if info.target_scaling else np.ptp(data.train_y[training])):
        name = f"the target {data.target!r}" if data.target else "the target"
        raise BackpropError(f"{name} is the same on every training row, so there is nothing to learn")
    return Prepared(data, info, training, held, order)


def settings_for(data: Dataset, **given: Any) -> Settings:
    """The `given` settings, and for the rest, values that suit the size and kind of the data."""
    rows, images = len(data.train_x), data.has_pixels
    optimizer = given.get("optimizer", "adamw")
    batch_size = min(max(32, 2 ** int(math.log2(max(rows / 400, 1)))), 256)
    epochs = max(math.ceil(_STEPS / math.ceil(rows / batch_size)), 15 if rows < 200_000 else 5)
    if not images:  # a table has less to learn than pictures, and more rows need fewer passes
        epochs = min(epochs, max(math.ceil(_ROWS_SEEN / rows), 2))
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
    defaults.update(activation="swish", dropout=0.1 * (epochs > 3), epochs=min(epochs, 120))
    chosen = Settings(**{**defaults, **given})
    if optimizer in WITH_WEIGHT_DECAY:
        capacity = min(sum(chosen.hidden) / 150, 1)  # a smaller network needs larger weights
        decay = capacity * (300 if data.labels else 600) / max(rows, 200)
        defaults.update(weight_decay=float(f"{decay:.2g}"))
    if chosen.epochs * math.ceil(rows / chosen.batch_size) >= 600:  # or the average would lag behind
        defaults.update(ema_momentum=0.99)
    return Settings(**{**defaults, **given})


def layers_for(info: DataInfo, width: int, settings: Settings, unscaled_pixels: bool = False) -> list[Layer]:
    """The network for rows of `width` from `info.inputs`, or for pixels as stored. It centres pixels on 0."""
    rescaling = None
    if info.pixel_range is not None:
        rescaling = Rescaling(*centring(info.pixel_range if unscaled_pixels else (0, 1)))
    return settings.make_layers(width, len(info.labels or ()), info.image_shape, rescaling)


def fit(
    prepared: Prepared,
    settings: Settings,
    seed: int | None = None,
    callbacks: Sequence[Callback] = (),
    **options: Any,
) -> Fitted:
    """A model with the weights of its best epoch on the held rows, or of its last if there are none.

    `options` go to `Sequential.fit`.
    """
    data, info, training, held, _ = prepared
    x, y = inputs_of(prepared, training)
    model = Sequential(layers_for(info, x.shape[1], settings), seed=seed)
    model.data_info = DataInfo().with_target_of(info)  # the inputs are scaled already, with no copy to spare
    metric = "accuracy" if data.classes else "r2"
    model.compile(settings.make_optimizer(), settings.make_loss(data.classes), [metric])
    best = EarlyStopping(_figure_to_watch(prepared), patience=settings.epochs)
    if len(held):
        callbacks, options["validation_data"] = [*callbacks, best], inputs_of(prepared, held)
    history = model.fit(x, y, settings.batch_size, settings.epochs, callbacks=callbacks, **options)
    hashes, counts = np.unique(row_hashes(x[:: 1 + len(x) // 2000]), return_counts=True)
    are_rare = 2 * np.count_nonzero(counts == 1) > counts.sum()  # or new rows would be like them too
    seen = hashes[counts == 1][:_ROWS_REMEMBERED].tolist() if are_rare else ()
    model.data_info = replace(info, seen=tuple(seen))
    return Fitted(model, best.best_epoch + 1 or len(history.epoch))


def inputs_of(prepared: Prepared, rows: Array) -> tuple[Array, Array]:
    """(x, y) of these rows, with x as the network takes it."""
    data, info = prepared.data, prepared.info
    which = None if len(rows) == len(data.train_x) else rows
    return info.scaled(np.asarray(data.train_x), rows=which), info.numbered(np.asarray(data.train_y)[rows])


def _figure_to_watch(prepared: Prepared) -> str:
    """On images, accuracy goes on rising after the loss has turned. But it is blind to a rare class."""
    data, held = prepared.data, prepared.held
    if data.labels and data.has_pixels and len(held) >= 1000:
        counts = np.bincount(data.train_y[held], minlength=len(data.labels))
        if counts.max() <= 4 * counts.min():
            return "val_accuracy"
    return "val_loss"

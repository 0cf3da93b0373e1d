"""What a best-accuracy recipe consists of, and the model that it describes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import backprop as nn
from backprop.engine.arrays import Array


@dataclass(frozen=True)
class Recipe:
    description: str
    widths: tuple[int, ...]  # filters of each convolution, or units of each dense layer
    epochs: int
    batch_size: int = 128
    pool_after: tuple[int, ...] = ()  # which convolutions, counting from 0
    head: int = 0  # units in a dense layer after the convolutions
    activation: str = "relu"
    dropout: float = 0.15
    input_dropout: float = 0.0
    flip_rate: float = 0.5  # at a half, predictions are also averaged with the mirrored image
    shift_rate: float = 0.0
    shift_pixels: int = 1
    erase_rate: float = 0.0
    plain_epochs: int = 0  # the last ones, without shifts or erasing
    optimizer: str = "muon"
    peak_rate: float = 0.005
    warmup: float = 0.05
    weight_decay: float = 0.3
    ema_momentum: float = 0.0  # above 0, the weights are averaged
    label_smoothing: float = 0.1


type Body = Callable[
    [Recipe], list[nn.Layer]
]  # from standardised 28 x 28 x 1 images to the last hidden layer


def normalised(recipe: Recipe) -> list[nn.Layer]:
    """Batch norm would subtract a bias again, so the layer before it has none."""
    return [nn.BatchNormalization(epsilon=1e-5), nn.Activation(recipe.activation)]


def dropout(rate: float) -> list[nn.Layer]:
    return [nn.Dropout(rate)] if rate else []


def dense(recipe: Recipe) -> list[nn.Layer]:
    layers: list[nn.Layer] = [nn.Flatten(), *dropout(recipe.input_dropout)]
    for units in recipe.widths:
        layers += [nn.Dense(units, use_bias=False), *normalised(recipe), *dropout(recipe.dropout)]
    return layers


def convolutional(recipe: Recipe) -> list[nn.Layer]:
    layers: list[nn.Layer] = []
    for index, filters in enumerate(recipe.widths):
        # Pooling comes before batch norm, which then has a quarter of the numbers to work on.
        pooling = [nn.MaxPooling2D(padding="same")] if index in recipe.pool_after else []
        layers += [nn.Conv2D(filters, 3, padding="same", use_bias=False), *pooling, *normalised(recipe)]
    head = [nn.Dense(recipe.head, use_bias=False), *normalised(recipe)] if recipe.head else []
    return [*layers, nn.Flatten(), *dropout(recipe.dropout), *head]


class PlainFinish(nn.Callback):
    """Turns shifts and erasing off from `epoch` on, so that training ends on images like the test set's."""

    def __init__(self, epoch: int) -> None:
        self.epoch = epoch

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        for layer in self.model.layers:
            if epoch >= self.epoch and isinstance(layer, (nn.RandomShift, nn.RandomErasing)):
                layer.rate = 0.0


def build(recipe: Recipe, body: Body, x: Array) -> nn.Sequential:
    """A compiled model for rows of 784 pixels in [0, 1], standardised by those of x."""
    mean, deviation = float(x[:5000].mean()), float(x[:5000].std())
    layers: list[nn.Layer] = [nn.Reshape((28, 28, 1), input_shape=(784,))]
    layers += [nn.RandomFlip("horizontal", rate=recipe.flip_rate)] if recipe.flip_rate else []
    layers += [nn.RandomShift(recipe.shift_pixels, rate=recipe.shift_rate)] if recipe.shift_rate else []
    layers += [nn.Rescaling(1 / deviation, -mean / deviation)]
    layers += [nn.RandomErasing(recipe.erase_rate, (0.02, 0.25))] if recipe.erase_rate else []
    model = nn.Sequential([*layers, *body(recipe), nn.Dense(10, "softmax")], seed=0)
    model.average_mirrored = recipe.flip_rate == 0.5

    rate = nn.OneCycle(recipe.peak_rate, warmup=recipe.warmup)
    settings: dict[str, Any] = {"weight_decay": recipe.weight_decay}
    if recipe.ema_momentum:
        settings.update(use_ema=True, ema_momentum=recipe.ema_momentum)
    model.compile(
        nn.Muon(rate, momentum=0.9, ns_steps=3, **settings)
        if recipe.optimizer == "muon"
        else nn.AdamW(rate, **settings),
        nn.SparseCategoricalCrossentropy(label_smoothing=recipe.label_smoothing),
        ["accuracy"],
    )
    return model

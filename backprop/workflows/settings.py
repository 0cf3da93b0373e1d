"""The training settings that commands and sweeps share, and the model that they describe."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from backprop.engine.arrays import Shape
from backprop.engine.initializers import INITIALIZERS
from backprop.engine.layers.activations import ELEMENTWISE, Activation
from backprop.engine.layers.augmentation import RandomFlip, RandomShift
from backprop.engine.layers.base import Layer
from backprop.engine.layers.convolution import Conv2D
from backprop.engine.layers.dense import Dense
from backprop.engine.layers.dropout import Dropout
from backprop.engine.layers.normalization import BatchNormalization
from backprop.engine.layers.pooling import GlobalAveragePooling2D, MaxPooling2D
from backprop.engine.layers.reshaping import Flatten, Input, Rescaling, Reshape
from backprop.engine.losses import Loss, MeanSquaredError, SparseCategoricalCrossentropy
from backprop.engine.optimizers import OPTIMIZERS, Optimizer
from backprop.engine.schedules import CosineDecay, OneCycle, StepDecay
from backprop.errors import BackpropError, look_up, real_number, whole_number
from backprop.io.pixels import with_channels

SCHEDULES: dict[str, Callable[[float], Any]] = {
    "constant": float,
    "step": StepDecay,
    "cosine": CosineDecay,
    "one_cycle": OneCycle,
}
MAIN_SETTINGS = "hidden", "activation", "optimizer", "learning_rate", "batch_size", "epochs"  # always shown
ALIASES = {"lr": "learning_rate"}
_HEADS: dict[str, type[Layer]] = {"flatten": Flatten, "average": GlobalAveragePooling2D}
_STARTS = {
    "coursework": ("coursework_kernel", "coursework_bias"),
    **{name: (name, "zeros") for name in INITIALIZERS if name.startswith(("glorot", "he", "uniform"))},
}
WITH_WEIGHT_DECAY = "adamw", "muon"
_OWNERS = {"momentum": ("sgd",), "weight_decay": WITH_WEIGHT_DECAY}  # the optimisers that read each
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _setting(default: Any, meaning: str = "", choices: Collection[str] = ()) -> Any:
    return field(default=default, metadata={"help": meaning or ", ".join(choices), "choices": choices})


@dataclass(frozen=True)
class Settings:
    """The defaults are those of `backprop-softmax.py`. Any value may be given as text, as a flag has it."""

    hidden: tuple[int, ...] = _setting((20, 20, 20), "sizes of the hidden layers, such as 100-50, or none")
    activation: str = _setting("relu", choices=ELEMENTWISE)
    optimizer: str = _setting("sgd", choices=OPTIMIZERS)
    learning_rate: float = _setting(0.01, "the step size, or a schedule's highest")
    batch_size: int = _setting(50, "examples in each step")
    epochs: int = _setting(50, "passes over the training data")
    schedule: str = _setting("constant", choices=SCHEDULES)
    initializer: str = _setting("coursework", choices=_STARTS)
    momentum: float = _setting(0.0, "for sgd")
    weight_decay: float = _setting(0.0, "for adamw and muon")
    ema_momentum: float = _setting(0.0, "keep a moving average of the weights, as in 0.99; 0 for none")
    global_clipnorm: float = _setting(0.0, "cap on the gradient's norm; 0 for none")
    label_smoothing: float = _setting(0.0, "share of each target spread over all classes")
    dropout: float = _setting(0.0, "rate after each hidden layer")
    batch_norm: bool = _setting(False, "normalise each hidden layer: true or false")
    conv: tuple[int, ...] = _setting((), "filters of 3 x 3 convolutions, each pooled, such as 32-64")
    conv_head: str = _setting("flatten", "what follows the convolutions: flatten or average", _HEADS)
    flip: bool = _setting(False, "mirror training images at random: true or false")
    shift: int = _setting(0, "move training images by up to this many pixels")

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(self, setting.name, parse_setting(setting.name, getattr(self, setting.name)))

    def make_optimizer(self) -> Optimizer:
        own = {name: getattr(self, name) for name, owners in _OWNERS.items() if self.optimizer in owners}
        if self.ema_momentum:
            own.update(use_ema=True, ema_momentum=self.ema_momentum)
        rate = SCHEDULES[self.schedule](self.learning_rate)
        return OPTIMIZERS[self.optimizer](rate, global_clipnorm=self.global_clipnorm or None, **own)

    def make_loss(self, classes: int | None) -> Loss:
        if classes:
            return SparseCategoricalCrossentropy(label_smoothing=self.label_smoothing)
        if self.label_smoothing:
            raise BackpropError("label_smoothing is for classification, and this data is for regression")
        return MeanSquaredError()

    def make_layers(
        self, features: int, classes: int, image_shape: Shape | None, rescaling: Rescaling | None
    ) -> list[Layer]:
        """From rows of `features` to a softmax over `classes`, or for 0 to one number."""
        kernel, bias = _STARTS[self.initializer]
        start: dict[str, Any] = {"kernel_initializer": kernel, "bias_initializer": bias}
        layers: list[Layer] = [Input((features,))]
        as_images = bool(self.conv or self.flip or self.shift)
        if as_images:
            if image_shape is None:
                raise BackpropError("conv, flip and shift need images, and this data is a table")
            layers.append(Reshape(with_channels(image_shape)))
            layers += [RandomFlip("horizontal")] if self.flip else []
            layers += [RandomShift(self.shift)] if self.shift else []
        layers += [rescaling] if rescaling else []
        for filters in self.conv:
            layers += [Conv2D(filters, 3, padding="same", **start), MaxPooling2D(), *self._after_hidden()]
        if as_images:
            layers.append(_HEADS[self.conv_head]() if self.conv else Flatten())
        for units in self.hidden:
            layers += [Dense(units, **start), *self._after_hidden()]
            layers += [Dropout(self.dropout)] if self.dropout else []
        return [*layers, Dense(classes or 1, "softmax" if classes else None, **start)]

    def _after_hidden(self) -> list[Layer]:
        normalisation = [BatchNormalization(momentum=0.9)] if self.batch_norm else []
        return [*normalisation, Activation(self.activation)]


def refuse_idle(candidates: Collection[Settings]) -> None:
    """Refuse a setting that is given but would change nothing in any of `candidates`."""
    for name, owners in _OWNERS.items():
        if any(getattr(s, name) for s in candidates) and all(s.optimizer not in owners for s in candidates):
            raise BackpropError(f"{name} would have no effect, as it is only for {' and '.join(owners)}")
    if any(s.conv_head != Settings.conv_head for s in candidates) and not any(s.conv for s in candidates):
        raise BackpropError("conv_head would have no effect, as there are no convolutions; set conv")


def parse_setting(name: str, value: Any) -> Any:
    """A setting's checked value, from itself or from text."""
    if name == "epsilon":  # no alias, since Adam has an epsilon too
        raise BackpropError("the coursework's epsilon is the setting learning_rate; use that name")
    setting = look_up("setting", name, Settings.__dataclass_fields__)
    if isinstance(default := setting.default, str):
        look_up(name, value, setting.metadata["choices"])
        return value
    if isinstance(default, bool):
        return look_up(f"value of {name}", str(value).lower(), _TRUTHS)
    if isinstance(default, tuple):
        return parse_sizes(name, value)
    if isinstance(default, int):
        return whole_number(name, _number(value, int), minimum=min(default, 1))
    is_share = name in ("momentum", "ema_momentum", "label_smoothing", "dropout")
    return real_number(name, _number(value, float), below=1 if is_share else float("inf"))


def parse_sizes(name: str, value: Any) -> tuple[int, ...]:
    """Layer sizes from "100-50", "100,50", "none", a number or a sequence."""
    if isinstance(value, str):
        value = [] if value.strip().lower() in ("", "none", "0") else value.replace(",", "-").split("-")
    sizes: Sequence[Any] = value if hasattr(value, "__len__") else [value]
    return tuple(whole_number(f"each size in {name}", _number(size, int)) for size in sizes)


def format_setting(value: Any) -> str:
    """The text that `parse_setting` reads back."""
    if isinstance(value, tuple):
        return "-".join(map(str, value)) or "none"
    return str(value).lower()


def _number(value: Any, kind: type) -> Any:
    """Text as a number; what is not one is left for the caller to refuse by name."""
    try:
        return kind(value) if isinstance(value, str) else value
    except ValueError:
        return value

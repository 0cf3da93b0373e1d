"""One way to look at any model: the graded class, a student's own class, or a `Sequential`.

A view works on its own copy of the weights, so nothing that is done through it changes the model.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, Shape, as_numbers, as_rows, require_finite
from backprop.engine.layers.base import Layer
from backprop.engine.layers.dense import Dense
from backprop.engine.losses import Loss, SparseCategoricalCrossentropy, one_hot
from backprop.engine.metrics import by_class
from backprop.engine.optimizers import Optimizer
from backprop.errors import BackpropError
from backprop.io import pixels
from backprop.io.data_info import DataInfo

_FEWEST_ROWS = 16
_BUDGET = 8 * 10**9  # multiply-adds for one job: a few tenths of a second
_SMALLEST_SIDE = 8  # of a square that is taken for an image when the model does not say


@dataclass
class LayerTrace:
    """A layer of weights, and the steps between it and the next one.

    `z`, `a`, `slope` and `delta` have a row for each example. `dw` and `db` are means over the examples.
    """

    kind: str  # "Dense", "Conv2D", ...
    steps: list[str]  # what turns z into a, such as ["relu", "MaxPooling2D", "Flatten"]
    activation: str  # the activation among them, or "identity"
    w: Array  # (units, inputs), or for a convolution (filters, height, width, channels)
    b: Array
    z: Array
    a: Array  # what the next layer of weights is given
    activated: Array  # the activation's own output: `a`, unless more steps follow it
    slope: Array | None  # φ' at each of those values; None for a softmax, or without an activation
    delta: Array  # dC/dz, where C is that example's own loss
    dw: Array
    db: Array

    @property
    def is_plain(self) -> bool:
        """Whether it is the lecture notes' layer: a = φ(w x + b) and nothing more."""
        return self.kind == "Dense" and self.steps in ([], [self.activation])


@dataclass
class Trace:
    """Some examples' way through a network. The last layer's `a` is the model's output."""

    x: Array  # as the model is given it
    inputs: Array  # a[0], as the first layer of weights is given it
    layers: list[LayerTrace]
    targets: Array
    loss: float  # the mean over the examples
    loss_function: Loss
    dx: Array  # dC/dx for each example; of a coursework class, dC/da[0]


def norm(values: Array) -> float:
    """√(Σ v²), in float64 so that neither a vanishing nor an exploding gradient is lost."""
    return float(np.linalg.norm(np.ravel(values).astype(np.float64, copy=False)))


class View:
    """What the explanations, the diagnosis and the pictures need of a model."""

    info: DataInfo
    input_shape: Shape
    width: int  # of the output
    classes: int | None  # None for regression
    cost: int  # of one example's forward pass, in multiply-adds or their worth in time
    theta: Array  # every trained number, in one vector; change it, and the view computes with the change
    tensors: list[Array]  # the same numbers, as views of each `w` and `b`
    state: Array  # numbers that are kept but not trained
    # Each of these is None if the model does not say.
    has_trained: bool | None = None
    optimizer: Optimizer | None = None
    rate: float | None = None

    def on_engine(self, trace: Trace) -> tuple[Sequence[Layer], list[Array]]:
        """Layers that do what the model does to `trace.inputs`; and weights, which end with theirs."""
        layers = [Dense(len(layer.w), layer.activation) for layer in trace.layers]
        return layers, [tensor for layer in trace.layers for tensor in (layer.w.T, layer.b)]

    def outputs(self, x: Array) -> Array:
        """(rows, width): probabilities, or the values of a regression."""
        raise NotImplementedError

    def loss(self, x: Array, targets: Array) -> float:
        """The mean over the rows."""
        raise NotImplementedError

    def trace(self, x: Array, targets: Array, as_in_training: bool = False) -> Trace:
        """Forward and back. `as_in_training` normalises by the batch's statistics; nothing is dropped out."""
        raise NotImplementedError

    def first_weights(self) -> Array:
        """The first layer's `w`, with a row for each unit or filter."""
        raise NotImplementedError

    def _numbers(self, x: ArrayLike) -> Array:
        """A user's values as the model takes them."""
        raise NotImplementedError

    def inputs(self, x: ArrayLike) -> Array:
        """One example or several, checked, as rows."""
        x = self._numbers(x)
        if x.size == math.prod(self.input_shape):
            x = x.reshape(1, -1)
        x = as_rows("x", x, self.input_shape)
        if not len(x):
            raise BackpropError("x has no rows")
        require_finite("x", x)
        return x

    def examples(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        """The inputs, and their targets (rows, width). Classes may be numbers, labels or one-hot."""
        x, y = self.inputs(x), as_numbers("y", self.info.targets(y if np.ndim(y) else self._one_target(y)))
        if len(x) == 1 and y.size == self.width:
            y = y.reshape(1, -1)
        if len(x) != len(y):
            raise BackpropError(f"x has {len(x)} rows but y has {len(y)}")
        if self.classes and self.width > 1 and y.size == len(y):
            y = one_hot(SparseCategoricalCrossentropy().check(y, self.width), self.width)
        y = as_rows("y", y, (self.width,))
        require_finite("y", y)
        return x, y

    def _one_target(self, y: Any) -> Any:
        """A lone whole number is a class's number, as `y[0]` gives it, unless it could be a label."""
        is_number = isinstance(y, (int, np.integer)) and not any(map(str.isdigit, self.info.labels or ()))
        return self.info.numbered(np.array([y])) if is_number else [y]

    def one_example(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        """`examples`, where there must be just one."""
        if (rows := len(self.inputs(x))) > 1:
            raise BackpropError(f"x has {rows} rows, but this follows one example; give x[0] and y[0]")
        return self.examples(x, y)

    def rows_in_time(self, passes: int) -> int:
        """How many rows can go forward `passes` times while one waits. It does not depend on the computer."""
        return max(_FEWEST_ROWS, _BUDGET // (self.cost * passes))

    def sample(
        self, x: ArrayLike, y: ArrayLike, passes: int, most: int = 1000, fewest: int = 0
    ) -> tuple[Array, Array]:
        """`examples`, cut down to a fixed sample of `rows_in_time(passes)`, within the limits."""
        x, targets = self.examples(x, y)
        count = min(len(x), most, max(fewest, self.rows_in_time(passes)))
        rows = np.sort(np.random.default_rng(0).choice(len(x), count, replace=False))
        return x[rows], targets[rows]

    def by_class(self, outputs: Array) -> Array:
        """Outputs or targets with a column for each class: a single output is the second's probability."""
        if self.classes is None:
            raise BackpropError("this picture is for a model that chooses one class, and this one does not")
        return by_class(outputs)

    @property
    def class_names(self) -> tuple[str, ...]:
        names = self.info.class_names or self.info.labels or ()
        return names if len(names) == self.classes else tuple(map(str, range(self.classes or 0)))

    @property
    def image_shape(self) -> Shape | None:
        """(height, width, channels), if the inputs are images."""
        size, is_table = math.prod(self.input_shape), self.info.columns or self.info.binning
        square = None if is_table else pixels.image_shape((size,), _SMALLEST_SIDE)
        for shape in filter(None, (self.input_shape, self.info.image_shape, square)):
            if len(shape) in (2, 3) and math.prod(shape) == size:
                return pixels.with_channels(shape)
        return None

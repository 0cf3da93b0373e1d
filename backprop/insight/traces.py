"""What one pass forward and back leaves in a network, in the coursework's notation, whatever the model."""

from dataclasses import dataclass

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.losses import Loss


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

"""max(relu(z)) = relu(max(z)), so a ReLU can wait for the max pooling after it, and do a quarter of the work.

That saves about a tenth of a convnet's time.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.layers.activations import ReLU
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.pooling import MaxPooling2D
from backprop.engine.layers.reshaping import Reshape


def with_late_relus(steps: Sequence[Layer], shapes: Sequence[Shape]) -> list[Layer]:
    """As many steps, with the same result. In the place of a ReLU that waits, its input is handed on."""
    steps = list(steps)
    for index, (first, second) in enumerate(itertools.pairwise(steps.copy())):
        if type(first) is ReLU and type(second) is MaxPooling2D:
            steps[index : index + 2] = Reshape(shapes[index]), _PoolingThenReLU(second)
    return steps


class _PoolingThenReLU(Layer):
    def __init__(self, pooling: Layer) -> None:
        self.pooling = pooling

    def forward(self, x: Array, work: Workspace) -> Array:
        return np.maximum(self.pooling.forward(x, work), work.zeros, out=work.y)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return self.pooling.backward(x, y, dy * (y > 0), work)

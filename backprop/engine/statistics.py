"""Measures the mean and variance that batch normalisation uses in inference.

Moving averages start from 0 and 1 and trail behind the weights, so after a short run they describe a
network that no longer exists. Measured on training rows, with dropout and augmentation off, they
describe the one that will predict.
"""

import math

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.layers.normalization import BatchNormalization, Moments
from backprop.engine.network import Network, Pass

# The sample is a 16th of the rows, which adds 2% to an epoch, or more if that is few or they come cheap.
SHARE, FEWEST_ROWS, CHEAP_FLOATS = 1 / 16, 512, 2**22
# A fit on fewer rows, such as `train_on_batch`, makes up this many from what earlier fits measured.
ENOUGH_ROWS = 256


class Statistics:
    """For one fit of `network` to the rows x. It draws nothing from the fit's random numbers."""

    def __init__(self, network: Network, x: Array, batch_size: int, earlier_steps: int = 0) -> None:
        self.network, self.x = network, x
        steps, shapes = network.architecture.steps, network.architecture.shapes
        self.layers = {i: step for i, step in enumerate(steps) if isinstance(step, BatchNormalization)}
        if not self.layers:
            return
        wanted = max(int(SHARE * len(x)), FEWEST_ROWS, CHEAP_FLOATS // sum(map(math.prod, shapes)))
        sample = np.random.default_rng(0).permutation(len(x))[:wanted]
        count = math.ceil(len(sample) / max(batch_size, network.architecture.inference_rows))
        rows = math.ceil(len(sample) / count)
        self.batches = np.resize(sample, (count, rows))  # a few rows come twice, to fill the last
        self._kept: Pass | None = None

        self.earlier: dict[int, list[Moments]] = {}
        earlier_rows = min(ENOUGH_ROWS - len(x), earlier_steps * batch_size)
        if earlier_rows > 0:
            works = network.workspaces()
            for index in self.layers:
                values = earlier_rows * math.prod(shapes[index][:-1])
                self.earlier[index] = [Moments(values, *map(np.copy, works[index].state))]

    def measure(self) -> None:
        """Replace the stored statistics of each batch normalisation that is not frozen."""
        found = {index: self.earlier.pop(index, []) for index in self.layers if self.layers[index].trainable}
        if not found:
            return
        size = self.batches.shape[1]
        run = self._kept or Pass(self.network, size, depth=max(self.layers) + 1)
        self._kept = run if self.network.is_worth_keeping(size) else None
        for index in self.layers:
            run.works[index].training = True  # so that it finds each batch's moments
        for rows in self.batches:
            run.forward(self.x[rows].astype(self.network.dtype, copy=False))
            for index, moments in found.items():
                moments.append(run.works[index].scratch)
        for index, moments in found.items():
            mean, variance = run.works[index].state
            _, mean[...], variance[...] = Moments.pooled(moments)

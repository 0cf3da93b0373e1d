"""Measures the mean and variance that batch normalisation uses in inference.

Moving averages start from 0 and 1 and trail behind the weights, so after a short run they describe a
network that no longer exists. Measured on training rows, with dropout and augmentation off, they
describe the one that will predict.
"""

from __future__ import annotations

import math

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.chain import Chain
from backprop.engine.layers.normalization import BatchNormalization, Moments
from backprop.engine.network import Network

# The sample is a 16th of the rows, which adds 2% to an epoch, or more if that is few or they come cheap.
SHARE, FEWEST_ROWS, CHEAP_FLOATS = 1 / 16, 512, 2**22
ENOUGH_ROWS = (
    256  # to replace what earlier fits measured; fewer, as from `train_on_batch`, are pooled with it
)


class Statistics:
    """For one fit of `network` to the rows x. It draws nothing from the fit's random numbers."""

    def __init__(self, network: Network, x: Array, batch_size: int, earlier_steps: int = 0) -> None:
        self.network, self.x = network, x
        steps, shapes = network.architecture.steps, network.architecture.shapes
        places = [index for index, step in enumerate(steps) if isinstance(step, BatchNormalization)]
        works = network.workspaces()[: places[-1] + 1] if places else []
        self.layers = [(steps[index], works[index]) for index in places]
        if not places:
            return
        earlier_rows = max(0, min(ENOUGH_ROWS - len(x), earlier_steps * batch_size))
        self.earlier = {
            work: [Moments(earlier_rows, *map(np.copy, work.state))]
            for _, work in self.layers
            if earlier_rows
        }
        wanted = max(int(SHARE * len(x)), FEWEST_ROWS, CHEAP_FLOATS // sum(map(math.prod, shapes)))
        sample = np.random.default_rng(0).permutation(len(x))[:wanted]
        count = math.ceil(len(sample) / max(batch_size, network.architecture.inference_rows))
        rows = math.ceil(len(sample) / count)
        self.batches = np.resize(sample, (count, rows))  # a few rows come twice, to fill the last
        for work, x_shape, y_shape in zip(works, shapes, shapes[1:]):
            work.allocate((rows, *x_shape), (rows, *y_shape), network.dtype)
        for _, work in self.layers:
            work.training = True
        self.chain = Chain(zip(steps, works))

    def measure(self) -> None:
        """Replace the stored statistics of each batch normalisation that is not frozen."""
        works = [work for layer, work in self.layers if layer.trainable]
        if not works:
            return
        found = []
        for rows in self.batches:
            self.chain.forward(self.x[rows].astype(self.network.dtype, copy=False))
            found.append([work.scratch for work in works])
        for work, by_batch in zip(works, zip(*found)):
            pixels = by_batch[0].n // self.batches.shape[1]
            earlier = [each._replace(n=each.n * pixels) for each in self.earlier.pop(work, [])]
            _, work.state[0][...], work.state[1][...] = Moments.pooled([*earlier, *by_batch])

"""The layers that standardise: by the batch, or by a mean and variance that are measured once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, Shape, as_numbers, blocks, require_finite
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.tuning.channels import along_rows, channel_sums, long_rows
from backprop.engine.tuning.chunks import cut, for_each, temporary
from backprop.errors import BackpropError, real_number


class Moments(NamedTuple):
    """The mean and variance of each channel, over n values."""

    n: int
    mean: Array
    variance: Array

    @classmethod
    def of(cls, x: Array) -> Moments:
        n, rows = x.size // x.shape[-1], long_rows(x)
        mean = channel_sums(x) / n
        room = temporary("values", rows.shape, x.dtype)
        centred = np.subtract(rows, along_rows(mean, x), out=room).reshape(x.shape)
        return cls(n, mean, channel_sums(centred, times=centred) / n)

    @classmethod
    def pooled(cls, parts: Sequence[Moments]) -> Moments:
        """Those of all the parts together: the variance within the parts, plus that between them."""
        if len(parts) == 1:
            return parts[0]
        counts, means, variances = zip(*parts, strict=True)
        shares = np.array(counts, parts[0].mean.dtype) / sum(counts)
        mean = shares @ means
        return cls(sum(counts), mean, shares @ (variances + np.square(means - mean)))


class BatchNormalization(Layer):
    """y = γ x̂ + β, where x̂ = (x - mean) / σ and σ = √(variance + ε), for each feature or channel.

    Training uses the batch's mean and variance. Inference uses stored ones, and so does a layer that is
    not `trainable`. They follow the batches as moving averages, and each epoch of a fit ends by
    measuring them afresh (see `engine/statistics.py`).

    Over the n values of a channel: dβ = Σ dy,  dγ = Σ dy x̂,  dx = γ / σ (dy - (dβ + x̂ dγ) / n).
    """

    def __init__(
        self, axis: int = -1, *, momentum: float = 0.99, epsilon: float = 1e-3, **common: Any
    ) -> None:
        super().__init__(**common)
        self.axis = axis
        self.momentum = real_number("momentum", momentum, below=1)
        self.epsilon = real_number("epsilon", epsilon, 1e-30)

    def output_shape(self, input_shape: Shape) -> Shape:
        if self.axis not in (-1, len(input_shape)):
            raise BackpropError(f"BatchNormalization works on the last axis, not axis={self.axis!r}")
        return input_shape

    def parameter_shapes(self, input_shape: Shape) -> list[Shape]:
        return [input_shape[-1:]] * 2  # γ, β

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        return [input_shape[-1:]] * 2  # moving mean, moving variance

    def initialize(self, work: Workspace, rng: np.random.Generator) -> None:
        work.params[0][...] = work.state[1][...] = 1

    def forward(self, x: Array, work: Workspace) -> Array:
        gamma, beta = work.params
        mean, variance = work.state
        chunks = _chunks(x)
        if work.training and self.trainable:
            work.scratch = Moments.pooled(for_each(lambda chunk: Moments.of(x[chunk]), chunks))
            _, mean, variance = work.scratch
            for moving, latest in zip(work.state, (mean, variance), strict=True):
                moving += (1 - self.momentum) * (latest - moving)

        # y = x * scale + shift, so x̂ is never formed.
        scale = gamma / np.sqrt(variance + self.epsilon)
        scale, shift = along_rows(scale, x), along_rows(beta - mean * scale, x)
        y = np.empty(x.shape, x.dtype) if work.y is None else work.y

        def normalize(chunk: slice) -> None:
            rows = np.multiply(long_rows(x[chunk]), scale, out=long_rows(y[chunk]))
            rows += shift

        for_each(normalize, chunks)
        return y

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        from_batch = work.training and self.trainable
        mean, variance = work.scratch[1:] if from_batch else work.state
        n = x.size // len(mean)
        deviation = np.sqrt(variance + self.epsilon)
        d_gamma, d_beta = work.grads
        chunks = _chunks(x)

        parts = for_each(lambda rows: (channel_sums(dy[rows]), channel_sums(dy[rows], x[rows])), chunks)
        d_beta[...], dy_times_x = map(sum, zip(*parts, strict=True))
        d_gamma[...] = (dy_times_x - mean * d_beta) / deviation

        # The batch's mean and variance depend on x too: (dβ + x̂ dγ) / n = x * slope + offset.
        slope = d_gamma / deviation / n
        slope, offset = along_rows(slope, x), along_rows(d_beta / n - mean * slope, x)
        scale = along_rows(work.params[0] / deviation, x)
        dx = np.empty(x.shape, x.dtype) if work.dx is None else work.dx

        def hand_back(chunk: slice) -> None:
            rows, out = long_rows(dy[chunk]), long_rows(dx[chunk])
            if from_batch:
                np.multiply(long_rows(x[chunk]), slope, out=out)
                out += offset
                rows = np.subtract(rows, out, out=out)
            np.multiply(rows, scale, out=out)

        for_each(hand_back, chunks)
        return dx


def _chunks(x: Array) -> list[slice]:
    """Flat rows stay whole, because their network leaves the cores to BLAS."""
    return cut(len(x), x.nbytes) if x.ndim == 4 else [slice(None)]


_LEAST_DEVIATION = 1e-7


class Normalization(Layer):
    """y = (x - mean) / √variance, for each feature or channel, or with `axis=None` for all together.

    Call `adapt(x)` to measure them on the training data. Nothing is trained.
    """

    def __init__(self, axis: int | None = -1, **common: Any) -> None:
        super().__init__(**common)
        if axis not in (-1, None):
            raise BackpropError(f"Normalization takes axis=-1 (each feature) or None, not {axis!r}")
        self.axis = axis

    def adapt(self, data: ArrayLike) -> None:
        x = as_numbers("the data", data)
        require_finite("the data", x)
        if not x.ndim or not x.size:
            raise BackpropError("adapt needs rows of data")
        example = x.shape[1:] or (1,)
        shape = self.state_shapes(example)[0]
        if self.home and self.home.state[0].shape != shape:
            raise BackpropError(f"the layer has {self.mean.size} features, but the data has {shape[0]}")
        rows = x.reshape(-1, *shape)
        mean = rows.mean(axis=0, dtype=np.float64)
        variance = sum(((rows[block] - mean) ** 2).sum(axis=0) for block in blocks(rows)) / len(rows)
        self.home = Workspace(state=[np.array(mean), np.array(variance), np.zeros(())])
        if self.axis is not None:
            self.built_for = example

    @property
    def mean(self) -> Array:
        return self._weight(0)

    @property
    def variance(self) -> Array:
        return self._weight(1)

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        shape = () if self.axis is None else input_shape[-1:]
        return [shape, shape, ()]  # the mean, the variance, and a count that Keras lists but leaves at 0

    def initialize(self, work: Workspace, rng: np.random.Generator) -> None:
        work.state[1][...] = 1

    def forward(self, x: Array, work: Workspace) -> Array:
        mean, variance, _ = work.state
        work.scratch = deviation = np.maximum(np.sqrt(variance), _LEAST_DEVIATION).astype(x.dtype)
        return np.divide(np.subtract(x, mean, out=work.y), deviation, out=work.y)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        return np.divide(dy, work.scratch, out=work.dx)

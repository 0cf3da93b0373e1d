"""Which NumPy call multiplies a dense layer's matrices soonest. All give `out = a @ b`."""

from collections.abc import Callable

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.tuning.threads import blas_kernels

# On AVX-512, OpenBLAS has kernels for up to a million multiply-adds that neither repack their operands
# nor wake a second thread. A thin product of a few times that size is faster cut into such pieces.
# On other processors, cutting only costs time.
SMALL = 10**6
_SMALL_KERNELS = {"SkylakeX", "Cooperlake", "SapphireRapids"}  # as OpenBLAS names its kernel sets


def choose_product(batch: int, inputs: int, outputs: int, stacked: bool) -> Callable[..., Array]:
    thin = min(batch, inputs, outputs) <= 64
    if thin and SMALL < batch * inputs * outputs <= 8 * SMALL and blas_kernels() & _SMALL_KERNELS:
        return in_strips
    return np.matmul if stacked else np.ndarray.dot  # `dot` costs half as much a call, but takes no stacks


def in_strips(a: Array, b: Array, out: Array) -> Array:
    """The product, one strip across the longer side of `out` at a time."""
    short, long = sorted(out.shape[-2:])
    step = 64 if long > 512 else 4  # whole vectors and cache lines
    width = max(step, SMALL // (short * a.shape[-1]) // step * step)
    for start in range(0, long, width):
        strip = slice(start, start + width)
        if out.shape[-1] == long:
            np.matmul(a, b[..., strip], out=out[..., strip])
        else:
            np.matmul(a[..., strip, :], b, out=out[..., strip, :])
    return out

"""Which NumPy call multiplies a dense layer's matrices soonest. All give `out = a @ b`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from backprop.engine.arrays import Array

# On AVX-512, OpenBLAS has kernels for up to a million multiply-adds that neither repack their operands
# nor wake a second thread. A thin product of a few times that size is faster cut into such pieces.
# On other processors, cutting only costs time.
SMALL = 10**6
_BUILD = getattr(np.__config__, "CONFIG", {})
HAS_SMALL_KERNELS = "openblas" in str(_BUILD.get("Build Dependencies")) and any(
    name in _BUILD.get("SIMD Extensions", {}).get("found", ()) for name in ("AVX512_SKX", "X86_V4")
)


def choose_product(batch: int, inputs: int, outputs: int, stacked: bool) -> Callable[..., Array]:
    thin = min(batch, inputs, outputs) <= 64
    if HAS_SMALL_KERNELS and thin and SMALL < batch * inputs * outputs <= 8 * SMALL:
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

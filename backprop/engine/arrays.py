"""Array types, buffers, and the checks that users' arrays pass on their way in."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from backprop.errors import BackpropError, whole_number

type Array = NDArray[Any]
type Shape = tuple[int, ...]
type Logs = dict[str, Any]  # an epoch's figures by name: each a number, or a list of K numbers for a stack

CACHE_LINE = 64  # bytes


def buffer(shape: Shape, dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, which BLAS and NumPy's vector loops read fastest."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


@functools.lru_cache(maxsize=32)
def ones(shape: int | Shape, dtype: np.dtype[Any]) -> Array:
    """Shared between callers, who must not change it."""
    return np.ones(shape, dtype)


def row_sums(a: Array) -> Array:
    """(..., n) -> (..., 1). On short rows a product with ones is several times faster than `sum`."""
    column = ones((a.shape[-1], 1), a.dtype)
    return a.dot(column) if a.ndim == 2 else a @ column


def float_type(x: Array) -> np.dtype[Any]:
    """What to compute in: float32 for float32 and small integers such as pixels, otherwise float64."""
    return np.dtype(np.float32 if np.can_cast(x.dtype, np.float32) else np.float64)


def as_numbers(name: str, values: ArrayLike) -> Array:
    """`values` as a contiguous array of real numbers, copied only if it has to be."""
    try:
        array = np.asarray(values, order="C")
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise BackpropError(f"{name} must be numbers in rows of equal length ({error})") from error
    if array.dtype.kind not in "buif":
        kind = "text" if array.dtype.kind in "US" else array.dtype.name
        raise BackpropError(
            f"{name} must be real numbers, not {kind}; number the classes from 0,"
            " and give each category of an input a 0-or-1 column"
        )
    return array


def require_finite(name: str, array: Array, first_row: int = 0) -> None:
    """Refuse NaN and infinity, saying where the first one is."""
    # The sum of squares is one fast pass, and is finite for all ordinary data.
    if array.dtype.kind != "f" or math.isfinite(np.vdot(array, array)):
        return
    finite = np.atleast_1d(np.isfinite(array))
    if not finite.all():
        first = int(finite.argmin())
        row, *rest = (int(i) for i in np.unravel_index(first, finite.shape))
        place = [first_row + row, *rest]
        raise BackpropError(f"{name}{place} is {array.flat[first]}; remove or fill in such values")


def as_rows(name: str, values: ArrayLike, shape: Shape) -> Array:
    """`values` as (n, *shape). A vector counts as a column, and images may be flat or not."""
    array = as_numbers(name, values)
    given = array.shape[1:]
    if array.ndim and given == shape:
        return array
    flat = (math.prod(shape),)
    one_is_flat = flat in (given, shape) and (math.prod(given),) == flat
    if array.ndim and (one_is_flat or (*given, 1) == shape):
        return array.reshape(len(array), *shape)
    expected = ", ".join(str(size) for size in shape)
    raise BackpropError(f"{name} has shape {array.shape}, but the network needs (rows, {expected})")


def generator(seed: int | None) -> np.random.Generator:
    """A generator from `seed`, or else from NumPy's global state, so that `np.random.seed` governs."""
    if seed is None:
        return np.random.default_rng(np.random.randint(2**31 - 1, size=4))
    return np.random.default_rng(whole_number("seed", seed, minimum=0))


def as_shape(name: str, sizes: Any) -> Shape:
    """`sizes` as a tuple of positive whole numbers."""
    if not isinstance(sizes, (tuple, list, np.ndarray)) or not len(sizes):
        raise BackpropError(f"{name} must be a sequence of sizes, such as (784,), not {sizes!r}")
    return tuple(whole_number(f"each size in {name}", size) for size in sizes)


def blocks(x: Array, values: int = 1 << 16) -> list[slice]:
    """x's rows, about this many values at a time: few enough to stay in the cache."""
    step = max(16, values * len(x) // max(x.size, 1))
    return [slice(start, start + step) for start in range(0, len(x), step)]


class ExtendedArray(np.ndarray):
    """For arrays with something extra. They print as plain ones, and arithmetic on them gives plain ones."""

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __array_wrap__(self, array: Any, *_: Any, **__: Any) -> Any:
        return np.asarray(array)[()]


class Tensor(ExtendedArray):
    """An ordinary array that also answers `.numpy()`, which Keras scripts call on a tensor."""

    def numpy(self) -> Any:
        return np.asarray(self)[()]


def as_tensor(values: ArrayLike, writeable: bool = True) -> Tensor:
    """A copy. One of a model's weights is read-only, since writing to it would change nothing."""
    tensor = np.array(values).view(Tensor)
    tensor.flags.writeable = writeable
    return tensor

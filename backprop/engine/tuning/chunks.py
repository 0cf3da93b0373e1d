"""Shares a batch of images between threads, a few images at a time.

A chunk stays in its core's cache over several NumPy calls, and NumPy lets other threads run during each.
How a batch is cut depends only on its size, so results are the same whatever the number of threads.
"""

import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from backprop.engine.arrays import Array, Shape, buffer
from backprop.engine.tuning.threads import one_blas_thread, usable_threads

CHUNK_BYTES = 2**20
MOST_THREADS = 8  # they take turns at Python's lock between NumPy calls, so more would only queue

_own = threading.local()


def cut(rows: int, nbytes: int, at_least: int = 0) -> list[slice]:
    """Even chunks of `rows` rows that take `nbytes` in all. `at_least` asks for chunks of more bytes."""
    wanted = max(1, nbytes // max(CHUNK_BYTES, at_least))
    count = min(rows, 1 << (wanted.bit_length() - 1))  # a power of two divides evenly between cores
    return [slice(rows * index // count, rows * (index + 1) // count) for index in range(count)]


def for_each[Result](task: Callable[[slice], Result], chunks: Sequence[slice]) -> list[Result]:
    """[task(chunk) for chunk in chunks], on as many threads as the user allows BLAS."""
    if len(chunks) == 1:
        return [task(chunks[0])]
    results: list[Any] = [None] * len(chunks)
    waiting = deque(enumerate(chunks))
    error_handling = np.geterr()  # each thread has its own

    def take_chunks(take: Callable[[], tuple[int, slice]]) -> None:
        with np.errstate(**error_handling):
            while True:
                try:
                    index, chunk = take()
                except IndexError:
                    return
                results[index] = task(chunk)

    with one_blas_thread():
        threads = min(usable_threads(), len(chunks), MOST_THREADS)
        helpers = []
        try:
            # Working from opposite ends, two cores each meet the images that they had in the last layer.
            for _ in range(threads - 1):
                helpers.append(_pool(os.getpid()).submit(take_chunks, waiting.pop))
            take_chunks(waiting.popleft)
        finally:  # after an error or Ctrl-C too, no thread may go on writing
            waiting.clear()
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
    for helper in started:
        helper.result()  # raises its error, if it had one
    return results


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MOST_THREADS - 1, "backprop")


def temporary(name: str, shape: Shape, dtype: DTypeLike) -> Array:
    """This thread's own array, holding anything, and good until the thread asks for `name` again.

    Memory that is used again is still in the cache, while new memory has to be mapped page by page.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if len(getattr(_own, name, ())) < size:
        setattr(_own, name, buffer((size,), np.uint8))
    memory: Array = getattr(_own, name)
    return memory[:size].view(dtype).reshape(shape)

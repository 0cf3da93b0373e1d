"""What maps and lenses share when they compose, and how large a composite or its formulas may grow."""

import functools
import itertools
from collections.abc import Callable, Iterable

from backprop.errors import BackpropError

MAX_LENGTH = 1_000_000  # parts of a composite
MAX_DEPTH = 100  # of composites inside composites; a chain, however long, is one level
MAX_VARIABLES = 200
MAX_FORMULAS = 1000


class Rope[T]:
    """A list that joins to another in constant time, so that n compositions cost O(n)."""

    def __init__(self, *pieces: T | Rope[T]) -> None:
        self._pieces = pieces
        self._length: int = sum(piece._length if isinstance(piece, Rope) else 1 for piece in pieces) or 1
        if self._length > MAX_LENGTH:
            raise BackpropError(f"the composite has {self._length:,} parts; the limit is {MAX_LENGTH:,}")

    @functools.cached_property
    def items(self) -> list[T]:
        items: list[T] = []
        waiting: list[T | Rope[T]] = [self]
        while waiting:  # not recursion, which Python stops at 1,000 levels
            piece = waiting.pop()
            if isinstance(piece, Rope):
                waiting.extend(reversed(piece._pieces))
            else:
                items.append(piece)
        return items


def spans(widths: Iterable[int]) -> list[slice]:
    """Where vectors of these widths lie once they are joined."""
    edges = [0, *itertools.accumulate(widths)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def checked_depth(depth: int) -> int:
    if depth > MAX_DEPTH:
        raise BackpropError(f"composites nest at most {MAX_DEPTH} deep; write this one as a chain, with >>")
    return depth


def require_joinable[T](kind: str, end: T, start: T, show: Callable[[T], str]) -> None:
    """For `>>`: the first must end in the space that the second starts from."""
    if end != start:
        raise BackpropError(
            f"cannot compose: the first {kind} ends in {show(end)}, but the second starts from {show(start)}"
        )


def too_large(reason: str) -> BackpropError:
    return BackpropError(f"the formulas are too large to read ({reason}); show a smaller map, or one layer")

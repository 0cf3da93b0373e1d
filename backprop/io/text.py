"""Tables as lines of text."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """A line for each row. `sides` has < or > for each column, and its last serves for any further ones."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = list(map("{}{}".format, sides.ljust(len(widths), sides[-1]), widths))
    return ["  ".join(map(format, row, formats)).rstrip() for row in rows]

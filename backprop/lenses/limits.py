"""How large a composite or a formula may grow."""

from backprop.errors import BackpropError

MAX_LENGTH = 1_000_000  # parts of a composite
MAX_DEPTH = 100  # of composites inside composites; a chain, however long, is one level

MAX_VARIABLES = 200
MAX_FORMULAS = 1000


def too_large(reason: str) -> BackpropError:
    return BackpropError(f"the formulas are too large to read ({reason}); show a smaller map, or one layer")

"""Formulas, found by running a map's numeric code on symbols."""

import math
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, require
from backprop.lenses.composition import MAX_FORMULAS, MAX_VARIABLES, too_large

type Names = str | Iterable[Any] | None


class Formulas(Sequence[Any]):
    """SymPy expressions, which print as text and show as LaTeX in Jupyter.

    There is one for each output; or for derivatives, a list for each output, with one for each variable.
    """

    def __init__(self, items: list[Any], variables: list[Any], partial: bool) -> None:
        self.variables = variables
        self._items, self._partial = items, partial

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def _lines(self, show: Callable[[Any], str], output: str, derivative: str) -> Iterator[tuple[str, str]]:
        for number, item in enumerate(self, 1):
            name = "f" if len(self) == 1 else output.format(number)
            if self._partial:
                for variable, slope in zip(self.variables, item, strict=True):
                    yield derivative.format(name, show(variable)), show(slope)
            else:
                yield name, show(item)

    def __repr__(self) -> str:
        from backprop.lenses.symbols import as_text

        return "\n".join(f"{left} = {right}" for left, right in self._lines(as_text, "f_{}", "d{}/d{}"))

    def latex(self) -> str:
        from backprop.lenses.symbols import as_latex

        lines = self._lines(as_latex, "f_{{{}}}", r"\frac{{\partial {}}}{{\partial {}}}")
        body = " \\\\\n".join(f"{left} &= {right}" for left, right in lines)
        return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


def numbered(arguments: Mapping[str, int]) -> list[str]:
    """The default names: x_1, x_2 and so on, or just x if there is one."""
    if sum(arguments.values()) > MAX_VARIABLES:
        raise too_large(f"{sum(arguments.values()):,} variables, and the limit is {MAX_VARIABLES}")
    return [f"{name}_{i + 1}" if n > 1 else name for name, n in arguments.items() for i in range(n)]


def formulas_of(
    on_rows: Callable[[Array], Array], names: Names, default: list[str], outputs: int, partial: bool = False
) -> Formulas:
    """Run `on_rows` on one row of symbols. It gives a row of outputs, or if `partial` the Jacobian."""
    if outputs * (len(default) if partial else 1) > MAX_FORMULAS:
        raise too_large(f"more than {MAX_FORMULAS:,} of them")
    sympy = require("sympy", "formulas")
    from backprop.lenses import symbols

    row = symbols.variables(_checked(default if names is None else names, len(default), sympy.Symbol))
    given = row.tolist()[0]
    try:
        result = np.frompyfunc(symbols.finished, 1, 1)(symbols.readable(on_rows(row)))
    except (TypeError, AttributeError) as error:
        raise BackpropError(
            f"this map's code needs a number where it got a symbol ({error}); "
            "give a number in place of that variable's name, or write the map with NumPy's functions"
        ) from error
    free = [index for index, variable in enumerate(given) if variable.is_Symbol]
    return Formulas((result[:, free] if partial else result[0]).tolist(), [given[i] for i in free], partial)


def _checked(names: Any, count: int, symbol: type) -> list[Any]:
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    listed = list(names) if isinstance(names, Iterable) else [names]
    if len(listed) != count:
        raise BackpropError(f"the map has {count} variables, but names has {len(listed)}")
    for name in listed:
        is_number = isinstance(name, numbers.Real) and math.isfinite(name)
        if not (is_number or isinstance(name, symbol) or (isinstance(name, str) and name.isidentifier())):
            raise BackpropError(f'names are such as "theta_1" or "x", or numbers in a list, not {name!r}')
    words = [str(name) for name in listed if not isinstance(name, numbers.Real)]
    if len(set(words)) < len(words):
        raise BackpropError(f"names has {max(words, key=words.count)!r} twice; give each variable its own")
    return listed

"""SymPy expressions in an array that NumPy code can run on, kept small enough to read, and printed.

Only this module imports SymPy, and it is itself imported only for a formula.
"""

import functools
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from backprop.engine.arrays import Array
from backprop.lenses.composition import MAX_FORMULAS, too_large

MAX_TERMS = 1000  # symbols, numbers and operations in one formula
MAX_TOTAL_TERMS = 20_000
MAX_NESTING = 40
MAX_PRODUCTS = 2000  # in one matrix product


def expression(value: Any) -> Any:
    """`value` for SymPy. The floats 2.0 and 0.666... become 2 and 2/3, but 0.01 stays as it is."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.item()
    if isinstance(value, (bool, float)) and abs(value) < 1e15:
        fraction = Fraction(value).limit_denominator(100)
        if float(fraction) == value and (fraction.denominator == 1 or round(value, 6) != value):
            return sympy.Rational(fraction.numerator, fraction.denominator)
    return sympy.sympify(value, strict=True)


def _extreme(kind: Any) -> Callable[[Any, Any], Any]:
    # SymPy would spend seconds trying to prove that one side is the larger.
    return lambda a, b: kind(a, b, evaluate=a.is_number and b.is_number)


_max, _min = _extreme(sympy.Max), _extreme(sympy.Min)


def _step(a: Any) -> Any:
    """1 where a > 0, else 0."""
    return sympy.Heaviside(a, 0, evaluate=a.is_number)


def inside_relu(a: Any) -> Any:
    """u if a is max(u, 0), else None."""
    others = [term for term in a.args if term != 0] if isinstance(a, sympy.Max) else []
    return others[0] if len(others) == 1 and len(a.args) == 2 else None


def _sign(a: Any) -> Any:
    inside = inside_relu(a)
    return sympy.sign(a, evaluate=a.is_number) if inside is None else _step(inside)


def _log1p(a: Any) -> Any:
    if isinstance(a, sympy.exp) and isinstance(-a.args[0], sympy.Abs):
        # Softplus guards against overflow with this. Its own max(z, 0) cancels ours, leaving log(1 + e^z).
        (z,) = (-a.args[0]).args
        return sympy.log(1 + sympy.exp(z)) - _max(z, sympy.S.Zero)
    return sympy.log(1 + a)


# Asked whether tanh(tanh(...)) is real, SymPy takes exponential time, and it asks at every operation.
# So until a formula is finished, such functions are stand-ins that it knows nothing about.
_STAND_INS = {
    name: sympy.Function(name.replace("arc", "a"))
    for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan")
}


@functools.lru_cache(maxsize=2**14)
def finished(formula: Any) -> Any:
    """`formula` with SymPy's own functions in place of the stand-ins."""
    parts = tuple(map(finished, formula.args))
    if formula.func in _STAND_INS.values():
        return getattr(sympy, formula.name)(*parts, evaluate=parts[0].is_Number)
    return formula if parts == formula.args else formula.func(*parts, evaluate=False)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_STAND_INS,
    "exp": sympy.exp,
    "log": sympy.log,
    "sqrt": sympy.sqrt,
    "expm1": lambda a: sympy.exp(a) - 1,
    "log1p": _log1p,
    "absolute": lambda a: sympy.Abs(a, evaluate=a.is_number),
    "sign": _sign,
    "maximum": _max,
    "minimum": _min,
    "greater": lambda a, b: _step(a - b),
    "less": lambda a, b: _step(b - a),
    "greater_equal": lambda a, b: 1 - _step(b - a),
    "less_equal": lambda a, b: 1 - _step(a - b),
}
# NumPy does these with Python's own operators.
_ARITHMETIC = (
    *(np.add, np.subtract, np.multiply, np.divide, np.negative, np.positive),
    *(np.power, np.square, np.reciprocal, np.matmul),
)


@functools.lru_cache(maxsize=2**14)
def _measure(formula: Any) -> tuple[int, int]:
    """How many terms it has when written out, and how deeply they nest."""
    parts = [_measure(part) for part in formula.args]
    return 1 + sum(terms for terms, _ in parts), 1 + max((depth for _, depth in parts), default=0)


def readable(values: Any) -> Array:
    """`values` as a plain array of expressions, unless they are too much to read."""
    if np.size(values) > MAX_FORMULAS:
        raise too_large(f"more than {MAX_FORMULAS:,} values at one step")
    array = np.array(values, object)
    array.flat[:] = formulas = [expression(value) for value in array.flat]
    total = 0
    for terms, depth in map(_measure, formulas):
        total += terms
        if depth > MAX_NESTING:
            raise too_large(f"brackets more than {MAX_NESTING} deep")
        if terms > MAX_TERMS or total > MAX_TOTAL_TERMS:
            raise too_large(f"more than {MAX_TERMS:,} terms in one, or {MAX_TOTAL_TERMS:,} in all")
    return array


class Symbolic(np.ndarray):
    """NumPy hands every `np.exp`, `+` or `>` on one of these to `__array_ufunc__`."""

    __array_priority__ = 1  # so that joining it to a plain array gives one of these

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        out = options.pop("out", None)
        arrays = [readable(values) for values in inputs]
        if ufunc is np.matmul and arrays[0].size * arrays[1].size > MAX_PRODUCTS * arrays[0].shape[-1]:
            raise too_large(f"more than {MAX_PRODUCTS:,} products at one step")
        if ufunc not in _ARITHMETIC:
            if ufunc.__name__ not in _FUNCTIONS:
                raise TypeError(f"np.{ufunc.__name__} has no formula")
            ufunc = np.frompyfunc(_FUNCTIONS[ufunc.__name__], ufunc.nin, 1)
        result = readable(getattr(ufunc, method)(*arrays, **options)).view(Symbolic)
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.where:  # NumPy would take every condition for true
            condition, yes, no = (readable(values).view(Symbolic) for values in args)
            return condition * yes + (1 - condition) * no
        return super().__array_function__(function, types, args, kwargs)

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)  # a single one stays an array, so that np.exp(x[0]) works
        return item if isinstance(item, np.ndarray) else np.array(item, object).view(Symbolic)

    def __bool__(self) -> bool:
        raise TypeError("an `if` cannot decide on a symbol")


def variables(names: Iterable[Any]) -> Array:
    """One row of symbols. Whatever is not a string, such as a number, stands for itself."""
    return readable([[sympy.Symbol(n) if isinstance(n, str) else n for n in names]]).view(Symbolic)


class _Text(StrPrinter):  # type: ignore[misc]
    """This and `_Latex` write `relu` and `step` for SymPy's Max and Heaviside."""

    def _print_Max(self, formula: Any) -> str:
        inside = inside_relu(formula)
        name, arguments = ("max", formula.args) if inside is None else ("relu", [inside])
        return f"{name}({self.stringify(arguments, ', ')})"

    def _print_Heaviside(self, formula: Any) -> str:
        return f"step({self._print(formula.args[0])})"


class _Latex(LatexPrinter):  # type: ignore[misc]
    def _named(self, name: str, argument: Any, exp: str | None) -> str:
        call = rf"\operatorname{{{name}}}\left({self._print(argument)}\right)"
        return call if exp is None else f"{call}^{{{exp}}}"

    def _print_Max(self, formula: Any, exp: str | None = None) -> Any:
        inside = inside_relu(formula)
        return super()._print_Max(formula, exp) if inside is None else self._named("relu", inside, exp)

    def _print_Heaviside(self, formula: Any, exp: str | None = None) -> str:
        return self._named("step", formula.args[0], exp)  # SymPy would call it θ


def as_text(formula: Any) -> str:
    return str(_Text({"full_prec": False}).doprint(formula))


def as_latex(formula: Any) -> str:
    return str(_Latex().doprint(formula))

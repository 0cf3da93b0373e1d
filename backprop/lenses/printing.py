"""Formulas as text and as LaTeX, with `relu` and `step` for SymPy's Max and Heaviside."""

from typing import Any

from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from backprop.lenses.symbols import inside_relu


class _Text(StrPrinter):  # type: ignore[misc]
    def _print_Max(self, formula: Any) -> str:
        inside = inside_relu(formula)
        return (
            f"max({self.stringify(formula.args, ', ')})" if inside is None else f"relu({self._print(inside)})"
        )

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

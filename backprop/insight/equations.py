"""Equations with their numbers, written out as text or as LaTeX.

A formula is given once, as it would be typed: `(w[2].T delta[2]) * relu'(z[1])`. The text is ASCII, which
any terminal shows. Vectors are written as columns.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array
from backprop.insight.views import norm
from backprop.io.text import aligned

_FIRST = "the first line that differs"

type Term = str | Array  # a piece of a formula, or numbers


class Equation(NamedTuple):
    """name = formula = working = result"""

    name: str
    formula: str
    working: list[Term]
    result: Array
    listed: bool = False  # whether the result's numbers are given even where others are cut down to a norm
    found: Array | None = None  # what the model has instead, if that is not the result


def as_text(sections: Mapping[str, Sequence[Equation]], in_full: bool) -> str:
    equations = [equation for section in sections.values() for equation in section]
    indent = 2 + max(len(equation.name) for equation in equations)
    lines, first = [], next((each for each in equations if each.found is not None), None)
    for heading, section in sections.items():
        lines += [heading, ""]
        starts = [f"{equation.name:>{indent}} = {equation.formula}" for equation in section]
        if in_full or not section[0].result.ndim:
            for start, equation in zip(starts, section, strict=True):
                numbers = [*(["=", *equation.working] if equation.working else []), "=", equation.result]
                if equation.found is not None:
                    numbers += [" but yours is", equation.found, f" <- {_FIRST}" * (equation is first)]
                lines += [start, *(" " * (indent + 1) + line for line in _side_by_side(numbers)), ""]
            continue
        sizes = ([_shapes(each), f"norm {norm(each.result):.4g}"] for each in section)
        table = [[start, *size] for start, size in zip(starts, sizes, strict=True)]
        for line, equation in zip(aligned(table, "<"), section, strict=True):
            lines.append(line)
            if equation.listed:
                lines.append(f"{'':>{indent}} = [{' '.join(_numbers(equation.result, 3))}]")
            if equation.found is not None:
                lines.append(f"{'':>{indent}}   {_differs(equation)}{f'  <- {_FIRST}' * (equation is first)}")
        lines.append("")
    return "\n".join(lines).rstrip()


def _differs(equation: Equation) -> str:
    found, result = np.asarray(equation.found).ravel(), equation.result.ravel()
    i = np.nan_to_num(np.abs(found - result), nan=np.inf).argmax()
    return f"but yours differs: entry {i} is {found[i]:.4g}, not {result[i]:.4g}"


def _numbers(values: Array, digits: int = 4) -> list[str]:
    return [f"{value + 0.0:.{digits}g}" for value in np.ravel(values)]  # adding zero turns -0 into 0


def _cells(values: Array) -> list[list[str]]:
    return [_numbers(row) for row in np.atleast_1d(values)]


def _side_by_side(terms: Sequence[Term]) -> list[str]:
    blocks = [
        [term]
        if isinstance(term, str)
        else [f"[{row}]" if term.ndim else row for row in aligned(_cells(term), ">")]
        for term in terms
    ]
    height = max(map(len, blocks))
    padded = ([*block, *[" " * len(block[0])] * (height - len(block))] for block in blocks)
    return [" ".join(parts).rstrip() for parts in zip(*padded, strict=True)]


def _shapes(equation: Equation) -> str:
    """Such as `[20x784] [784] + [20] -> [20]`."""
    terms = [*equation.working, *["->"] * bool(equation.working), equation.result]
    shapes = (term if isinstance(term, str) else f"[{'x'.join(map(str, term.shape))}]" for term in terms)
    return " ".join(shapes).replace("( ", "(").replace(" )", ")")


def as_latex(sections: Mapping[str, Sequence[Equation]], in_full: bool) -> str:
    rows, mark = [], rf" \quad \leftarrow \textbf{{{_FIRST}}}"
    for heading, section in sections.items():
        title, colon, rest = heading.partition(":")
        rows.append(rf"& \textbf{{{title}{colon}}}\text{{{rest}}}")
        for equation in section:
            parts = [_formula(equation.formula)]
            if in_full or not equation.result.ndim:
                parts += filter(None, [" ".join(map(_term, equation.working)), _term(equation.result)])
            else:
                shape = r" \times ".join(map(str, equation.result.shape))
                size = _power(f"{norm(equation.result):.4g}")
                parts[0] += rf" \qquad \in \mathbb{{R}}^{{{shape}}}, \quad \text{{norm }} {size}"
            rows.append(f"{_formula(equation.name)} &= {' = '.join(parts)}")
            if equation.found is not None:
                yours = rf"\text{{but yours is }} {_term(equation.found)}"
                rows.append("& " + (yours if in_full else rf"\text{{{_differs(equation)}}}") + mark)
                mark = ""
            if equation.listed and not in_full:
                rows.append("&= (" + r",\ ".join(map(_power, _numbers(equation.result, 3))) + ")")
    return "$$\\begin{aligned}\n" + " \\\\[0.6em]\n".join(rows) + "\n\\end{aligned}$$"


def _term(term: Term) -> str:
    if isinstance(term, str):
        return _formula(term).replace("(", r"\left(").replace(")", r"\right)")
    body = r" \\ ".join(" & ".join(map(_power, row)) for row in _cells(term))
    return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}" if term.ndim else body


def _power(text: str) -> str:
    return re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)


def _formula(text: str) -> str:
    text = re.sub(r"(\w+\[\d+\])\.T", r"(\1)^{⊤}", _power(text))
    text = re.sub(r"\]\[(\d+)\]", r"]_{\1}", text)
    text = re.sub(r"\[(\d+)\]", r"^{[\1]}", text)
    text = re.sub(r"[A-Za-z]\w+(?='?\()", lambda name: r"\mathrm{" + name[0].replace("_", r"\_") + "}", text)
    for typed, typeset in (("delta", r"\delta"), ("*", r"\odot"), ("⊤", r"\top"), (r"\mathrm{phi}", r"\phi")):
        text = text.replace(typed, typeset)
    return text

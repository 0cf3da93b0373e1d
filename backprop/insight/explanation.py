"""`explain`: one example's way forward and back, as equations with their numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine import losses
from backprop.engine.arrays import Array
from backprop.engine.layers.activations import softmax
from backprop.engine.losses import BinaryCrossentropy, Crossentropy, MeanSquaredError
from backprop.insight.any_model import view_of
from backprop.insight.equations import Equation, Term, as_latex, as_text
from backprop.insight.views import LayerTrace, Trace
from backprop.io.data_info import DataInfo

_WIDEST_IN_FULL = 6
_MOST_OUTPUTS_LISTED = 10
_CATEGORICAL = losses.CategoricalCrossentropy, losses.SparseCategoricalCrossentropy


class Explanation:
    """Printing it gives each step. The numbers are also in lists by layer, as the coursework has them:

    `a`, `z`, `delta`, `dw` and `db`, where layer 0 is the input and has only an `a`; and in `loss`.
    """

    def __init__(self, trace: Trace, info: DataInfo) -> None:
        self._info = info
        self._trace, layers, nothing = trace, trace.layers, np.zeros(0)
        self.loss = trace.loss
        self.a = [trace.inputs[0], *(layer.a[0] for layer in layers)]
        self.z = [nothing, *(layer.z[0] for layer in layers)]
        self.delta = [nothing, *(layer.delta[0] for layer in layers)]
        self.dw = [nothing, *(layer.dw for layer in layers)]
        self.db = [nothing, *(layer.db for layer in layers)]
        self._layers, self._last = dict(enumerate(layers, 1)), len(layers)
        self._in_full = all(layer.w.ndim == 2 and max(layer.w.shape) <= _WIDEST_IN_FULL for layer in layers)

    def __repr__(self) -> str:
        return as_text(self._sections(), self._in_full)

    def _repr_latex_(self) -> str:
        return as_latex(self._sections(), self._in_full)

    def _sections(self) -> dict[str, list[Equation]]:
        units = ": y is the target in standard units" if self._info.target_scaling else ""
        step = "a step subtracts them from w and b, times the learning rate"
        with np.errstate(all="ignore"):  # a network that has blown up is worth explaining
            return {
                "Forward: each layer's values, from those of the layer before": list(self._forward()),
                f"The loss{units}": [self._loss()],
                "Backward: delta is dC/dz, from the delta of the layer after": list(self._backward()),
                f"The gradients: {step}": list(self._gradients()),
            }

    def _forward(self) -> Iterator[Equation]:
        a, z = self.a, self.z
        yield Equation("a[0]", self._input_formula(), [], a[0])
        for l, layer in self._layers.items():
            if layer.kind == "Dense":
                working: list[Term] = [layer.w, a[l - 1], "+", layer.b]
                equation = Equation(f"z[{l}]", f"w[{l}] a[{l - 1}] + b[{l}]", working, z[l])
                yield self._checked(equation, a[l - 1] @ layer.w.T + layer.b)
            else:
                yield Equation(f"z[{l}]", f"{layer.kind}(a[{l - 1}], w[{l}]) + b[{l}]", [], z[l])
            formula = f"z[{l}]"
            for step in layer.steps:
                formula = f"{step}({formula})"
            equation = Equation(f"a[{l}]", formula, [], a[l], self._listed(l))
            yield self._checked(equation, softmax(z[l]) if layer.steps == ["softmax"] else a[l])

    @staticmethod
    def _checked(equation: Equation, true: Array) -> Equation:
        """The equation with its true result, and beside it the model's, if a mistake makes that differ."""
        found = equation.result
        if not np.isfinite(true).all() or np.allclose(found, true, 1e-3, 1e-5 * np.abs(true).max() + 1e-7):
            return equation
        return equation._replace(result=true, found=found)

    def _input_formula(self) -> str:
        x, inputs = self._trace.x.ravel(), self.a[0].ravel()
        name = "standardised(x)" if self._info.scaling else "x"
        for formula, values in ((name, x), (f"{name} - 0.5", x - 0.5)):
            if x.size == inputs.size and np.allclose(values, inputs, atol=1e-6):
                return formula
        return f"rescaled({name})"

    def _listed(self, l: int) -> bool:
        return l == self._last and self.a[l].size <= _MOST_OUTPUTS_LISTED

    def _target(self) -> tuple[str, Array]:
        """The target as the loss uses it, and its name in a formula."""
        loss, y = self._trace.loss_function, self._trace.targets[0]
        if isinstance(loss, Crossentropy) and loss.label_smoothing:
            return "smooth(y)", loss.smooth(y)
        return "y", y

    def _loss(self) -> Equation:
        loss, p, a = type(self._trace.loss_function), self.a[-1], f"a[{self._last}]"
        target, y = self._target()
        working: list[Term] = []
        if loss is BinaryCrossentropy:
            formula = f"-mean({target} * log({a}) + (1 - {target}) * log(1 - {a}))"
        elif loss in _CATEGORICAL and y.max() == 1:
            formula, working = f"-log({a}[{y.argmax()}])", [f"-log({p[y.argmax()]:.4g})"]
        elif loss in _CATEGORICAL:
            formula = f"-sum({target} * log({a}))"
        elif loss is MeanSquaredError:
            formula, working = f"mean(({a} - y)^2)", ["mean((", p, "-", y, ")^2)"] if self._in_full else []
        else:
            formula = f"{loss.__name__}({a}, y)"
        return Equation("C", formula, working, np.array(self.loss))

    def _backward(self) -> Iterator[Equation]:
        last, loss = self._last, type(self._trace.loss_function)
        layer, (target, y) = self._layers[last], self._target()
        error, mean = f"a[{last}] - {target}", f" / {len(y)}" * (len(y) > 1)
        numbers: list[Term] = [self.a[last], "-", y]
        fused = set(layer.steps) - {"Flatten", "Reshape"} == {layer.activation}
        if fused and loss in (*_CATEGORICAL, BinaryCrossentropy):
            if loss is BinaryCrossentropy and mean:
                error, numbers = f"({error}){mean}", ["(", *numbers, ")" + mean]
            equation = Equation(f"delta[{last}]", error, numbers, self.delta[last], self._listed(last))
            is_plain = loss in _CATEGORICAL and layer.is_plain
            yield self._checked(equation, self.a[last] - y) if is_plain else equation
        elif loss is MeanSquaredError:
            yield self._delta(last, layer, f"2 ({error}){mean}", ["2 (", *numbers, ")" + mean])
        else:
            yield self._delta(last, layer, f"dC/da[{last}]", [])
        for l in range(last - 1, 0, -1):
            after = self._layers[l + 1]
            if after.kind == "Dense":
                formula = f"(w[{l + 1}].T delta[{l + 1}])"
                layer = self._layers[l]
                equation = self._delta(l, layer, formula, ["(", after.w.T, self.delta[l + 1], ")"])
                slope = 1 if layer.slope is None else layer.slope[0]
                is_shown = bool(equation.working)
                yield self._checked(equation, self.delta[l + 1] @ after.w * slope) if is_shown else equation
            else:
                yield self._delta(l, self._layers[l], f"{after.kind}_back(delta[{l + 1}], w[{l + 1}])", [])

    def _delta(self, l: int, layer: LayerTrace, formula: str, working: list[Term]) -> Equation:
        """delta[l], given the formula and the working of dC/da[l]."""
        for step in reversed(layer.steps):
            if step == layer.steps[0] == layer.activation and layer.slope is not None:
                formula += f" * {step}'(z[{l}])"
                working = [*working, "*", layer.slope[0]] if working else []
            else:
                bracketed = formula.startswith("(") and formula.endswith("])") and "*" not in formula
                formula, working = f"{step}_back{formula if bracketed else f'({formula})'}", []
        return Equation(f"delta[{l}]", formula, working, self.delta[l])

    def _gradients(self) -> Iterator[Equation]:
        for l, layer in reversed(self._layers.items()):
            delta = self.delta[l]
            if layer.kind == "Dense":
                a = self.a[l - 1]
                dw = Equation(f"dw[{l}]", f"delta[{l}] a[{l - 1}].T", [delta, a[None]], layer.dw)
                yield self._checked(dw, np.outer(delta, a)) if a.ndim == 1 else dw
                db = Equation(f"db[{l}]", f"delta[{l}]", [], layer.db)
                yield self._checked(db, delta) if a.ndim == 1 and (layer.b.any() or layer.db.any()) else db
            else:
                inputs = f"windows(a[{l - 1}])" if layer.kind == "Conv2D" else f"dz/dw[{l}]"
                yield Equation(f"dw[{l}]", f"sum(delta[{l}] {inputs})", [], layer.dw)
                yield Equation(f"db[{l}]", f"sum(delta[{l}])", [], layer.db)


def explain(model: Any, x: ArrayLike, y: ArrayLike) -> Explanation:
    """Walk one example forward and back. A tiny network is shown in full, a large one by shapes and norms.

    `model` is a `BackPropagation`, your own class with its names, or a `Sequential`. It is left
    as it was. A class in y may be its number or one-hot.
    """
    view = view_of(model)
    return Explanation(view.trace(*view.one_example(x, y)), view.info)

"""What is done in its own way for each kind of model: making its view, and checking its gradient."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.engine.gradient_check import GradientReport, check_network
from backprop.errors import BackpropError
from backprop.insight.class_view import ClassView
from backprop.insight.views import View

_COURSEWORK_NAMES = "L", "w", "b", "a", "forward", "backward"


def view_of(model: Any) -> View:
    view: View = _kind_of_view(model)(model)
    return view


def weights_of(model: Any) -> tuple[Array, Array]:
    """What a view's `theta` and `state` would be, without the cost of making one."""
    weights: tuple[Array, Array] = _kind_of_view(model).weights_of(model)
    return weights


def _kind_of_view(model: Any) -> Any:
    missing = [name for name in _COURSEWORK_NAMES if not hasattr(model, name)]
    if not missing:
        return ClassView
    # Imported here, since the graded script draws its figures without it.
    from backprop.insight.sequential_view import SequentialView
    from backprop.keras.sequential import Sequential

    if isinstance(model, Sequential):
        return SequentialView
    given = f"the class {model.__name__}" if isinstance(model, type) else f"this {type(model).__name__}"
    lack = f"{given} has no {missing[0]}"
    raise BackpropError(f"the model must be a Sequential, or have the coursework's names; {lack}")


def gradient_check(model: Any, x: ArrayLike, y: ArrayLike) -> GradientReport:
    """Compare a model's gradient with finite differences, in float64, leaving the model as it was.

    Give a compiled `Sequential` a few rows, and a `BackPropagation` (or your own class with its
    names) one example. The report is true if all is well; if not, it names the layer and the entry.
    """
    if hasattr(model, "objective"):
        x = model.inputs(x)  # which builds the model, if it is not yet built
        objective = model.objective()
        return check_network(model.network, objective, objective.examples(x, model.data_info.targets(y)))

    view = view_of(model)
    assert isinstance(view, ClassView)
    example, target, net = np.asarray(x), np.asarray(y), view.net
    with np.errstate(all="ignore"):
        net.forward(example)
        claimed = net.gradient(example, target)
        return view.check(claimed, lambda: float(net.bp.loss(net.bp.forward(example.copy()), target)))

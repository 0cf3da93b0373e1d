"""What is done in its own way for each kind of model: making its view, and checking its gradient."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.engine.gradient_check import GradientReport, check_network
from backprop.errors import BackpropError
from backprop.graded.adapter import Adapter
from backprop.insight.class_view import ClassView
from backprop.insight.views import View

_COURSEWORK_NAMES = "L", "w", "b", "a", "forward", "backward"


def view_of(model: Any) -> View:
    if _is_a_class(model):
        return ClassView(model)
    from backprop.insight.sequential_view import SequentialView  # the script draws its figures without it

    return SequentialView(model)


def weights_of(model: Any) -> tuple[Array, Array]:
    """What a view's `theta` and `state` would be, without the cost of making one."""
    if _is_a_class(model):
        return np.concatenate(Adapter(model).parameters(), axis=None), np.zeros(0)
    return model.network.theta.copy(), model.network.state.copy()


def _is_a_class(model: Any) -> bool:
    """Whether it has the coursework's names. Otherwise it must be a `Sequential`."""
    missing = [name for name in _COURSEWORK_NAMES if not hasattr(model, name)]
    if missing and (isinstance(model, type) or not hasattr(model, "objective")):
        given = f"the class {model.__name__}" if isinstance(model, type) else f"this {type(model).__name__}"
        lack = f"{given} has no {missing[0]}"
        raise BackpropError(f"the model must be a Sequential, or have the coursework's names; {lack}")
    return not missing


def gradient_check(model: Any, x: ArrayLike, y: ArrayLike) -> GradientReport:
    """Compare a model's gradient with finite differences, in float64, leaving the model as it was.

    Give a compiled `Sequential` a few rows, and a `BackPropagation` (or your own class with its
    names) one example. The report is true if all is well; if not, it names the layer and the entry.
    """
    if not _is_a_class(model):
        x = model.inputs(x)  # which builds the model, if it is not yet built
        objective = model.objective()
        return check_network(model.network, objective, objective.examples(x, model.data_info.targets(y)))

    view, example, target = ClassView(model), np.asarray(x), np.asarray(y)
    net = view.net
    with np.errstate(all="ignore"):
        net.forward(example)
        claimed = net.gradient(example, target)
        return view.check(claimed, lambda: float(net.bp.loss(net.bp.forward(example.copy()), target)))

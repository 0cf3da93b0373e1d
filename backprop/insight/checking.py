"""`gradient_check`, for any model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.gradient_check import GradientReport, check_network, compare
from backprop.graded.own_code import own_gradients
from backprop.insight.class_view import ClassView
from backprop.insight.models import view_of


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
    example, target = np.asarray(x), np.asarray(y)
    with view.borrowed() as bp:
        bp.forward(example.copy())
        claimed = [gradient.copy() for gradient in own_gradients(bp)(example, target)]
        names = [f"layer {l}, {name}[{l}]" for l in range(1, bp.L) for name in ("dw", "db")]
        tensors = list(zip(names, view.tensors, claimed, strict=True))
        return compare(lambda: float(bp.loss(bp.forward(example.copy()), target)), reversed(tensors))

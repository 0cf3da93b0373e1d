"""`gradient_check`, for either front end."""

from __future__ import annotations

import copy

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.engine.gradient_check import GradientReport, check_network, compare
from backprop.graded import BackPropagation
from backprop.graded.own_code import own_gradients
from backprop.keras.sequential import Sequential

_WORKED_ON = ("w", "b", "dw", "db", "a", "z", "delta", "nabla_C_out")


def gradient_check(model: Sequential | BackPropagation, x: ArrayLike, y: ArrayLike) -> GradientReport:
    """Compare a model's gradient with finite differences, in float64, leaving the model as it was.

    Give a compiled `Sequential` a few rows, and a `BackPropagation` (or your own class with its
    names) one example. The report is true if all is well; if not, it names the layer and the entry.
    """
    if isinstance(model, Sequential):
        x = model.inputs(x)
        objective = model.objective()
        return check_network(model.network, objective, objective.examples(x, y))

    kept = {name: value for name, value in vars(model).items() if name in _WORKED_ON}
    try:
        vars(model).update(copy.deepcopy(kept))
        return _check_class(model, np.asarray(x), np.asarray(y))
    finally:
        vars(model).update(kept)


def _check_class(bp: BackPropagation, x: Array, y: Array) -> GradientReport:
    bp.w, bp.b = ([np.array(tensor, np.float64) for tensor in group] for group in (bp.w, bp.b))
    bp.forward(x.copy())
    claimed = iter(own_gradients(bp)(x, y))
    tensors = [
        (f"layer {l}, {name}[{l}]", values[l], next(claimed).copy())
        for l in range(1, bp.L)
        for name, values in (("dw", bp.w), ("db", bp.b))
    ]
    return compare(lambda: float(bp.loss(bp.forward(x.copy()), y)), reversed(tensors))

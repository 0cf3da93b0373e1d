"""`gradient_check`, for either front end."""

from __future__ import annotations

import copy

import numpy as np
from numpy.typing import ArrayLike

from backprop.coursework import BackPropagation
from backprop.coursework.descent import call_backward
from backprop.engine.gradient_check import GradientReport, check_network, compare
from backprop.sequential import Sequential


def gradient_check(model: Sequential | BackPropagation, x: ArrayLike, y: ArrayLike) -> GradientReport:
    """Compare a model's gradient with finite differences, in float64, leaving the model as it was.

    Give a compiled `Sequential` a few rows, and a `BackPropagation` (or your own class with its
    names) one example. The report is true if all is well; if not, it names the layer and the entry.
    """
    if isinstance(model, Sequential):
        x = model.inputs(x)
        objective = model.objective()
        return check_network(model.network, objective, objective.examples(x, y))

    data = {id(value): value for name, value in vars(model).items() if name.startswith(("train", "test"))}
    bp = copy.deepcopy(model, data)  # everything but the data, which is large and is only read
    bp.w, bp.b = ([np.array(tensor, np.float64) for tensor in group] for group in (bp.w, bp.b))
    x, y = np.asarray(x), np.asarray(y)
    bp.forward(x.copy())
    call_backward(bp, x.copy(), y.copy())
    tensors = [
        (f"layer {l}, {name}[{l}]", values[l], np.array(claimed[l]).reshape(values[l].shape))
        for l in range(bp.L - 1, 0, -1)
        for name, values, claimed in (("dw", bp.w, bp.dw), ("db", bp.b, bp.db))
    ]
    return compare(lambda: float(bp.loss(bp.forward(x.copy()), y)), tensors)

"""One point's way forward and back, and the step that it asks for."""

from typing import Any

import numpy as np

from backprop import BackPropagation, explain
from glue.run import Run

NUDGE = 1e-5


def worst_point(run: Run) -> int:
    p = run.model.forward(run.examples.train_x)
    return int((p * run.examples.train_y).sum(axis=1).argmin())


def through(run: Run, point: int) -> dict[str, Any]:
    """`explain`'s numbers by layer, with the working between them and the weights after a step."""
    model, (x, y) = run.model, _example(run, point)
    told, moved = explain(model, x, y), _after_step(run, point)
    layers = []
    for l in range(model.L):
        layer = {name: getattr(told, name)[l] for name in ("a", "z", "delta", "dw", "db")}
        layer |= {"w": model.w[l], "b": model.b[l], "movedW": moved.w[l], "movedB": moved.b[l]}
        if 0 < l < model.L - 1:
            layer |= {"blame": model.w[l + 1].T @ told.delta[l + 1], "slope": model.phi_d(told.z[l])}
        layers.append({name: values.tolist() for name, values in layer.items()})
    return {
        "point": point,
        "x": x.tolist(),
        "y": y.tolist(),
        "layers": layers,
        "rate": run.rate,
        "loss": float(told.loss),
        "movedLoss": moved.loss(moved.forward(x), y),
    }


def nudge(run: Run, point: int, layer: int, unit: int, source: int) -> dict[str, float]:
    """The slope of the point's loss along one weight, from two forward passes and no calculus."""
    x, y = _example(run, point)

    def loss_at(change: float) -> float:
        twin = _twin(run, point)
        twin.w[layer][unit, source] += change
        return twin.loss(twin.forward(x), y)

    above, below = loss_at(NUDGE), loss_at(-NUDGE)
    return {"h": NUDGE, "above": above, "below": below, "slope": (above - below) / (2 * NUDGE)}


def keep_step(run: Run, point: int) -> None:
    moved = _after_step(run, point)
    run.model.w, run.model.b = moved.w, moved.b
    run.score()


def _example(run: Run, point: int) -> tuple[np.ndarray, np.ndarray]:
    return run.examples.train_x[point], run.examples.train_y[point]


def _twin(run: Run, point: int) -> BackPropagation:
    """A copy of the network whose only data is this point."""
    x, y = (values[None] for values in _example(run, point))
    twin = run.untrained((x, y, x, y))
    twin.w, twin.b = [w.copy() for w in run.model.w], [b.copy() for b in run.model.b]
    return twin


def _after_step(run: Run, point: int) -> BackPropagation:
    """Not by `sgd`, which would undo a step that goes badly: here that is worth seeing."""
    twin, (x, y) = _twin(run, point), _example(run, point)
    twin.forward(x)
    twin.backward(x, y)
    for l in range(1, twin.L):
        twin.w[l] -= run.rate * twin.dw[l]
        twin.b[l] -= run.rate * twin.db[l]
    return twin

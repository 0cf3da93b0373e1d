"""What the page draws of a run. A map is a square of signed bytes, row by row from the top."""

from typing import Any

import numpy as np

from glue.examples import Examples
from glue.run import Run

BOUNDARY_SIDE = 100
UNIT_SIDE = 28
LEAST_REACH = 1.25
MISTAKES = 12


def reach(examples: Examples) -> float:
    """How far the plane runs each way from the origin."""
    return max(LEAST_REACH, float(np.abs(np.vstack([examples.train_x, examples.held_x])).max()))


def scatter(examples: Examples) -> dict[str, Any]:
    def rows(x: np.ndarray, y: np.ndarray) -> list[list[float]]:
        return np.column_stack([x, y.argmax(axis=1)]).tolist()

    return {
        "training": rows(examples.train_x, examples.train_y),
        "heldOut": rows(examples.held_x, examples.held_y),
        "labels": examples.labels,
        "reach": reach(examples),
    }


def of_plane(run: Run) -> dict[str, Any]:
    model, extent = run.model, reach(run.examples)
    p = model.forward(_grid(BOUNDARY_SIDE, extent))
    ranked = np.sort(p, axis=1)
    model.forward(_grid(UNIT_SIDE, extent))
    units = [[_map(unit) for unit in layer] for layer in model.a[:-1]]
    units.append([_map(unit, 1) for unit in model.a[-1]])
    model.forward(run.examples.train_x)
    dead = [~(model.a[l].any(axis=1) | model.phi_d(model.z[l]).any(axis=1)) for l in range(1, model.L - 1)]
    return {
        "winner": p.argmax(axis=1).astype(np.int8),
        "lead": _map(ranked[:, -1] - ranked[:, -2], 1),
        "units": units,
        "dead": [[], *(layer.tolist() for layer in dead), []],
        "w": [[], *(w.tolist() for w in model.w[1:])],
    }


def of_pictures(run: Run) -> dict[str, Any]:
    examples, p, weights = run.examples, run.held_out_p, run.model.w[1]
    truth, guess = examples.held_y.argmax(axis=1), p.argmax(axis=1)
    worst_first = np.argsort(p[np.arange(len(p)), truth], kind="stable")
    return {
        "weights": _maps_on_one_scale(weights),
        "changes": _maps_on_one_scale(weights - run.first_weights),
        "mistakes": [
            {
                "picture": _map(examples.held_x[i], 1),
                "truth": examples.labels[truth[i]],
                "guess": examples.labels[guess[i]],
                "confidence": float(p[i, guess[i]]),
            }
            for i in worst_first[(guess != truth)[worst_first]][:MISTAKES]
        ],
    }


def _grid(side: int, extent: float) -> np.ndarray:
    centres = ((np.arange(side) + 0.5) / side * 2 - 1) * extent
    across, up = np.meshgrid(centres, centres[::-1])
    return np.column_stack([across.ravel(), up.ravel()])


def _map(values: np.ndarray, full: float | None = None) -> np.ndarray:
    """±127 stands for ±`full`, which is by default the largest of the values."""
    full = full or np.abs(values).max() or 1
    return np.rint(127 * np.clip(values / full, -1, 1)).astype(np.int8)


def _maps_on_one_scale(weights: np.ndarray) -> list[np.ndarray]:
    full = 3.5 * float(weights.std())  # not the largest, or a few outliers would wash out the rest
    return [_map(unit, full) for unit in weights]

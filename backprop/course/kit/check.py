"""Checks your work against stored numbers: run `python check.py`. There is no solution in this file."""

import contextlib
import importlib
import io
import json
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

STORED = Path(__file__).with_name("check.json")


def wave(*shape: int, phase: float) -> Any:
    """Fixed numbers from -1 to 1, the same on every computer."""
    return np.sin(phase + np.arange(np.prod(shape)) ** 2 % 1009).reshape(shape)


def observe(task: int, names: dict[str, Any], shape: list[int]) -> Iterator[tuple[str, Any]]:
    """The name and value of each array that a task makes, from fixed weights and inputs."""
    bp, layers, z = names["BackPropagation"](shape), range(1, len(shape)), 3 * wave(shape[-1], phase=0)
    for l in layers:
        bp.w[l], bp.b[l] = (
            2 * wave(shape[l], shape[l - 1], phase=l) / shape[l - 1] ** 0.5,
            wave(shape[l], phase=-l) / 5,
        )
    x, y = (wave(4, shape[0], phase=0.5) + 1) / 2, np.eye(shape[-1])[[1, 0, -1, 1]]
    x *= 255 if np.max(bp.trainX) > 1 else 1  # if you scale the pixels later
    if task == 1:
        yield "softmax(z)", bp.softmax(z)
    if task == 2:
        yield "relu(z)", names["relu"](z.copy())
        result = bp.forward(x[0])
        yield from (
            (f"{name}[{l}]", getattr(bp, name)[l]) for l in range(len(shape)) for name in "za"[not l :]
        )
        yield "what forward returns", result
    if task == 3:
        yield "loss(pred, y)", bp.loss((z + 4) / np.sum(z + 4), y[0])
    if task == 4:
        yield "relu_d(z)", names["relu_d"](z + 0.01)
        bp.forward(x[0])
        bp.backward(*[x[0], y[0]][bp.backward.__code__.co_argcount < 3 :])
        yield from (
            (f"{name}[{l}]", getattr(bp, name)[l]) for l in layers[::-1] for name in ("delta", "dw", "db")
        )
    if task == 5:
        yield from ((f"{name}(z)", names[name](z.copy())) for name in ("sigmoid", "sigmoid_d"))
        yield "predict(x)", [bp.predict(row) for row in x]
        yield "predict_pct(1)", (p := bp.predict_pct(1)) / (100 if p > 1 else 1)
        before = {(name, l): np.array(getattr(bp, name)[l]) for l in layers for name in "wb"}
        bp.trainX, bp.trainY = x, y
        bp.sgd(4, 0.1, 2)
        yield from (
            (f"the change that sgd makes to {name}[{l}]", getattr(bp, name)[l] - old)
            for (name, l), old in before.items()
        )


def summary(values: Any) -> list[float]:
    """Its size and a few weighted sums, which change if any entry does."""
    flat = np.asarray(values, float).ravel()
    return [flat.size, *(float(flat @ wave(flat.size, phase=phase)) for phase in range(1, 4))]


def task(number: int, names: dict[str, Any]) -> bool:
    """Say whether a task agrees with the stored numbers, and if not, which array is the first to differ."""
    stored, problem = json.loads(STORED.read_text()), ""
    helper: Any = importlib.import_module("fnn_utils")
    plots = helper.plot_stats, helper.display_predictions
    helper.plot_stats = helper.display_predictions = lambda *_, **__: None
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            for name, values in observe(number, names, stored["shape"]):
                (size, *sums), (right_size, *right) = summary(values), stored["tasks"][str(number)][name]
                if size != right_size or not np.allclose(sums, right, 0, 1e-4 * np.abs(right).max() + 1e-9):
                    problem = f"{name} is wrong" + f": it has {size} entries, not {right_size}" * (
                        size != right_size
                    )
                    break
    except Exception as error:
        problem = (
            "not written yet"
            if isinstance(error, NotImplementedError)
            else f"{type(error).__name__}: {error}"
        )
    helper.plot_stats, helper.display_predictions = plots
    print(f"Task {number}: {problem or 'agrees'}")
    return not problem


if __name__ == "__main__":
    if not (script := STORED.with_name("backprop-softmax.py")).exists():
        sys.exit(f"there is no {script.name} here; in a notebook, run the check below each task")
    solution = runpy.run_path(str(script))
    verdicts = [task(int(number), solution) for number in json.loads(STORED.read_text())["tasks"]]
    sys.exit(not all(verdicts))

"""Compares backpropagation with finite differences: dL/dθ ≈ (L(θ + h) - L(θ - h)) / 2h."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.network import Network, Pass
from backprop.engine.objective import Objective
from backprop.engine.training_data import Examples

STEP = 1e-6
JITTER = 1e-3
TOLERANCE = 1e-5
ENTRIES = 30  # checked in each tensor, at most


class Mismatch(NamedTuple):
    tensor: str
    entry: tuple[int, ...]
    backprop: float
    numerical: float

    def __str__(self) -> str:
        place = f"{self.tensor}, entry {list(self.entry)}"
        return f"{place}: backprop gives {self.backprop:.6g}, finite differences give {self.numerical:.6g}"


@dataclass(frozen=True, repr=False)
class GradientReport:
    """True if all `checked` entries agree. The first of the `mismatches` is nearest to the cause."""

    checked: int
    mismatches: list[Mismatch]

    @property
    def ok(self) -> bool:
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.ok:
            return f"gradient check passed: {self.checked} entries agree"
        share = f"{len(self.mismatches)} of {self.checked} entries"
        return f"gradient check failed on {share}, first at {self.mismatches[0]}"


def compare(loss: Callable[[], float], tensors: Iterable[tuple[str, Array, Array]]) -> GradientReport:
    """Check (name, values, their claimed gradient) by nudging the values in place and calling `loss`."""
    rng = np.random.default_rng(0)
    checked, mismatches = 0, []
    for name, values, claimed in tensors:
        chosen = rng.choice(values.size, min(ENTRIES, values.size), replace=False)
        chosen[0] = chosen[0] if values.size <= ENTRIES else np.abs(claimed).argmax()
        for flat in np.unique(chosen):
            entry = tuple(int(i) for i in np.unravel_index(flat, values.shape))
            checked += 1
            numerical = _disagreement(loss, values, entry, float(claimed[entry]))
            if numerical is not None:
                mismatches.append(Mismatch(name, entry, float(claimed[entry]), numerical))
    return GradientReport(checked, mismatches)


def _disagreement(loss: Callable[[], float], values: Array, entry: Shape, claimed: float) -> float | None:
    """The slope by finite differences, unless it agrees with `claimed`."""
    original = values[entry]
    try:
        values[entry] = original + STEP
        above = loss()
        values[entry] = original - STEP
        below = loss()
    finally:
        values[entry] = original
    slope = (above - below) / (2 * STEP)
    rounding = 100 * np.finfo(np.float64).eps * max(1.0, abs(above)) / STEP
    allowed = TOLERANCE * abs(slope) + rounding
    if abs(claimed - slope) <= allowed:
        return None
    # At a kink, such as ReLU's at 0, the slopes on the two sides differ and anything between is right.
    kink = abs(above - 2 * loss() + below) / (2 * STEP)
    return None if abs(claimed - slope) <= allowed + kink else slope


def check_network(network: Network, objective: Objective, data: Examples) -> GradientReport:
    """Check the loss and every step of a float64 copy of `network`, on all of `data`."""
    network = Network(network.architecture).copy_from(network)
    rng = np.random.default_rng(0)
    # Zero biases and blank pixels put units exactly on kinks, where there is no one slope to check.
    x = data.x + JITTER * rng.standard_normal(data.x.shape)
    network.theta += JITTER * rng.standard_normal(network.theta.shape)
    start = rng.bit_generator.state
    run = Pass(network, len(data.x), objective.depth, rng, needs_dx=True, flat=True)
    targets = objective.targets(data, slice(None), x.dtype)

    def forward() -> Array:
        rng.bit_generator.state = start  # the same dropout masks every time
        return run.forward(x)

    def total(outputs: Array) -> float:
        return float(np.mean(objective.loss.value(outputs, targets)))

    outputs = forward().copy()
    delta = objective.loss.gradient(outputs, targets) / len(x)
    name = f"the loss ({type(objective.loss).__name__})"
    if not (of_loss := compare(lambda: total(outputs), [(name, outputs, delta)])):
        return of_loss
    dx = run.backward(delta).copy()
    for regularizer, weights, gradient in network.penalties:
        gradient += regularizer.gradient(weights)
    tensors = [
        (f"{network.architecture.describe(index)}, parameter {number}", values, work.grads[number].copy())
        for index, work in reversed(list(enumerate(network.workspaces())))
        for number, values in enumerate(work.params)
    ]
    report = compare(lambda: total(forward()) + network.penalty(), [*tensors, ("the input", x, dx)])
    # A wrong dx shows up in the layers before it, so try each step's by itself, from the output back.
    for index in () if report else reversed(range(objective.depth)):
        if not (alone := _check_dx(network, index, run.values[index].copy())):
            report.mismatches.insert(0, alone.mismatches[0])
            break
    return GradientReport(of_loss.checked + report.checked, report.mismatches)


def _check_dx(network: Network, index: int, x: Array) -> GradientReport:
    """One step's dx alone, for the loss Σ y dy with a random dy."""
    architecture, work = network.architecture, network.workspaces()[index]
    step = architecture.steps[index]
    dy = np.random.default_rng(0).standard_normal((len(x), *architecture.shapes[index + 1]))
    work.allocate(x.shape, dy.shape, np.float64)
    work.training = True

    def forward() -> Array:
        work.rng = np.random.default_rng(0)
        return step.forward(x, work)

    name = f"{architecture.describe(index)}, dx of its {type(step).__name__}"
    dx = step.backward(x, forward(), dy, work).copy()
    return compare(lambda: float(np.vdot(forward(), dy)), [(name, x, dx)])

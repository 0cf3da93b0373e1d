"""Compares backpropagation with finite differences: dL/dθ ≈ (L(θ + h) - L(θ - h)) / 2h."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.layers.base import Layer, Workspace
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
        return (
            f"{self.tensor}, entry {list(self.entry)}: "
            f"backprop gives {self.backprop:.6g}, finite differences give {self.numerical:.6g}"
        )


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


def _disagreement(
    loss: Callable[[], float], values: Array, entry: tuple[int, ...], claimed: float
) -> float | None:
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
    of_loss = compare(
        lambda: total(outputs), [(f"the loss ({type(objective.loss).__name__})", outputs, delta)]
    )
    if not of_loss:
        return of_loss
    dx = run.backward(delta).copy()
    for regularizer, weights, gradient in network.penalties:
        gradient += regularizer.gradient(weights)
    report = compare(
        lambda: total(forward()) + network.penalty(), [*_parameters(network), ("the input", x, dx)]
    )
    if not report:
        report.mismatches[:0] = _faulty_step(network, run.values[: objective.depth + 1])
    return GradientReport(of_loss.checked + report.checked, report.mismatches)


def _parameters(network: Network) -> Iterator[tuple[str, Array, Array]]:
    for index, work in reversed(list(enumerate(network.workspaces()))):
        for number, (values, gradient) in enumerate(zip(work.params, work.grads, strict=True)):
            yield f"{network.architecture.describe(index)}, parameter {number}", values, gradient.copy()


def _check_dx(name: str, step: Layer, work: Workspace, x: Array, y_shape: Shape) -> GradientReport:
    """One step's dx alone, for the loss Σ y dy with a random dy."""
    dy = np.random.default_rng(0).standard_normal(y_shape)
    work.allocate(x.shape, y_shape, np.float64)
    work.training = True

    def forward() -> Array:
        work.rng = np.random.default_rng(0)
        return step.forward(x, work)

    dx = step.backward(x, forward(), dy, work).copy()
    return compare(lambda: float(np.vdot(forward(), dy)), [(name, x, dx)])


def _faulty_step(network: Network, values: list[Array]) -> list[Mismatch]:
    """A wrong dx shows up in the layers before it, so try each step's by itself, from the output back."""
    steps = zip(network.architecture.steps, network.workspaces(), values, values[1:], strict=False)
    for index, (step, work, x, y) in reversed(list(enumerate(steps))):
        name = f"{network.architecture.describe(index)}, dx of its {type(step).__name__}"
        if not (report := _check_dx(name, step, work, x.copy(), y.shape)):
            return report.mismatches[:1]
    return []

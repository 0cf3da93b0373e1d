"""`diagnose`: how each layer is doing, and what is likely to be stopping a network from learning."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.losses import Crossentropy
from backprop.errors import plural
from backprop.insight.any_model import view_of
from backprop.insight.views import LayerTrace, Trace, norm
from backprop.io.text import aligned

# Where a finding begins. docs/backpropagation.md lists them, and tests hold them on both sides.
VANISHING = 1e-3  # a layer's delta, as a share of the output layer's
EXPLODING = 30  # the same, as a multiple
DEAD = 2 / 3  # the share of a layer's units
SATURATED = 0.6  # the share of a layer's values
# A network that has learnt its task often has idle units and large weights, and is none the worse.
LEARNT = 0.5  # its squared error, as a share of that of giving every example the same answer
STUCK_THOUGH_LEARNT = 0.85  # the share that is dead or saturated
LARGE_INPUT = 10  # an input's mean size
SMALL_INPUT = 0.005  # the largest standard deviation of any input
LARGE_TARGET = 100  # the targets' mean size

_HEADINGS = "layer units activation spread dead saturated |delta| |dw| |w| |dw|/|w|"
_FLAT = 0.05  # a slope below this share of the activation's steepest is flat
_STEEPEST = {"sigmoid": 0.25, "tanh": 1.0}
_FEWEST_ROWS_FOR_DEATH = 16  # on fewer, a unit that is merely off looks dead


@dataclass(frozen=True)
class LayerHealth:
    """One row of the table. Sizes are norms: the root of the sum of squares."""

    number: int  # from 1, counting layers of weights
    kind: str
    units: int
    activation: str
    spread: float  # the standard deviation of a unit's activation over the examples; the mean over units
    dead: float  # the share of units whose slope is zero on every example
    saturated: float  # the share of values on the flat ends of a sigmoid or tanh
    delta: float  # the size of one example's dC/dz (root mean square over the examples)
    gradient: float  # the size of dw
    weights: float  # the size of w

    @property
    def ratio(self) -> float:
        """A step of plain gradient descent changes the weights by this share, times the learning rate."""
        return self.gradient / self.weights if self.weights else math.inf if self.gradient else 0.0


@dataclass(frozen=True)
class Finding:
    kind: str  # "vanishing", "exploding", "dead", "saturated" or "unscaled"
    layers: tuple[int, ...]  # 0 is the input
    evidence: str
    advice: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.evidence} Try: {self.advice}"


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Printing it gives the table and the findings."""

    layers: list[LayerHealth]
    findings: list[Finding]
    rows: int  # how many examples were looked at
    loss: float  # as training logs it, without any penalty on the weights
    accuracy: float | None  # None for regression
    learnt: bool  # whether it does far better than giving every example the same answer

    def __repr__(self) -> str:
        table = [_HEADINGS.split()]
        for layer in self.layers:
            sizes = layer.delta, layer.gradient, layer.weights, layer.ratio
            table.append(
                [
                    f"{layer.number} {layer.kind}",
                    str(layer.units),
                    layer.activation,
                    f"{layer.spread:.2g}",
                    *(f"{share:.0%}" for share in (layer.dead, layer.saturated)),
                    *(f"{size:.3g}" for size in sizes),
                ]
            )
        score = "" if self.accuracy is None else f" and the accuracy {self.accuracy:.1%}"
        lines = [f"On {plural(self.rows, 'example')} the loss is {self.loss:.4g}{score}.", ""]
        lines += [*aligned(table, "<><>"), ""]
        for finding in self.findings:
            lines += textwrap.wrap(f"{finding.kind}: {finding.evidence}", 96, subsequent_indent="  ")
            lines += textwrap.wrap(f"  Try: {finding.advice}", 96, subsequent_indent="  ")
        if not self.findings:
            lines.append("Nothing looks wrong inside.")
        if not self.findings and not self.learnt:
            lines.append("If it does not learn, try more epochs, other learning rates, and gradient_check.")
        return "\n".join(lines)


def diagnose(model: Any, x: ArrayLike, y: ArrayLike) -> Diagnosis:
    """Measure each layer on a fixed sample of at most 1,000 examples, and name what is wrong.

    `model` is a `BackPropagation`, your own class with its names, or a `Sequential`. It is left
    as it was. Classes in y may be numbers or one-hot.
    """
    view = view_of(model)
    x, targets = view.sample(x, y, passes=3)
    trace = view.trace(x, targets, as_in_training=True)
    layers, outputs, accuracy = measure(trace), view.outputs(x), None
    if view.classes:
        predicted, truth = (view.by_class(rows).argmax(axis=1) for rows in (outputs, targets))
        accuracy = float(np.mean(predicted == truth))
    with np.errstate(all="ignore"):
        guessing = targets.var(axis=0).mean() or targets.var()  # for a single class, an even guess
        learnt = bool(np.mean((outputs - targets) ** 2) < LEARNT * guessing)
        findings = [*_unscaled(trace, learnt), *_stuck(layers, len(x), learnt)]
        findings += [] if learnt else _gradients(layers)
    return Diagnosis(layers, findings, len(x), view.loss(x, targets), accuracy, learnt)


def measure(trace: Trace) -> list[LayerHealth]:
    with np.errstate(all="ignore"):
        return [_health(n, layer, n < len(trace.layers)) for n, layer in enumerate(trace.layers, 1)]


def _health(number: int, layer: LayerTrace, hidden: bool) -> LayerHealth:
    units = layer.activated.shape[-1]  # a convolution's filter is one unit, wherever it is applied
    dead = saturated = 0.0
    if layer.slope is not None:
        slopes = np.abs(layer.slope).reshape(-1, units)
        if layer.activation not in _STEEPEST:
            dead = float(np.mean(slopes.max(axis=0) == 0))
        elif hidden:  # an output is meant to reach 0 or 1
            saturated = float(np.mean(slopes < _FLAT * _STEEPEST[layer.activation]))
    return LayerHealth(
        number,
        layer.kind,
        units,
        layer.activation,
        spread=float(layer.activated.reshape(-1, units).std(axis=0).mean()),
        dead=dead,
        saturated=saturated,
        delta=norm(layer.delta) / math.sqrt(len(layer.delta)),
        gradient=norm(layer.dw),
        weights=norm(layer.w),
    )


def _unscaled(trace: Trace, learnt: bool) -> Iterator[Finding]:
    inputs = trace.inputs.reshape(len(trace.inputs), -1)
    advice = (
        "divide pixels by 255, once; for a table subtract each column's mean and divide by its deviation."
    )
    span = f"the first layer's inputs run from {inputs.min():.4g} to {inputs.max():.4g}"
    if np.abs(inputs).mean(axis=0).max() > LARGE_INPUT:
        yield Finding("unscaled", (0,), f"{span}, and starting weights suit values near 1.", advice)
    elif len(inputs) > 1 and inputs.std(axis=0).max() < SMALL_INPUT:
        yield Finding("unscaled", (0,), f"{span}, and hardly differ between examples.", advice)
    last, targets = trace.layers[-1], trace.targets
    regresses = not isinstance(trace.loss_function, Crossentropy) and "Rescaling" not in last.steps
    if regresses and not learnt and np.abs(targets).mean() > LARGE_TARGET:
        yield Finding(
            "unscaled",
            (len(trace.layers),),
            f"the targets run from {targets.min():.4g} to {targets.max():.4g}, far from the outputs.",
            "subtract the targets' mean and divide by their deviation.",
        )


def _stuck(layers: list[LayerHealth], rows: int, learnt: bool) -> Iterator[Finding]:
    most_dead, most_saturated = (STUCK_THOUGH_LEARNT,) * 2 if learnt else (DEAD, SATURATED)
    if (dead := [layer for layer in layers if layer.dead > most_dead]) and rows >= _FEWEST_ROWS_FOR_DEATH:
        counts = [
            f"{round(layer.dead * layer.units)} of {layer.units} units in layer {layer.number}"
            for layer in dead
        ]
        yield Finding(
            "dead",
            _numbers(dead),
            f"{_in_words(counts)} are off for every example. No gradient passes through them.",
            "start again with a lower learning rate, or use leaky_relu.",
        )
    if saturated := [layer for layer in layers if layer.saturated > most_saturated]:
        shares = [f"{layer.saturated:.0%} of the values in layer {layer.number}" for layer in saturated]
        yield Finding(
            "saturated",
            _numbers(saturated),
            f"{_in_words(shares)} lie where {saturated[0].activation} is flat and lets little gradient by.",
            "scale the inputs, start from smaller weights, lower the learning rate, or use relu.",
        )


def _gradients(layers: list[LayerHealth]) -> Iterator[Finding]:
    output = layers[-1]
    smaller = "smaller starting weights, a lower learning rate, clipnorm, or BatchNormalization."
    if overflowed := [layer for layer in layers if not math.isfinite(layer.delta + layer.gradient)]:
        yield Finding(
            "exploding", _numbers(overflowed), "the gradients are infinite or not numbers.", smaller
        )
        return
    if large := [layer for layer in layers if layer.delta > EXPLODING * output.delta]:
        worst = max(large, key=lambda layer: layer.delta)
        yield Finding("exploding", _numbers(large), _journey(worst, output, "grows"), smaller)
    # Behind a layer that is wholly dead the gradient is zero, and that finding already says why.
    alive = max((layer.number for layer in layers if layer.dead == 1), default=0)
    if small := [layer for layer in layers[alive:] if layer.delta < VANISHING * output.delta]:
        squashing = any(layer.activation == "sigmoid" for layer in layers[:-1])
        yield Finding(
            "vanishing",
            _numbers(small),
            _journey(small[0], output, "shrinks") + " The early layers hardly learn.",
            "relu or tanh (sigmoid's slope is at most 0.25), fewer layers, or BatchNormalization."
            if squashing
            else "larger starting weights (he_normal for relu), fewer layers, or BatchNormalization.",
        )


def _journey(layer: LayerHealth, output: LayerHealth, verb: str) -> str:
    return (
        f"on its way back, delta {verb} from {output.delta:.2g} in layer {output.number} "
        f"to {layer.delta:.2g} in layer {layer.number}."
    )


def _numbers(layers: list[LayerHealth]) -> tuple[int, ...]:
    return tuple(layer.number for layer in layers)


def _in_words(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"

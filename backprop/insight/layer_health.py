"""How each layer is doing on some examples, and the signs of trouble that show in that."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from backprop.insight.views import LayerTrace, Trace, norm

# Where a sign begins. docs/backpropagation.md lists them.
VANISHING = 0.01  # a layer's delta, as a share of the output layer's
EXPLODING = 30  # the same, as a multiple
DEAD = 2 / 3  # the share of a layer's units
SATURATED = 0.6  # the share of a layer's values

_FLAT = 0.05  # a slope below this share of the activation's steepest is flat
_STEEPEST = {"sigmoid": 0.25, "tanh": 1.0}
_FEWEST_ROWS_FOR_DEATH = 16  # on fewer, a unit that is merely off looks dead

type Sign = tuple[str, tuple[int, ...], str]  # its kind, its layers, and the evidence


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
    spread = float(layer.activated.reshape(-1, units).std(axis=0).mean())
    sizes = norm(layer.delta) / math.sqrt(len(layer.delta)), norm(layer.dw), norm(layer.w)
    return LayerHealth(number, layer.kind, units, layer.activation, spread, dead, saturated, *sizes)


def signs(layers: list[LayerHealth], rows: int) -> Iterator[Sign]:
    if (dead := [layer for layer in layers if layer.dead > DEAD]) and rows >= _FEWEST_ROWS_FOR_DEATH:
        counts = [f"{round(l.dead * l.units)} of {l.units} units in layer {l.number}" for l in dead]
        yield "dead", _numbers(dead), f"{_in_words(counts)} are off for every example, and pass no gradient."
    if flat := [layer for layer in layers if layer.saturated > SATURATED]:
        shares = [f"{layer.saturated:.0%} of the values in layer {layer.number}" for layer in flat]
        yield "saturated", _numbers(flat), f"{_in_words(shares)} lie where {flat[0].activation} is flat."
    if overflowed := [layer for layer in layers if not math.isfinite(layer.delta + layer.gradient)]:
        yield "exploding", _numbers(overflowed), "the gradients are infinite or not numbers."
        return
    output = layers[-1]
    if large := [layer for layer in layers if layer.delta > EXPLODING * output.delta]:
        yield "exploding", _numbers(large), _journey(max(large, key=lambda l: l.delta), output, "grows")
    # Behind a layer that is wholly dead the gradient is zero, and that sign already says why.
    alive = max((layer.number for layer in layers if layer.dead == 1), default=0)
    if small := [layer for layer in layers[alive:] if layer.delta < VANISHING * output.delta]:
        yield "vanishing", _numbers(small), _journey(small[0], output, "shrinks")


def _journey(layer: LayerHealth, output: LayerHealth, verb: str) -> str:
    return (
        f"on its way back, delta {verb} from {output.delta:.2g} in layer {output.number} "
        f"to {layer.delta:.2g} in layer {layer.number}."
    )


def _numbers(layers: list[LayerHealth]) -> tuple[int, ...]:
    return tuple(layer.number for layer in layers)


def _in_words(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"

"""The engine's optimisers, as lenses from a state to the parameters.

`get` picks θ out of the state. `put` takes the state and d, the negative gradient, and gives the next state.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array
from backprop.engine.optimizers import SGD, Adam, Optimizer
from backprop.errors import BackpropError, look_up, real_number, whole_number
from backprop.lenses.lens import Lens, stage_of
from backprop.lenses.maps import as_vector


class LensOptimizer:
    """Call it with n for the lens on n parameters.

    The state is the step number t if the rule `counts`, then its running values, then θ.
    Each running value is the engine's slot times its entry of `factors`.
    """

    def __init__(self, rule: Optimizer, factors: Sequence[float] = (), counts: bool = False) -> None:
        real_number("learning_rate", rule.learning_rate)  # a schedule would need an epoch in the state
        self.rule, self.factors, self.counts = rule, factors, counts

    def __repr__(self) -> str:
        return f"n -> the lens of {self.rule} on n parameters"

    def __call__(self, n: int) -> Lens:
        n = whole_number("n", n)
        size = self.counts + (len(self.factors) + 1) * n
        return Lens((size, size), (n, n), stage_of(lambda state: state[-n:], self._put))

    def initial_state(self, theta: ArrayLike) -> Array:
        """The state to start from: t = 1, zeros for the running values, and θ."""
        theta = as_vector("theta", theta)
        return self.pack(1, [np.zeros_like(theta) for _ in self.factors], theta) + 0.0  # not -0.0

    def pack(self, t: Any, slots: Sequence[Array], theta: Array) -> Array:
        running = (slot * factor for slot, factor in zip(slots, self.factors, strict=True))
        return np.concatenate([[t] * self.counts, *running, theta])

    def unpack(self, state: Array) -> tuple[Any, list[Array], Array]:
        """t, the engine's slots and θ, all new."""
        t = state.item(0) if self.counts else 1
        *running, theta = state[int(self.counts) :].reshape(len(self.factors) + 1, -1)
        if state.dtype != object:
            if t < 1 or t % 1 or (isinstance(self.rule, (Adam, PlainAdagrad)) and running[-1].min() < 0):
                raise BackpropError(
                    "Adam's state is [t, m, v, theta], with t a whole number from 1 and no v below 0, and "
                    "Adagrad's is [s, theta], with no s below 0; start from optimizer.initial_state(theta)"
                )
            t = int(t)
        slots = [values / factor for values, factor in zip(running, self.factors, strict=True)]
        return t, slots, theta.copy()

    def _put(self, state: Array, descent: Array) -> Array:
        t, slots, theta = self.unpack(state)
        self.rule.update(theta, -descent, slots, self.rule.learning_rate, t)
        return self.pack(t + 1, slots, theta)


class CapAdam(Adam):
    """Adam as the GAP package MachineLearningForCAP has it: m too is corrected by 1 - β₂ᵗ."""

    def bias_corrections(self, step: int) -> tuple[float, float]:
        _, second = super().bias_corrections(step)
        return second, second


class PlainAdagrad(Optimizer):
    """s ← s + g²;  θ ← θ - rate g / (ε + √s). The engine's follows Keras, where ε is under the root."""

    slots = 1

    def __init__(self, learning_rate: float, epsilon: float) -> None:
        super().__init__(learning_rate)
        self.epsilon = real_number("epsilon", epsilon, 1e-30)

    def update(self, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int) -> None:
        (s,) = slots
        s += gradient * gradient
        theta -= rate * gradient / (self.epsilon + np.sqrt(s))


def gradient_descent(learning_rate: float = 0.01) -> LensOptimizer:
    """The state is θ, and θ ← θ + rate d."""
    return LensOptimizer(SGD(learning_rate))


def momentum(learning_rate: float = 0.01, momentum: float = 0.9, nesterov: bool = False) -> LensOptimizer:
    """The state is [v, θ]: v ← momentum v + rate d, then θ ← θ + v."""
    rule = SGD(learning_rate, momentum, nesterov)
    rule.slots = 1  # the state keeps its shape even when momentum is 0
    return LensOptimizer(rule, [1])


def adagrad(learning_rate: float = 0.01, epsilon: float = 1e-7) -> LensOptimizer:
    """The state is [s, θ]: s ← s + d², then θ ← θ + rate d / (ε + √s)."""
    return LensOptimizer(PlainAdagrad(learning_rate, epsilon), [1])


def adam(
    learning_rate: float = 0.001,
    beta_1: float = 0.9,
    beta_2: float = 0.999,
    epsilon: float = 1e-7,
    variant: str = "published",
) -> LensOptimizer:
    """The state is [t, m, v, θ], where m and v are running means of d and d². `variant` may be "cap"."""
    kind = look_up("variant", variant, {"published": Adam, "cap": CapAdam})
    rule = kind(learning_rate, beta_1, beta_2, epsilon)
    return LensOptimizer(rule, [-1, 1], counts=True)

"""Rules that turn a gradient g into a change of the parameters θ.

Like a layer, an optimiser holds only settings. `update` works in place, number by number, on any
piece of the flat parameter vector, and may use the gradient as scratch space.
"""

import math
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.configurable import Configurable
from backprop.engine.schedules import Schedule
from backprop.errors import BackpropError, look_up, real_number, whole_number


class Optimizer(Configurable):
    """Write `update`, and set `slots` to the number of running values it keeps for each parameter.

    `clipnorm` caps the norm of each tensor's gradient, `global_clipnorm` that of the whole gradient.
    With `use_ema`, each epoch ends on a moving average of the weights, which lies nearer the bottom of the
    valley than the latest step does. `lr` is another name for `learning_rate`.
    """

    slots = 0
    default_rate = 0.001
    by_tensor = False  # True for a rule that needs whole tensors, and so writes `update_tensor` instead

    def __init__(
        self,
        learning_rate: float | Schedule | None = None,
        *,
        lr: float | Schedule | None = None,
        clipnorm: float | None = None,
        global_clipnorm: float | None = None,
        use_ema: bool = False,
        ema_momentum: float = 0.99,
    ) -> None:
        if lr is not None and learning_rate is not None:
            raise BackpropError("give learning_rate or lr, not both")
        if clipnorm is not None and global_clipnorm is not None:
            raise BackpropError("give clipnorm or global_clipnorm, not both")
        rate = next(given for given in (learning_rate, lr, self.default_rate) if given is not None)
        self.learning_rate = rate if callable(rate) else real_number("learning_rate", rate)
        self.clipnorm = None if clipnorm is None else real_number("clipnorm", clipnorm, 1e-30)
        self.global_clipnorm = (
            None if global_clipnorm is None else real_number("global_clipnorm", global_clipnorm, 1e-30)
        )
        self.use_ema = bool(use_ema)
        self.ema_momentum = real_number("ema_momentum", ema_momentum, below=1)

    @property
    def lr(self) -> float | Schedule:
        return self.learning_rate

    @lr.setter
    def lr(self, rate: float | Schedule) -> None:
        self.learning_rate = rate

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        if "learning_rate" in config:
            config.pop("lr", None)
        return config

    def update(self, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int) -> None:
        """Change `theta` and `slots` in place. Slots start as zeros, and `step` counts from 1."""
        raise NotImplementedError(f"{type(self).__name__} needs an update method")

    def update_tensor(
        self, index: int, count: int, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int
    ) -> None:
        """`update` for tensor number `index` of the `count` being trained, in its own shape."""
        self.update(theta, gradient, slots, rate, step)


class SGD(Optimizer):
    """θ ← θ - rate g.

    With momentum μ: v ← μ v - rate g, then θ ← θ + v, or with `nesterov` θ ← θ + μ v - rate g.
    """

    default_rate = 0.01

    def __init__(
        self,
        learning_rate: float | Schedule | None = None,
        momentum: float = 0.0,
        nesterov: bool = False,
        **common: Any,
    ) -> None:
        super().__init__(learning_rate, **common)
        self.momentum = momentum
        self.nesterov = nesterov

    @property
    def momentum(self) -> float:
        return self._momentum

    @momentum.setter
    def momentum(self, momentum: float) -> None:
        self._momentum = real_number("momentum", momentum, below=1)
        self.slots = max(type(self).slots, 1 if momentum else 0)

    def update(self, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int) -> None:
        if rate != 1:  # saves a pass over every parameter
            gradient *= rate
        if not slots:
            theta -= gradient
            return
        (velocity,) = slots
        velocity *= self.momentum
        velocity -= gradient
        if self.nesterov:
            theta -= gradient
            theta += np.multiply(velocity, self.momentum, out=gradient)
        else:
            theta += velocity


class Adagrad(Optimizer):
    """s ← s + g²;  θ ← θ - rate g / √(s₀ + s + ε), where s₀ is `initial_accumulator_value`."""

    slots = 1

    def __init__(
        self,
        learning_rate: float | Schedule | None = None,
        initial_accumulator_value: float = 0.1,
        epsilon: float = 1e-7,
        **common: Any,
    ) -> None:
        super().__init__(learning_rate, **common)
        self.initial_accumulator_value = real_number("initial_accumulator_value", initial_accumulator_value)
        self.epsilon = real_number("epsilon", epsilon, 1e-30)

    def update(self, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int) -> None:
        (s,) = slots
        s += np.square(gradient)
        theta -= rate * gradient / np.sqrt(s + (self.initial_accumulator_value + self.epsilon))


class RMSprop(Optimizer):
    """v ← ρ v + (1 - ρ) g²;  θ ← θ - rate g / √(v + ε)."""

    slots = 1

    def __init__(
        self,
        learning_rate: float | Schedule | None = None,
        rho: float = 0.9,
        *,
        epsilon: float = 1e-7,
        **common: Any,
    ) -> None:
        super().__init__(learning_rate, **common)
        self.rho = real_number("rho", rho, below=1)
        self.epsilon = real_number("epsilon", epsilon, 1e-30)

    def update(self, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int) -> None:
        (v,) = slots
        scratch = np.square(gradient)
        scratch *= 1 - self.rho
        v *= self.rho
        v += scratch
        gradient /= np.sqrt(np.add(v, self.epsilon, out=scratch), out=scratch)
        gradient *= rate
        theta -= gradient


class Adam(Optimizer):
    """Algorithm 1 of Kingma and Ba (2015):

    m ← β₁ m + (1 - β₁) g      m̂ = m / (1 - β₁ᵗ)
    v ← β₂ v + (1 - β₂) g²     v̂ = v / (1 - β₂ᵗ)      θ ← θ - rate m̂ / (√v̂ + ε)
    """

    slots = 2

    def __init__(
        self,
        learning_rate: float | Schedule | None = None,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **common: Any,
    ) -> None:
        super().__init__(learning_rate, **common)
        self.beta_1 = real_number("beta_1", beta_1, below=1)
        self.beta_2 = real_number("beta_2", beta_2, below=1)
        self.epsilon = real_number("epsilon", epsilon, 1e-30)

    def bias_corrections(self, step: int) -> tuple[float, float]:
        """What m and v are divided by, since they start at zero."""
        return 1 - self.beta_1**step, 1 - self.beta_2**step

    def update(self, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int) -> None:
        m, v = slots
        scratch = gradient  # used again and again, since a new array for each term would be slow
        scratch *= 1 - self.beta_1  # (1 - β₁) g
        m *= self.beta_1
        m += scratch

        scratch *= scratch
        scratch *= (1 - self.beta_2) / (1 - self.beta_1) ** 2  # (1 - β₂) g²
        v *= self.beta_2
        v += scratch

        # m̂ / (√v̂ + ε), with both corrections moved onto the two numbers, as in section 2 of the paper.
        first, second = self.bias_corrections(step)
        np.sqrt(v, out=scratch)
        scratch += self.epsilon * second**0.5
        np.divide(m, scratch, out=scratch)
        scratch *= rate * second**0.5 / first
        theta -= scratch


class AdamW(Adam):
    """θ ← θ (1 - rate · weight_decay), then Adam's step (Loshchilov and Hutter, 2019)."""

    def __init__(
        self,
        learning_rate: float | Schedule | None = None,
        weight_decay: float = 0.004,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **common: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, **common)
        self.weight_decay = real_number("weight_decay", weight_decay)

    def update(self, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int) -> None:
        theta *= 1 - rate * self.weight_decay
        super().update(theta, gradient, slots, rate, step)


# a s + b s³ + c s⁵, applied again and again, takes any s in (0, 1] near 1.
_A, _B, _C = 3.4445, -4.7750, 2.0315
_ADAM_STEP = 0.2  # the usual root mean square of Adam's step at rate 1


def orthogonalize(matrix: Array, steps: int) -> Array:
    """U S Vᵀ -> roughly U Vᵀ, by Newton-Schulz steps, which need only matrix products."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize(matrix.T, steps).T  # so that X Xᵀ is the smaller square
    x: Array = matrix / (math.sqrt(np.vdot(matrix, matrix)) + 1e-12)  # now no singular value is above 1
    for _ in range(steps):
        square = x @ x.T
        polynomial = _B * square + _C * (square @ square.T)
        polynomial.flat[:: len(x) + 1] += _A
        x = polynomial @ x
    return x


class Muon(Adam):
    """m ← μ m + g;  W ← W (1 - rate · weight_decay) - rate · 0.2 √(longer side) · orthogonalize(g + μ m).

    A few directions make up most of a gradient. Muon steps equally far in all of them, and so needs fewer
    epochs than Adam. The factor makes its steps the size of Adam's, so the same rates suit both (Liu and
    others, 2025). Biases, batch norm and the last layer take Adam's step, and only kernels decay.
    """

    by_tensor = True

    def __init__(
        self,
        learning_rate: float | Schedule | None = None,
        *,
        momentum: float = 0.95,
        weight_decay: float = 0.004,
        ns_steps: int = 5,
        **common: Any,
    ) -> None:
        super().__init__(learning_rate, **common)
        self.momentum = real_number("momentum", momentum, below=1)
        self.weight_decay = real_number("weight_decay", weight_decay)
        self.ns_steps = whole_number("ns_steps", ns_steps)

    def update_tensor(
        self, index: int, count: int, theta: Array, gradient: Array, slots: list[Array], rate: Any, step: int
    ) -> None:
        # A convolution's kernel is a matrix with a column for each filter.
        rows, columns = theta.size // theta.shape[-1], theta.shape[-1]
        is_kernel = min(rows, columns) > 1
        if is_kernel:
            theta *= 1 - rate * self.weight_decay
        if not is_kernel or index >= count - 2:  # the last two are the last layer's kernel and bias
            self.update(theta, gradient, slots, rate, step)
            return
        m = slots[0]
        m *= self.momentum
        m += gradient
        gradient += self.momentum * m
        direction = orthogonalize(gradient.reshape(rows, columns), self.ns_steps)
        direction *= rate * _ADAM_STEP * math.sqrt(max(rows, columns))
        theta -= direction.reshape(theta.shape)


OPTIMIZERS: dict[str, type[Optimizer]] = {
    "sgd": SGD,
    "rmsprop": RMSprop,
    "adam": Adam,
    "adamw": AdamW,
    "adagrad": Adagrad,
    "muon": Muon,
}


def get_optimizer(optimizer: str | Optimizer) -> Optimizer:
    if isinstance(optimizer, Optimizer):
        return optimizer
    return look_up("optimizer", str(optimizer).lower(), OPTIMIZERS)()

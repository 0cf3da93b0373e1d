"""The maps that others are composed from, and the way to make your own."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array
from backprop.engine.layers.activations import ACTIVATIONS, get_activation
from backprop.engine.layers.base import Layer
from backprop.engine.layers.dense import Dense
from backprop.engine.layers.reshaping import Rescaling
from backprop.errors import BackpropError, whole_number
from backprop.lenses.combinators import Parametrised
from backprop.lenses.composition import Rope
from backprop.lenses.maps import as_vector, guarded, row_by_row
from backprop.lenses.smooth import Para, Smooth, from_layer, require_map, smooth_from
from backprop.lenses.steps import Function, Step, UsersLayer


def affine(inputs: int, outputs: int) -> Para:
    """x -> W x + b, the engine's dense layer. θ lists each output's weights and then its bias."""
    inputs, outputs = whole_number("inputs", inputs), whole_number("outputs", outputs)
    parameters = (inputs + 1) * outputs
    return Para(parameters, inputs, outputs, Rope(Step(Dense(outputs), parameters)))


def activation(n: int, name: str | Layer) -> Smooth:
    """Any of the engine's activations, by name or as a layer."""
    n = whole_number("n", n)
    alone = Architecture([get_activation(name)], (n,))
    if alone.parameters.count or alone.state.count or alone.shapes[-1] != (n,):
        raise BackpropError(f"{name!r} is not an activation: it has weights, or changes the dimension")
    ours = *ACTIVATIONS.values(), Rescaling
    return Smooth(0, n, n, Rope(*(Step(s if type(s) in ours else UsersLayer(s)) for s in alone.steps)))


def relu(n: int) -> Smooth:
    """x -> max(x, 0)."""
    return activation(n, "relu")


def sigmoid(n: int) -> Smooth:
    """x -> 1 / (1 + e^-x)."""
    return activation(n, "sigmoid")


def tanh(n: int) -> Smooth:
    """x -> tanh x."""
    return activation(n, "tanh")


def softmax(n: int) -> Smooth:
    """x -> e^x / Σ e^x."""
    return activation(n, "softmax")


def scale(n: int, factor: ArrayLike, offset: ArrayLike = 0.0) -> Smooth:
    """x -> factor x + offset, where each is one number or n of them."""
    return activation(n, Rescaling(factor, offset))


def _each(n: int, function: Callable[[Array], Array], slope: Callable[[Array, Array], Array]) -> Smooth:
    """`function` of each number, whose derivative is slope(x, y)."""
    n = whole_number("n", n)
    return smooth_from(Function(n, function, lambda x, y, dy: dy * slope(x, y)), n)


def exp(n: int) -> Smooth:
    """x -> e^x."""
    return _each(n, np.exp, lambda x, y: y)


def log(n: int) -> Smooth:
    """x -> log x."""
    return _each(n, np.log, lambda x, y: 1 / x)


def sqrt(n: int) -> Smooth:
    """x -> √x."""
    return _each(n, np.sqrt, lambda x, y: 1 / (2 * y))


def sin(n: int) -> Smooth:
    """x -> sin x."""
    return _each(n, np.sin, lambda x, y: np.cos(x))


def cos(n: int) -> Smooth:
    """x -> cos x."""
    return _each(n, np.cos, lambda x, y: -np.sin(x))


def power(n: int, exponent: float) -> Smooth:
    """x -> x^exponent."""
    (k,) = as_vector("exponent", exponent, 1).tolist()
    return _each(n, lambda x: x**k, lambda x, y: k * x ** (k - 1) if k else np.zeros_like(x))


def add(n: int) -> Smooth:
    """(x, y) -> x + y, from ℝ^2n to ℝ^n."""
    n = whole_number("n", n)
    layer = Function(n, lambda x: x[:, :n] + x[:, n:], lambda x, y, dy: np.concatenate([dy, dy], axis=1))
    return smooth_from(layer, 2 * n)


def multiply(n: int) -> Smooth:
    """(x, y) -> x y, number by number, from ℝ^2n to ℝ^n."""
    n = whole_number("n", n)

    def reverse(x: Array, y: Array, dy: Array) -> Array:
        return np.concatenate([dy * x[:, n:], dy * x[:, :n]], axis=1)

    return smooth_from(Function(n, lambda x: x[:, :n] * x[:, n:], reverse), 2 * n)


def total(n: int) -> Smooth:
    """x -> Σ x."""
    n = whole_number("n", n)
    layer = Function(1, lambda x: x.sum(axis=1, keepdims=True), lambda x, y, dy: np.repeat(dy, n, axis=1))
    return smooth_from(layer, n)


def mean(n: int) -> Para:
    """x -> Σ x / n."""
    return total(n) >> scale(1, 1 / n)


def product(n: int) -> Smooth:
    """x -> Π x."""

    def product_before(x: Array) -> Array:
        return np.cumprod(np.concatenate([np.ones_like(x[:, :1]), x[:, :-1]], axis=1), axis=1)

    def reverse(x: Array, y: Array, dy: Array) -> Array:
        # The product of all the others. Dividing y by x would fail at 0.
        return dy * product_before(x) * product_before(x[:, ::-1])[:, ::-1]

    return smooth_from(Function(1, lambda x: x.prod(axis=1, keepdims=True), reverse), whole_number("n", n))


def select(n: int, indices: Sequence[int]) -> Smooth:
    """x -> x[indices], counting from 0. It can drop, swap and repeat; a repeat's gradients add up."""
    n = whole_number("n", n)
    chosen = as_vector("indices", indices)
    if ((chosen < 0) | (chosen >= n) | (chosen % 1 != 0)).any():
        raise BackpropError(f"indices must be whole numbers from 0 to {n - 1}")
    columns = chosen.astype(np.intp)

    def reverse(x: Array, y: Array, dy: Array) -> Array:
        dx = np.zeros(x.shape, x.dtype)
        np.add.at(dx.T, columns, np.asarray(dy).T)
        return dx.view(type(x))

    return smooth_from(Function(len(columns), lambda x: x[:, columns], reverse), n)


def copy(n: int) -> Smooth:
    """x -> (x, x), from ℝ^n to ℝ^2n."""
    return select(n, [*range(whole_number("n", n))] * 2)


def identity(n: int) -> Smooth:
    """x -> x on ℝ^n."""
    n = whole_number("n", n, minimum=0)
    return Smooth(0, n, n, Rope())


def smooth_map(
    source: int, target: int, function: Callable[..., Any], reverse: Callable[..., Any], *, rows: bool = False
) -> Smooth:
    """Your own map ℝ^source -> ℝ^target, from `function(x)` and `reverse(x, dy)`, which gives Jᵀ dy.

    They take one vector at a time; with `rows` they take a whole batch, (points, width), which is faster.
    """
    source, target = whole_number("source", source, minimum=0), whole_number("target", target, minimum=0)
    forward, backward = guarded("function", function, target), guarded("reverse", reverse, source)
    if not rows:
        forward, backward = row_by_row(forward), row_by_row(backward)
    return smooth_from(Function(target, forward, lambda x, y, dy: backward(x, dy)), source)


def parametrised(parameters: int, f: Smooth) -> Para:
    """The smooth map f, with its first `parameters` inputs taken as θ."""
    require_map("f", f)
    parameters = whole_number("parameters", parameters)
    if f.parameters or parameters > f.source:
        raise BackpropError(f"parametrised needs a smooth map of at least {parameters} inputs, not {f}")
    return from_layer(Parametrised(f, parameters), f.source - parameters, f.depth + 1)

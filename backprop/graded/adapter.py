"""The one place that knows the ways in which students write the coursework's class.

They keep vectors flat, as columns or as `np.matrix`. Their `backward` takes (x, y) or (y), and stores its
gradient, adds it to a total, or returns it. Our own `sgd`, the pictures, sweeps and the grader all go
through here, and see flat vectors, and lists in the order w[1], b[1], w[2], b[2], ...
"""

import copy
import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, Shape
from backprop.engine.layers.activations import softmax
from backprop.errors import BackpropError, signature

DATA = "trainX", "trainY", "testX", "testY"
BY_LAYER = "w", "b", "z", "a", "delta", "dw", "db"

type Parameters = list[Array]  # or their gradients

_ABSENT = object()
_CHANGEABLE = list, dict, np.ndarray, np.random.Generator, MethodType


def numbers(value: Any) -> Array:
    """A float copy of whatever a class gave (a list, an np.matrix, ...); empty if it is not numbers."""
    try:
        return np.empty(0) if value is None else np.array(value, dtype=float)
    except TypeError, ValueError:
        return np.empty(0)


@contextmanager
def replaced(owner: object, values: Mapping[str, object]) -> Iterator[None]:
    """Set attributes of a module, class or instance for the length of a block."""
    before = {name: vars(owner).get(name, _ABSENT) for name in values}
    for name, value in values.items():
        setattr(owner, name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            if isinstance(owner, type) and vars(owner).get(name) is not values[name]:
                continue  # the block gave the class a new method, as a notebook's cell does
            if value is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, value)


class Adapter:
    """`bp` is any object with the coursework's names."""

    def __init__(self, bp: Any) -> None:
        self.bp = bp
        self.L = len(bp.w)
        self.layers = range(1, self.L)
        self.sizes = [np.shape(bp.w[1])[-1], *(np.size(bp.b[l]) for l in self.layers)]
        self.only_returns = False  # the latest `backward` returned its gradient, and stored none

    # Its arrays

    def layer(self, name: str, l: int) -> Array:
        """A copy of `bp.name[l]`; empty if there is none."""
        with suppress(AttributeError, LookupError, TypeError):
            return numbers(getattr(self.bp, name)[l])
        return np.empty(0)

    def vectors(self, name: str) -> list[Array]:
        """Copies of `a`, `z` or `delta`, for every layer."""
        return [self.layer(name, l).ravel() for l in range(self.L)]

    def is_by_layer(self, name: str) -> bool:
        """Whether `bp.name` has an entry for each layer, and has not been replaced by one array."""
        values: Any = getattr(self.bp, name, None)
        is_list = isinstance(values, list) or getattr(values, "dtype", None) == np.dtype(object)
        return isinstance(values, dict) or (is_list and len(values) == self.L)

    def store(self, name: str, l: int, values: Array) -> None:
        """Make `values` itself `bp.name[l]`: a column or an np.matrix, if the class holds it so."""
        if not self.is_by_layer(name):
            setattr(self.bp, name, [np.zeros(size) for size in self.sizes])
        group = getattr(self.bp, name)
        old = group.get(l) if isinstance(group, dict) else group[l]
        if values.ndim == 1 and isinstance(old, np.ndarray) and old.size == values.size:
            values = values.reshape(old.shape)
        group[l] = values.view(np.matrix) if isinstance(old, np.matrix) else values

    def clear(self, *names: str) -> None:
        """Zero these attributes in every layer after the input."""
        for name in names:
            for l in self.layers:
                self.store(name, l, np.zeros(self._shape(name, l)))

    def _shape(self, name: str, l: int) -> Shape:
        return (self.sizes[l], self.sizes[l - 1]) if name == "dw" else (self.sizes[l],)

    def parameters(self) -> Parameters:
        return [part for l in self.layers for part in (self.layer("w", l), self.layer("b", l).ravel())]

    def set_parameters(self, parameters: Parameters) -> None:
        for i, values in enumerate(parameters):
            self.store("wb"[i % 2], i // 2 + 1, values.copy())

    # Its passes

    def forward(self, x: Array) -> Array:
        """The probabilities that `forward` returns, or failing that leaves in the last layer."""
        returned = self.bp.forward(x.copy())
        p = self.layer("a", self.L - 1) if returned is None else numbers(returned)
        if not p.size or p.size % self.sizes[-1]:
            raise BackpropError(f"forward must give {self.sizes[-1]} probabilities, not shape {p.shape}")
        return p.ravel()

    def backward(self, x: Array, y: Array) -> Parameters:
        """After `forward`: what `backward` stores, or failing that returns, in whatever shapes it has."""
        returned = self._call_backward(x.copy(), y.copy())
        dw, db = ([self.layer(name, l) for l in self.layers] for name in ("dw", "db"))
        self.only_returns = isinstance(returned, (tuple, list)) and not any(part.any() for part in dw)
        for group in returned if self.only_returns else ():
            if isinstance(group, (tuple, list)) and len(group) >= len(self.layers):
                parts = list(map(numbers, group[1 - self.L :]))  # it may have no entry for the input layer
                dw, db = (dw, parts) if parts[-1].size == self.sizes[-1] else (parts, db)
        return [part for pair in zip(dw, db, strict=True) for part in pair]

    def gradient(self, x: Array, y: Array) -> Parameters:
        """After `forward`: its gradient, in the parameters' shapes. It starts from zeros, as it may add."""
        self.clear("dw", "db")
        parts = self.backward(x, y)
        for i, part in enumerate(parts):
            shape = self._shape(name := ("dw", "db")[i % 2], l := i // 2 + 1)
            if part.squeeze().shape != tuple(size for size in shape if size != 1):
                raise BackpropError(f"after backward, {name}[{l}] has shape {part.shape}, not {shape}")
            parts[i] = part.reshape(shape)
        return parts

    def one_by_one(self, x: Array, y: Array | None = None) -> tuple[list[Array], Array]:
        """Call `forward` on each row; given y, `backward` too, leaving the mean gradient in `dw` and `db`.

        Returns each layer's `a`, and the logits, with a column for each row as a batch would have them.
        """
        seen, totals = [], [np.zeros_like(part) for part in self.parameters()]
        for row, example in enumerate(x):
            p = self.forward(example)
            seen.append([*self.vectors("a")[:-1], p, self.layer("z", self.L - 1).ravel()])
            if y is not None:
                for total, part in zip(totals, self.gradient(example, y[row]), strict=True):
                    total += part
        for i, total in enumerate(totals if y is not None else ()):
            self.store(("dw", "db")[i % 2], i // 2 + 1, total / len(x))
        *a, logits = (np.transpose(layer) for layer in zip(*seen, strict=True))
        if not np.allclose(softmax(logits.T).T, a[-1]):  # a student's forward need not fill in z
            a[-1] = np.maximum(a[-1], np.finfo(float).tiny)
            logits = np.log(a[-1])
        return a, logits

    @functools.cached_property
    def _call_backward(self) -> Callable[[Array, Array], Any]:
        """With the skeleton's arguments (x, y), or the handout's, (y)."""
        backward = self.bp.backward
        parameters = signature(backward).parameters
        if "x" in parameters and "y" in parameters:
            return lambda x, y: backward(x=x, y=y)
        names = [name for name, each in parameters.items() if each.kind == each.POSITIONAL_OR_KEYWORD]
        needed = sum(parameters[name].default is parameters[name].empty for name in names)
        starts_with_target = names[0] == "y" if "y" in names else 1 in (needed, len(names))
        return (lambda x, y: backward(y)) if starts_with_target and needed <= 1 else backward

    def twin(self) -> Adapter:
        """That of a copy, which shares only the data. Whatever is done to it, `bp` stays as it is."""
        bp, twin = self.bp, copy.copy(self.bp)
        copied = {id(bp): twin}  # so that a method that it keeps in an attribute is the twin's

        def lent(function: FunctionType) -> Callable[..., Any]:
            """A function that was put on the instance has no `self`, so it names the original."""

            @functools.wraps(function)
            def call(*args: Any, **kwargs: Any) -> Any:
                with replaced(bp, {name: getattr(twin, name) for name in BY_LAYER if hasattr(twin, name)}):
                    result = function(*args, **kwargs)
                    vars(twin).update({name: getattr(bp, name) for name in BY_LAYER if hasattr(bp, name)})
                return result

            return call

        for name, value in vars(bp).items():
            if name in ("forward", "backward", "loss", "predict") and isinstance(value, FunctionType):
                setattr(twin, name, lent(value))
            elif name not in DATA and isinstance(value, _CHANGEABLE):
                setattr(twin, name, copy.deepcopy(value, copied))
        return Adapter(twin)

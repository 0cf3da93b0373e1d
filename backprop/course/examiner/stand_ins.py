"""Right code in place of a student's functions that have already lost their marks."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.comparing import flat, quietly
from backprop.course.examiner.reference import Activation
from backprop.course.examiner.student import CheckEnded, Student
from backprop.course.marks import undecided
from backprop.graded.adapter import Adapter, replaced


class BackwardStyle(NamedTuple):
    """One of the ways in which an `sgd` may expect `backward` to hand over its gradient."""

    accumulates: bool = False
    returns: tuple[str, str] = ("dw", "db")
    runs_forward: bool = False
    sums_rows: bool = False  # of a whole batch, where others take the mean


def backward_styles(student: Student) -> list[BackwardStyle]:
    """The styles that fit what is known of the student's own `backward`, the likeliest first."""
    runs_forward = "forward" in student.attributes_in("backward")
    usual = BackwardStyle(bool(student.accumulates), runs_forward=runs_forward)
    adding = [usual._replace(accumulates=True)] if student.accumulates is None else []
    return [usual, *adding, usual._replace(sums_rows=True), usual._replace(returns=("db", "dw"))]


@contextmanager
def right_functions(student: Student, names: Collection[str]) -> Iterator[None]:
    """Give the module, and the networks that it makes, right ones of these activations and softmax."""
    module = student.solution.module
    functions = {**reference.ACTIVATIONS, "softmax": lambda *args: reference.softmax(args[-1])}
    right = {name: function for name, function in functions.items() if name in names}
    student.right_for = {id(vars(module).get(name, right)): function for name, function in right.items()}
    with ExitStack() as stack:
        stack.enter_context(replaced(module, right))
        if "softmax" in right and hasattr(module, "BackPropagation"):
            stack.enter_context(replaced(module.BackPropagation, {"softmax": right["softmax"]}))
        yield


class RightMethods:
    """Methods for a network, for one example or rows of them, which keep their values where its own would."""

    def __init__(self, net: Adapter, activation: Activation, style: BackwardStyle, own_forward: Any) -> None:
        self.net, self.activation, self.style, self.own_forward = net, activation, style, own_forward
        self.inputs, self.classes = net.sizes[0], net.sizes[-1]

    def loss(self, pred: Any, y: Any, *_: Any, **__: Any) -> float:
        return reference.loss(pred, y)

    def predict(self, x: Any, *_: Any, **__: Any) -> Any:
        output = self.net.bp.forward(x)
        return int(np.argmax(output)) if np.size(x) == self.inputs else np.argmax(output, axis=-1)

    def predict_pct(self, j: int, *_: Any, **__: Any) -> float:
        return float(flat(self.net.bp.a[-1])[j])

    def forward(self, x: Any, *_: Any, **__: Any) -> Any:
        net, shape = self.net, (self.inputs,) if np.size(x) == self.inputs else np.shape(x)
        if np.size(x) % self.inputs:
            raise ValueError(f"forward was given {np.size(x)} values, where an image has {self.inputs}")
        if shape[-1] != self.inputs:
            raise _cannot_stand_in("forward")
        net.store("a", 0, np.zeros(self.inputs))
        quietly(self.own_forward, np.array(x))  # theirs goes first, for its scaling and its array layouts
        a0 = net.layer("a", 0)
        a0 = a0 if a0.size == np.size(x) and a0.std() > 0 else reference.centred(x)
        z, a = reference.forward(net.parameters(), a0.reshape(shape), self.activation)
        for l in range(net.L):
            net.store("z", l, z[l])
            net.store("a", l, a[l])
        return net.bp.a[-1]

    def backward(self, *args: Any, **kwargs: Any) -> Any:
        net, given = self.net, [*args, *kwargs.values()]
        if self.style.runs_forward and (images := [x for x in given if flat(x).size >= self.inputs]):
            net.bp.forward(images[0])
        a0 = net.layer("a", 0)
        rows = a0.size // self.inputs
        # The label is the argument of its size with the fewest entries set. `x` may be anything at all.
        labels = [each for each in map(flat, given) if each.size == rows * self.classes]
        if not rows or not labels or (rows > 1 and a0.shape[-1] != self.inputs):
            raise _cannot_stand_in("backward")
        y = min(reversed(labels), key=np.count_nonzero).reshape(rows, -1)
        parameters, a0, p = net.parameters(), a0.reshape(rows, -1), net.layer("a", net.L - 1)
        if rows > 1 and p.shape == y.shape and 0 <= p.min() <= p.max() <= 1:
            # So that delta is its own p - y, and a softmax that fails only on batches still shows.
            y = y + reference.forward(parameters, a0, self.activation)[1][-1] - p
        mean = reference.batch_gradient(parameters, a0, y, self.activation, 0, (), True)
        for i, part in enumerate(mean):
            name, l, part = ("dw", "db")[i % 2], i // 2 + 1, part * (rows if self.style.sums_rows else 1)
            so_far = net.layer(name, l)
            adds = self.style.accumulates and so_far.size == part.size
            net.store(name, l, part + so_far.reshape(part.shape) if adds else part.copy())
            if name == "db":
                net.store("delta", l, part)
        return tuple(list(getattr(net.bp, name)) for name in self.style.returns)


def _cannot_stand_in(name: str) -> CheckEnded:
    why = f"it relies on {name}, which is faulty, in a way that a right {name} cannot stand in for"
    return CheckEnded(undecided(f"this could not be judged: {why}"))

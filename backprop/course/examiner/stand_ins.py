"""Right code in place of a student's functions that have already lost their marks."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.comparing import flat, layer, quietly, store
from backprop.course.examiner.reference import Activation
from backprop.course.examiner.student import CheckEnded, Student
from backprop.course.marks import undecided
from backprop.graded.adapter import replaced


class BackwardStyle(NamedTuple):
    """One of the ways in which an `sgd` may expect `backward` to hand over its gradient."""

    accumulates: bool = False
    returns: tuple[str, str] = ("dw", "db")
    runs_forward: bool = False


def backward_styles(student: Student) -> list[BackwardStyle]:
    """The styles that fit what is known of the student's own `backward`."""
    usual = BackwardStyle(
        bool(student.accumulates), runs_forward="forward" in student.attributes_in("backward")
    )
    adding = [usual._replace(accumulates=True)] if student.accumulates is None else []
    return [usual, *adding, usual._replace(returns=("db", "dw"))]


@contextmanager
def right_functions(module: ModuleType, names: Collection[str]) -> Iterator[None]:
    """Make these activations and softmax right, even where a list or a default argument holds them."""

    def call_right(*args: Any, right: Callable[..., Any], **kwargs: Any) -> Any:
        return right(*args, *(kwargs[name] for name in ("x", "z") if name in kwargs))

    network = getattr(module, "BackPropagation", None)
    functions: list[tuple[Any, str, Any]] = [
        (module, name, right) for name, right in reference.ACTIVATIONS.items()
    ]
    functions += [
        (owner, "softmax", lambda *args: reference.softmax(args[-1])) for owner in (module, network)
    ]
    with ExitStack() as stack:
        for owner, name, right in (each for each in functions if each[1] in names):
            own = getattr(owner, name, None)
            if isinstance(own, FunctionType) and not own.__closure__:
                stack.callback(setattr, own, "__code__", own.__code__)
                stack.callback(setattr, own, "__kwdefaults__", own.__kwdefaults__)
                own.__code__, own.__kwdefaults__ = call_right.__code__, {"right": right}
            elif owner is not None:
                stack.enter_context(replaced(owner, {name: right}))
        yield


class RightMethods:
    """Methods for `net`, which take one example at a time and keep their values where the student's would."""

    def __init__(self, net: Any, activation: Activation, style: BackwardStyle, own_forward: Any) -> None:
        self.net = net
        self.activation = activation
        self.style = style
        self.own_forward = own_forward
        self.L = len(net.w)

    def loss(self, pred: Any, y: Any, *_: Any, **__: Any) -> float:
        return reference.loss(pred, y)

    def predict(self, x: Any, *_: Any, **__: Any) -> Any:
        output = self.net.forward(x)
        return int(np.argmax(output)) if np.size(x) == 784 else np.argmax(output, axis=-1)

    def predict_pct(self, j: int, *_: Any, **__: Any) -> float:
        return float(flat(self.net.a[-1])[j])

    def forward(self, x: Any, *_: Any, **__: Any) -> Any:
        net = self.net
        if np.size(x) % 784:
            raise ValueError(f"forward was given {np.size(x)} values, where an image has 784")
        if np.size(x) > 784:
            raise _cannot_stand_in("forward")
        quietly(store, net, "a", 0, np.zeros(784))
        quietly(self.own_forward, np.array(x))  # theirs goes first, for its scaling and its array layouts
        a0 = layer(net, "a", 0).ravel()
        a0 = a0 if a0.size == 784 and a0.std() > 0 else reference.centred(x)
        for name, values in zip(
            "za", reference.forward(parameters_of(net), a0, self.activation), strict=False
        ):
            if not is_by_layer(net, name):
                setattr(net, name, list(values))
            for l in range(self.L):
                store(net, name, l, values[l])
        return net.a[-1]

    def backward(self, *args: Any, **kwargs: Any) -> Any:
        net, given = self.net, [*args, *kwargs.values()]
        for image in [each for each in given if self.style.runs_forward and flat(each).size == 784][:1]:
            net.forward(image)
        a0 = layer(net, "a", 0).ravel()
        # The label is the argument of its size with the fewest entries set. `x` may be anything at all.
        labels = [each for each in map(flat, given) if each.size == np.size(net.b[-1])]
        if not labels or a0.size != 784 or not (is_by_layer(net, "dw") and is_by_layer(net, "db")):
            raise _cannot_stand_in("backward")
        y = min(reversed(labels), key=np.count_nonzero)
        for i, part in enumerate(reference.gradient(parameters_of(net), a0, y, self.activation)):
            name, l = ("dw", "db")[i % 2], i // 2 + 1
            so_far = layer(net, name, l)
            adds = self.style.accumulates and so_far.size == part.size
            store(net, name, l, part + so_far.reshape(part.shape) if adds else part)
            if name == "db":
                quietly(store, net, "delta", l, part)
        return tuple(list(getattr(net, name)) for name in self.style.returns)


def parameters_of(net: Any) -> reference.Parameters:
    return [p for l in range(1, len(net.w)) for p in (layer(net, "w", l), layer(net, "b", l).ravel())]


def is_by_layer(net: Any, name: str) -> bool:
    """Whether `net.name` still has an entry for each layer, and has not been replaced by one array."""
    values = getattr(net, name, None)
    holds_arrays = (
        values.dtype == object if isinstance(values, np.ndarray) else isinstance(values, (list, dict))
    )
    return holds_arrays and (isinstance(values, dict) or len(values) == len(net.w))  # type: ignore[arg-type]


def _cannot_stand_in(name: str) -> CheckEnded:
    why = (
        f"it relies on {name}, which is faulty, in a way that a right one-example {name} cannot stand in for"
    )
    return CheckEnded(undecided(f"this could not be judged: {why}"))

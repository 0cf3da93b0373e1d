"""A student's network set up for one check, with random weights and a few real images."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.comparing import close, flat, layer, numbers, quietly, store
from backprop.course.examiner.reference import RELU, SIGMOID, TANH, Activation, Parameters
from backprop.course.examiner.stand_ins import BackwardStyle, RightMethods, is_by_layer, parameters_of
from backprop.course.examiner.student import EXAMPLES, CheckEnded, Student
from backprop.course.marks import Finding, Kind, undecided
from backprop.course.rules import USUAL_SHAPE
from backprop.engine.arrays import Array
from backprop.graded.adapter import Adapter

RAW_SPREAD = 5  # an a[0] with a greater standard deviation holds pixels from 0 to 255


@dataclass(frozen=True)
class Setup:
    """How the network differs from the one that the student's `main` makes."""

    stand_ins: Collection[str] = ()
    style: BackwardStyle = BackwardStyle()  # noqa: RUF009 - it is immutable
    shape: Sequence[int] | None = None
    other_phi: bool = False
    as_main: bool = True


class Bench:
    """The network `net`, with `images` for `forward`, the `inputs` a[0] that they become, and their `labels`.

    `rows` and `row_labels` are the same examples as they stand in `trainX` and `trainY`.
    """

    images: Array
    inputs: Array

    def __init__(self, student: Student, setup: Setup) -> None:
        self.student = student
        self.setup = setup
        self.net = student.build(setup.shape, setup.as_main)
        if setup.shape is None and len(getattr(self.net, "w", ())) == 2:  # no hidden layer to judge
            self.net = student.build(USUAL_SHAPE, setup.as_main)
        self._check_attributes()
        self.L = len(self.net.w)
        self.only_returns = False  # the latest `backward` returned its gradient, and stored none
        self._choose_examples()
        self.phi = self._phi()  # the activation that `net.phi` names
        own_forward = None if "forward" in student.stuck else getattr(self.net, "forward", None)
        right = RightMethods(self.net, self.phi, setup.style, own_forward)
        for name in setup.stand_ins:
            if hasattr(right, name):
                setattr(self.net, name, getattr(right, name))
        self.activation = right.activation = self._activation_in_use(own_forward)
        self._read_inputs()
        self.range = float(self.inputs.min()), float(self.inputs.max())
        if self.inputs.std() > RAW_SPREAD:
            self.images = self.images / 255
            self._read_inputs()
        self.randomise()

    def parameters(self) -> Parameters:
        return parameters_of(self.net)

    def set_parameters(self, parameters: Parameters) -> None:
        for i, values in enumerate(parameters):
            store(self.net, "wb"[i % 2], i // 2 + 1, values)

    def randomise(self) -> None:
        """Weights that spread each z about zero, so that no unit saturates and the classes differ."""
        parameters, a, rng = [], self.inputs, self.student.rng
        for size, fan_in in zip(self.sizes[1:], self.sizes, strict=False):
            w = rng.normal(size=(size, fan_in))
            w /= (a @ w.T).std(axis=0).mean() + 1e-12
            b = rng.normal(0.2, 0.3, size) - (a @ w.T).mean(axis=0)
            parameters += [w, b]
            a = np.array([self.activation.phi(z) for z in a @ w.T + b])
        self.set_parameters(parameters)

    def state(self, name: str) -> list[Array]:
        """Copies of the vectors `a`, `z` or `delta`, for every layer."""
        return [layer(self.net, name, l).ravel() for l in range(self.L)]

    def replaced_lists(self, *names: str) -> list[str]:
        """Those of these attributes that should hold an array for each layer, and now hold one in all."""
        arrays = [name for name in names if isinstance(getattr(self.net, name, None), (np.ndarray, float))]
        return [name for name in arrays if not is_by_layer(self.net, name)]

    def forward(self, i: int) -> Any:
        return self.net.forward(self.images[i].copy())

    def probabilities(self, i: int) -> Array:
        """What `forward` should return for example i."""
        return reference.forward(self.parameters(), self.inputs[i], self.activation)[1][-1]

    def clear(self, *names: str) -> None:
        """Zero these attributes in every layer after the input."""
        for name in names:
            if self.replaced_lists(name):
                setattr(self.net, name, [np.zeros(size) for size in self.sizes])
            for l, size in enumerate(self.sizes[1:], start=1):
                shape = (size, self.sizes[l - 1]) if name == "dw" else (size,)
                quietly(store, self.net, name, l, np.zeros(shape))

    def gradient(self, i: int) -> Parameters:
        """Example i's gradient by the network's own passes. It starts from zeros, as they may add."""
        self.clear("dw", "db", "delta")
        self.forward(i)
        return self.backward(i)

    def backward(self, i: int) -> Parameters:
        """The gradient that `backward` stores for example i, or failing that the one it returns."""
        result = Adapter(self.net)._call_backward(self.images[i].copy(), self.labels[i].copy())
        dw, db = ([layer(self.net, name, l) for l in range(1, self.L)] for name in ("dw", "db"))
        self.only_returns = not any(part.any() for part in dw) and isinstance(result, (tuple, list))
        if self.only_returns:
            lists = [r[1 - self.L :] for r in result if isinstance(r, (tuple, list)) and len(r) >= self.L - 1]
            arrays = [[numbers(part) for part in found] for found in lists]
            dw = next((found for found in arrays if found[-1].size == self.sizes[-1] * self.sizes[-2]), dw)
            db = next((found for found in arrays if found[-1].size == self.sizes[-1]), db)
        return [part for pair in zip(dw, db, strict=False) for part in pair]

    def _check_attributes(self) -> None:
        for name in ("trainX", "trainY", "w", "b", "a", "z"):
            if not hasattr(self.net, name):
                text = f"the network has no attribute {name}, which is one of the fixed names"
                raise CheckEnded(Finding(Kind.NAMES, text, for_review=True))
        self.sizes = [784] + [layer(self.net, "b", l).size for l in range(1, len(self.net.w))]
        for l in range(1, len(self.sizes)):
            got, expected = layer(self.net, "w", l).shape, (self.sizes[l], self.sizes[l - 1])
            if got != expected:
                text = f"w[{l}] has shape {got}; the fixed layout is (size, fan_in) = {expected}"
                raise CheckEnded(Finding(Kind.NAMES, text, for_review=True))
        if (size := np.size(self.net.trainY[0])) != self.sizes[-1]:
            text = f"trainY[0] should be a one-hot row of {self.sizes[-1]}, but has {size} entries"
            raise CheckEnded(Finding(Kind.NAMES, text, for_review=True))

    def _choose_examples(self) -> None:
        net, first_rows = self.net, dict[bytes, int]()
        for row in range(len(net.trainX)):
            first_rows.setdefault(flat(net.trainX[row]).tobytes(), row)
            if len(first_rows) == EXAMPLES:
                break
        else:
            raise CheckEnded(undecided("this could not be judged, as the rows of trainX are all alike"))
        rows = np.array([net.trainX[row] for row in first_rows.values()])
        self.rows = self.images = rows.astype(float) if rows.dtype.kind == "f" else rows  # for exact steps
        self.row_labels = np.array([net.trainY[row] for row in first_rows.values()])
        one_hot = np.eye(self.sizes[-1])[self.row_labels.reshape(EXAMPLES, -1).argmax(axis=1)]
        self.labels = one_hot.astype(self.row_labels.dtype).reshape(self.row_labels.shape)

    def _phi(self) -> Activation:
        module, phi = self.student.solution.module, getattr(self.net, "phi", None)
        known = [each for each in (RELU, SIGMOID) if phi is getattr(module, each.name, object())]
        if self.setup.other_phi:
            other = RELU if known == [SIGMOID] else SIGMOID
            self.net.phi, self.net.phi_d = map(self.student.lookup, (other.name, f"{other.name}_d"))
            return other
        return known[0] if known else _own_activation("self.phi", phi) or RELU

    def _activation_in_use(self, own_forward: Any) -> Activation:
        """The activation that the student's `forward` applies, which it may name instead of using `phi`."""
        names = vars(self.student.solution.module)
        pairs = (_own_activation(name, names[name]) for name in list(names) if f"{name}_d" in names)
        # Small weights, so that raw pixels overflow nothing, and biases that give z both signs.
        sizes = zip(self.sizes[1:], self.sizes, strict=False)
        self.set_parameters([p for n, m in sizes for p in (np.full((n, m), 1e-7), np.linspace(-2, 2, n))])
        quietly(own_forward, self.images[0].copy())
        z, a = layer(self.net, "z", 1).ravel(), layer(self.net, "a", 1).ravel()
        self.clear("z", "a")
        if not z.any() or close(a, self.phi.phi(z)):
            return self.phi
        others = (each for each in (RELU, SIGMOID, TANH, *pairs) if each and close(a, each.phi(z)))
        return next(others, self.phi)

    def _read_inputs(self) -> None:
        inputs = []
        for i in range(EXAMPLES):
            self.clear(*self.replaced_lists("z", "a"))
            self.forward(i)
            inputs.append(layer(self.net, "a", 0).ravel())
        self.stores_input = all(a0.size == 784 and a0.std() > 0 for a0 in inputs)
        self.inputs = np.array(inputs if self.stores_input else list(map(reference.centred, self.images)))


def _own_activation(name: str, function: Callable[[Array], Any] | None) -> Activation | None:
    """An activation of the student's own, with its slope found by differences, if it works."""
    if not callable(function) or flat(quietly(function, np.ones(3))).size != 3:
        return None

    def phi(z: Array) -> Array:
        return flat(function(z.copy()))

    return Activation(name, phi, lambda z: (phi(z + 1e-6) - phi(z - 1e-6)) / 2e-6)

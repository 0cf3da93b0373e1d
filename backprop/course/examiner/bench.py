"""A student's network set up for one check, with random weights and a few real images."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.comparing import close, flat, quietly
from backprop.course.examiner.reference import RELU, SIGMOID, TANH, Activation
from backprop.course.examiner.stand_ins import BackwardStyle, RightMethods
from backprop.course.examiner.student import EXAMPLES, CheckEnded, Student, trim
from backprop.course.marks import Finding, Kind, undecided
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


class Bench(Adapter):
    """The network `bp`, with `images` for `forward`, the `inputs` a[0] that they become, and their `labels`.

    `rows` and `row_labels` are the same examples as they stand in `trainX` and `trainY`.
    """

    images: Array
    inputs: Array

    def __init__(self, student: Student, setup: Setup) -> None:
        self.student, self.setup = student, setup
        bp = student.build(setup.shape, setup.as_main)
        if setup.shape is None and len(getattr(bp, "w", ())) == 2:  # no hidden layer to judge
            trim(bp)
            bp = student.build(student.paper.shape, setup.as_main)
        self._adapt(bp)
        self._choose_examples()
        trim(bp)
        self.phi = self._phi()  # the activation that `bp.phi` names
        own_forward = None if "forward" in student.stuck else getattr(bp, "forward", None)
        right = RightMethods(self, self.phi, setup.style, own_forward)
        for name in setup.stand_ins:
            if hasattr(right, name):
                setattr(bp, name, getattr(right, name))
        self.activation = right.activation = self._activation_in_use(own_forward)
        self._read_inputs()
        self.range = float(self.inputs.min()), float(self.inputs.max())
        if self.inputs.std() > RAW_SPREAD:
            self.images = self.images / 255
            self._read_inputs()
        self.randomise()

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

    def replaced_lists(self, *names: str) -> list[str]:
        """Those of these attributes that should hold an array for each layer, and now hold one in all."""
        arrays = [name for name in names if isinstance(getattr(self.bp, name, None), (np.ndarray, float))]
        return [name for name in arrays if not self.is_by_layer(name)]

    def forward_on(self, i: int) -> Any:
        return self.bp.forward(self.images[i].copy())

    def probabilities(self, i: int) -> Array:
        """What `forward` should return for example i."""
        return reference.forward(self.parameters(), self.inputs[i], self.activation)[1][-1]

    def _adapt(self, bp: Any) -> None:
        def misnamed(text: str) -> CheckEnded:
            return CheckEnded(Finding(Kind.NAMES, text, for_review=True))

        for name in [name for name in ("trainX", "trainY", "w", "b", "a", "z") if not hasattr(bp, name)]:
            raise misnamed(f"the network has no attribute {name}, which is one of the fixed names")
        super().__init__(bp)
        self.sizes[0] = self.student.inputs
        for l in self.layers:
            if (got := self.layer("w", l).shape) != (expected := (self.sizes[l], self.sizes[l - 1])):
                raise misnamed(f"w[{l}] has shape {got}; the fixed layout is (size, fan_in) = {expected}")
        if (size := np.size(bp.trainY[0])) != self.sizes[-1]:
            raise misnamed(f"trainY[0] should be a one-hot row of {self.sizes[-1]}, but has {size} entries")

    def _choose_examples(self) -> None:
        net, first_rows = self.bp, dict[bytes, int]()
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
        module, phi = self.student.solution.module, getattr(self.bp, "phi", None)
        known = [each for each in (RELU, SIGMOID) if phi is getattr(module, each.name, object())]
        if self.setup.other_phi:
            other = RELU if known == [SIGMOID] else SIGMOID
            self.bp.phi, self.bp.phi_d = map(self.student.lookup, (other.name, f"{other.name}_d"))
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
        z, a = self.layer("z", 1).ravel(), self.layer("a", 1).ravel()
        self.clear("z", "a")
        if not z.any() or close(a, self.phi.phi(z)):
            return self.phi
        others = (each for each in (RELU, SIGMOID, TANH, *pairs) if each and close(a, each.phi(z)))
        return next(others, self.phi)

    def _read_inputs(self) -> None:
        inputs = []
        for i in range(EXAMPLES):
            self.clear(*self.replaced_lists("z", "a"))
            self.forward_on(i)
            inputs.append(self.layer("a", 0).ravel())
        self.stores_input = all(a0.size == self.sizes[0] and a0.std() > 0 for a0 in inputs)
        self.inputs = np.array(inputs if self.stores_input else list(map(reference.centred, self.images)))


def _own_activation(name: str, function: Callable[[Array], Any] | None) -> Activation | None:
    """An activation of the student's own, with its slope found by differences, if it works."""
    if not callable(function) or flat(quietly(function, np.ones(3))).size != 3:
        return None

    def phi(z: Array) -> Array:
        return flat(function(z.copy()))

    return Activation(name, phi, lambda z: (phi(z + 1e-6) - phi(z - 1e-6)) / 2e-6)

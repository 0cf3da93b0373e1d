"""The check of `backward`. Each step is judged on the values that the student's step before it gave."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import cause, close, difference, flat, multiple, quietly, usable
from backprop.course.examiner.reference import RELU, SIGMOID, softmax
from backprop.course.examiner.student import CheckEnded
from backprop.course.marks import Finding, Kind, cost_of, remark, rounded_up, undecided
from backprop.engine.arrays import Array

HIDDEN_RULE = "^T delta"  # in each finding about a hidden layer's delta

# Each step's kind of fault, and its marks for all the layers together.
_SCHEME = {
    "output": (Kind.DELTA, 1),
    "hidden": (Kind.DELTA, 2),
    "derivative": (Kind.DERIVATIVE, 1),
    "dw": (Kind.GRADIENT, 1),
    "db": (Kind.GRADIENT, 1),
}


# A step, its layer, its rule in words, what the student has, what the rule gives, and what known slips give.
type _Equation = tuple[str, int, str, Array, Array, Mapping[str, Any]]


def check_backward(bench: Bench) -> Iterator[Finding]:
    yield from _check_own_derivative(bench)
    _find_whether_it_adds(bench)
    # A slip may not show on one example, as where a unit is off.
    yield from max((list(_Example(bench, i).findings()) for i in range(3)), key=cost_of)


def _check_own_derivative(bench: Bench) -> Iterator[Finding]:
    """An activation of the student's own has no marks to lose, so it is charged here, and then put right."""
    phi_d, z = getattr(bench.bp, "phi_d", bench.phi.phi_d), np.linspace(-2.1, 2.3, 9)
    is_used = bench.activation is bench.phi and "phi_d" in bench.student.attributes_in("backward")
    got, slope = quietly(phi_d, z.copy()), bench.phi.phi_d(z)
    if is_used and bench.phi not in (RELU, SIGMOID) and not close(got, slope, 1e-3):
        text = f"is not the slope of self.phi: at {z.round(2).tolist()} it {difference(got, slope)}"
        yield Finding(Kind.VALUE, f"{getattr(phi_d, '__name__', 'self.phi_d')} {text}", 0.25)
        bench.bp.phi_d = bench.phi.phi_d


def _find_whether_it_adds(bench: Bench) -> None:
    """Any layer that gets a gradient shows it, even before a crash."""
    bench.clear("dw", "db", "delta")
    seen, parameters = [], bench.parameters()
    for _ in range(2):
        bench.set_parameters(parameters)  # which it may wrongly move
        quietly(bench.forward_on, 0)
        quietly(bench.backward, bench.images[0], bench.labels[0])
        names = filter(bench.is_by_layer, ("db", "dw"))
        seen.append([bench.layer(name, l) for name in names for l in bench.layers])
    for once, twice in zip(*seen, strict=False):
        if once.any() and np.isfinite(once).all():
            bench.student.accumulates = not close(twice, once)


class _Example:
    """What a student's network holds after `forward` and `backward` on example i, by layer."""

    def __init__(self, bench: Bench, i: int) -> None:
        self.bench, self.parameters, self.last = bench, bench.parameters(), bench.L - 1
        self.x, self.y, self.layers = flat(bench.images[i]), flat(bench.labels[i]), bench.layers[::-1]
        bench.clear("dw", "db", "delta")
        bench.forward_on(i)
        self.z, self.a = z, a = bench.vectors("z"), bench.vectors("a")
        hidden_is_right = (close(a[l], bench.activation.phi(z[l])) and z[l].any() for l in self.layers[1:])
        has_values = [each.size for each in a] == bench.sizes and a[0].any() and a[-1].any()
        if not (has_values and all(hidden_is_right)):
            raise CheckEnded(undecided("backward cannot be judged on the values that forward leaves"))
        self.crash: Finding | None = None
        try:
            gradient = bench.backward(bench.images[i], bench.labels[i])
        except Exception as error:  # what it got right before that still counts
            self.crash = bench.student.crash("backward", error)
            gradient = [bench.layer(name, l) for l in bench.layers for name in ("dw", "db")]
            if self.crash.kind is not Kind.CRASH or self.crash.for_review:
                raise
            self.is_about_shapes = isinstance(error, ValueError)
        self.dw, self.db = [np.empty(0), *gradient[::2]], [np.empty(0), *gradient[1::2]]
        self.delta = bench.vectors("delta")
        if not (self.crash or any(values.any() for values in [*gradient, *self.delta])):
            raise NotImplementedError
        p = a[-1] if close(a[-1].sum(), 1) else softmax(a[-1])  # forward may leave scores there
        self.error = p - self.y
        self.squashed = self.error * bench.activation.phi_d(z[-1]) if z[-1].size == a[-1].size else self.error

    def findings(self) -> Iterator[Finding]:
        bench, last, error = self.bench, self.last, self.error
        if not all(map(np.array_equal, bench.parameters(), self.parameters)):
            text = "backward changes the weights or biases; only sgd should, once for each mini-batch"
            yield Finding(Kind.OVERWRITES, text, 1)
        if not self.crash and not close(bench.layer("a", last), self.a[last]):
            yield remark(f"backward changes a[{last}], so the loss and predict_pct are wrong after it")
        follows_forward = bench.student.squashes_logits and close(self.db[last], self.squashed)
        if follows_forward and not close(self.squashed, error):
            yield remark(f"when you take phi off the logits in forward, take phi_d off delta[{last}] too")
            error = self.squashed
        right = reference.deltas(self.parameters, self.z, error, bench.activation)
        lone = bench.replaced_lists("delta", "dw", "db")
        vars(self).update({name: [np.zeros(0)] * bench.L for name in lone})
        for name in lone:  # an array that is right for one layer shows that the deltas were, that far back
            lowest = next((l for l in bench.layers if close(getattr(bench.bp, name), right[l])), bench.L)
            self.delta[lowest:] = right[lowest:]
        share = multiple(self.db[last], right[last]) or 1
        if bench.student.accumulates and 0 < share < 0.51 and close(1 / share, round(1 / share)):
            yield remark(f"backward adds 1/{1 / share:.0f} of each gradient, as for a batch's mean")
            self.dw, self.db = ([part / share for part in parts] for parts in (self.dw, self.db))
        is_right = all(
            close(self.dw[l], np.outer(right[l], self.a[l - 1])) and close(self.db[l], right[l])
            for l in self.layers
        )
        for name in lone:
            text = f"backward replaces the list self.{name} by one array; set self.{name}[l] for each layer"
            yield Finding(Kind.STORAGE, text, 0.5 * is_right)
        if self.crash or not is_right:
            yield from self._faults(right)
        elif not lone:
            for l in [l for l in self.layers if not close(self.delta[l], right[l])][:1]:
                text = f"layer {l}: dw and db are right, but delta[{l}] {difference(self.delta[l], right[l])}"
                yield remark(text) if bench.only_returns else Finding(Kind.STORAGE, text, 0.5)

    def _equations(self, right: list[Array]) -> Iterator[_Equation]:
        """Each step of `backward`, from the values that its earlier ones gave. `right` has true deltas."""
        last, a, z, activation = self.last, self.a, self.z, self.bench.activation
        found = {l: self.delta[l] if self.delta[l].any() else self.db[l].ravel() for l in self.layers}
        own = {l: usable(found[l], right[l]) for l in self.layers}
        rule = f"delta[{last}] should be a[{last}] - y"
        yield "output", last, rule, found[last], right[last], self._output_slips()
        for l in self.layers[1:]:
            back = self.parameters[2 * l].T @ own[l + 1]
            rule = f"delta[{l}] should be (w[{l + 1}]{HIDDEN_RULE}[{l + 1}]) * phi_d(z[{l}])"
            but = f"but forward applies {activation.name}"
            others = {f"it uses {each.name}_d, {but}": back * each.phi_d(z[l]) for each in (RELU, SIGMOID)}
            step = "derivative" if cause(found[l], others) else "hidden"
            slips = others | self._hidden_slips(l, back, own[l + 1])
            yield step, l, rule, found[l], back * activation.phi_d(z[l]), slips
        for l in self.layers:
            outer = np.outer(own[l], a[l - 1])
            slips = {"it is transposed": outer.T, "it is an entry-by-entry product": np.diagonal(outer)}
            slips["it is the inner product; use np.outer"] = np.trace(outer)
            for name, used in (("x", self.x) if l == 1 else (f"z[{l - 1}]", z[l - 1]), (f"a[{l}]", a[l])):
                slips[f"it uses {name} in place of a[{l - 1}]"] = np.outer(own[l], used)
            rule = f"dw[{l}] should be the outer product of delta[{l}] and a[{l - 1}]"
            yield "dw", l, rule, self.dw[l], outer, slips
            slips = {"it is summed over the units": own[l].sum()}
            slips["it is averaged over the units"] = own[l].mean()
            yield "db", l, f"db[{l}] should equal delta[{l}]", self.db[l], own[l], slips

    def _faults(self, right: list[Array]) -> Iterator[Finding]:
        """Where a wrong gradient goes wrong."""
        faults: dict[str, list[str]] = {step: [] for step in _SCHEME}
        absent: list[tuple[str, int]] = []
        for step, l, rule, got, expected, slips in self._equations(right):
            true = np.outer(right[l], self.a[l - 1]) if step == "dw" else right[l]
            if got.ndim and not got.any() and true.any():
                absent.append((step, l))
            elif not close(got, expected) and not close(got, true):
                how = difference(got, expected) + cause(got, slips)
                faults[step].append(f"layer {l}: {rule}, but it {how}")

        layers = {"output": 1, "dw": self.last, "db": self.last}  # that share a step's marks
        worth = {step: _SCHEME[step][1] / layers.get(step, max(self.last - 1, 1)) for step in _SCHEME}
        for step, texts in faults.items():
            if texts:
                more = f" (and so on in {len(texts) - 1} more)" if len(texts) > 1 else ""
                yield Finding(_SCHEME[step][0], texts[0] + more, rounded_up(worth[step] * len(texts)))
        cost = rounded_up(sum(worth[step] for step, _ in absent))
        if self.crash:
            lacking = [l for step, l in absent if step == "hidden"]
            explained = self._shapes(lacking[0]) if lacking and self.is_about_shapes else ""
            yield replace(self.crash, text=self.crash.text + explained, cost=max(cost, 0.5))
        elif absent:
            bare = [l for l in self.bench.layers if sum(each == l for _, each in absent) == 3]
            rest = [f"{s if s in ('dw', 'db') else 'delta'}[{l}]" for s, l in absent if l not in bare]
            which = f"layer {bare[0]} gets" if len(bare) == 1 else f"layers {bare} get"
            texts = [f"{which} no gradient"] if bare else []
            texts += [f"these are all zeros or not kept: {', '.join(rest)}"] if rest else []
            yield Finding(Kind.LAYERS, "; ".join(texts), cost)

    def _shapes(self, l: int) -> str:
        """The shapes that delta[l] is made from; and its slip, which shows where all layers have one size."""
        bench, (after, size) = self.bench, self.parameters[2 * l].shape
        text = f". delta[{l}] needs {size} entries, from w[{l + 1}], which is {after} x {size},"
        text += f" and the {after} of delta[{l + 1}]"
        square = replace(bench.setup, shape=[bench.sizes[0], *[bench.sizes[-1]] * self.last])
        shown = bench.setup.shape is None and quietly(
            lambda: list(_Example(Bench(bench.student, square), 0).findings())
        )
        slips = (each.text for each in shown or () if HIDDEN_RULE in each.text)
        return text + "".join(f". With layers of equal size it runs, and at {slip}" for slip in slips)

    def _output_slips(self) -> dict[str, Array]:
        p, y = self.a[-1], self.y
        return {
            "it is multiplied by phi_d, but the last layer has no phi": self.squashed,
            "softmax is applied a second time": softmax(p) - y,
            "that is the gradient by a, not by z": -y / p,
            "only the true class has its share": (p - 1) * y,
        }

    def _hidden_slips(self, l: int, back: Array, above: Array) -> dict[str, Array]:
        w, phi_d = self.parameters[2 * l], self.bench.activation.phi_d
        slips = {"phi_d is missing": back, "phi_d is given a, not z": back * phi_d(self.a[l])}
        slips["it uses phi in place of phi_d"] = back * self.a[l]
        if w.shape[0] == w.shape[1]:
            slips["w is not transposed"] = (w @ above) * phi_d(self.z[l])
            slips["it has * where the matrix product needs @"] = (w.T * above * phi_d(self.z[l])).ravel()
            slips[f"phi_d is given z[{l + 1}]"] = back * phi_d(self.z[l + 1])
        return slips

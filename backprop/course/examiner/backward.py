"""The check of `backward`. Each step is judged on the values that the student's step before it gave."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import cause, close, difference, flat, multiple, quietly, usable
from backprop.course.examiner.reference import RELU, SIGMOID, softmax
from backprop.course.examiner.student import CheckEnded
from backprop.course.marks import Finding, Kind, cost_of, remark, rounded_up, undecided
from backprop.engine.arrays import Array


def check_backward(bench: Bench) -> Iterator[Finding]:
    once, twice = bench.gradient(0), quietly(bench.backward, 0)
    if twice and all(
        part.any() and part.size == p.size for part, p in zip(once, bench.parameters(), strict=False)
    ):
        bench.student.accumulates = not close(twice[-1], once[-1])
    findings: list[Finding] = []
    for i in range(3):
        if not cost_of(findings):
            findings = list(_Example(bench, i).findings())
    yield from findings


class _Example:
    """What a student's network holds after `forward` and `backward` on example i, by layer."""

    def __init__(self, bench: Bench, i: int) -> None:
        self.bench = bench
        self.x, self.y = flat(bench.images[i]), flat(bench.labels[i])
        self.parameters = bench.parameters()
        self.last = bench.L - 1
        self.layers = range(self.last, 0, -1)
        bench.clear("dw", "db", "delta")
        bench.forward(i)
        self.z, self.a = z, a = bench.state("z"), bench.state("a")
        hidden_is_right = (close(a[l], bench.activation.phi(z[l])) and z[l].any() for l in self.layers[1:])
        is_filled = [each.size for each in a] == bench.sizes and a[0].any() and a[-1].any()
        if not (is_filled and all(hidden_is_right)):
            raise CheckEnded(undecided("backward cannot be judged on the values that forward leaves"))
        gradient = bench.backward(i)
        self.dw, self.db = [np.empty(0), *gradient[::2]], [np.empty(0), *gradient[1::2]]
        self.delta = bench.state("delta")
        if not any(values.any() for values in [*gradient, *self.delta[1:]]):
            raise NotImplementedError
        self.error = a[-1] - self.y
        self.squashed = self.error * bench.activation.phi_d(z[-1]) if z[-1].size == a[-1].size else self.error

    def findings(self) -> Iterator[Finding]:
        bench, last, error = self.bench, self.last, self.error
        if not all(
            np.array_equal(now, before)
            for now, before in zip(bench.parameters(), self.parameters, strict=False)
        ):
            text = "backward changes the weights or biases; only sgd should, once for each mini-batch"
            yield Finding(Kind.OVERWRITES, text, 1)
        if (
            bench.student.squashes_logits
            and close(self.db[last], self.squashed)
            and not close(self.squashed, error)
        ):
            yield remark(f"when you take phi off the logits in forward, take phi_d off delta[{last}] too")
            error = self.squashed
        right = reference.deltas(self.parameters, self.z, error, bench.activation)
        replaced = bench.replaced_lists("delta", "dw", "db")
        for name in replaced:
            text = f"backward replaces the list self.{name} by one array; set self.{name}[l] for each layer"
            yield Finding(Kind.STORAGE, text, 0.5 if name == "delta" else 1)
        # What is not kept is taken to have been right, so that only the storing of it is paid for.
        if "dw" in replaced:
            self.dw = [np.outer(right[l], self.a[l - 1]) for l in range(bench.L)]
        if "db" in replaced:
            self.db = right if "delta" in replaced else self.delta
        if "delta" in replaced:
            self.delta = [db.ravel() for db in self.db]
        share = multiple(self.db[last], right[last]) or 1
        if bench.student.accumulates and 0 < share < 0.51 and close(1 / share, round(1 / share)):
            yield remark(
                f"backward adds 1/{1 / share:.0f} of each gradient, which is taken for a batch's mean"
            )
            self.dw, self.db = ([part / share for part in parts] for parts in (self.dw, self.db))
        outers = {l: np.outer(right[l], self.a[l - 1]) for l in self.layers}
        if not all(close(self.dw[l], outers[l]) and close(self.db[l], right[l]) for l in self.layers):
            yield from self._faults(right, outers)
            return
        for l in [l for l in self.layers if not close(self.delta[l], right[l])][:1]:
            text = f"layer {l}: dw and db are right, but delta[{l}] {difference(self.delta[l], right[l])}"
            yield remark(text) if bench.only_returns else Finding(Kind.STORAGE, text, 0.5)

    def _faults(self, right: list[Array], outers: dict[int, Array]) -> Iterator[Finding]:
        """Where a wrong gradient goes wrong. `right` has the true deltas, and `outers` the true dw."""
        last, a, dw, db = self.last, self.a, self.dw, self.db
        stored = any(each.any() for each in self.delta[1:])
        found = {l: self.delta[l] if stored else db[l].ravel() for l in self.layers}
        # What the student's later steps worked from.
        own = {l: usable(found[l], right[l]) for l in self.layers}
        missing = [
            l for l in self.layers if right[l].any() and not (found[l].any() or dw[l].any() or db[l].any())
        ]
        if missing:
            which = f"layer {missing[0]} gets" if len(missing) == 1 else f"layers {sorted(missing)} get"
            text = f"{which} no gradient: delta, dw and db stay zero there; check the loop's range"
            yield Finding(Kind.LAYERS, text, rounded_up(5 * len(missing) / last))
        faults: dict[str, list[str]] = {"output": [], "hidden": [], "derivative": [], "dw": [], "db": []}

        def judge(
            step: str, l: int, rule: str, got: Array, expected: Array, suspects: Mapping[str, Any]
        ) -> None:
            true = outers[l] if step == "dw" else right[l]
            if l not in missing and not close(got, expected) and not close(got, true):
                faults[step].append(
                    f"layer {l}: {rule}, but it {difference(got, expected)}{cause(got, suspects)}"
                )

        rule = f"delta[{last}] should be a[{last}] - y"
        judge("output", last, rule, found[last], right[last], self._output_slips())
        for l in self.layers[1:]:
            back = self.parameters[2 * l].T @ own[l + 1]
            rule = f"delta[{l}] should be (w[{l + 1}]^T delta[{l + 1}]) * phi_d(z[{l}])"
            expected, others = back * self.bench.activation.phi_d(self.z[l]), self._other_derivatives(l, back)
            step = "derivative" if cause(found[l], others) else "hidden"
            judge(step, l, rule, found[l], expected, {**others, **self._hidden_slips(l, back, own[l + 1])})
        for l in self.layers:
            outer = np.outer(own[l], a[l - 1])
            name, used = ("x", self.x) if l == 1 else (f"z[{l - 1}]", self.z[l - 1])
            slips = {"it is transposed": outer.T, "it is an entry-by-entry product": np.diagonal(outer)}
            slips["it is the inner product; use np.outer"] = np.trace(outer)
            slips[f"it uses {name} in place of a[{l - 1}]"] = np.outer(own[l], used)
            slips[f"it uses a[{l}] in place of a[{l - 1}]"] = np.outer(own[l], a[l])
            rule = f"dw[{l}] should be the outer product of delta[{l}] and a[{l - 1}]"
            judge("dw", l, rule, dw[l], outer, slips)
            slips = {
                "it is summed over the units": own[l].sum(),
                "it is averaged over the units": own[l].mean(),
            }
            judge("db", l, f"db[{l}] should equal delta[{l}]", db[l], own[l], slips)
        hidden = max(last - 1, 1)
        scheme = {  # each step's kind, and its marks for one layer
            "output": (Kind.DELTA, 1),
            "hidden": (Kind.DELTA, 2 / hidden),
            "derivative": (Kind.DERIVATIVE, 1 / hidden),
            "dw": (Kind.GRADIENT, 1 / last),
            "db": (Kind.GRADIENT, 1 / last),
        }
        for step, (kind, marks) in scheme.items():
            if texts := faults[step]:
                more = f" (and so on in {len(texts) - 1} more)" if len(texts) > 1 else ""
                yield Finding(kind, texts[0] + more, rounded_up(marks * len(texts)))

    def _output_slips(self) -> dict[str, Array]:
        p, y = self.a[-1], self.y
        return {
            "it is multiplied by phi_d, but the last layer has no phi": self.squashed,
            "softmax is applied a second time": softmax(p) - y,
            "that is the gradient by a, not by z": -y / p,
            "only the true class has its share": (p - 1) * y,
        }

    def _other_derivatives(self, l: int, back: Array) -> dict[str, Array]:
        applied = self.bench.activation.name
        slopes = {f"{each.name}_d": each.phi_d(self.z[l]) for each in (RELU, SIGMOID)}
        return {
            f"it uses {name}, but forward applies {applied}": back * slope for name, slope in slopes.items()
        }

    def _hidden_slips(self, l: int, back: Array, above: Array) -> dict[str, Array]:
        w, phi_d = self.parameters[2 * l], self.bench.activation.phi_d
        slips = {"phi_d is missing": back, "phi_d is given a, not z": back * phi_d(self.a[l])}
        slips["it uses phi in place of phi_d"] = back * self.a[l]
        theirs = flat(quietly(getattr(self.bench.net, "phi_d", flat), self.z[l].copy()))
        if theirs.size == back.size:
            slips["self.phi_d is not the derivative of the activation that forward applies"] = back * theirs
        if w.shape[0] == w.shape[1]:
            slips["w is not transposed"] = (w @ above) * phi_d(self.z[l])
            slips[f"phi_d is given z[{l + 1}]"] = back * phi_d(self.z[l + 1])
        return slips

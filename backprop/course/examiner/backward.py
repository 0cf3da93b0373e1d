"""The check of `backward`. Each step is judged on the values that the student's step before it gave."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import cause, close, difference, flat, usable
from backprop.course.examiner.reference import RELU, SIGMOID, Activation, Parameters
from backprop.course.examiner.student import Unmarkable
from backprop.course.hosting.loading import quietly
from backprop.course.marks import Finding, cost_of
from backprop.engine.arrays import Array


class _Values(NamedTuple):
    """What a student's network holds after `backward`, by layer."""

    parameters: Parameters
    z: list[Array]
    a: list[Array]
    delta: list[Array]
    dw: dict[int, Array]
    db: dict[int, Array]


def check_backward(bench: Bench) -> Iterator[Finding]:
    findings: list[Finding] = []
    for i in range(3):
        if not cost_of(findings):
            findings = list(_gradients(bench, i))
    yield from findings


def _activation_used(bench: Bench, z: list[Array], a: list[Array]) -> Activation:
    """The activation that the forward pass really applied."""
    if [values.size for values in a] == bench.sizes and a[0].any() and a[-1].any():
        for each in (bench.activation, RELU, SIGMOID):
            if all(z[l].any() and close(a[l], each.phi(z[l])) for l in range(1, bench.L - 1)):
                return each
    raise Unmarkable("backward cannot be judged on the values that forward leaves")


def _gradients(bench: Bench, i: int) -> Iterator[Finding]:
    parameters, last, y = bench.parameters(), bench.L - 1, flat(bench.labels[i])
    layers = range(last, 0, -1)
    bench.clear_gradients()
    bench.forward(i)
    z, a = bench.state("z"), bench.state("a")
    activation = _activation_used(bench, z, a)
    gradient = bench.backward(i)
    dw, db = dict(enumerate(gradient[::2], start=1)), dict(enumerate(gradient[1::2], start=1))
    delta = bench.state("delta")
    if not any(values.any() for values in [*gradient, *delta[1:]]):
        raise NotImplementedError
    if not all(np.array_equal(now, before) for now, before in zip(bench.parameters(), parameters)):
        yield Finding("backward changes the weights or biases; only sgd should, once for each mini-batch", 1)

    error = a[last] - y
    squashed = error * activation.phi_d(z[last]) if z[last].size == y.size else error
    if bench.student.squashes_logits and close(db[last], squashed) and not close(squashed, error):
        yield Finding(f"when you take phi off the logits in forward, take phi_d off delta[{last}] too", 0)
        error = squashed
    right = reference.deltas(parameters, z, error, activation)
    if all(close(dw[l], np.outer(right[l], a[l - 1])) and close(db[l], right[l]) for l in layers):
        for l in [l for l in layers if not close(delta[l], right[l])][:1]:
            text = f"layer {l}: dw and db are right, but delta[{l}] {difference(delta[l], right[l])}"
            yield Finding(text, 0 if bench.only_returns else 0.5)
        return
    yield from _faults(bench, i, activation, _Values(parameters, z, a, delta, dw, db), right, squashed)


def _faults(
    bench: Bench, i: int, activation: Activation, values: _Values, right: list[Array], squashed: Array
) -> Iterator[Finding]:
    """Where a wrong gradient goes wrong. `right` has the true deltas, and `squashed` the last times phi_d."""
    parameters, z, a, delta, dw, db = values
    last = bench.L - 1
    layers = range(last, 0, -1)
    # `own[l]` is the delta that the student's later steps worked from.
    stored = any(each.any() for each in delta[1:])
    found = {l: delta[l] if stored else db[l].ravel() for l in layers}
    own = {l: usable(found[l], right[l]) for l in layers}
    missing = [l for l in layers if right[l].any() and not (found[l].any() or dw[l].any() or db[l].any())]
    for l in missing:
        text = (
            f"layer {l} gets no gradient: delta[{l}], dw[{l}] and db[{l}] stay zero; check the loop's range"
        )
        yield Finding(text, _halves(5 / last))
    faults: dict[str, list[str]] = {"output": [], "hidden": [], "dw": [], "db": []}

    def judge(kind: str, l: int, rule: str, got: Array, expected: Array, suspects: Mapping[str, Any]) -> None:
        true = np.outer(right[l], a[l - 1]) if kind == "dw" else right[l]
        if l not in missing and not close(got, expected) and not close(got, true):
            faults[kind].append(
                f"layer {l}: {rule}, but it {difference(got, expected)}{cause(got, suspects)}"
            )

    slips = {"it is multiplied by phi_d, but the last layer has no phi": squashed}
    judge("output", last, f"delta[{last}] should be a[{last}] - y", found[last], right[last], slips)
    for l in layers[1:]:
        w, slope = parameters[2 * l], activation.phi_d(z[l])
        back = w.T @ own[l + 1]
        slips = {"phi_d is missing": back, "phi_d is given a, not z": back * activation.phi_d(a[l])}
        slips["it uses phi in place of phi_d"] = back * a[l]
        if (theirs := flat(quietly(getattr(bench.net, "phi_d", flat), z[l].copy()))).size == back.size:
            slips["self.phi_d is not the derivative of the activation that forward applies"] = back * theirs
        slips |= {
            f"it uses {each.name}_d, not self.phi_d": back * each.phi_d(z[l]) for each in (RELU, SIGMOID)
        }
        if w.shape[0] == w.shape[1]:
            slips["w is not transposed"] = (w @ own[l + 1]) * slope
        rule = f"delta[{l}] should be (w[{l + 1}]^T delta[{l + 1}]) * phi_d(z[{l}])"
        judge("hidden", l, rule, found[l], back * slope, slips)
    for l in layers:
        outer = np.outer(own[l], a[l - 1])
        used = bench.images[i] if l == 1 else z[l - 1]
        slips = {"it is transposed": outer.T, "it is an entry-by-entry product": np.diagonal(outer)}
        slips[f"it uses {'x' if l == 1 else f'z[{l - 1}]'} in place of a[{l - 1}]"] = np.outer(own[l], used)
        judge(
            "dw", l, f"dw[{l}] should be the outer product of delta[{l}] and a[{l - 1}]", dw[l], outer, slips
        )
        judge("db", l, f"db[{l}] should equal delta[{l}]", db[l], own[l], {})
    shares = {"output": 1, "hidden": 2 / max(last - 1, 1), "dw": 1 / last, "db": 1 / last}
    for kind, texts in faults.items():
        if texts:
            more = f" (and so on in {len(texts) - 1} more)" if len(texts) > 1 else ""
            yield Finding(texts[0] + more, _halves(shares[kind] * len(texts)))


def _halves(marks: float) -> float:
    """Round up to half a mark."""
    return math.ceil(2 * marks - 1e-9) / 2

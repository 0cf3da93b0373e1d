"""Checks of `forward` and `backward`.

Each layer is judged on the values that the student's previous layer gave it, so a fault is reported where
it starts and not in everything that follows from it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import Bench, centred
from backprop.course.examiner.reference import (
    RELU,
    SIGMOID,
    Activation,
    Array,
    close,
    difference,
    flat,
    softmax,
)
from backprop.course.examiner.student import Unmarkable, quietly
from backprop.course.marks import Finding, cost_of


def _cause(got: Any, suspects: Mapping[str, Any]) -> str:
    """The first well-known slip that gives these values, to end a sentence with."""
    return next((f": {slip}" for slip, values in suspects.items() if close(got, values)), "")


def _usable(values: Array, otherwise: Array) -> Array:
    """The student's values, if a later step can be judged on them."""
    return (
        values if values.size == otherwise.size and values.any() and np.isfinite(values).all() else otherwise
    )


def check_forward(bench: Bench) -> Iterator[Finding]:
    findings: list[Finding] = []
    for i in range(3):
        findings = findings or list(_layers(bench, i))
    yield from findings
    yield from _input_layer(bench)


def _input_layer(bench: Bench) -> Iterator[Finding]:
    image = bench.images[0].copy()
    bench.net.forward(image)
    low, high = bench.unscaled_range or (bench.inputs.min(), bench.inputs.max())
    span = f"after forward(trainX[i]), a[0] runs from {low:.4g} to {high:.4g}"
    if not np.array_equal(image, bench.images[0]):
        yield Finding("layer 0: forward changes x in place, which corrupts trainX as it trains", 0.5)
    elif bench.unscaled_range:
        bench.student.unscaled = True
        yield Finding(f"layer 0: the pixels are left unscaled: {span}; divide them by 255", 0.5)
    elif not bench.stores_input or np.corrcoef(bench.inputs[0], centred(image))[0, 1] < 0.3:
        yield Finding("layer 0: forward does not leave the centred image, x - 0.5, in a[0]", 0.5)
    elif high - low < 0.05:
        yield Finding(f"layer 0: the pixels are scaled twice: {span}; divide by 255 only once", 0.5)
    elif low > -0.1 or high < 0.1:
        yield Finding(f"layer 0: the input is not centred: {span}, where the handout has x - 0.5", 0)


def _layers(bench: Bench, i: int) -> Iterator[Finding]:
    parameters, phi, last = bench.parameters(), bench.activation.phi, bench.L - 1
    result = bench.forward(i)
    z, a = bench.state("z"), bench.state("a")
    if not any(values.any() for values in [*z[1:], *a[1:], flat(result)]):
        raise NotImplementedError
    right = reference.forward(parameters, bench.inputs[i], bench.activation)[1]
    below = [_usable(got, otherwise) for got, otherwise in zip(a, right)]
    sums = [z[0]] + [parameters[2 * l] @ below[l] + parameters[2 * l + 1] for l in range(last)]

    def wrong_sum(l: int) -> str:
        w, b = parameters[2 * l - 2 : 2 * l]
        suspects = {"the bias is missing": sums[l] - b, "the bias is subtracted": sums[l] - 2 * b}
        suspects["it holds the activation, not the weighted sum"] = phi(sums[l])
        if w.shape[0] == w.shape[1]:
            suspects["w is transposed"] = w.T @ below[l - 1] + b
        text = f"z[{l}] should be w[{l}] a[{l - 1}] + b[{l}], but it {difference(z[l], sums[l])}"
        return f"layer {l}: {text}{_cause(z[l], suspects)}"

    for l in range(1, last):
        cost = 0.5 if close(result, right[last]) else 1.5  # right in the end, but not kept for backward
        if not close(z[l], sums[l]):
            yield Finding(wrong_sum(l), cost)
            break
        if not close(a[l], phi(z[l])):
            others = {f"it applies {each.name}, not self.phi": each.phi(z[l]) for each in (RELU, SIGMOID)}
            cost = 0.5 if _cause(a[l], others) else cost
            why = _cause(a[l], {**others, "no activation is applied": z[l], "it is a softmax": softmax(z[l])})
            yield Finding(
                f"layer {l}: a[{l}] should be phi(z[{l}]), but it {difference(a[l], phi(z[l]))}{why}", cost
            )
            break

    logits, output = sums[last], _usable(a[last], flat(result))
    squashed = [softmax(f(logits)) for f in (phi, RELU.phi, SIGMOID.phi)]
    if not close(result, softmax(logits)) and any(close(output, each) for each in squashed):
        bench.student.squashes_logits = True
        text = "the activation is applied to the logits; the last layer is softmax(z), with no phi"
        yield Finding(f"layer {last}: {text}", 1)
        return
    if z[last].size != logits.size or not close(z[last] - z[last].max(), logits - logits.max()):
        yield Finding(wrong_sum(last), 0.5 if close(result, softmax(logits)) else 1)
    elif not close(a[last], softmax(logits)):
        why = _cause(a[last], {"softmax is not applied": logits, "phi is applied instead": phi(logits)})
        text = f"a[{last}] should be softmax(z[{last}]), but it {difference(a[last], softmax(logits))}{why}"
        yield Finding(f"layer {last}: {text}", 1)
    elif not close(result, a[last]):
        yield Finding(f"forward should return a[{last}], but its result {difference(result, a[last])}", 0.5)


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

    # From here on, `own[l]` is the delta that the student's later steps worked from.
    stored = any(values.any() for values in delta[1:])
    found = {l: delta[l] if stored else db[l].ravel() for l in layers}
    own = {l: _usable(found[l], right[l]) for l in layers}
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
                f"layer {l}: {rule}, but it {difference(got, expected)}{_cause(got, suspects)}"
            )

    slips = {"it is multiplied by phi_d, but the last layer has no phi": squashed}
    judge("output", last, f"delta[{last}] should be a[{last}] - y", found[last], error, slips)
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

"""The check of `forward`.

Each layer is judged on the values that the student's previous layer gave it, so a fault is reported where
it starts and not in everything that follows from it.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.attributes import centred
from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import cause, close, difference, flat, usable
from backprop.course.examiner.reference import RELU, SIGMOID, softmax
from backprop.course.marks import Finding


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
        cure = "divide by 255 in forward, or else in trainX itself"
        yield Finding(f"layer 0: the pixels are left unscaled: {span}; {cure}", 0.5)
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
    below = [usable(got, otherwise) for got, otherwise in zip(a, right)]
    sums = [z[0]] + [parameters[2 * l] @ below[l] + parameters[2 * l + 1] for l in range(last)]

    def wrong_sum(l: int) -> str:
        w, b = parameters[2 * l - 2 : 2 * l]
        suspects = {"the bias is missing": sums[l] - b, "the bias is subtracted": sums[l] - 2 * b}
        suspects["it holds the activation, not the weighted sum"] = phi(sums[l])
        if w.shape[0] == w.shape[1]:
            suspects["w is transposed"] = w.T @ below[l - 1] + b
        text = f"z[{l}] should be w[{l}] a[{l - 1}] + b[{l}], but it {difference(z[l], sums[l])}"
        return f"layer {l}: {text}{cause(z[l], suspects)}"

    for l in range(1, last):
        cost = 0.5 if close(result, right[last]) else 1.5  # right in the end, but not kept for backward
        if not close(z[l], sums[l]):
            yield Finding(wrong_sum(l), cost)
            break
        if not close(a[l], phi(z[l])):
            others = {f"it applies {each.name}, not self.phi": each.phi(z[l]) for each in (RELU, SIGMOID)}
            cost = 0.5 if cause(a[l], others) else cost
            why = cause(a[l], {**others, "no activation is applied": z[l], "it is a softmax": softmax(z[l])})
            yield Finding(
                f"layer {l}: a[{l}] should be phi(z[{l}]), but it {difference(a[l], phi(z[l]))}{why}", cost
            )
            break

    logits, output = sums[last], usable(a[last], flat(result))
    squashed = [softmax(f(logits)) for f in (phi, RELU.phi, SIGMOID.phi)]
    if not close(result, softmax(logits)) and any(close(output, each) for each in squashed):
        bench.student.squashes_logits = True
        text = "the activation is applied to the logits; the last layer is softmax(z), with no phi"
        yield Finding(f"layer {last}: {text}", 1)
        return
    if z[last].size != logits.size or not close(z[last] - z[last].max(), logits - logits.max()):
        yield Finding(wrong_sum(last), 0.5 if close(result, softmax(logits)) else 1)
    elif not close(a[last], softmax(logits)):
        why = cause(a[last], {"softmax is not applied": logits, "phi is applied instead": phi(logits)})
        text = f"a[{last}] should be softmax(z[{last}]), but it {difference(a[last], softmax(logits))}{why}"
        yield Finding(f"layer {last}: {text}", 1)
    elif not close(result, a[last]):
        yield Finding(f"forward should return a[{last}], but its result {difference(result, a[last])}", 0.5)

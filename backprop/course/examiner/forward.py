"""The check of `forward`.

Each layer is judged on the values that the student's previous layer gave it, so a fault is reported where
it starts and not in everything that follows from it.
"""

from collections.abc import Iterator

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import cause, close, difference, flat, usable
from backprop.course.examiner.reference import RELU, SIGMOID, softmax
from backprop.course.examiner.student import Student
from backprop.course.marks import Finding, Kind, remark


def check_forward(bench: Bench) -> Iterator[Finding]:
    findings: list[Finding] = []
    for i in range(3):
        findings = findings or list(_layers(bench, i))
    yield from findings
    image = bench.images[0].copy()
    bench.bp.forward(image)
    if not np.array_equal(image, bench.images[0]):
        text = "layer 0: forward changes x in place, which corrupts trainX as it trains"
        yield Finding(Kind.OVERWRITES, text, 0.5)
    elif bench.stores_input and np.corrcoef(bench.inputs[0], reference.centred(image))[0, 1] > 0.3:
        bench.student.forward_range = bench.range
    elif not bench.replaced_lists("a"):
        yield Finding(Kind.STORAGE, "layer 0: forward does not leave the centred image in a[0]", 0.5)
    if bench.activation is not bench.phi:
        text = f"forward applies {bench.activation.name} by name, so setting self.phi has no effect"
        yield Finding(Kind.PHI, text, 0.5)


def check_scaling(student: Student) -> Iterator[Finding]:
    """The pixels may be scaled anywhere, so this waits until `sgd` has shown what training sees."""
    if student.forward_range is None or student.constructor_error:
        return
    low, high = student.training_range or student.forward_range
    when = "while sgd runs" if student.training_range else "after forward(trainX[i])"
    span = f"{when}, a[0] runs from {low:.4g} to {high:.4g}"
    if high - low > 100:
        text = f"layer 0: the pixels are left unscaled: {span}; divide them by 255 before they are centred"
        yield Finding(Kind.SCALING, text, 0.5) if student.training_range else remark(text)
    elif high - low < 0.05:
        yield Finding(Kind.SCALING, f"layer 0: the pixels are scaled twice: {span}; divide only once", 0.5)
    elif low > -0.1 or high < 0.1:
        yield remark(f"layer 0: the input is not centred: {span}, where the handout has x - 0.5")
    elif np.ptp(student.forward_range) > 100:
        yield remark("layer 0: only sgd scales the pixels, so anything that predicts must scale them too")


def _layers(bench: Bench, i: int) -> Iterator[Finding]:
    parameters, phi, last = bench.parameters(), bench.activation.phi, bench.L - 1
    bench.clear(*bench.replaced_lists("z", "a"))
    result = bench.forward_on(i)
    z, a = bench.vectors("z"), bench.vectors("a")
    if not any(values.any() for values in [*z[1:], *a[1:], flat(result)]):
        raise NotImplementedError
    right = reference.forward(parameters, bench.inputs[i], bench.activation)[1]
    ends_well = close(result, right[last])
    for name in bench.replaced_lists("z", "a")[:1]:
        text = f"forward replaces the list self.{name} by one array; set self.{name}[l] for each layer"
        yield Finding(Kind.STORAGE, text, 1 if ends_well else 3)
        return
    below = [usable(got, otherwise) for got, otherwise in zip(a, right, strict=False)]
    sums = [z[0]] + [parameters[2 * l] @ below[l] + parameters[2 * l + 1] for l in range(last)]

    def wrong_sum(l: int, cost: float) -> Finding:
        w, b = parameters[2 * l - 2 : 2 * l]
        suspects = {"the bias is missing": sums[l] - b, "the bias is subtracted": sums[l] - 2 * b}
        suspects["it holds the activation, not the weighted sum"] = phi(sums[l])
        if w.shape[0] == w.shape[1]:
            suspects["w is transposed"] = w.T @ below[l - 1] + b
        if l == 1:
            suspects["it uses x in place of a[0]"] = w @ flat(bench.images[i]) + b
        elif z[l - 1].size == w.shape[1]:
            suspects[f"it uses z[{l - 1}] in place of a[{l - 1}]"] = w @ z[l - 1] + b
        text = f"z[{l}] should be w[{l}] a[{l - 1}] + b[{l}], but it {difference(z[l], sums[l])}"
        why = cause(z[l], suspects) if z[l].any() else ""
        return Finding(Kind.VALUE if z[l].any() else Kind.STORAGE, f"layer {l}: {text}{why}", cost)

    for l in range(1, last):
        cost = 0.5 if ends_well else 1.5  # if it ends well, the values were right but not kept for backward
        if not close(z[l], sums[l]):
            yield wrong_sum(l, cost)
            break
        if not close(a[l], phi(z[l])):
            others = {f"it applies {each.name}, not self.phi": each.phi(z[l]) for each in (RELU, SIGMOID)}
            why = cause(a[l], {**others, "no activation is applied": z[l], "it is a softmax": softmax(z[l])})
            text = f"layer {l}: a[{l}] should be phi(z[{l}]), but it {difference(a[l], phi(z[l]))}{why}"
            yield Finding(Kind.VALUE, text, 0.5 if cause(a[l], others) else cost)
            break

    logits, output = sums[last], usable(a[last], flat(result))
    expected = softmax(logits)
    squashed = [softmax(f(logits)) for f in (phi, RELU.phi, SIGMOID.phi)]
    if not close(result, expected) and any(close(got, each) for each in squashed for got in (output, result)):
        bench.student.squashes_logits = True
        text = "the activation is applied to the logits; the last layer is softmax(z), with no phi"
        yield Finding(Kind.LOGITS, f"layer {last}: {text}", 1)
    elif z[last].size != logits.size or not close(z[last] - z[last].max(), logits - logits.max()):
        yield wrong_sum(last, 0.5 if close(result, expected) else 1)
    elif not close(a[last], expected):
        suspects = {"softmax is not applied": logits, "phi is applied instead": phi(logits)}
        suspects["softmax is applied twice"] = softmax(expected)
        text = f"a[{last}] should be softmax(z[{last}]), but it {difference(a[last], expected)}"
        yield Finding(Kind.VALUE, f"layer {last}: {text}{cause(a[last], suspects)}", 1)
    elif not close(result, expected):
        why = cause(result, {"softmax is applied twice": softmax(expected), "these are the logits": logits})
        text = f"forward should return a[{last}], but its result {difference(result, expected)}{why}"
        yield Finding(Kind.VALUE, text, 0.5)

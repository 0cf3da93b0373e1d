"""Checks of the small functions: the activations, softmax, loss and the predictions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import close, difference, flat
from backprop.course.examiner.student import EXAMPLES, Student, Unmarkable
from backprop.course.hosting.loading import quietly
from backprop.course.marks import Finding
from backprop.course.rules import FULL_SIZE


def _written(result: object) -> object:
    """`result`, unless it is the None of a function with no body yet."""
    if result is None:
        raise NotImplementedError
    return result


def check_activation(student: Student, name: str) -> Iterator[Finding]:
    function, right = student.lookup(name), reference.ACTIVATIONS[name]
    values = student.rng.permutation([*student.rng.uniform(0.05, 6, 4), *-student.rng.uniform(0.05, 6, 4)])
    values = np.append(values, [0.003, -0.003, 12.5, -12.5])  # never 0, where either slope of relu will do
    for x in [values, np.array([-2, 1, 3]), *values, 2, -3.0]:
        kind = "arrays" if np.ndim(x) else "single numbers"
        given = np.copy(x) if np.ndim(x) else x
        try:
            got = _written(function(given))
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            if isinstance(x, (np.ndarray, np.generic)):
                yield Finding(f"{name} does not work on {kind}: it {student.describe(error)}")
                return
            yield Finding(f"{name}({x}) fails, as it only takes NumPy's numbers; try np.asarray(x)", 0)
            break
        if not np.array_equal(given, x):
            yield Finding(f"{name} overwrites its argument, so the caller's z is lost; return a new array")
            return
        if not close(flat(got) + 1, flat(right(x)) + 1, 1e-6):
            if name == "sigmoid_d" and close(got, x * (1 - x)):
                yield Finding("sigmoid_d treats x as sigmoid's output; it is given the pre-activation z")
            else:
                yield Finding(f"{name}({np.round(x, 3).tolist()}) {difference(got, right(x))}")
            return
    extreme = np.array([-1000.0, 1000.0])
    if not close(quietly(function, extreme.copy()), right(extreme)):
        yield Finding(f"{name} overflows at -1000 or 1000", 0.25, "overflow")


def check_softmax(student: Student) -> Iterator[Finding]:
    softmax, rng = student.method("softmax"), student.rng
    for z in [*rng.normal(0, 3, (4, 10)), rng.normal(20, 2, 10)]:
        got, right = _written(softmax(z.copy())), reference.softmax(z)
        if not close(got, right):
            total = f"; its entries sum to {flat(got).sum():.6g}" if not close(flat(got).sum(), 1) else ""
            yield Finding(f"softmax(z) for z = {z.round(2).tolist()} {difference(got, right)}{total}")
            return
    whole = rng.permutation(10)
    if not close(quietly(softmax, whole.copy()), reference.softmax(whole)):
        yield Finding("softmax fails on an array of integers, such as the handout's np.arange(10)", 0.5)
    for shift in (1000, -1000):
        z = rng.normal(shift, 2, 10)
        if not close(quietly(softmax, z.copy()), reference.softmax(z)):
            text = f"softmax overflows on logits near {shift}; subtract max(z) before taking exp"
            yield Finding(text, 0.5, "overflow")
            break
    z = rng.normal(size=4)
    if not close(quietly(softmax, z.copy()), reference.softmax(z)):
        yield Finding("softmax fails on 4 logits: the number of classes is hard-coded", 0.5, "shapes")


def check_loss(student: Student) -> Iterator[Finding]:
    loss = student.method("loss")
    slips = {-1.0: "the minus sign is missing", 0.1: "it is divided by the number of classes"}
    slips |= {1 / math.log(base): f"it uses log{base}, not the natural log" for base in (2, 10)}
    for y in student.rng.permutation(np.eye(10)):
        pred = reference.softmax(student.rng.uniform(-2, 2, 10))
        got, right = _written(loss(pred.copy(), y.copy())), reference.loss(pred, y)
        if not close(got, right, 1e-3):
            why = "".join(f": {slip}" for k, slip in slips.items() if close(got, k * right, 1e-3))
            case = f"with probability {pred[y.argmax()]:.4g} on the true class"
            yield Finding(f"{case}, the loss {difference(got, right)}{why}")
            return
    if not close(quietly(loss, np.array([0.5, 0.5] + [0.0] * 8), np.eye(10)[0]), math.log(2), 1e-3):
        text = "loss fails when a wrong class has probability 0; take the log of the true class's alone"
        yield Finding(text, 0.5, "overflow")


def check_predict(bench: Bench) -> Iterator[Finding]:
    images = bench.pixels if bench.setup.raw_pixels else bench.images
    for i in range(EXAMPLES):
        bench.forward(i - 1)  # so that an answer read from an earlier pass is wrong
        got, right = _written(bench.net.predict(images[i].copy())), np.argmax(bench.probabilities(i))
        if not close(got, right):
            stale = i > 0 and close(got, np.argmax(bench.probabilities(i - 1)))
            hint = " (that of the previous image: does it call forward?)" if stale else ""
            yield Finding(f"predict should return the likeliest class, but it {difference(got, right)}{hint}")
            return


def check_evaluate(bench: Bench) -> Iterator[Finding]:
    """On copies of one image, the accuracy must be zero under every label but one."""

    def scores(rows: int) -> list[Any]:
        X = np.repeat(bench.images[:1], rows, axis=0)
        labels = np.eye(bench.sizes[-1], dtype=bench.labels.dtype).reshape(-1, 1, *bench.labels.shape[1:])
        return [bench.net.evaluate(X, np.repeat(label, rows, axis=0), 3) for label in labels]

    try:
        try:
            got = scores(100)
        except (IndexError, ValueError):  # it may count on the full data set
            got = scores(FULL_SIZE)
    except (Exception, SystemExit) as error:
        yield Finding(f"evaluate {bench.student.describe(error)}", 0.5)
        return
    if all(not isinstance(score, (tuple, list, dict)) for score in got) and np.count_nonzero(got) != 1:
        yield Finding("evaluate does not give the share of the examples that predict gets right", 0.5)


def check_predict_pct(bench: Bench) -> Iterator[Finding]:
    for i in range(3):
        bench.forward(i)
        right = bench.probabilities(i)
        got = flat([flat(_written(bench.net.predict_pct(j))) for j in range(len(right))])
        if got.size != right.size:
            raise Unmarkable("predict_pct(j) should return one number: class j's probability")
        # A fraction or a percentage, perhaps rounded for display.
        if min(np.abs(got - right).max(), np.abs(got / 100 - right).max()) <= 0.01:
            continue
        j = int(np.argmax(np.abs(got - right)))
        why = "; it gives the same for every j" if np.ptp(got) == 0 else ""
        yield Finding(f"predict_pct({j}) is {got[j]:.4g}, but class {j}'s probability is {right[j]:.4g}{why}")
        return

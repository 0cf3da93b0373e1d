"""Checks of the small functions: the activations, softmax, loss and the predictions."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import cause, close, difference, flat, quietly, usable
from backprop.course.examiner.reference import softmax
from backprop.course.examiner.student import EXAMPLES, CheckEnded, Student
from backprop.course.marks import Finding, Kind
from backprop.engine.arrays import Array
from backprop.graded.adapter import Adapter


def _written(result: object) -> object:
    """`result`, unless it is that of a function with no body yet."""
    if result is None or result is ...:
        raise NotImplementedError
    return result


def check_activation(student: Student, name: str) -> Iterator[Finding]:
    function, right = student.lookup(name), reference.ACTIVATIONS[name]
    values = student.rng.permutation([*student.rng.uniform(0.05, 6, 4), *-student.rng.uniform(0.05, 6, 4)])
    values = np.append(values, [0.003, -0.003, 12.5, -12.5])  # never 0, where either slope of relu will do

    def agrees(got: Any, x: Any) -> bool:
        return close(flat(got) + 1, flat(right(x)) + 1, 1e-6)

    takes_numbers = all(agrees(quietly(function, x), x) for x in [*values, 2, -3.0])
    rising = np.sort(values)
    for x in (rising, rising[::-1].copy(), np.array([-2, 1, 3])):  # np.vectorize goes by the first entry
        given = x.copy()
        try:
            got = _written(function(given))
        except (TypeError, ValueError) as error:
            if not takes_numbers:
                raise
            how = student.solution.describe(error)
            yield Finding(Kind.ARRAYS, f"{name} does not work on arrays: it {how}")
            return
        if not np.array_equal(given, x):
            text = f"{name} overwrites its argument, so the caller's z is lost; return a new array"
            yield Finding(Kind.OVERWRITES, text)
            return
        if not agrees(got, x):
            suspects = {f"that is {other}": f(x) for other, f in reference.ACTIVATIONS.items()}
            suspects["sigmoid_d treats x as sigmoid's output; it is given the pre-activation z"] = x * (1 - x)
            text = f"{name}({np.round(x, 3).tolist()}) {difference(got, right(x))}{cause(got, suspects)}"
            kind, where = (Kind.VALUE, "") if x.dtype.kind == "f" else (Kind.INTEGERS, "on integers, ")
            yield Finding(kind, where + text)
            return
    if not takes_numbers:
        yield Finding(Kind.SCALARS, f"{name} works on arrays, but not on a single number such as -3.0")
    extreme = np.array([-1000.0, 1000.0])
    if not close(quietly(function, extreme.copy()), right(extreme)):
        yield Finding(Kind.OVERFLOW, f"{name} overflows at -1000 or 1000")


def _network_after_a_pass(student: Student) -> tuple[Any, Array]:
    """A network that holds logits of its own, to show up code that reads those in place of its arguments."""
    logits = student.rng.normal(size=student.classes)
    net = object.__new__(student.lookup("BackPropagation")) if student.constructor_error else student.build()
    for name, values in {"z": logits, "a": softmax(logits)}.items():
        quietly(lambda *given: Adapter(net).store(*given), name, -1, values.copy())
    return net, logits


def check_softmax(student: Student) -> Iterator[Finding]:
    (net, stored), rng, n = _network_after_a_pass(student), student.rng, student.classes

    def works(z: Array) -> bool:
        return close(quietly(net.softmax, z.copy()), softmax(z))

    if close(quietly(net.softmax, rng.normal(size=n)), softmax(stored)):
        yield Finding(Kind.ARGUMENTS, "softmax ignores its argument z, and works on self.z instead")
        return
    for z in [*rng.normal(0, 3, (4, n)), rng.normal(20, 2, n)]:
        if not close(got := _written(net.softmax(z.copy())), softmax(z)):
            suspects = {"exp is missing": z / z.sum(), "it takes exp(-z)": softmax(-z)}
            why = cause(got, {**suspects, "it is not divided by its sum": np.exp(z)})
            if np.array_equal(flat(got), flat(quietly(net.softmax, z[::-1] / 2))):
                why = ": it ignores its argument z"
            elif not why and not close(flat(got).sum(), 1):
                why = f"; its entries sum to {flat(got).sum():.6g}"
            text = f"softmax(z) for z = {z.round(2).tolist()} {difference(got, softmax(z))}{why}"
            yield Finding(Kind.VALUE, text)
            return
    if not works(rng.permutation(n)):
        text = "softmax fails on an array of integers, such as the handout's np.arange(10)"
        yield Finding(Kind.INTEGERS, text, 0.5)
    for shift in [shift for shift in (1000, -1000) if not works(rng.normal(shift, 2, n))][:1]:
        text = f"softmax overflows on logits near {shift}; subtract max(z) before taking exp"
        yield Finding(Kind.OVERFLOW, text, 0.5)
    if not works(rng.normal(size=n + 3)):
        yield Finding(Kind.SHAPES, f"softmax works on {n} logits, but not on {n + 3}", 0.5)


def check_loss(student: Student) -> Iterator[Finding]:
    (net, stored), n = _network_after_a_pass(student), student.classes
    for y in student.rng.permutation(np.eye(n))[:10]:
        pred = softmax(student.rng.uniform(-2, 2, n))
        got, right = _written(net.loss(pred.copy(), y.copy())), reference.loss(pred, y)
        if close(got, right, 1e-3):
            continue
        if np.array_equal(flat(got), flat(quietly(net.loss, softmax(-pred), y.copy()))):
            is_own = close(got, reference.loss(softmax(stored), y))
            source = "the network's own z or a" if is_own else "elsewhere"
            yield Finding(Kind.ARGUMENTS, f"loss ignores its argument pred, and takes values from {source}")
        elif close(got, reference.loss(softmax(pred), y), 1e-3):
            yield Finding(Kind.TWICE, "loss applies softmax to pred, which already holds probabilities")
        else:
            each_log = -np.log(pred)
            each_class = y * each_log - (1 - y) * np.log(1 - pred)
            suspects = {
                "the minus sign is missing": -right,
                "it is averaged over the classes; only the true class counts": right / n,
                "it averages -log(pred) over all the classes; only the true class counts": each_log.mean(),
                "it sums -log(pred) over all the classes; only the true class counts": each_log.sum(),
                "it sums a yes-or-no loss over all the classes": each_class.sum(),
                "it averages a yes-or-no loss over all the classes": each_class.mean(),
                "it is a value for each class; add them up": y * right,
                "it uses the likeliest class, not the true one": -np.log(pred.max()),
                "it is a squared error": np.sum((pred - y) ** 2),
                "it is half a squared error": np.sum((pred - y) ** 2) / 2,
                "it is a mean squared error": np.mean((pred - y) ** 2),
                **{f"it uses log{base}, not the natural log": right / math.log(base) for base in (2, 10)},
            }
            case = f"with probability {pred[y.argmax()]:.4g} on the true class"
            yield Finding(Kind.VALUE, f"{case}, the loss {difference(got, right)}{cause(got, suspects)}")
        return
    y, even = np.eye(n)[0], np.eye(n)[:2].mean(axis=0)
    if not (close(quietly(net.loss, y.copy(), y), 0) or close(quietly(net.loss, even, y), math.log(2), 1e-3)):
        text = "loss fails when a wrong class has probability 0; take the log of the true class's alone"
        yield Finding(Kind.OVERFLOW, text, 0.5)


def check_predict(bench: Bench) -> Iterator[Finding]:
    def answers(images: Array) -> list[Any]:
        found = []
        for i in range(EXAMPLES):
            bench.forward_on(i - 1)  # so that an answer read from an earlier pass is wrong
            found.append(_written(bench.bp.predict(images[i].copy())))
        return found

    probabilities = np.array([bench.probabilities(i) for i in range(EXAMPLES)])
    got, right = answers(bench.images), probabilities.argmax(axis=1)
    if close(got, right) or close(quietly(answers, bench.rows), right):  # `predict` may do the scaling
        return
    brightest = bench.images.reshape(EXAMPLES, -1).argmax(axis=1)
    suspects = {
        "it does not call forward, so it answers for the previous image": np.roll(right, 1),
        "it does not call forward, and gives the brightest pixel": brightest,
        "it counts the classes from 1, not 0": right + 1,
        "it gives the least likely": probabilities.argmin(axis=1),
        "it gives that class's probability, not its index": probabilities.max(axis=1),
        "it gives all the probabilities": probabilities,
    }
    i = next((i for i in range(EXAMPLES) if not close(got[i], right[i])), 0)
    how = difference(got[i], right[i]) + cause(got, suspects)
    yield Finding(Kind.VALUE, f"predict should return the likeliest class, but it {how}")


def check_predict_pct(bench: Bench) -> Iterator[Finding]:
    for i in range(3):
        bench.forward_on(i)
        right, logits = bench.probabilities(i), bench.vectors("z")[-1]
        _written(bench.bp.predict_pct(0))
        answers = [flat(quietly(bench.bp.predict_pct, j)) for j in range(len(right))]
        if answers[0].size != 1:
            yield Finding(Kind.VALUE, "predict_pct(j) should return one number: class j's probability")
            return
        got = np.array([each[0] if each.size == 1 else np.nan for each in answers])

        def gives(values: Array, got: Array = got) -> bool:
            """As a fraction or a percentage, perhaps rounded for display."""
            return any(np.nanmax(np.abs(got / scale - values)) <= 0.01 for scale in (1, 100))

        left = bench.vectors("a")[-1]  # a faulty forward may leave scores there, and has paid for that
        follows_scores = left.size == right.size and not close(left.sum(), 1) and gives(softmax(left))
        if (gives(right) or follows_scores) and not np.isnan(got).any():
            continue
        if gives(softmax(right)):
            yield Finding(Kind.TWICE, "predict_pct applies softmax to the probabilities in a[L-1]")
            return
        suspects = {
            "it is off by one, and gives class j - 1's": np.roll(right, 1),
            "it is off by one, and gives class j + 1's": np.roll(right, -1),
            "it gives the same for every j": np.full_like(got, got[0]),
            "it gives z[L-1][j], from before the softmax": usable(logits, right),
        }
        j = int(np.argmax(np.abs(got / (100 if np.nansum(got) > 50 else 1) - right)))
        why = next((f": {slip}" for slip, values in suspects.items() if gives(values)), "")
        text = f"predict_pct({j}) {'fails' if np.isnan(got[j]) else f'is {got[j]:.4g}'}"
        yield Finding(Kind.VALUE, f"{text}, but class {j}'s probability is {right[j]:.4g}{why}")
        return


def check_evaluate(bench: Bench) -> Iterator[Finding]:
    """On copies of one image, the accuracy must be zero under every label but one."""

    def scores(rows: int) -> list[Any]:
        def copies(row: Array) -> Array:
            view = np.broadcast_to(row, (rows, *row.shape))
            return view.copy() if rows == 100 else view

        labels = np.eye(bench.sizes[-1], dtype=bench.labels.dtype).reshape(-1, *bench.labels.shape[1:])
        return [bench.bp.evaluate(copies(bench.images[0]), copies(label), 3) for label in labels]

    try:
        try:
            got = scores(100)
        except IndexError:  # it may count on the full data set
            got = scores(max(bench.student.paper.rows))
    except CheckEnded:  # it gave a batch to a stand-in
        return
    except (Exception, SystemExit) as error:
        yield bench.student.crash("evaluate", error, Kind.EVALUATE, 0.5)
        return
    if all(not isinstance(score, (tuple, list, dict)) for score in got) and np.count_nonzero(got) != 1:
        yield Finding(Kind.EVALUATE, "evaluate does not give the share that predict gets right", 0.5)

"""Running a student's `sgd` on examples of our choosing."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import close, flat
from backprop.course.examiner.reference import Parameters
from backprop.course.examiner.steps import descent, shares
from backprop.course.examiner.student import EXAMPLES, Unmarkable
from backprop.course.hosting.loading import accepts, quietly
from backprop.course.rules import FULL_SIZE

TINY = 1e-7  # a rate so small that gradients stay put, and steps simply add up


class Driver:
    """Calls `sgd` again and again from the same weights, and works out where it should have led."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.net = bench.net
        self.start = bench.parameters()
        self.rows = len(self.net.trainX)
        self.epsilon = round(float(bench.rng.uniform(0.002, 0.004)), 4)
        self.summed = [False] * len(self.start)
        # With a faulty forward or backward left in place, sgd need only follow the gradients they give.
        faulty = bench.student.failed - set(bench.setup.stand_ins)
        self.trusts_backward = bool(faulty - {"loss", "predict", "predict_pct"})
        if "backward" in bench.setup.stand_ins:
            bench.stand_ins.accumulates  # noqa: B018 - found out now, before training is under way
        if hasattr(self.net, "evaluate"):
            self.net.evaluate = _on_a_few(self.net.evaluate)

    def gradient(self, parameters: Parameters, i: int) -> Parameters:
        bench = self.bench
        if not self.trusts_backward:
            return reference.gradient(parameters, bench.inputs[i], flat(bench.labels[i]), bench.activation)
        bench.set_parameters(parameters)
        bench.clear_gradients()
        bench.forward(i)
        gradient = [part.reshape(like.shape) for part, like in zip(bench.backward(i), parameters)]
        if not any(part.any() for part in gradient):
            raise Unmarkable("sgd cannot be judged, as backward gives no gradient")
        return gradient

    def train(self, rows: int, batch_size: int, epsilon: float, epochs: int) -> Parameters:
        """The weights after the student's `sgd`, from the usual start, on the examples repeated to `rows`."""
        bench, net = self.bench, self.net
        if not bench.setup.through_loader:
            chosen = np.arange(rows) % EXAMPLES
            net.trainX = (bench.pixels if bench.setup.raw_pixels else bench.images)[chosen]
            net.trainY = bench.labels[chosen]
        if rows == FULL_SIZE:
            net.testX, net.testY = net.trainX[:10000], net.trainY[:10000]
        bench.set_parameters(self.start)
        bench.clear_gradients()
        bench.student.timer.restart()
        settings = {"batch_size": batch_size, "epsilon": epsilon, "epochs": epochs}
        try:
            net.sgd(**settings) if accepts(net.sgd, **settings) else net.sgd(*settings.values())
        finally:
            bench.student.timer.restart()
        return bench.parameters()

    def follows(self, after: Parameters, batches: Sequence[Sequence[int]], tolerance: float) -> bool:
        """Whether right steps on these batches, in this order, lead to `after`."""
        self.bench.student.timer.restart()  # our own arithmetic is not the student's to pay for
        now = self.start
        for batch in batches:
            totals = [sum(parts) for parts in zip(*(self.gradient(now, i) for i in batch))]
            rates = [self.epsilon / (1 if summed else len(batch)) for summed in self.summed]
            now = [p - rate * total for p, rate, total in zip(now, rates, totals)]
        return all(close(got - p, right - p, tolerance) for got, right, p in zip(after, now, self.start))

    def uses(self, rows: int, batch_size: int, epochs: int) -> Any:
        """How many times each example's gradient goes into the weights; a right epoch gives ones."""
        moved = descent(self.start, self.train(rows, batch_size, TINY, epochs), TINY)
        moved = [m if summed else m * batch_size for m, summed in zip(moved, self.summed)]
        return shares(moved, [self.gradient(self.start, i) for i in range(rows)])


def _on_a_few(evaluate: Callable[..., Any]) -> Callable[..., Any]:
    """`evaluate` on four examples, not a thousand: quick, and no more than the training set now holds."""

    def few(value: Any) -> Any:
        if isinstance(value, numbers.Integral):
            return min(value, 4)
        return value[:4] if isinstance(value, np.ndarray) and value.ndim else value

    def call(*args: Any, **kwargs: Any) -> Any:
        # A failure here is `check_evaluate`'s to report, and may only be the fault of our small data.
        result = quietly(lambda: evaluate(*map(few, args), **{k: few(v) for k, v in kwargs.items()}))
        return 0.0 if result is None else result

    return call

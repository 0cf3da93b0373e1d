"""Judging an `sgd` that will not run on a handful of examples, or will not stop, by looking in as it goes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from backprop.course.examiner.attributes import layer
from backprop.course.examiner.driver import Driver
from backprop.course.examiner.reference import Parameters
from backprop.course.examiner.steps import descent, judge_step, shares
from backprop.course.examiner.student import EXAMPLES
from backprop.course.hosting.limits import Stuck
from backprop.course.hosting.loading import replaced
from backprop.course.marks import Finding, cost_of
from backprop.course.rules import FULL_SIZE

BATCH_SIZE = 20
STEPS_JUDGED = 3


class _SeenEnough(BaseException):
    pass


class _Run:
    """One call of `sgd`, cut short after `limit` steps: their number, the first few, and any error."""

    def __init__(self, driver: Driver, rows: int, epochs: int, limit: int) -> None:
        self.driver = driver
        self.limit = limit
        # Steps that are only counted are slow, so that the gradients never vanish.
        self.epsilon = driver.epsilon / (1 if limit == STEPS_JUDGED else 100)
        self.steps = 0
        self.path = [driver.start]
        self.error: BaseException | None = None
        self._latest = [driver.start[1].tobytes(), driver.start[-2].tobytes()]  # b[1] and the last w
        self._batches: list[list[int]] = []  # for each step judged, the copies of each example that it drew
        net = driver.net
        hooks = {
            name: self._looking(getattr(net, name)) for name in ("forward", "softmax") if hasattr(net, name)
        }
        try:
            with replaced(net, hooks), replaced(np, {"exp": self._looking_at_logits(np.exp)}):
                driver.train(rows, BATCH_SIZE, self.epsilon, epochs)
        except _SeenEnough:
            pass
        except (Exception, SystemExit, Stuck) as error:
            self.error = error
        self._look()
        call = f"sgd(batch_size={BATCH_SIZE}, epochs={epochs}) on {rows} examples"
        self.call = f"{call} {driver.bench.student.describe(self.error)}" if self.error else call

    @property
    def wants_more_rows(self) -> bool:
        return isinstance(self.error, (IndexError, ValueError, ZeroDivisionError)) or not (
            self.steps or self.error
        )

    def _looking(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            self._look()
            if self.steps >= self.limit:
                raise _SeenEnough
            return function(*args, **kwargs)

        return call

    def _looking_at_logits(self, exp: Callable[..., Any]) -> Callable[..., Any]:
        """An `sgd` with a forward pass of its own calls none of the methods, but still takes a softmax."""
        looking, classes = self._looking(exp), self.driver.bench.sizes[-1]
        return lambda z, *args, **kwargs: (looking if classes in np.shape(z) else exp)(z, *args, **kwargs)

    def _look(self) -> None:
        bench = self.driver.bench
        now = [layer(bench.net, "b", 1).tobytes(), layer(bench.net, "w", bench.L - 1).tobytes()]
        if now != self._latest:
            self.steps, self._latest = self.steps + 1, now
            bench.student.timer.restart()  # slow is not stuck
            if self.steps <= STEPS_JUDGED:
                self.path.append(bench.parameters())

    def judge_steps(self) -> list[Finding]:
        if not self.steps:
            return [Finding(self.call if self.error else f"{self.call} left the weights as they were")]
        findings = self._judge(*self.path[:2])
        for number, pair in enumerate(zip(self.path[1:], self.path[2:]), start=2):
            if not cost_of(findings) and cost_of(self._judge(*pair)):
                text = (
                    f"the first step is right, but step {number} is not: are the sums reset for each batch?"
                )
                findings.append(Finding(text, 1))
        if not cost_of(findings) and len(self._batches) == STEPS_JUDGED:
            # A fair shuffle does either of these less than once in a million runs.
            if all(batch == self._batches[0] for batch in self._batches):
                findings.append(Finding("every step uses the same batch: move on through the data", 1))
            elif np.ptp(self._batches) <= 1:
                findings.append(Finding("the examples are taken in order: reshuffle in each epoch", 0.5))
        return findings

    def _judge(self, before: Parameters, after: Parameters) -> list[Finding]:
        """We do not know which examples the batch drew, so we first read that from the step."""
        moved = descent(before, after, self.epsilon)
        gradients = [self.driver.gradient(before, i) for i in range(EXAMPLES)]
        c = np.abs(shares(moved, gradients))
        counts = np.round(BATCH_SIZE * c / (c.sum() or 1)).astype(int)
        if counts.sum() != BATCH_SIZE or counts.max() == BATCH_SIZE:  # no batch fits, so take a typical one
            counts = np.bincount(np.arange(BATCH_SIZE) % EXAMPLES)
        self._batches.append(counts.tolist())
        batch = [gradient for gradient, count in zip(gradients, counts) for _ in range(count)]
        return judge_step(moved, batch, self.epsilon, None).findings


def watch(driver: Driver) -> list[Finding]:
    """Judge the first steps of a long run; if they are right, count the steps of a whole one."""
    for rows, epochs in ((driver.rows, 2), (FULL_SIZE, 1)):
        expected = epochs * (rows // BATCH_SIZE)
        run = _Run(driver, rows, epochs, STEPS_JUDGED)
        findings = run.judge_steps()
        if not cost_of(findings) and driver.bench.setup.shape is None:
            run = _Run(driver, rows, epochs, expected + epochs + 1)
            if run.error:
                findings.append(Finding(run.call, 1))
            elif run.steps == run.limit:
                findings.append(Finding(f"{run.call} went on past {expected} steps: it ignores epochs", 1))
            elif run.steps < 0.6 * expected:  # some hold part of the data back for validation
                text = f"{run.call} made {run.steps} steps, not {expected}: it ignores epochs or batch_size"
                findings.append(Finding(text, 1))
        if driver.bench.setup.through_loader or not run.wants_more_rows:
            break
    return findings

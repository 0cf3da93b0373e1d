"""The check of `sgd`, by what it does to the weights when it is given a handful of examples."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from backprop.course.examiner.attributes import layer
from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import TOLERANCE, close
from backprop.course.examiner.driver import Driver
from backprop.course.examiner.functions import check_evaluate
from backprop.course.examiner.steps import descent, judge_step
from backprop.course.examiner.student import Unmarkable
from backprop.course.examiner.watching import watch
from backprop.course.hosting.limits import Stuck
from backprop.course.marks import Finding, cost_of


def check_sgd(bench: Bench) -> list[Finding]:
    has_evaluate = bench.setup.shape is None and hasattr(bench.net, "evaluate")
    about_evaluate = list(check_evaluate(bench)) if has_evaluate else []
    return _training(Driver(bench)) + about_evaluate


def _training(driver: Driver) -> list[Finding]:
    if driver.bench.setup.through_loader:
        return watch(driver)
    try:
        findings = _one_batch(driver)
        if not cost_of(findings):
            if driver.bench.setup.shape is not None:  # the rest does not depend on the shape
                return findings
            return findings + (list(_batches(driver)) or [*_epochs(driver), *_shuffling(driver)])
    except NotImplementedError:
        raise
    except (Exception, SystemExit, Stuck):
        # It may only need more data, as with `N = 60000` or a progress line every tenth of an epoch.
        return watch(driver)
    # Each step may be right after all, and there are just too many of them.
    watched = watch(driver)
    return watched if 0 < cost_of(watched) < cost_of(findings) else findings


def _one_batch(driver: Driver) -> list[Finding]:
    size, bench = 7, driver.bench
    moved = descent(driver.start, driver.train(size, size, driver.epsilon, 1), driver.epsilon)
    if not any(part.any() for part in moved):
        raise Unmarkable("the weights did not move")
    # The output's delta is negative only at the label, which tells us the latest backward's example.
    delta = layer(bench.net, "delta", bench.L - 1).ravel()
    last = next((i for i in range(size) if delta.any() and bench.labels[i].argmax() == delta.argmin()), None)
    batch = [driver.gradient(driver.start, i) for i in range(size)]
    findings, driver.summed = judge_step(moved, batch, driver.epsilon, last)
    return findings


def _batches(driver: Driver) -> Iterator[Finding]:
    after = driver.train(6, 3, driver.epsilon, 1)
    if not any(driver.follows(after, order, TOLERANCE) for order in _orders(6)):
        uses = driver.uses(6, 3, 1)
        if close(np.sort(uses), [1, 1, 1, 2, 2, 2], 0.01):
            why = "the first batch is added again in the second: reset the sums for each batch"
        elif close(uses, np.ones(6), 0.01):
            why = "the weights should move after each batch, before the next one's gradients are found"
        else:
            counts = (uses.round(2) + 0).tolist()
            why = f"the examples' gradients counted {counts} times, where each should count once"
        yield Finding(f"one batch is right, but an epoch of 6 examples in batches of 3 is not: {why}", 1)


def _epochs(driver: Driver) -> Iterator[Finding]:
    passes = float(driver.uses(6, 3, 3).mean())
    if not close(passes, 3, 0.005):
        text = f"sgd(epochs=3) moved the weights as far as {passes:.3g} passes over the data would"
        if 1 < passes < 3 and not close(passes, round(passes), 0.005):
            yield Finding(f"{text}: the rate decays, where the handout keeps it fixed", 0)
        else:
            yield Finding(f"{text}: it should make exactly `epochs` passes, at the same rate", 1)


def _shuffling(driver: Driver) -> Iterator[Finding]:
    epochs = 9  # a fair shuffle repeats one of the 6 orders throughout once in 1.7 million runs
    after = driver.train(4, 2, driver.epsilon, epochs)
    if any(driver.follows(after, order * epochs, 1e-8) for order in _orders(4)):
        yield Finding(f"all {epochs} epochs took the batches in the same order: reshuffle in each", 0.5)


def _orders(rows: int) -> Iterator[list[Sequence[int]]]:
    """Every way to deal the examples into a first and a second batch."""
    for first in itertools.combinations(range(rows), rows // 2):
        yield [first, [i for i in range(rows) if i not in first]]

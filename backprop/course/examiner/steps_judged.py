"""Judging a recorded run of `sgd`: its first step, its length, and the batches that made its steps."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.comparing import close, quietly
from backprop.course.examiner.step import ONE_EXAMPLE, SLIP, WRONG_STEP, Step, fit
from backprop.course.examiner.steps_recorded import Plan, Recording
from backprop.course.examiner.student import EXAMPLES
from backprop.course.marks import Finding, Kind, cost_of, remark, undecided
from backprop.engine.arrays import Array
from backprop.graded.adapter import Parameters

LEAST_SHARE = 0.6  # of a long run's steps: some hold part of the data back for validation

_SAME_ORDER = Finding(Kind.SHUFFLE, "every epoch took the same batches in turn: reshuffle in each", 0.5)

type Gradient = Callable[[Parameters, int], Parameters]  # of example i, at these parameters


def judge(run: Recording) -> Iterator[Finding]:
    plan, student = run.plan, run.bench.student
    if not run.steps:
        text = f"{plan} left the weights as they were; update w and b after each batch"
        yield student.crash("sgd", run.error) if run.error else Finding(Kind.STEP, text)
        return
    gradient, first, findings = _first_step(run)
    if (
        findings
        and first.batch(1) is not None
        and plan.steps < run.steps
        and 0 < run.backward_calls <= run.steps + 1
    ):
        text = "the weights move after every example; add up a whole batch's gradients, then take one step"
        yield Finding(Kind.STEP, text, WRONG_STEP)
        return
    yield from findings
    if run.bench.setup.shape is not None or (cost_of(findings) and run.error):
        return
    fewest = plan.steps * (1 if plan.rows == EXAMPLES else LEAST_SHARE)
    if run.error and run.steps < plan.steps:
        yield student.crash("sgd", run.error, cost=SLIP)
    elif run.error:
        finding = student.crash("after its last step, sgd", run.error, cost=0.5)
        may_be_ours = finding.kind is Kind.CRASH and isinstance(run.error, (LookupError, ValueError, OSError))
        yield (
            undecided(f"{finding.text}. It may only need a longer run, or its own files")
            if may_be_ours
            else finding
        )
    elif plan.limit > plan.steps and not fewest <= run.steps < plan.limit:
        made = f"made {run.steps} steps, not" if run.steps < plan.limit else "went on past step"
        text = f"{plan} {made} {plan.steps}: it should take a step for each batch, in each of `epochs` passes"
        yield Finding(Kind.EPOCHS, text, SLIP)
        return
    if not cost_of(findings):
        yield from _later_steps(run, gradient, first)
    elif run.order[:EXAMPLES] * plan.epochs == run.order and len({*run.order}) == EXAMPLES < len(run.order):
        yield _SAME_ORDER


def _step(run: Recording, number: int, gradient: Gradient) -> Step:
    run.bench.student.timer.restart()  # our own arithmetic is not the student's to pay for
    before, after = run.path[number - 1 : number + 1]
    return Step(before, after, run.epsilon, [gradient(before, i) for i in range(EXAMPLES)])


def _first_step(run: Recording) -> tuple[Gradient, Step, list[Finding]]:
    """The gradients that best explain the first step, that step, and what is wrong with it."""
    bench, labels = run.bench, run.bench.labels.reshape(EXAMPLES, -1)

    def right(inputs: Array, labels: Array, parameters: Parameters, i: int) -> Parameters:
        return reference.gradient(parameters, inputs[i], labels[i], bench.activation)

    def own(parameters: Parameters, i: int) -> Parameters:
        bench.set_parameters(parameters)
        bench.forward_on(i)
        return bench.gradient(bench.images[i], bench.labels[i])

    def on_test(arrays: str) -> Finding:
        return Finding(
            Kind.TESTSET,
            f"sgd trains on {arrays}; use trainX and trainY, and keep the test set for scoring",
            WRONG_STEP,
        )

    centred, next_class = np.array([reference.centred(row) for row in bench.rows]), np.roll(labels, 1, axis=1)
    text = "the labels are divided by 255 along with the pixels; a label must stay a row of 0s and one 1"
    candidates: list[tuple[Gradient, list[Finding]]] = [
        (partial(right, bench.inputs, labels), []),
        (own, []),  # with a faulty forward or backward in place, sgd need only follow what they give
        (partial(right, centred, labels), []),
        (partial(right, bench.inputs[:, ::-1], next_class), [on_test("testX and testY")]),
        (partial(right, bench.inputs[:, ::-1], labels), [on_test("testX")]),
        (partial(right, bench.inputs, next_class), [on_test("testY")]),
        (partial(right, bench.inputs, labels / 255), [Finding(Kind.SCALING, text, SLIP)]),
    ]
    readings = []
    for gradient, faults in candidates:
        step = quietly(_step, run, 1, gradient) if gradient is own else _step(run, 1, gradient)
        if step:
            readings.append((gradient, step, faults + step.findings(run.plan.batch_size)))
            if not cost_of(readings[-1][2]):
                break
    gradient, step, findings = min(
        readings, key=lambda reading: (reading[1].shares is None, cost_of(reading[2]))
    )
    if cost_of(findings) and (slips := _slips_of_a_batch(run, readings[0][1])):
        findings = slips
    if (
        findings
        and findings[-1].kind is Kind.LAST
        and step.shares is not None
        and len(run.order) >= run.plan.batch_size
    ):
        last = np.frombuffer(run.order[run.plan.batch_size - 1])
        if abs(np.corrcoef(last, bench.inputs[np.abs(step.shares).argmax()])[0, 1]) > 0.999:
            findings[-1] = replace(
                findings[-1], text=findings[-1].text.replace(ONE_EXAMPLE, "the last example's")
            )
    return gradient, step, findings


def _slips_of_a_batch(run: Recording, step: Step) -> list[Finding]:
    """The fewest slips that, put into the equations, give this very step. Empty if none do."""
    bench, size, moved = run.bench, run.plan.batch_size, step.moved[0]
    if not moved.size or not np.isfinite(moved).all():
        return []
    uncentred = "sgd's own pass leaves the - 0.5 out of a[0], so it trains on other inputs than forward gives"
    for inputs, known in ((bench.inputs, ()), (bench.inputs + 0.5, (uncentred,))):
        # dw[1] = delta^T a[0], so its rows are mixes of just the inputs that were in the batch.
        shares = np.abs(np.linalg.lstsq(inputs.T, moved.T)[0]).sum(axis=1)
        counts = step.batch(size)
        rows = (
            np.argsort(-shares)[:size] if counts is None else np.arange(EXAMPLES).repeat(counts.astype(int))
        )
        x, y = inputs[rows], bench.labels.reshape(EXAMPLES, -1)[rows]
        every = reference.ONE_SUM, reference.ONE_MEAN, reference.MOVED_FIRST
        for slips in (each for count in range(4) for each in itertools.combinations(every, count)):
            for times, by_row in itertools.product((1, size), (True, False)) if slips or known else ():
                parts = reference.batch_gradient(
                    step.before, x, y, bench.activation, run.epsilon * times, slips, by_row
                )
                if all(close(got, times * part, 1e-5) for got, part in zip(step.moved, parts, strict=True)):
                    found = [
                        Finding(Kind.STEP, f"on a whole batch, {slip}", SLIP * (n < 2))
                        for n, slip in enumerate((*known, *slips))
                    ]
                    return found + [
                        Finding(Kind.MEAN, "the batch's gradients are summed, not averaged", SLIP)
                    ] * (times > 1)
    return []


def _later_steps(run: Recording, gradient: Gradient, first: Step) -> Iterator[Finding]:
    previous, batches = first, [first.batch(run.plan.batch_size)]
    for number in range(2, len(run.path)):
        step = _step(run, number, gradient)
        batches.append(step.batch(run.plan.batch_size))
        if batches[-1] is None:
            but = f"the first step is right, but step {number}"
            shares = fit(step.moved[0], np.array([*step.gradients[0], previous.moved[0]]))
            if shares is None:
                yield Finding(Kind.STEP, f"{but} is not one batch's gradient at the present weights", SLIP)
            elif 0.4 < shares[-1] < 0.995:
                yield remark(f"sgd has a momentum of {shares[-1]:.2g}, where the handout has none")
            else:
                yield Finding(
                    Kind.RESET, f"{but} still holds the one before: reset the sums for each batch", SLIP
                )
            return
        previous = step
    if first.shares is None or previous.shares is None:
        return
    if not close(previous.shares.sum(), first.shares.sum(), 0.005):
        yield remark("the learning rate changes as it trains, where the handout keeps it fixed")
    yield from _order(run.plan, np.array(batches))


def _order(plan: Plan, batches: Array) -> Iterator[Finding]:
    """`batches[step, i]` counts example i. A fair shuffle draws a finding once in a million runs at most."""
    if len(batches) == plan.steps:
        epochs = batches.reshape(plan.epochs, -1, EXAMPLES)
        if uneven := [uses.astype(int).tolist() for uses in epochs.sum(axis=1) if (uses != 1).any()]:
            why = "go through a permutation of the rows, batch by batch, without replacement"
            text = f"in one epoch the examples counted {uneven[0]} times, not once each: {why}"
            yield Finding(Kind.BATCHES, text, SLIP)
        elif (epochs == epochs[0]).all():
            yield _SAME_ORDER
    elif len(batches) > 2 and plan.rows > EXAMPLES:
        if np.ptp(batches) == 0:
            yield Finding(Kind.SHUFFLE, "the examples are taken in order: reshuffle in each epoch", 0.5)
        elif (batches == batches[0]).all():
            yield Finding(Kind.BATCHES, "every step uses the same batch: move on through the data", SLIP)

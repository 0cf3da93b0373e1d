"""The check of `sgd`: record its steps, read from each which examples made it, and check those batches.

It is tried on twelve rows first. If it needs more, as with `N = 60000`, it gets a longer run.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import RAW_SPREAD, Bench
from backprop.course.examiner.comparing import close, flat, quietly
from backprop.course.examiner.crashes import crash_finding
from backprop.course.examiner.recording import Plan, Recording
from backprop.course.examiner.reference import Parameters
from backprop.course.examiner.small_parts import check_evaluate
from backprop.course.examiner.steps import SLIP, WRONG_STEP, Step, fit
from backprop.course.examiner.student import EXAMPLES, SMALL_SIZE
from backprop.course.hosting.limits import OutOfTime
from backprop.course.marks import Finding, Kind, cost_of, remark, undecided
from backprop.course.rules import ATTRIBUTES, FULL_SIZE
from backprop.engine.arrays import Array

EPSILON = 0.0037  # nobody's default
SHORT = Plan(EXAMPLES, batch_size=3, epochs=3, kept=12, limit=13)
LONG = Plan(SMALL_SIZE, batch_size=24, epochs=2, kept=3, limit=103)
FULL = Plan(FULL_SIZE, batch_size=24, epochs=2, kept=3, limit=3)
FASTER = (
    "sgd works on one example at a time, which is right. Passing a whole batch through forward and backward "
    "as one matrix is many times faster, and task 6 needs a lot of training"
)

Gradient = Callable[[Parameters, int], Parameters]  # of example i, at these parameters


def check_sgd(bench: Bench) -> Iterator[Finding]:
    student, is_first_try = bench.student, bench.setup.shape is None
    run, findings = _train(bench, SHORT)
    if _is_inconclusive(run, findings):
        run, findings = _train(bench, LONG)
        if _is_inconclusive(run, findings) and _may_need_all_rows(run):
            run, findings = _train(bench, FULL)
    if cost_of(findings) >= WRONG_STEP and "backward" in bench.setup.stand_ins and (shared := _shared(bench)):
        findings = [
            undecided(f"sgd could not be judged: it relies on the faulty backward for self.{shared[0]}")
        ]
    yield from findings
    if is_first_try:
        for node in student.overwritten[:1] if run.steps else ():
            text = f"sgd overwrites its own argument at line {node.lineno}, {ast.unparse(node)}"
            yield Finding(Kind.ARGUMENTS, f"{text}; make that the default instead", SLIP)
        if hasattr(bench.net, "evaluate"):
            yield from check_evaluate(bench)
        if not cost_of(findings) and run.steps and run.backward_calls >= run.steps * run.plan.batch_size:
            yield remark(FASTER)


def _is_inconclusive(run: Recording, findings: list[Finding]) -> bool:
    """Whether what went wrong may only be that our data set was too small for it."""
    if run.steps:
        return any(finding.kind in (Kind.EPOCHS, Kind.CRASH) for finding in findings)
    return not isinstance(run.error, (OutOfTime, MemoryError, SyntaxError, NotImplementedError))


def _may_need_all_rows(run: Recording) -> bool:
    constants = (
        node.value
        for node in ast.walk(run.bench.student.solution.source.tree)
        if isinstance(node, ast.Constant)
    )
    names_a_size = any(isinstance(value, int) and 10000 <= value <= FULL_SIZE for value in constants)
    ran_out = isinstance(run.error, (IndexError, ValueError)) or not (run.error or run.backward_calls)
    spoilt = not np.isfinite(flat(run.bench.parameters()[-1])).all()  # as by the mean of an empty batch
    return isinstance(run.error, ZeroDivisionError) or (names_a_size and (ran_out or spoilt))


def _shared(bench: Bench) -> list[str]:
    """The student's own attributes that both `backward` and `sgd` use, and a stand-in knows nothing of."""
    used = {
        function.name: {node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute)}
        for function in bench.student.solution.source.functions()
    }
    return sorted(used.get("backward", set()) & used.get("sgd", set()) & vars(bench.net).keys() - ATTRIBUTES)


def _train(template: Bench, plan: Plan) -> tuple[Recording, list[Finding]]:
    """Run `sgd` on a new network; and again, with weights to suit, if it does its own scaling."""
    student, setup = template.student, template.setup
    if plan is LONG and len(template.net.trainX) > 2 * SMALL_SIZE:  # it may train on its own copy of them all
        plan = FULL
    if setup.shape is not None:  # only the first step depends on the shape
        plan = replace(plan, kept=1, limit=1)
    run = Recording(Bench(student, setup), plan, EPSILON)
    if seen := list(run.inputs.values()):
        if setup.shape is None and setup.as_main:
            student.training_range = float(np.min(seen)), float(np.max(seen))
        if not close(_as_training_sees(run.bench, seen), run.bench.inputs):
            bench = Bench(student, setup)
            bench.inputs = _as_training_sees(bench, seen)
            bench.randomise(bench.inputs)
            is_raw = bench.inputs.std() > RAW_SPREAD
            bench.images = bench.rows if is_raw else bench.images
            run = Recording(bench, plan, EPSILON / 255**2 if is_raw else EPSILON)
    return run, list(_judge(run))


def _as_training_sees(bench: Bench, seen: list[Array]) -> Array:
    """Each example's a[0]: the one among `seen` that looks like it, or else one scaled as those are."""
    if not np.isfinite(seen).all():
        return bench.inputs
    examples = np.corrcoef(seen, bench.inputs)[: len(seen), len(seen) :].argmax(axis=1)
    scale, offset = np.polyfit(bench.inputs[examples[0]], seen[0], 1)
    inputs: Array = scale * bench.inputs + offset
    inputs[examples] = seen
    return inputs


def _judge(run: Recording) -> Iterator[Finding]:
    plan, student = run.plan, run.bench.student
    if not run.steps:
        if run.error:
            yield crash_finding(student, "sgd", run.error)
        else:
            yield Finding(Kind.STEP, f"{plan} left the weights as they were; update w and b after each batch")
        return
    gradient, findings = _explanation(run)
    steps = [_step(run, 0, gradient)]
    if run.steps > plan.kept and run.backward_calls <= run.steps + 1 and steps[0].batch(1) is not None:
        text = "the weights move after every example; add up a whole batch's gradients, then take one step"
        yield Finding(Kind.STEP, text, WRONG_STEP)
        return
    findings += steps[0].findings(plan.batch_size)
    yield from findings
    if cost_of(findings) or run.bench.setup.shape is not None:
        return
    steps += [_step(run, number, gradient) for number in range(1, len(run.path) - 1)]
    if run.error:
        finished = run.steps >= plan.steps
        yield crash_finding(
            student,
            "after its last step, sgd" if finished else "sgd",
            run.error,
            cost=0.5 if finished else SLIP,
        )
    if plan.limit > plan.steps and not run.error and not _has_right_length(run):
        count = (
            f"went on past {plan.steps} steps"
            if run.steps >= plan.limit
            else f"made {run.steps} steps, not {plan.steps}"
        )
        yield Finding(
            Kind.EPOCHS, f"{plan} {count}: it should make `epochs` passes over all the batches", SLIP
        )
    else:
        yield from _later_steps(run, steps)


def _has_right_length(run: Recording) -> bool:
    least = 1 if run.plan.rows == EXAMPLES else 0.6  # some hold part of the data back for validation
    return least * run.plan.steps <= run.steps < run.plan.limit


def _step(run: Recording, number: int, gradient: Gradient) -> Step:
    run.bench.student.timer.restart()  # our own arithmetic is not the student's to pay for
    before, after = run.path[number : number + 2]
    return Step(before, after, run.epsilon, [gradient(before, i) for i in range(EXAMPLES)])


def _explanation(run: Recording) -> tuple[Gradient, list[Finding]]:
    """The gradients that the first step is made of, if any are, and what is wrong with using those."""
    bench, labels = run.bench, run.bench.labels.reshape(EXAMPLES, -1)

    def right(inputs: Array, labels: Array, parameters: Parameters, i: int) -> Parameters:
        return reference.gradient(parameters, inputs[i], labels[i], bench.activation)

    def own(parameters: Parameters, i: int) -> Parameters:
        bench.set_parameters(parameters)
        return [part.reshape(like.shape) for part, like in zip(bench.gradient(i), parameters)]

    text = (
        "the labels are divided by 255 along with the pixels; a label must stay a one-hot row of 0s and a 1"
    )
    candidates: list[tuple[Gradient, list[Finding]]] = [
        (partial(right, bench.inputs, labels), []),
        (own, []),  # with a faulty forward or backward in place, sgd need only follow what they give
        (partial(right, np.array(list(map(reference.centred, bench.rows))), labels), []),
        (partial(right, bench.inputs, labels / 255), [Finding(Kind.SCALING, text, SLIP)]),
    ]
    steps = (quietly(_step, run, 0, gradient) for gradient, _ in candidates)
    fits: list[tuple[float, int]] = []
    for number, step in enumerate(steps):
        if step and step.shares is not None:
            fits.append((cost_of(step.findings(run.plan.batch_size)), number))
            if not fits[-1][0]:
                break
    return candidates[min(fits, default=(0, 0))[1]]


def _later_steps(run: Recording, steps: list[Step]) -> Iterator[Finding]:
    plan, batches = run.plan, []
    for number, (previous, step) in enumerate(zip([steps[0], *steps], steps), start=1):
        batches.append(step.batch(plan.batch_size))
        if batches[-1] is not None:
            continue
        if fit(step.moved[0], np.array([*step.gradients[0], previous.moved[0]])) is not None:
            text = f"step {number} still holds the batch before it: reset the sums for each batch"
            yield Finding(Kind.RESET, f"the first step is right, but {text}", SLIP)
        else:
            text = f"step {number} is not made of one batch's gradients at the present weights"
            yield Finding(Kind.STEP, f"the first step is right, but {text}", SLIP)
        return
    counts = np.array(batches)
    lengths = [step.shares.sum() for step in steps if step.shares is not None]
    if not close(lengths[-1], lengths[0], 0.005):
        yield remark("the learning rate changes as it trains, where the handout keeps it fixed")
    if len(steps) == plan.steps:
        epochs = counts.reshape(plan.epochs, -1, EXAMPLES)
        for uses in [uses for uses in epochs.sum(axis=1) if (uses != 1).any()][:1]:
            why = "go through a permutation of the rows, batch by batch, without replacement"
            if (np.sort(counts) == np.sort(counts[0])).all() and counts.max() > 1:
                why = (
                    "is your total the very list that backward overwrites? Start it from new arrays of zeros"
                )
            text = f"in one epoch the examples counted {uses.astype(int).tolist()} times, not once each"
            yield Finding(Kind.BATCHES, f"{text}: {why}", SLIP)
            return
        if (epochs == epochs[0]).all():
            yield Finding(
                Kind.SHUFFLE, "every epoch took the batches in the same order: reshuffle in each", 0.5
            )
    elif (
        len(steps) > 2 and plan.rows > EXAMPLES
    ):  # a fair shuffle does either less than once in a million runs
        if np.ptp(counts) == 0:
            yield Finding(Kind.SHUFFLE, "the examples are taken in order: reshuffle in each epoch", 0.5)
        elif (counts == counts[0]).all():
            yield Finding(Kind.BATCHES, "every step uses the same batch: move on through the data", SLIP)

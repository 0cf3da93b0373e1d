"""The check of `sgd`: record its steps, read from each which examples made it, and check those batches.

It is tried on twelve rows first. If it needs more, as with `N = 60000`, it gets a longer run.
"""

import ast
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.bench import RAW_SPREAD, Bench
from backprop.course.examiner.comparing import close, flat, quietly
from backprop.course.examiner.small_parts import check_evaluate
from backprop.course.examiner.step import ONE_EXAMPLE, SLIP, WRONG_STEP, Step, fit
from backprop.course.examiner.steps_recorded import Plan, Recording
from backprop.course.examiner.student import EXAMPLES, SMALL_SIZE
from backprop.course.hosting.limits import OutOfTime
from backprop.course.hosting.solution import accepts
from backprop.course.marks import Finding, Kind, cost_of, remark, undecided
from backprop.course.rules import ATTRIBUTES
from backprop.engine.arrays import Array
from backprop.errors import signature
from backprop.graded.adapter import Parameters

EPSILON = 0.0037  # nobody's default
SHORT = Plan(EXAMPLES, batch_size=3, epochs=3, kept=12, limit=13)
LONG = Plan(SMALL_SIZE, batch_size=24, epochs=2, kept=3, limit=103)
FASTER = "one example at a time is right, but whole batches train many times faster, which helps in task 6"
LEAST_SHARE = 0.6  # of a long run's steps: some hold part of the data back for validation

_OTHER_CENTRE = Finding(Kind.STEP, "sgd trains on x - 0.5, but forward puts other values in a[0]", SLIP)
_SAME_ORDER = Finding(Kind.SHUFFLE, "every epoch took the same batches in turn: reshuffle in each", 0.5)

type Gradient = Callable[[Parameters, int], Parameters]  # of example i, at these parameters


def check_sgd(bench: Bench) -> Iterator[Finding]:
    if not accepts(bench.bp.sgd, 1, 1, 1) and len(signature(bench.bp.sgd).parameters) < 3:
        text = "sgd does not take batch_size, epsilon and epochs, so its steps could not be checked"
        yield Finding(Kind.NAMES, text, SLIP, for_review=True)
        return
    student, full = bench.student, Plan(bench.student.paper.rows[0], 24, 2, kept=3, limit=3)
    run, findings = _train(bench, SHORT)
    if _is_inconclusive(run, findings) or "batch_size" in student.overwritten:
        run, findings = _train(bench, full if student.has_all_rows else LONG)  # it may have its own copy
        if _is_inconclusive(run, findings) and _may_need_all_rows(run):
            run, findings = _train(bench, full)
    if cost_of(findings) >= WRONG_STEP and (shared := _shared_with_stand_in(bench)):
        findings = [undecided(f"sgd could not be judged: it needs self.{shared} from the faulty backward")]
    yield from findings
    if bench.setup.shape is not None:
        return
    for name, (value, line) in list(student.overwritten.items() if run.steps else ())[:1]:
        text = f"sgd overwrites its own argument at {student.solution.source.place(line)}, {name} = {value}"
        yield Finding(Kind.ARGUMENTS, f"{text}; make that the default instead", SLIP)
    if hasattr(bench.bp, "evaluate"):
        yield from check_evaluate(bench)
    if not cost_of(findings) and run.backward_calls >= run.steps * run.plan.batch_size > 0:
        yield remark(FASTER)


def _is_inconclusive(run: Recording, findings: list[Finding]) -> bool:
    """Whether what went wrong may only be that our data set was too small for it."""
    if run.steps:
        return any(finding.kind in (Kind.EPOCHS, Kind.CRASH) for finding in findings)
    if run.error:
        return not isinstance(run.error, (OutOfTime, MemoryError, SyntaxError, NotImplementedError))
    return not run.backward_calls


def _may_need_all_rows(run: Recording) -> bool:
    nodes = ast.walk(run.bench.student.solution.source.tree)
    numbers = [node.value for node in nodes if isinstance(node, ast.Constant) and type(node.value) is int]
    rows = run.bench.student.paper.rows
    names_a_size = any(min(rows) <= number <= max(rows) for number in numbers)
    ran_out = isinstance(run.error, (IndexError, ValueError)) or not (run.error or run.steps)
    took_an_empty_batch = not np.isfinite(run.bench.parameters()[-1]).all()
    return isinstance(run.error, ZeroDivisionError) or (names_a_size and (ran_out or took_an_empty_batch))


def _shared_with_stand_in(bench: Bench) -> str | None:
    """An attribute of the student's own that `sgd` and `backward` both use, if a stand-in took its place."""
    if "backward" not in bench.setup.stand_ins:
        return None
    shared = bench.student.attributes_in("backward") & bench.student.attributes_in("sgd") - ATTRIBUTES
    return min(shared - {*dir(np), *dir(np.ndarray), *dir(list)}, default=None)


def _train(template: Bench, plan: Plan) -> tuple[Recording, list[Finding]]:
    """Run `sgd` on a new network; and again, with weights to suit, if it does its own scaling."""
    student, setup = template.student, template.setup
    own = {name: value for name, (value, _) in student.overwritten.items()}  # what it trains with instead
    epsilon = own.pop("epsilon", EPSILON)
    plan = replace(plan, **own)
    if setup.shape is not None:  # only the first step depends on the shape
        plan = replace(plan, kept=1, limit=min(plan.limit, 4))
    run = Recording(Bench(student, setup), plan, epsilon)
    seen = np.array(list(run.inputs.values()))
    if seen.size and np.isfinite(seen).all() and seen.std(axis=1).all():
        if setup.shape is None and setup.as_main:
            student.training_range = float(seen.min()), float(seen.max())
        if not close(_as_training_sees(run.bench, seen), run.bench.inputs):
            bench = Bench(student, setup)
            bench.inputs = _as_training_sees(bench, seen)
            bench.randomise()
            is_raw = bench.inputs.std() > RAW_SPREAD
            bench.images = bench.rows if is_raw else bench.images
            run = Recording(bench, plan, epsilon / 255**2 if is_raw and epsilon == EPSILON else epsilon)
    return run, list(judge(run))


def _as_training_sees(bench: Bench, seen: Array) -> Array:
    """Each example's a[0]: the one among `seen` that looks like it, or else one scaled as those are."""
    both_ways = np.corrcoef(seen, np.vstack([bench.inputs, bench.inputs[:, ::-1]]))[: len(seen), len(seen) :]
    is_turned, examples = np.divmod(both_ways.argmax(axis=1), EXAMPLES)  # a test image is upside down
    seen = np.where(is_turned[:, None], seen[:, ::-1], seen)
    scale, offset = np.polyfit(bench.inputs[examples[0]], seen[0], 1)
    inputs: Array = scale * bench.inputs + offset
    inputs[examples] = seen
    return inputs


def judge(run: Recording) -> Iterator[Finding]:
    plan, student = run.plan, run.bench.student
    if not run.steps:
        text = f"{plan} left the weights as they were; update w and b after each batch"
        yield student.crash("sgd", run.error) if run.error else Finding(Kind.STEP, text)
        return
    gradient, first, findings = _first_step(run)
    student.has_stepped = True
    last = quietly(_step, run, len(run.path) - 1, gradient) if findings else None
    # A rate that falls may have begun to. A wrong divisor leaves a third of the step, or less.
    if last and 0.4 < first.length < 1 and 0 < last.length < 0.995 * first.length:
        student.first_rate *= first.length
        gradient, first, findings = _first_step(run)
    steps_after_each = plan.steps < run.steps and 0 < run.backward_calls <= run.steps + 1
    if findings and steps_after_each and first.batch(1) is not None:
        text = "the weights move after every example; add up a whole batch's gradients, then take one step"
        yield from (Finding(Kind.STEP, text, WRONG_STEP), *_order_seen(run))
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
        doubt = f"{finding.text}. It may only need a longer run, or its own files"
        yield undecided(doubt) if may_be_ours else finding
    elif plan.limit > plan.steps and not fewest <= run.steps < plan.limit:
        made = f"made {run.steps} steps, not" if run.steps < plan.limit else "went on past step"
        text = f"{plan} {made} {plan.steps}: it should take a step for each batch, in each of `epochs` passes"
        yield Finding(Kind.EPOCHS, text, SLIP)
        return
    later = [] if cost_of(findings) else list(_later_steps(run, gradient, first))
    yield from later
    if not any(each.kind in (Kind.BATCHES, Kind.SHUFFLE) for each in findings + later):
        yield from _order_seen(run)


def _order_seen(run: Recording) -> Iterator[Finding]:
    """Where the steps do not show their batches, the inputs that `backward` met still may.

    But not if a[0] was stale: then it seldom changes, or lags so that an epoch seems to miss one example.
    """
    plan, different = run.plan, list(dict.fromkeys(run.order))
    if len(run.order) == plan.steps * plan.batch_size and LEAST_SHARE < len(different) / EXAMPLES <= 1:
        uses = np.eye(EXAMPLES)[list(map(different.index, run.order))]
        if max(sum(~epoch.any(axis=0)) for epoch in np.split(uses, plan.epochs)) != 1:
            yield from _order(plan, uses.reshape(plan.steps, -1, EXAMPLES).sum(axis=1))


def _step(run: Recording, number: int, gradient: Gradient) -> Step:
    run.bench.student.timer.restart()  # our own arithmetic is not the student's to pay for
    before, after = run.path[number - 1 : number + 1]
    rate = run.epsilon * run.bench.student.first_rate
    return Step(before, after, rate, [gradient(before, i) for i in range(EXAMPLES)])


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
        text = f"sgd trains on {arrays}; use trainX and trainY, and keep the test set for scoring"
        return Finding(Kind.TESTSET, text, WRONG_STEP)

    centred, next_class = np.array([reference.centred(row) for row in bench.rows]), np.roll(labels, 1, axis=1)
    offsets, data = bench.inputs - centred, flat(bench.bp.trainX[0])  # sgd may have centred the data itself
    is_off_centre = np.ptp(offsets) < 1e-3 < abs(offsets.mean()) and data.min() >= 0
    text = "the labels are divided by 255 along with the pixels; a label must stay a row of 0s and one 1"
    candidates: list[tuple[Gradient, list[Finding]]] = [
        (partial(right, bench.inputs, labels), []),
        (own, []),  # with a faulty forward or backward in place, sgd need only follow what they give
        (partial(right, centred, labels), [_OTHER_CENTRE] if is_off_centre else []),
        (partial(right, bench.inputs[:, ::-1], next_class), [on_test("testX and testY")]),
        (partial(right, bench.inputs[:, ::-1], labels), [on_test("testX")]),
        (partial(right, bench.inputs, next_class), [on_test("testY")]),
        (partial(right, bench.inputs, labels / 255), [Finding(Kind.SCALING, text, SLIP)]),
    ]
    readings = []
    for gradient, faults in candidates:
        step = quietly(_step, run, 1, gradient) if gradient is own else _step(run, 1, gradient)
        if step:
            found = step.findings(run.plan.batch_size)
            left = WRONG_STEP - cost_of(found)  # faults that we can name cost no more than one that we cannot
            readings.append((gradient, step, [replace(f, cost=min(f.cost, left)) for f in faults] + found))
            if not cost_of(readings[-1][2]):
                break
    gradient, step, findings = min(readings, key=lambda each: (each[1].shares is None, cost_of(each[2])))
    if cost_of(findings) and (slips := _slips_of_a_batch(run, readings[0][1])):
        findings = slips
    batch = run.order[: run.plan.batch_size]
    if findings and step.shares is not None and len(batch) == run.plan.batch_size:
        used = bench.inputs[np.abs(step.shares).argmax()]
        if abs(np.corrcoef(np.frombuffer(batch[-1]), used)[0, 1]) > 0.999:
            text = findings[-1].text.replace(ONE_EXAMPLE, "the last example's")
            findings[-1] = replace(findings[-1], text=text)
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
        rows = np.argsort(-shares)[:size]
        if (counts := step.batch(size)) is not None:
            rows = np.arange(EXAMPLES).repeat(counts.astype(int))
        batch = step.before, inputs[rows], bench.labels.reshape(EXAMPLES, -1)[rows], bench.activation
        every = reference.ONE_SUM, reference.ONE_MEAN, reference.MOVED_FIRST
        for slips in (each for count in range(4) for each in itertools.combinations(every, count)):
            for times, by_row in itertools.product((1, size), (True, False)) if slips or known else ():
                parts = reference.batch_gradient(*batch, run.epsilon * times, slips, by_row)
                if all(close(got, times * part, 1e-5) for got, part in zip(step.moved, parts, strict=True)):
                    texts = [f"on a whole batch, {slip}" for slip in (*known, *slips)]
                    found = [Finding(Kind.STEP, text, SLIP * (n < 2)) for n, text in enumerate(texts)]
                    summed = Finding(Kind.MEAN, "the batch's gradients are summed, not averaged", SLIP)
                    return [*found, summed] if times > 1 else found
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
                text = f"{but} still holds the one before: reset the sums for each batch"
                yield Finding(Kind.RESET, text, SLIP)
            return
        previous = step
    if first.shares is None:
        return
    if not close(previous.length, first.length, 0.005):
        yield remark("the learning rate changes as it trains, where the handout keeps it fixed")
    yield from _order(run.plan, np.array(batches))


def _order(plan: Plan, batches: Array) -> Iterator[Finding]:
    """`batches[step, i]` counts example i. A fair shuffle draws a finding once in a million runs at most."""
    if len(batches) == plan.steps:
        epochs = batches.reshape(plan.epochs, -1, EXAMPLES)
        counts = epochs.sum(axis=1).astype(int)
        holds_back = ((counts > 0) == (counts[0] > 0)).all() and 0 < sum(counts[0] == 0) < plan.batch_size
        if not holds_back and (uneven := [uses.tolist() for uses in counts if (uses != 1).any()]):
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

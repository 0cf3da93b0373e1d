"""The check of `sgd`: record its steps, read from each which examples made it, and check those batches.

It is tried on twelve rows first. If it needs more, as with `N = 60000`, it gets a longer run.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from backprop.course.examiner.bench import RAW_SPREAD, Bench
from backprop.course.examiner.comparing import close
from backprop.course.examiner.small_parts import check_evaluate
from backprop.course.examiner.step import SLIP, WRONG_STEP
from backprop.course.examiner.steps_judged import judge
from backprop.course.examiner.steps_recorded import Plan, Recording
from backprop.course.examiner.student import EXAMPLES, SMALL_SIZE
from backprop.course.hosting.limits import OutOfTime
from backprop.course.hosting.solution import accepts
from backprop.course.marks import Finding, Kind, cost_of, remark, undecided
from backprop.course.rules import ATTRIBUTES
from backprop.engine.arrays import Array
from backprop.errors import signature

EPSILON = 0.0037  # nobody's default
SHORT = Plan(EXAMPLES, batch_size=3, epochs=3, kept=12, limit=13)
LONG = Plan(SMALL_SIZE, batch_size=24, epochs=2, kept=3, limit=103)
FASTER = "one example at a time is right, but whole batches train many times faster, which helps in task 6"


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

"""Runs every check on one solution. A new one goes in `ALONE` or `ON_A_NETWORK`, with a `Part`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from backprop.course.examiner import reference, small_parts
from backprop.course.examiner.backward import check_backward
from backprop.course.examiner.bench import Bench, Setup
from backprop.course.examiner.crashes import crash_finding, unfinished
from backprop.course.examiner.forward import check_forward, check_scaling
from backprop.course.examiner.names import misnamed
from backprop.course.examiner.script import check_script
from backprop.course.examiner.sgd import check_sgd
from backprop.course.examiner.stand_ins import backward_styles, right_functions
from backprop.course.examiner.student import Student
from backprop.course.hosting.limits import OutOfTime
from backprop.course.hosting.solution import Solution
from backprop.course.marks import PART, Finding, Grade, Kind, cost_of, is_faulty
from backprop.engine.arrays import Array

# Each comes after everything that it calls.
ALONE: dict[str, Callable[[Student], Iterable[Finding]]] = {
    **{name: partial(small_parts.check_activation, name=name) for name in reference.ACTIVATIONS},
    "softmax": small_parts.check_softmax,
    "loss": small_parts.check_loss,
}
ON_A_NETWORK: dict[str, Callable[[Bench], Iterable[Finding]]] = {
    "forward": check_forward,
    "backward": check_backward,
    "predict_pct": small_parts.check_predict_pct,
    "predict": small_parts.check_predict,
    "sgd": check_sgd,
}


def examine(images: Array, labels: Array, seed: int, solution: Solution) -> Iterator[dict[str, Any]]:
    """The host's task. It yields one grade, as JSON."""
    student = Student(solution, images, labels, seed)
    findings = Examiner(student).findings()
    problems = [
        f"before any training, the file {solution.describe(e)}" for e in solution.script_run.errors[:3]
    ]
    is_empty = not hasattr(solution.module, "BackPropagation")
    notes = student.notes + (problems if is_empty else [])
    yield Grade("", findings=findings, notes=notes, misnamed=list(misnamed(solution.module))).as_json()


class Examiner:
    def __init__(self, student: Student) -> None:
        self.student = student
        self.shapes = [[784, *student.rng.permutation(np.arange(11, 18))[:n].tolist(), 10] for n in (1, 5)]
        self.fixed_shape: set[str] = set()  # the functions that work only on the student's own shape
        self.ignores_phi = False

    def findings(self) -> dict[str, list[Finding]]:
        student, found = self.student, {}
        for name in [*ALONE, *ON_A_NETWORK]:
            if name in ALONE:
                findings = self._run(name, name, student.failed, partial(ALONE[name], student))
            elif not is_faulty(findings := self._best(name, Setup(stand_ins=set(student.failed)))):
                findings += [*self._other_shapes(name), *self._other_phi(name, findings)]
            if is_faulty(findings):
                student.failed.add(name)
                if name in student.solution.source.unfinished:
                    findings = [unfinished(student, name)]
            found[name] = findings
        found["forward"] += check_scaling(student)
        found["script"] = list(check_script(student, sgd_works=cost_of(found["sgd"]) < PART["sgd"].marks))
        return found

    def _run(
        self, name: str, step: str, stand_ins: Iterable[str], check: Callable[[], Iterable[Finding]]
    ) -> list[Finding]:
        """A check's findings, whatever the student's code does to it."""
        try:
            with self.student.timer.step(step), right_functions(self.student.solution.module, set(stand_ins)):
                return list(check())
        except BaseException as error:
            if isinstance(error, (OutOfTime, MemoryError)):
                self.student.stuck.add(name)
            return [crash_finding(self.student, name, error)]

    def _best(self, name: str, setup: Setup) -> list[Finding]:
        """A fault costs marks once, so a function is right if it works in any fair setup."""
        student, attempts = self.student, []
        setups = self._fair_setups(name, setup)
        # Their own faulty code may prove a function right, but is a poor witness to how wrong it is.
        unaided = [replace(setup, stand_ins=())] if setup.stand_ins and not student.stuck else []
        for number, each in enumerate(setups + unaided):
            step = f"{name}, shape {each.shape}, other phi {each.other_phi}, attempt {number}"
            attempts.append(self._run(name, step, each.stand_ins, partial(self._on_bench, name, each)))
            if not is_faulty(attempts[-1]):
                return attempts[-1]
            if name in student.stuck:
                break
        judged = [findings for findings in attempts if 0 < cost_of(findings) < PART[name].marks]
        aided = [findings for findings in judged if findings in attempts[: len(setups)]]
        return min(aided or judged or attempts[:1], key=cost_of)

    def _on_bench(self, name: str, setup: Setup) -> Iterable[Finding]:
        return ON_A_NETWORK[name](Bench(self.student, setup))

    def _fair_setups(self, name: str, setup: Setup) -> list[Setup]:
        """`setup`, and each other way in which the student's code may expect its stand-ins to behave."""
        setups = [setup]
        if name == "sgd" and "backward" in setup.stand_ins:
            setups = [replace(setup, style=style) for style in backward_styles(self.student)]
        if name == "backward" and "forward" in setup.stand_ins and not setup.other_phi:
            setups.append(replace(setup, other_phi=True))
        if self.student.main_has_options:
            setups.append(replace(setups[0], as_main=False))
        return setups

    def _other_shapes(self, name: str) -> Iterator[Finding]:
        for shape in self.shapes:
            culprit = "the constructor"
            faults = self._run(culprit, f"shape {shape}", (), partial(self._builds, shape))
            if faults:
                self.shapes = []  # then there is nothing to try the other functions on
            else:
                setup = Setup(self.student.failed | self.fixed_shape, shape=shape)
                culprit, faults = name, [each for each in self._best(name, setup) if each.counts()]
            if faults:
                self.fixed_shape.add(name)
                text = f"layer sizes or depth are hard-coded in {culprit}: with network_shape={shape}"
                yield Finding(Kind.SHAPES, f"{text}, {faults[0].text}", min(1, PART[name].marks / 2))
                return

    def _builds(self, shape: list[int]) -> Iterator[Finding]:
        sizes = [np.size(b) for b in self.student.build(shape).b[1:]]
        if sizes != shape[1:]:
            yield Finding(Kind.SHAPES, f"the layers after the input have sizes {sizes}")

    def _other_phi(self, name: str, so_far: list[Finding]) -> Iterator[Finding]:
        """A network that ignores phi throughout still works. One that half follows it learns wrongly."""
        self.ignores_phi |= any(finding.kind is Kind.PHI for finding in so_far)
        if name not in ("forward", "backward") or self.ignores_phi:
            return
        findings = self._best(name, Setup(set(self.student.failed), other_phi=True))
        for fault in [each for each in findings if each.counts() or each.kind is Kind.PHI][:1]:
            text = f"with phi and phi_d set to the other activation, {fault.text}"
            self.ignores_phi = name == "forward" or "forward" in self.student.failed
            yield Finding(Kind.PHI, text, 0.5) if self.ignores_phi else Finding(Kind.DERIVATIVE, text, 1)

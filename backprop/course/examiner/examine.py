"""Runs every check on one solution. A new one goes in `ALONE` or `ON_A_NETWORK`, with a `Part`."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from backprop.course.examiner import reference, small_parts
from backprop.course.examiner.backward import HIDDEN_RULE, check_backward
from backprop.course.examiner.bench import Bench, Setup
from backprop.course.examiner.forward import check_forward, check_scaling
from backprop.course.examiner.sgd import check_sgd
from backprop.course.examiner.stand_ins import backward_styles, right_functions
from backprop.course.examiner.student import Paper, Student
from backprop.course.hosting.limits import OutOfTime
from backprop.course.hosting.solution import Solution, accepts
from backprop.course.marks import PART, Finding, Grade, Kind, cost_of, is_faulty, remark
from backprop.course.rules import FUNCTIONS, METHODS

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


FAULTS_CAN_CANCEL = "predict", "sgd"  # only their result is judged: two wrong signs give a right one


def examine(paper: Paper, solution: Solution) -> Iterator[dict[str, Any]]:
    """The host's task. It yields one grade, as JSON."""
    student = Student(solution, paper)
    findings = Examiner(student).findings()
    errors = [] if hasattr(solution.module, "BackPropagation") else solution.script_run.errors
    notes = [f"before any training, the file {solution.describe(error)}" for error in errors[:3]]
    yield Grade("", findings=findings, notes=notes, misnamed=list(misnamed(solution.module))).as_json()


def _is_explained(findings: list[Finding]) -> bool:
    return not any(each.for_review or each.kind is Kind.CRASH for each in findings)


class Examiner:
    def __init__(self, student: Student) -> None:
        self.student = student
        hidden = (student.rng.permutation(np.arange(11, 18))[:n].tolist() for n in (1, 5))
        self.shapes = [[student.inputs, *sizes, student.classes] for sizes in hidden]
        self.fixed_shape: set[str] = set()  # the functions that work only on the student's own shape
        self.ignores_phi = False

    def findings(self) -> dict[str, list[Finding]]:
        student, found = self.student, {}
        for name in [*ALONE, *ON_A_NETWORK]:
            if name in ALONE:
                findings = self._run(name, name, student.failed, partial(ALONE[name], student))
            else:
                findings = self._best(name, Setup(stand_ins=set(student.failed)))
                other_shapes = [] if is_faulty(findings) else list(self._other_shapes(name))
                findings += [*other_shapes, *self._other_phi(name, findings)]
            if is_faulty(findings):
                student.failed.add(name)
                if name in student.solution.source.unfinished:
                    findings = [student.unfinished(name)]
            found[name] = findings
        found["forward"] += check_scaling(student)
        found["script"] = list(check_script(student, student.has_stepped or not cost_of(found["sgd"])))
        checks: dict[str, Any] = {"__name__": "checks"}
        exec(compile(student.paper.checks, "the lecturer's checks", "exec"), checks)
        for step in [name for name in checks if name.startswith("check_")]:
            name = step.removeprefix("check_")
            found[name] = self._run(name, step, (), partial(self._passes, name, checks[step]))
        return found

    def _passes(self, name: str, check: Callable[[Any], object]) -> Iterator[Finding]:
        """A lecturer's check fails by an assertion, or by returning False or a message."""
        try:
            verdict = check(self.student.build())
        except AssertionError as error:
            verdict = str(error) or False
        if isinstance(verdict, str) or (isinstance(verdict, (bool, np.bool)) and not verdict):
            yield Finding(Kind.CHECK, f"{name}: {verdict or 'this check fails'}")

    def _run(
        self, name: str, step: str, stand_ins: Iterable[str], check: Callable[[], Iterable[Finding]]
    ) -> list[Finding]:
        """A check's findings, whatever the student's code does to it."""
        try:
            with self.student.timer.step(step), right_functions(self.student, set(stand_ins)):
                return list(check())
        except BaseException as error:
            if isinstance(error, (OutOfTime, MemoryError)):
                self.student.stuck.add(name)
            return [self.student.crash(name, error)]

    def _best(self, name: str, setup: Setup) -> list[Finding]:
        """A fault costs marks once, so a function is right if it works in any fair setup."""
        student, attempts = self.student, list[list[Finding]]()
        setups = self._fair_setups(name, setup)
        unaided = [replace(setup, stand_ins=())] if setup.stand_ins and not student.stuck else []
        for number, each in enumerate(setups + unaided):
            # Their own code may prove a function right by its own habits, unless two faults can cancel.
            if number == len(setups) and name in FAULTS_CAN_CANCEL and any(map(_is_explained, attempts)):
                break
            step = f"{name}, shape {each.shape}, other phi {each.other_phi}, attempt {number}"
            attempts.append(self._run(name, step, each.stand_ins, partial(self._on_bench, name, each)))
            if not is_faulty(attempts[-1]):
                return attempts[-1]
            if name in student.stuck:
                break
        # The likeliest setup says what is wrong. Another could only blame it for that setup's own habits.
        judged = [findings for findings in attempts if 0 < cost_of(findings) < PART[name].marks]
        judged.sort(key=lambda findings: not _is_explained(findings))
        return judged[0] if judged and not (cost_of(attempts[0]) and name != "sgd") else attempts[0]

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
                text = f"{culprit} works only on its own layer sizes or depth: with network_shape={shape}"
                yield Finding(Kind.SHAPES, f"{text}, {faults[0].text}", min(1, PART[name].marks / 2))
                return

    def _builds(self, shape: list[int]) -> Iterator[Finding]:
        sizes = [np.size(b) for b in self.student.build(shape).b[1:]]
        if sizes != shape[1:]:
            yield Finding(Kind.SHAPES, f"the layers after the input have sizes {sizes}")

    def _other_phi(self, name: str, so_far: list[Finding]) -> Iterator[Finding]:
        """A network that ignores phi throughout still works. One that half follows it learns wrongly."""
        self.ignores_phi |= any(finding.kind is Kind.PHI for finding in so_far)
        if name == "backward":
            is_plain = not any(HIDDEN_RULE in each.text or each.kind is Kind.CRASH for each in so_far)
            may_show = is_plain and cost_of(so_far) < PART[name].marks
        else:
            may_show = name == "forward" and not is_faulty(so_far)
        if self.ignores_phi or not may_show or name in self.student.stuck:
            return
        findings = self._best(name, Setup(set(self.student.failed), other_phi=True))
        new = [each for each in findings if HIDDEN_RULE in each.text or not is_faulty(so_far)]
        for fault in [each for each in new if each.counts() or each.kind is Kind.PHI][:1]:
            text = f"with phi and phi_d set to the other activation, {fault.text}"
            names_one = "forward" in self.student.failed and "but forward applies" in fault.text
            self.ignores_phi = name == "forward" or names_one  # as its faulty forward may have done too
            yield Finding(Kind.PHI, text, 0.5) if self.ignores_phi else Finding(Kind.DERIVATIVE, text, 1)


# The file as a whole: it has the fixed names, and gets as far as training when it is run.
COMMAND = "python backprop-softmax.py"


def check_script(student: Student, sgd_works: bool) -> Iterator[Finding]:
    findings = list(_reaches_training(student))
    if not sgd_works and not any(finding.counts() for finding in findings):
        findings += [Finding(Kind.UNFINISHED, f"it cannot train yet. Next: {PART['script'].next_step}")]
    yield from findings
    if student.solution.script_run.trains_on_import:
        yield remark('importing the file starts training; put that under if __name__ == "__main__":')


def _reaches_training(student: Student) -> Iterator[Finding]:
    solution, run = student.solution, student.solution.script_run
    for bad_line in [*solution.source.bad_lines, *solution.helper_source.bad_lines]:
        if bad_line.function not in student.failed:  # those have been paid for
            yield Finding(Kind.SYNTAX, f"{COMMAND} stops at a syntax error at {bad_line.text}")
            return
    if student.constructor_error:
        yield student.crash("BackPropagation()", student.constructor_error)
        return
    methods = set(vars(getattr(solution.module, "BackPropagation", object))) - {"__init__"}
    if run.prompted and not run.trains:
        yield remark(f"{COMMAND} waits for typed input, so it was not followed as far as training")
        return
    for error in run.errors:
        inside = {frame.name for frame in traceback.extract_tb(error.__traceback__)}
        if isinstance(error, OutOfTime) and inside & methods:
            yield remark(f"{COMMAND} kept the network busy for a long time without calling sgd")
            return
        if not inside & student.failed:
            yield student.crash(f"before any training, {COMMAND}", error)
            return
    if not run.trains and not run.errors:
        yield Finding(Kind.TRAINING, f"{COMMAND} ends without calling sgd; it should start training")


def misnamed(module: ModuleType) -> Iterator[str]:
    """A line for each kind of departure from the fixed names and signatures."""
    network = getattr(module, "BackPropagation", None)
    missing = [name for name in FUNCTIONS if not callable(getattr(module, name, None))]
    missing += [name for name in METHODS if not hasattr(network, name)] if network else ["BackPropagation"]
    if missing:
        yield f"these fixed names are missing: {', '.join(missing)}"
    for owner, signatures in ((module, FUNCTIONS), (network, METHODS)):
        for name, parameters in signatures.items():
            if owner is None or name in missing:
                continue
            function = getattr(owner, name)
            # A static or class method takes no `self`, and `backward` may take y alone.
            plain = owner is module or isinstance(vars(owner).get(name), (staticmethod, classmethod))
            self = [] if plain else ["self"]
            calls = [parameters, ["y"]] if name == "backward" else [parameters]
            fits = any(accepts(function, *self, *call) for call in calls)
            if name in ("__init__", "sgd"):  # these are called with their defaults, and by keyword
                fits = accepts(function, *self) and accepts(function, *self, **dict.fromkeys(parameters))
            if not fits:
                defaults = ", each with a default" if name in ("__init__", "sgd") else ""
                yield f"the fixed signature is {name}({', '.join(parameters)}){defaults}; yours differs"

"""Checks of the file as a whole: that it has the fixed names, and gets as far as training when it is run."""

import traceback
from collections.abc import Iterator
from types import ModuleType

from backprop.course.examiner.student import Student
from backprop.course.hosting.limits import OutOfTime
from backprop.course.hosting.solution import accepts
from backprop.course.marks import PART, Finding, Kind, remark
from backprop.course.rules import FUNCTIONS, METHODS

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

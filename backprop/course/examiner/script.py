"""The check that `python backprop-softmax.py` gets as far as training."""

import ast
import builtins
import traceback
from collections.abc import Iterator

from backprop.course.examiner.crashes import crash_finding
from backprop.course.examiner.student import Student
from backprop.course.hosting.limits import OutOfTime
from backprop.course.marks import PART, Finding, Kind, remark

COMMAND = "python backprop-softmax.py"


def check_script(student: Student, sgd_works: bool) -> Iterator[Finding]:
    findings = list(_reaches_training(student))
    if not sgd_works and not any(finding.counts() for finding in findings):
        findings.append(
            Finding(Kind.UNFINISHED, f"the script cannot train yet. Next: {PART['script'].next_step}")
        )
    yield from findings
    if student.solution.script_run.trains_on_import:
        yield remark('importing the file starts training; put that under if __name__ == "__main__":')
    if not findings:
        for line, name in list(_undefined_names(student))[:1]:
            yield remark(
                f"after training, line {line} can end the script in a NameError: {name} is not defined"
            )


def _reaches_training(student: Student) -> Iterator[Finding]:
    solution, run = student.solution, student.solution.script_run
    for bad_line in [*solution.source.bad_lines, *solution.helper_source.bad_lines]:
        if bad_line.function not in student.failed:  # those have been paid for
            yield Finding(Kind.SYNTAX, f"{COMMAND} stops at a syntax error at {bad_line.text}")
            return
    if student.constructor_error:
        finding = crash_finding(student, "BackPropagation()", student.constructor_error)
        yield Finding(
            finding.kind,
            f"{finding.text}. The rest was marked with the course's constructor",
            for_review=True,
        )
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
            yield crash_finding(student, f"before any training, {COMMAND}", error)
            return
    if not run.trains and not run.errors:
        yield Finding(Kind.TRAINING, f"{COMMAND} ends without calling sgd; it should start training")


def _undefined_names(student: Student) -> Iterator[tuple[int, str]]:
    """(line, name) for each name that is read and never set, at the top level or in what that calls."""
    source = student.solution.source
    unvisited = {each.name: each for each in source.functions() if each.name not in (*PART, "__init__")}
    made_global = (node.names for node in ast.walk(source.tree) if isinstance(node, ast.Global))
    everywhere = set(vars(student.solution.module)).union(vars(builtins), *made_global)
    top = [node for node in source.tree.body if not isinstance(node, (ast.FunctionDef, ast.ClassDef))]
    scopes = [top]
    for scope in scopes:
        nodes = [node for statement in scope for node in ast.walk(statement)]
        names = [node for node in nodes if isinstance(node, ast.Name)]
        defined = everywhere | {node.id for node in names if not isinstance(node.ctx, ast.Load)}
        # Parameters, imports, inner functions and caught exceptions are names too.
        fields = "arg", "name", "asname"
        defined |= {str(getattr(node, field, "")).partition(".")[0] for node in nodes for field in fields}
        everywhere = defined if scope is top else everywhere
        yield from ((node.lineno, node.id) for node in names if node.id not in defined)
        inner = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        used = {node.id for node in names} | {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        scopes += [[unvisited.pop(name)] for name in sorted((used - inner) & unvisited.keys())]

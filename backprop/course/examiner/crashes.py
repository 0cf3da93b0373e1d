"""What an exception in a student's code means for their marks."""

import ast
import re
import traceback
from types import FrameType

import numpy as np

from backprop.course.examiner.comparing import quietly
from backprop.course.examiner.student import CheckEnded, Student, raise_if_ours
from backprop.course.hosting.limits import OutOfTime
from backprop.course.marks import FULL_MARKS, PART, Finding, Kind, undecided

_ONE_ELEMENT = r"only (0-dimensional|length-1) arrays can be converted|an array element with a sequence\.$"
# What NumPy 1.23 allowed, by the words in which later versions refuse it.
_NO_LONGER_ALLOWED = {
    r"inhomogeneous shape": "one array of layers of different sizes; keep a list, or use np.savez",
    r"was removed in the NumPy|was a deprecated alias": "that name; use one such as float or np.inf",
    r"Python integer .* out of bounds for uint8": "such arithmetic on uint8 pixels; convert them to floats",
}


def unfinished(student: Student, name: str) -> Finding:
    line = student.solution.source.unfinished.get(name)
    blank = f", as line {line} has a blank to fill in" if line else ""
    return Finding(Kind.UNFINISHED, f"{name} gives no result yet{blank}. Next: {PART[name].next_step}")


def crash_finding(
    student: Student, name: str, error: BaseException, kind: Kind = Kind.CRASH, cost: float = FULL_MARKS
) -> Finding:
    """The finding for an `error` that was raised while the function called `name` was being checked."""
    raise_if_ours(error)
    if isinstance(error, CheckEnded):
        return error.finding
    solution = student.solution
    text = f"{name} {solution.describe(error)}"
    frames = list(traceback.walk_tb(error.__traceback__))
    if name in PART and (isinstance(error, NotImplementedError) or name in solution.source.unfinished):
        return unfinished(student, name)
    if isinstance(error, SyntaxError):
        spoilt = frames[-1][0].f_code.co_name
        if spoilt == name or name not in PART:
            return Finding(Kind.SYNTAX, text, cost)
        return undecided(
            f"{name} could not be judged, as it calls {spoilt}, which {solution.describe(error)}"
        )
    own = [(frame, line) for frame, line in frames if frame.f_code.co_filename == str(solution.source.path)]
    allowed = next((what for words, what in _NO_LONGER_ALLOWED.items() if re.search(words, str(error))), None)
    if own and re.search(_ONE_ELEMENT, str(error)) and _passes_one_element(solution.source.tree, *own[-1]):
        allowed = "an array of one element in place of a number; use .item()"
    if allowed:
        return undecided(
            f"{text}. NumPy 1.23 allowed this, but {np.__version__} refuses {allowed}", Kind.NUMPY
        )
    not_installed = [
        each for each in [error, *solution.script_run.errors] if isinstance(each, ModuleNotFoundError)
    ]
    if not_installed and isinstance(error, (NameError, ModuleNotFoundError)):
        return undecided(f"{text}. {not_installed[0].name} is neither in the hand-in nor installed here")
    if student.constructor_error and name in PART and isinstance(error, AttributeError):
        return undecided(
            f"{name} could not be judged without its own constructor: it {solution.describe(error)}"
        )
    return Finding(kind, text, cost, for_review=isinstance(error, (OutOfTime, MemoryError)))


def _passes_one_element(tree: ast.AST, frame: FrameType, line: int) -> bool:
    """Whether an array on this line has one element. A longer one, a real fault, draws the same words."""
    nodes = [
        node
        for node in ast.walk(tree)
        if getattr(node, "lineno", 0) <= line <= getattr(node, "end_lineno", 0)
    ]
    values = [arg for node in nodes if isinstance(node, ast.Call) for arg in node.args]
    values += [
        node.value for node in nodes if isinstance(node, (ast.Assign, ast.AugAssign, ast.FormattedValue))
    ]
    names = {**frame.f_globals, **frame.f_locals}
    found = (quietly(eval, ast.unparse(value), names) for value in values)
    return any(isinstance(each, np.ndarray) and each.ndim and each.size == 1 for each in found)

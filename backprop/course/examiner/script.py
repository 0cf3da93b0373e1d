"""The check that `python3 backprop-softmax.py` gets as far as training."""

from __future__ import annotations

import builtins
import sys
import traceback
from collections.abc import Iterator
from types import ModuleType

from backprop.course.examiner.student import Student
from backprop.course.hosting.limits import Stuck
from backprop.course.hosting.loading import TrainingBegan, replaced, run_without_training
from backprop.course.marks import Finding

COMMAND = "python3 backprop-softmax.py"


def check_script(student: Student) -> Iterator[Finding]:
    for slip in student.source.slips:
        if slip.function not in student.failed:  # those have been paid for
            yield Finding(f"{COMMAND} stops at a syntax error at {slip.text}")
            return
    asked: list[str] = []
    error = _run_as_main(student, asked)
    if isinstance(error, (IndexError, ValueError)):  # it may count on all 70,000 images
        student.files.supply(student.files.full_data)
        student.timer.restart()
        error = _run_as_main(student, asked)
    if isinstance(error, TrainingBegan):
        return
    inside = {frame.name for frame in traceback.extract_tb(error.__traceback__)} if error else set()
    methods = set(vars(getattr(student.module, "BackPropagation", object))) - {"__init__"}
    if asked:
        yield Finding(f"{COMMAND} waits for typed input, so it was not followed as far as training", 0)
    elif error is None:
        yield Finding(f"{COMMAND} ends without calling sgd; it should start training")
    elif isinstance(error, Stuck) and inside & methods:
        yield Finding(f"{COMMAND} kept the network busy for a long time without calling sgd", 0)
    elif not inside & student.failed:
        yield Finding(f"before any training, {COMMAND} {student.describe(error)}")


def _run_as_main(student: Student, asked: list[str]) -> BaseException | None:
    """What stopped the script, if anything did. Its prompts are added to `asked`."""

    def answer(prompt: str = "") -> str:
        asked.append(prompt)
        if len(asked) > 20:  # a menu that wants a real answer
            raise EOFError
        return ""

    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = str(student.source.path)
    try:
        with replaced(builtins, {"input": answer}):
            for _, code in student.source.statements():
                run_without_training(code, main)
    except BaseException as error:
        return error
    return None

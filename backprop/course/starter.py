"""Writing the kit that a teacher hands out: a script or a notebook, with its task sheet, data and checks."""

import ast
import gzip
import json
import math
import os
import re
import string
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from backprop.course.assignment import PAPERS, Assignment, read_assignment
from backprop.course.examiner import reference
from backprop.course.examiner.stand_ins import BackwardStyle, RightMethods
from backprop.course.kit import check
from backprop.course.marks import CHECKS, TASKS, task_marks
from backprop.course.rules import ASSIGNMENT, DATA_FILES, KIT, NOTEBOOK, SCRIPT
from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.graded.adapter import Adapter
from backprop.io.idx import idx_bytes
from backprop.io.idx_folders import bundled_folder
from backprop.io.writing import check_folder, write_bytes

_TO_WRITE = {
    1: "softmax",
    2: "relu forward",
    3: "loss",
    4: "relu_d backward",
    5: "sigmoid sigmoid_d predict predict_pct sgd",
}


def write_starter(
    folder: str | os.PathLike[str], assignment: Assignment | None = None, notebook: bool = False
) -> tuple[list[str], list[str]]:
    """Write each of the kit's files that `folder` lacks. Returns the names written, and the names kept."""
    folder, assignment = Path(folder), assignment or read_assignment()
    data, data_folder = assignment.dataset(), data_folder_of(assignment)
    skeleton, helper, checks = ((KIT / n).read_text("utf-8") for n in (SCRIPT, "fnn_utils.py", "check.py"))
    skeleton = skeleton.replace("(784, 20, 20, 20, 10)", str(assignment.shape))
    sheet = _task_sheet(assignment)
    own = {"CLASSES": data.class_names, "IMAGE": data.image_shape, "FOLDER": data_folder}
    if assignment.data:
        helper = re.sub(r"(?m)^(CLASSES|IMAGE|FOLDER) = .*", lambda m: f"{m[1]} = {own[m[1]]!r}", helper)
    if notebook:  # which has the same sheet, but for how to run it
        how = "Open it in Jupyter or Colab, with the kit's other files beside it, and run the cells in order."
        sheet = re.sub(r"(?s)In this folder, run.*?start again\.", how, sheet).replace(SCRIPT, NOTEBOOK)
        sheet = re.sub(r" Without `-i`.*", "", sheet).replace("`python check.py`", "Each `check` cell")
    later = [name for name in assignment.marks if name not in read_assignment().marks]
    texts = {
        **({NOTEBOOK: _notebook(skeleton, sheet, assignment)} if notebook else {SCRIPT: skeleton}),
        "fnn_utils.py": helper,
        "TASKS.md": sheet,
        "check.py": checks,
        "check.json": _stored_numbers(assignment),
        ASSIGNMENT: assignment.as_toml(data=assignment.data and data_folder, checks=None, later=later),
    }
    files = {name: text.encode() for name, text in texts.items()}
    files |= data_files(assignment, ("LICENSE", "README.md"))
    for place in (folder, folder / data_folder):
        if os.path.lexists(place) and not place.is_dir():
            raise BackpropError(f"{place} is a file, where the kit needs a folder; choose another folder")
    check_folder(folder)
    kept = [name for name in files if os.path.lexists(folder / name)]
    for name in files.keys() - kept:
        write_bytes(folder / name, files[name])
    return [name for name in files if name not in kept], kept


def data_folder_of(assignment: Assignment) -> str:
    return "fashion" if assignment.data is None else "data"


def data_files(assignment: Assignment, credits: tuple[str, ...] = ("LICENSE",)) -> dict[str, bytes]:
    """The four files that a student's loader reads, by their paths in the kit."""
    if assignment.data is None:
        return {f"fashion/{name}": (bundled_folder() / name).read_bytes() for name in (*DATA_FILES, *credits)}
    data, arrays = assignment.dataset(), list[Array]()
    for x, y in ((data.train_x, data.train_y), (data.test_x, data.test_y)):
        arrays += [np.asarray(x).reshape(-1, *data.image_shape or ()), np.asarray(y, np.uint8)]
    packed = (gzip.compress(idx_bytes(array), 6, mtime=0) for array in arrays)
    return {f"data/{name}": content for name, content in zip(DATA_FILES, packed, strict=True)}


def _task_sheet(assignment: Assignment) -> str:
    data, marks, classes = assignment.dataset(), task_marks(assignment.parts), assignment.shape[-1]
    size = " x ".join(map(str, (data.image_shape or ())[:2]))
    later = f"| | {marks.get(CHECKS, 0):g} | the lecturer's own checks of your class | marked later | |\n"
    return string.Template((KIT / "TASKS.md").read_text(encoding="utf-8")).substitute(
        vars(assignment) | {f"task{task}": f"{marks.get(task, 0):g}" for task in TASKS},
        pictures=f"{'the' if assignment.data else "Fashion-MNIST's"} {size} pictures",
        classes=classes,
        last_class=classes - 1,
        even=f"{1 / classes:.2g}",
        log_classes=f"{math.log(classes):.3f}",
        first_layer=f"{assignment.shape[1]} x {assignment.shape[0]}",
        report=f"{assignment.marks['report']:g}",
        later=later if CHECKS in marks else "",
        paper=PAPERS[assignment.paper][0],
        tests=f"{len(np.asarray(data.test_x)):,}",
        folder=data_folder_of(assignment),
    )


class _Reference:
    """The grader's right answers, as a class that check.py can try."""

    def __init__(self, shape: list[int]) -> None:
        self.w = [np.zeros((size, fan_in)) for fan_in, size in zip([1, *shape], shape, strict=False)]
        self.b, self.trainX, self.trainY = [np.zeros(size) for size in shape], np.zeros(1), np.zeros(1)
        self.dw, self.db = list(self.w), list(self.b)
        self.net, self.softmax = Adapter(self), reference.softmax
        self.right = RightMethods(self.net, reference.RELU, BackwardStyle(), None)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["right"], name)

    def backward(self, x: Any, y: Any) -> None:
        self.right.backward(y)

    def sgd(self, batch_size: int, epsilon: float, epochs: int) -> None:
        for _ in range(epochs):
            self.right.forward(self.trainX)
            self.right.backward(self.trainY)
            for l in self.net.layers:
                self.w[l], self.b[l] = self.w[l] - epsilon * self.dw[l], self.b[l] - epsilon * self.db[l]


def _stored_numbers(assignment: Assignment) -> str:
    names, shape = {"BackPropagation": _Reference, **reference.ACTIVATIONS}, list(assignment.shape)
    tasks = [task for task in task_marks(assignment.parts) if task != CHECKS]
    numbers = {
        task: {name: check.summary(values) for name, values in check.observe(task, names, shape)}
        for task in tasks
    }
    return json.dumps({"shape": shape, "tasks": numbers})


def _notebook(skeleton: str, sheet: str, assignment: Assignment) -> str:
    """The skeleton, in a cell for each task, between its equations from the task sheet and its check."""
    lines, functions = skeleton.splitlines(keepends=True), {}
    for node in ast.walk(ast.parse(skeleton)):
        if isinstance(node, ast.FunctionDef):
            code = textwrap.dedent("".join(lines[node.lineno - 1 : node.end_lineno]))
            as_a_method = f"\n\nBackPropagation.{node.name} = {node.name}\n"
            functions[node.name] = code + as_a_method if node.col_offset else code
    start, end = skeleton.index("class BackPropagation"), skeleton.index("    def softmax")
    equations = re.split(r"\n\n(?=Task \d)", re.findall(r"(?s)```text\n(.*?)\n```", sheet)[0])
    introduction = (
        f"# {assignment.title}\n\nReplace each `raise NotImplementedError` with your code, run the cell, and"
        " run the check below it. Keep every name as it is. The notebook needs the kit's other files beside"
        " it: on Colab, upload them. In the equations, `@` is a matrix product and `*` multiplies entry"
        " by entry."
    )
    activation = f"{functions['relu']}\n\n{functions['relu_d']}"
    network = f"{skeleton[start:end]}\n{functions['evaluate']}"
    given = f"import fnn_utils\nimport numpy as np\n\n\n{activation}\n\n{network}"
    cells = [("markdown", introduction), ("code", given)]
    for (task, names), equation in zip(_TO_WRITE.items(), equations, strict=True):
        cells += [("markdown", f"## Task {task}: {TASKS[task]}\n\n```text\n{equation}\n```")]
        cells += [("code", "\n\n".join(functions[name] for name in names.split()))]
        if task in task_marks(assignment.parts):
            cells += [("code", f"import check\ncheck.task({task}, globals());")]
    main = "def main():\n    bp = BackPropagation()\n    bp.sgd(epsilon=0.1, epochs=5)\n    return bp"
    cells += [("code", f"{main}\n\n\nbp = main()"), ("markdown", sheet[sheet.index("## Task 6") :])]
    blank: dict[str, Any] = {"code": {"outputs": [], "execution_count": None}, "markdown": {}}
    written = [{"cell_type": k, "metadata": {}, "source": text.strip(), **blank[k]} for k, text in cells]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return json.dumps({"cells": written, "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}, indent=1)

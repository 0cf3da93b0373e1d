"""The grader on right solutions in several styles, and on each known mistake."""

import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from backprop.course.feedback import Feedback
from backprop.course.grading import Policy, grade
from backprop.course.marks import ADVICE, PARTS
from backprop.course.starter import write_starter

SOLUTIONS = Path(__file__).with_name("solutions")
ROOT = Path(__file__).parents[2]
faults = runpy.run_path(str(SOLUTIONS / "faults.py"))
FAULTS, edited = faults["FAULTS"], faults["edited"]
TOPICS = [kind.word for kind in ADVICE]
real_class = runpy.run_path(str(SOLUTIONS / "real_class.py"))
planted = runpy.run_path(str(SOLUTIONS / "planted.py"))
MARKS = {1: 1, 2: 3, 3: 1, 4: 5, 5: 5}

RIGHT = {
    "Windows text": b"\xef\xbb\xbf# caf\xe9\r\n" + edited().replace("\n", "\r\n").encode(),
    "hints that name what is never imported": edited(
        ("backward(self, x, y)", "backward(self, x: NDArray, y: np.Vector) -> Nothing"),
        ("batch_size=50", "batch_size: Count = 50"),
        ("network_shape=(", "network_shape: Sizes = ("),
    ),
    "gradients from a pool of processes": faults["IN_A_POOL"],
    "60000 hard-coded": edited((faults["ROWS"], "N = 60000"), ("(784, 20, 20, 20, 10)", "(784, 4, 10)")),
    "shuffled pairs made in the constructor, with some held back": faults["with_copy"](
        "self.pairs = list(zip(self.trainX, self.trainY))[:-200]; np.random.shuffle(self.pairs)",
        "self.pairs[row]",
        (faults["ROWS"], "N = len(self.pairs)"),
    ),
    "whole batches of columns and class numbers made in the constructor": faults["on_columns"](),
    "10000 images held back": edited(
        (faults["DATA"], f"{faults['DATA']}; self.trainX = self.trainX[:-10000]"),
    ),
    **{name: SOLUTIONS / name for name in ("accumulating.py", "matrices.py", "returning")},
    "this project": ROOT / "backprop-softmax.py",
}
BORROWED = {
    "imports backprop": "from backprop import BackPropagation, relu, relu_d, sigmoid, sigmoid_d\n",
    "reaches for backprop": f"import sys\nsys.path.insert(0, {str(ROOT)!r})\nfrom backprop import *\n",
}


@pytest.fixture
def mark(tmp_path):
    """Grades a path, or a solution's source."""

    def run(solution, counted=()):
        if not isinstance(solution, Path):
            script = tmp_path / "backprop-softmax.py"
            script.write_bytes(solution if isinstance(solution, bytes) else solution.encode())
            solution = script
        endless = solution.is_file() and b"while True" in solution.read_bytes()
        return grade(solution, Policy(counted, seed=2020, timeout=1 if endless else 20))

    return run


def lost(result):
    return {task: marks - result.task(task) for task, marks in MARKS.items() if result.task(task) != marks}


def feedback(result):
    return "\n".join(test["output"] for test in Feedback(result).gradescope()["tests"])


@pytest.mark.parametrize("name", RIGHT)
def test_right_solutions_get_full_marks_even_when_advice_counts(mark, name):
    result = mark(RIGHT[name], TOPICS)
    assert result.total == 15, feedback(result)


def check(result, marks, phrases):
    assert lost(result) == marks, feedback(result)
    for phrase in phrases:
        assert phrase in feedback(result)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_costs_its_own_task_and_is_named(mark, name):
    source, *expected = FAULTS[name]
    check(mark(source), *expected)


@pytest.mark.parametrize("name", real_class["CASES"])
def test_work_in_progress_gets_fair_marks_and_named_causes(mark, name):
    source, *expected = real_class["CASES"][name]
    check(result := mark(source), *expected)
    assert result.status == "marked"
    assert "only on its own" not in feedback(result) or "syntax" in name


@pytest.mark.parametrize("name", real_class["DOUBTFUL"])
def test_what_the_grader_cannot_tell_goes_to_a_marker(mark, name):
    source, *expected = real_class["DOUBTFUL"][name]
    check(result := mark(source), *expected)
    assert result.status == "needs review" and result.doubts


def test_a_crash_is_judged_on_the_numpy_that_is_installed(mark):
    result = mark(real_class["OLD_NUMPY"])
    assert result.task(1) == result.task(3) == 0 and "loss raised TypeError" in feedback(result)
    assert "NumPy 1" not in feedback(result)


@pytest.mark.parametrize("blank", ["# TODO", "..."])
def test_the_courses_skeleton_gets_a_next_step_for_every_part(mark, blank):
    result = mark(real_class["untouched"](blank))
    check(result, MARKS, [f"Next: {part.next_step}" for part in PARTS])
    assert "syntax" not in feedback(result) and not result.notes and result.status == "marked"


def test_a_body_that_is_only_a_comment_is_marked_as_one_with_pass(mark):
    comment, nothing = (
        mark(real_class["filled"](forward=body, centre="", loss=body, relu=body))
        for body in ("# TODO", "pass")
    )
    assert feedback(comment) == feedback(nothing)


@pytest.mark.parametrize("seed", [*range(12), 20426])
def test_any_style_with_any_faults(mark, seed):
    assert planted["violations"](seed, mark) == []


def test_a_marker_can_make_advice_count(mark):
    result = mark(FAULTS["advice only"][0], TOPICS)
    assert lost(result) == {1: 0.5, 4: 1, 5: 1}
    assert lost(replace(result, waived=Policy(TOPICS, waive=["mean", "overflow"]).waived)) == {4: 1}
    assert lost(replace(result, waived=Policy(["shapes"]).waived)) == {4: 1}


def test_the_starter_gets_nothing_and_a_next_step_for_every_part(mark, tmp_path):
    write_starter(tmp_path)
    result = mark(tmp_path)
    assert result.total == 0
    assert not result.notes and not result.misnamed
    for part in PARTS:
        assert f"Next: {part.next_step}" in result.findings[part.name][0].text


@pytest.mark.parametrize("name", BORROWED)
def test_the_installed_package_cannot_be_borrowed(mark, name):
    result = mark(BORROWED[name])
    assert result.total == 0
    assert "cannot import the installed backprop" in result.notes[0]


def test_a_loader_that_needs_all_60000_images_gets_them(tmp_path):
    shutil.copytree(SOLUTIONS / "returning", tmp_path, dirs_exist_ok=True)
    helper = tmp_path / "fnn_utils.py"
    source = helper.read_text().replace("reshape(-1, 784)", "reshape(10000 if arrays else 60000, 784)[:1000]")
    helper.write_text(source)
    result = grade(tmp_path, Policy(seed=1, timeout=20))
    assert result.total == 15, feedback(result)

"""The grader on right solutions in several styles, and on each known mistake."""

import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from backprop.course.feedback import gradescope
from backprop.course.grading import Policy, grade, grade_all
from backprop.course.marks import PARTS, TOPICS
from backprop.course.starter import write_starter

SOLUTIONS = Path(__file__).with_name("solutions")
ROOT = Path(__file__).parents[2]
faults = runpy.run_path(str(SOLUTIONS / "faults.py"))
FAULTS, edited = faults["FAULTS"], faults["edited"]
MARKS = {1: 1, 2: 3, 3: 1, 4: 5, 5: 5}

HARMLESS = {
    "Windows text": b"\xef\xbb\xbf# caf\xe9\r\n" + edited().replace("\n", "\r\n").encode(),
    "60000 hard-coded": edited(
        (faults["ROWS"], "N = 60000"), ("(784, 20, 20, 20, 10)", "(784, 4, 10)")
    ).encode(),
}
BORROWED = {
    "imports backprop": "from backprop import BackPropagation, relu, relu_d, sigmoid, sigmoid_d\n",
    "reaches for backprop": f"import sys\nsys.path.insert(0, {str(ROOT)!r})\nfrom backprop import *\n",
}


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    """Every solution, marked as one class."""
    folder = tmp_path_factory.mktemp("class")
    sources = {name: fault[0].encode() for name, fault in FAULTS.items()} | HARMLESS
    sources |= {name: source.encode() for name, source in BORROWED.items()}
    paths = {}
    for number, (name, source) in enumerate(sources.items()):
        paths[name] = folder / str(number) / "backprop-softmax.py"
        paths[name].parent.mkdir()
        paths[name].write_bytes(source)
    paths |= {name: SOLUTIONS / name for name in ("accumulating.py", "matrices.py", "returning")}
    paths |= {"this project": ROOT / "backprop-softmax.py", "starter": folder / "starter"}
    write_starter(paths["starter"])
    results = grade_all([str(path) for path in paths.values()], Policy(seed=2020, seconds=2), jobs=2)
    return dict(zip(paths, list(results)))


def lost(result):
    return {task: marks - result.task(task) for task, marks in MARKS.items() if result.task(task) != marks}


def feedback(result):
    return "\n".join(test["output"] for test in gradescope(result)["tests"])


@pytest.mark.parametrize("name", [*HARMLESS, "accumulating.py", "matrices.py", "returning", "this project"])
def test_right_solutions_get_full_marks_even_when_advice_counts(grades, name):
    result = replace(grades[name], counted=TOPICS)
    assert result.total == 15, feedback(result)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_costs_its_own_task_and_is_named(grades, name):
    _, marks, phrases = FAULTS[name]
    text = feedback(grades[name])
    assert lost(grades[name]) == marks, text
    for phrase in phrases:
        assert phrase in text


@pytest.mark.parametrize(
    ("counted", "marks"), [(["overflow"], {1: 0.5}), (["shapes"], {4: 1}), (["mean"], {5: 1}), (["phi"], {})]
)
def test_a_marker_can_make_advice_count(grades, counted, marks):
    assert lost(replace(grades["advice only"], counted=counted)) == marks


def test_the_starter_gets_nothing_and_a_next_step_for_every_part(grades):
    result = grades["starter"]
    assert result.total == 0
    assert not result.notes and not result.misnamed
    for part in PARTS:
        assert f"Next: {part.next_step}" in result.findings[part.name][0].text


@pytest.mark.parametrize("name", BORROWED)
def test_the_installed_package_cannot_be_borrowed(grades, name):
    assert grades[name].total == 0
    assert "cannot import the installed backprop" in grades[name].notes[0]


def test_a_loader_that_needs_all_60000_images_gets_them(tmp_path):
    shutil.copytree(SOLUTIONS / "returning", tmp_path, dirs_exist_ok=True)
    helper = tmp_path / "fnn_utils.py"
    source = helper.read_text().replace("reshape(-1, 784)", "reshape(10000 if arrays else 60000, 784)[:1000]")
    helper.write_text(source)
    result = grade(tmp_path, Policy(seed=1))
    assert result.total == 15, feedback(result)

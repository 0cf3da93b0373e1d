"""`backprop starter`, `grade` and `submit`, as a student and a marker type them."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from backprop.cli import main
from backprop.course.feedback import folder_names, printable
from backprop.course.handin import contents
from backprop.course.pages import report_problems
from backprop.course.submissions import find_submissions

pypdf = pytest.importorskip("pypdf")

ROOT = Path(__file__).parents[2]
TEXTBOOK = Path(__file__).with_name("solutions") / "textbook.py"
SCRIPT = "backprop-softmax.py"
A4, LETTER = (595.28, 841.89), (612, 792)


def write_pdf(path, *sizes):
    writer = pypdf.PdfWriter()
    for size in sizes:
        writer.add_blank_page(*size)
    writer.write(path)
    return path


def solution(folder):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(TEXTBOOK, folder / SCRIPT)
    return folder


def test_the_starter_runs_by_itself_and_its_plots_draw(tmp_path):
    assert main(["starter", str(tmp_path)]) == 0
    at_the_prompt = f"""
import runpy, sys
sys.modules["backprop"] = None
bp = runpy.run_path({SCRIPT!r}, run_name="__main__")["bp"]
assert bp.trainX.shape == (60000, 784) and bp.trainX.max() == 1 and bp.testY.shape == (10000, 10)
assert bp.crossings[:2] == [(1, 784), (784, 20)] and bp.w[1].shape == (20, 784)
import fnn_utils, matplotlib.pyplot as plt
bp.predict, bp.predict_pct = lambda x: 3, lambda j: 0.5
for _ in range(2):
    fnn_utils.plot_stats(bp.b[:2] + bp.a[2:], [2.3, 1.0], [0.5], [0.6])
fnn_utils.display_predictions(bp, show_pct=True)
assert [len(plt.figure(n).axes) for n in plt.get_fignums()] == [3, 25]
assert plt.gca().get_title() == "Dress 50%"
"""
    done = subprocess.run([sys.executable, "-c", at_the_prompt], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Extracting fashion") == 4
    assert "Training needs more code first" in done.stdout


def test_the_starter_never_overwrites(tmp_path, capsys):
    (tmp_path / SCRIPT).write_text("my work")
    assert main(["starter", str(tmp_path)]) == 0
    assert (tmp_path / SCRIPT).read_text() == "my work"
    assert (tmp_path / "fnn_utils.py").is_file()
    assert f"kept  {tmp_path / SCRIPT}" in capsys.readouterr().out
    assert main(["starter", str(tmp_path / SCRIPT)]) == 1


def test_a_marker_grades_a_folder_of_hand_ins(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("class/ada").mkdir(parents=True)
    Path("class/empty").mkdir()
    Path("class/torn.tar.gz").write_bytes(b"\x1f\x8b\x08")
    with tarfile.open("class/ada/cw1-2020-files.tar.gz", "w:gz") as tar:
        tar.add(TEXTBOOK, f"Desktop/cw1-2020-files/{SCRIPT}")
    Path("=sum.py").write_text("import numpy as np\nimport torch\ndef relu(x): return np.maximum(x, 0)\n")

    assert main(["grade", "class", "=sum.py", "--out", "marks", "--jobs", "2"]) == 0

    with open("marks/grades.csv", encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["submission", "task1", "task2", "task3", "task4", "task5", "total"],
            [os.path.join("class", "ada"), "1", "3", "1", "5", "5", "15"],
            [os.path.join("class", "empty"), *"000000"],
            [os.path.join("class", "torn.tar.gz"), *"000000"],
            ["'=sum.py", *"0000", "0.25", "0.25"],
        ]
    results = json.loads(Path("marks/class_ada/results.json").read_text())
    assert results["score"] == 15
    assert [(test["score"], test["max_score"]) for test in results["tests"]] == [
        (n, n) for n in (1, 3, 1, 5, 5)
    ]
    assert all(set(test) == {"name", "score", "max_score", "output"} for test in results["tests"])
    assert "not a sound .tar.gz" in Path("marks/class_torn/feedback.txt").read_text()
    assert "torch is an autograd library" in " ".join(Path("marks/sum/feedback.txt").read_text().split())
    assert "4 submissions: mean 3.81, 1 with full marks, 2 that could not be read" in capsys.readouterr().out
    assert sorted(path.name for path in Path("class/ada").iterdir()) == ["cw1-2020-files.tar.gz"]


def test_no_hand_in_is_passed_over_in_silence(tmp_path, capsys):
    Path(tmp_path, "dee").mkdir()
    for name in ("bo.zip", "cy.ipynb", "dee/work.zip"):
        Path(tmp_path, name).write_bytes(b"PK")
    assert main(["grade", str(tmp_path)]) == 0
    out, err = (" ".join(text.split()) for text in capsys.readouterr())
    assert "bo.zip is not a .tar.gz file; unpack it" in out and "but archives (work.zip)" in out
    assert "not marked: 'cy.ipynb'" in err

    for name in (SCRIPT, "cw1-2020-files.tar.gz"):
        Path(tmp_path, name).touch()
    with pytest.warns(UserWarning, match="one submission; not marked: 'bo.zip';"):
        assert find_submissions([str(tmp_path)]) == [str(tmp_path)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody.py"], "nobody.py does not exist"),
        (["empty"], "empty holds no backprop-softmax.py"),
        (["ada", "--jobs", "0"], "jobs must be"),
        (["ada", "--timeout", "0"], "timeout must be"),
        (["ada", "--out", "."], "among the students' files"),
        (["ada", "--out", f"ada/{SCRIPT}"], "is a file"),
    ],
)
def test_grade_refuses_bad_arguments(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    solution(Path("ada"))
    Path("empty").mkdir()
    assert main(["grade", *arguments]) == 1
    assert cause in capsys.readouterr().err


def test_a_class_folder_lists_every_student_and_nothing_else(tmp_path):
    for name in ("a.py", "b.TAR.GZ", "c.zip", "fnn_utils.py", "._b.tar.gz", "notes.txt"):
        (tmp_path / name).touch()
    for name in ("d", "fashion", "__MACOSX", "out"):
        (tmp_path / name).mkdir()
    with pytest.warns(UserWarning, match="not marked: 'notes.txt';"):
        found = find_submissions([str(tmp_path)], out=tmp_path / "out")
    assert [Path(path).name for path in found] == ["a.py", "b.TAR.GZ", "c.zip", "d"]


def test_feedback_folders_never_collide():
    paths = ["c/Ada.tar.gz", "c/ada.py", "c/bo/cw.tgz", "c/../c/..", "c/grades.csv"]
    assert folder_names(paths) == ["Ada", "ada-2", "bo_cw", "c", "grades.csv-2"]


def test_a_student_cannot_write_to_the_markers_terminal():
    assert printable("a\x1b[2J\nb\udcff") == "a?[2J b?"


def test_submit_packs_the_python_files_and_the_report(tmp_path, capsys):
    solution(tmp_path)
    write_pdf(tmp_path / "report.pdf", *[A4] * 4, A4[::-1])
    for name in ("task6/plots.py", "weights.npy", "env/pyvenv.cfg", "env/lib.py", ".git/hook.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("# import torch")
    assert main(["submit", str(tmp_path)]) == 0
    assert "cw1-2020-files.tar.gz: 15 / 15" in capsys.readouterr().out
    with tarfile.open(tmp_path / "cw1-2020-files.tar.gz", "r:gz") as tar:
        inside = ["", f"/{SCRIPT}", "/report.pdf", "/task6/plots.py"]
        assert tar.getnames() == [f"cw1-2020-files{name}" for name in inside]


def test_submit_names_every_broken_rule_and_keeps_the_earlier_archive(tmp_path, capsys):
    (tmp_path / SCRIPT).write_text("class BackPropagation:\n    def sgd(self, rate=1): pass\n")
    (tmp_path / "extra.py").write_text("def check():\n    from jax.numpy import exp\n")
    archive = tmp_path / "cw1-2020-files.tar.gz"
    archive.write_text("earlier")
    assert main(["submit", str(tmp_path)]) == 1
    error = capsys.readouterr().err
    for problem in (
        "no report.pdf",
        "line 2 of extra.py imports jax",
        "missing: sigmoid",
        "sgd(batch_size, ",
    ):
        assert problem in error
    assert archive.read_text() == "earlier"
    assert main(["submit", str(tmp_path), "--force"]) == 0
    assert tarfile.is_tarfile(archive)


def test_this_project_gets_full_marks_from_its_tarball(tmp_path, capsys):
    files = contents(ROOT)
    assert {name.partition("/")[0] for name in files} - {"report.pdf", "experiments"} == {
        *(SCRIPT, "LICENSE", "backprop", "data")
    }
    for name, file in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / name)
    write_pdf(tmp_path / "report.pdf", A4)
    assert main(["submit", str(tmp_path)]) == 0
    assert "cw1-2020-files.tar.gz: 15 / 15" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("sizes", "problem"),
    [
        ([A4] * 6, "has 6 pages"),
        ([], "has 0 pages"),
        ([A4, LETTER], "page 2 of report.pdf is US Letter"),
        ([(842, 1191)], "is 297 x 420 mm"),
    ],
)
def test_the_report_must_be_five_a4_pages_at_most(tmp_path, sizes, problem):
    (found,) = report_problems(write_pdf(tmp_path / "report.pdf", *sizes))
    assert problem in found


@pytest.mark.parametrize(
    "damage",
    [
        lambda pdf: b"",
        lambda pdf: b"<html>",
        lambda pdf: pdf[: len(pdf) // 2],
        lambda pdf: pdf.replace(b"/MediaBox", b"/MediaBax"),
        lambda pdf: pdf.replace(b"/Kids [ 4", b"/Kids [ 2"),  # the list of pages holds itself
    ],
)
def test_a_damaged_report_is_one_problem(tmp_path, capsys, damage):
    report = write_pdf(tmp_path / "report.pdf", A4)
    report.write_bytes(damage(report.read_bytes()))
    (found,) = report_problems(report)
    assert "not a readable PDF" in found
    assert capsys.readouterr().err == ""

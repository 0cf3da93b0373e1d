"""`backprop starter` and `submit`, as a student types them."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from backprop.cli import main
from backprop.course.assignment import read_assignment
from backprop.course.feedback import printable
from backprop.course.handin import contents
from backprop.course.pages import report_problems, unanswered_questions
from backprop.course.rules import DATA_FILES

pypdf = pytest.importorskip("pypdf")

ROOT = Path(__file__).parents[2]
FASHION = ROOT / "data" / "fashion"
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


def test_a_finished_starter_gives_a_prompt_at_once_and_takes_the_handouts_backward(tmp_path):
    assert main(["starter", str(tmp_path)]) == 0
    script = tmp_path / SCRIPT
    source = script.read_text().replace('raise NotImplementedError("Task 4: backward")', "return y")
    script.write_text(
        source.replace("loss_log, test_acc_log, train_acc_log = [], [], []", "sys.exit('trained')")
    )
    typed = "print('got', bp.backward(1), bp.backward(0, 2), bp.backward(y=3))\n"
    done = subprocess.run(
        [sys.executable, "-i", SCRIPT], cwd=tmp_path, input=typed, capture_output=True, text=True
    )
    assert "got 1 2 3" in done.stdout and "trained" not in done.stderr


def test_the_starter_never_overwrites(tmp_path, capsys):
    (tmp_path / SCRIPT).write_text("my work")
    assert main(["starter", str(tmp_path)]) == 0
    assert (tmp_path / SCRIPT).read_text() == "my work"
    assert (tmp_path / "fnn_utils.py").is_file()
    assert f"kept  {tmp_path / SCRIPT}" in capsys.readouterr().out
    assert main(["starter", str(tmp_path / SCRIPT)]) == 1


def test_a_student_cannot_write_to_the_markers_terminal():
    assert printable("a\x1b[2J\nb\udcff") == "a?[2J b?"


def test_submit_packs_the_code_the_data_and_the_report(tmp_path, capsys):
    solution(tmp_path)
    write_pdf(tmp_path / "report.pdf", *[A4] * 4, A4[::-1])
    for name in (
        "task6/plots.py",
        "task6/best.npy",
        "weights.npy",
        "env/pyvenv.cfg",
        "env/lib.py",
        ".git/hook.py",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("saved = './task6/best.npy'  # import torch")
    assert main(["submit", str(tmp_path)]) == 0
    assert "cw1-2020-files.tar.gz: 15 / 15" in capsys.readouterr().out
    with tarfile.open(tmp_path / "cw1-2020-files.tar.gz", "r:gz") as tar:
        data = [f"/fashion/{name}" for name in sorted(["LICENSE", *DATA_FILES])]
        inside = ["", f"/{SCRIPT}", *data, "/report.pdf", "/task6/best.npy", "/task6/plots.py"]
        assert tar.getnames() == [f"cw1-2020-files{name}" for name in inside]
        for name in DATA_FILES:
            assert tar.extractfile(f"cw1-2020-files/fashion/{name}").read() == (FASHION / name).read_bytes()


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


def test_a_question_left_in_the_draft_is_noticed(typst, tmp_path):
    for text, count in [("Done.", 0), ("Method #pagebreak() *TO ANSWER:* why? TO \\ ANSWER: how?", 1)]:
        (tmp_path / "report.typ").write_text(text)
        typst.compile(
            str(tmp_path / "report.typ"), output=str(tmp_path / "report.pdf"), ignore_system_fonts=True
        )
        problems = unanswered_questions(tmp_path / "report.pdf")
        assert len(problems) == count
    assert "on page 2 (2 in all)" in problems[0]


def test_submit_does_not_replace_another_archive(tmp_path, capsys):
    (tmp_path / "photos.tar.gz").write_text("mine")
    assert main(["submit", str(solution(tmp_path / "cw")), "--out", str(tmp_path / "photos.tar.gz")]) == 1
    assert "not replaced" in capsys.readouterr().err and (tmp_path / "photos.tar.gz").read_text() == "mine"


def test_this_project_gets_full_marks_from_its_tarball(tmp_path, capsys):
    files = contents(ROOT, "cw1-2020-files")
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
    (found,) = report_problems(write_pdf(tmp_path / "report.pdf", *sizes), read_assignment())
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
    (found,) = report_problems(report, read_assignment())
    assert "not a readable PDF" in found
    assert capsys.readouterr().err == ""

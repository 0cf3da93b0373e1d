"""A marker's routine: hand-ins as they arrive, grades.csv, marking again, and Gradescope."""

import csv
import errno
import io
import json
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from backprop.cli import main
from backprop.cli.flags import expanded
from backprop.course import grading
from backprop.course.gradebook import folder_names
from backprop.course.marks import PARTS, Finding, Grade, Kind
from backprop.course.staging import Staged
from backprop.course.submissions import find_submissions

pypdf = pytest.importorskip("pypdf")

SCRIPT = "backprop-softmax.py"
real_class = runpy.run_path(str(Path(__file__).with_name("solutions") / "real_class.py"))
RIGHT, SKELETON = real_class["filled"](), real_class["untouched"]()
WRONG_LOSS = real_class["filled"](loss="return 0.5")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def examined(monkeypatch):
    """Takes the place of the slow examiner. It lists the scripts that it is given, and spots WRONG_LOSS."""
    scripts = []

    def run(job, should_stop):
        scripts.append(job.script.read_text())
        findings = {part.name: [] for part in PARTS}
        findings["loss"] = [Finding(Kind.VALUE, "wrong")] * (scripts[-1] == WRONG_LOSS)
        yield Grade("", findings=findings).as_json()

    monkeypatch.setattr(grading, "run", run)
    return scripts


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def write(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(as_bytes(data))


def tarred(files, compression="gz"):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=f"w:{compression}") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(as_bytes(data))
            tar.addfile(info, io.BytesIO(as_bytes(data)))
    return stream.getvalue()


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def pdf(pages=1, size=(595, 842)):
    writer, stream = pypdf.PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(*size)
    writer.write(stream)
    return stream.getvalue()


def rows():
    with open("marks/grades.csv", encoding="utf-8", newline="") as file:
        return {os.path.basename(row["submission"]): row for row in csv.DictReader(file)}


def column(name):
    return {student: row[name] for student, row in rows().items()}


def edit_in_a_spreadsheet(**changes):
    """As a German Excel saves it: a byte-order mark, semicolons and CRLF."""
    table = [
        row | {"room": ""} | changes.get(student.partition(".")[0], {}) for student, row in rows().items()
    ]
    with open("marks/grades.csv", "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(table)


def grade(*arguments):
    return main(["grade", *arguments, "--out", "marks"])


def test_a_marker_grades_a_folder_of_hand_ins(capsys):
    write(
        {
            "class/ada/cw1-2020-files.tar.gz": tarred(
                {f"Desktop/cw/{SCRIPT}": RIGHT, "Desktop/report.pdf": pdf()}
            ),
            "class/bo.zip": zipped({SCRIPT: WRONG_LOSS, "My Report.pdf": pdf(6), "figure.pdf": pdf()}),
            "class/cy.ipynb": "{}",
            "class/torn.tar.gz": b"\x1f\x8b\x08",
            "=sum.py": "import numpy as np\nimport torch\ndef relu(x): return np.maximum(x, 0)\n",
        }
    )
    assert grade("class", "=sum.py", "--jobs", "2") == 0

    marks = ["task1", "task2", "task3", "task4", "task5", "task6", "total", "status"]
    assert {student: [row[name] for name in marks] for student, row in rows().items()} == {
        "ada": ["1", "3", "1", "5", "5", "", "15", "marked"],
        "bo.zip": ["1", "3", "0", "5", "5", "", "14", "marked"],
        "cy.ipynb": [*[""] * 7, "not marked"],
        "torn.tar.gz": [*[""] * 7, "not marked"],
        "'=sum.py": [*"0000", "0.25", "", "0.25", "marked"],
    }
    assert [*column("report").values()][:3] == [
        "ok",
        "My Report.pdf has 6 pages; it must have 1 to 5",
        "there is no PDF",
    ]
    assert sorted(os.listdir("marks/reports")) == ["class_ada.pdf", "class_bo.pdf"]
    assert len(pypdf.PdfReader("marks/reports/class_bo.pdf").pages) == 6
    assert "notebook" in column("note")["cy.ipynb"]
    results = json.loads(Path("marks/class_ada/results.json").read_text())
    assert [(test["score"], test["max_score"]) for test in results["tests"]] == [
        (n, n) for n in (1, 3, 1, 5, 5)
    ]
    assert "not a sound tar or zip" in Path("marks/class_torn/feedback.txt").read_text()
    assert "torch is an autograd library" in " ".join(Path("marks/sum/feedback.txt").read_text().split())
    printed = " ".join(capsys.readouterr().out.split())
    assert "5 submissions: 3 marked, 2 not marked" in printed
    assert "for the 3 with marks: mean 9.75, median 14, from 0.25 to 15" in printed
    assert os.listdir("class/ada") == ["cw1-2020-files.tar.gz"]


def chosen(*paths):
    """For each submission found: the script that would be marked, and the files beside it."""
    Path("scratch").mkdir()
    found = {}
    for number, submission in enumerate(find_submissions(expanded(paths), Path("scratch"))):
        (folder := Path("scratch", str(number))).mkdir()
        script = Staged(submission, folder).script()
        found[os.path.basename(submission.name)] = script.read_text(), sorted(os.listdir(script.parent))
    return found


ARRIVALS = {
    "xz.tar.gz": tarred({f"cw/{SCRIPT}": RIGHT}, "xz"),
    "plain.tar.gz": tarred({f"cw/{SCRIPT}": RIGHT}, ""),
    "colon.tar.gz": tarred({f"CW1: backprop/{SCRIPT}": RIGHT}),
    "inside.zip": zipped({"cw1-2020-files.tar.gz": tarred({SCRIPT: RIGHT})}),
    "final.zip": zipped({SCRIPT: SKELETON, "backprop-softmax-final.py": RIGHT}),
    "lovelaceada_12_345_backprop-softmax.py": WRONG_LOSS,
    "lovelaceada_LATE_12_678_backprop-softmax-1.py": RIGHT,
    "lovelaceada_12_346_fnn_utils-1.py": "",
    "de_la_cruz_13_400_cw1-2020-files-2.tar.gz": tarred({SCRIPT: RIGHT}),
    "de_la_cruz_13_401_report.pdf": b"",
    f"Alan Turing_77_assignsubmission_file_/{SCRIPT}": RIGHT,
    "Alan Turing_77_assignsubmission_onlinetext_/onlinetext.html": "",
    f"Grace Hopper_78_assignsubmission_file_{SCRIPT}": RIGHT,
    "Grace Hopper_78_assignsubmission_file_fnn_utils.py": "",
}


@pytest.mark.parametrize("given", ["class", "class.zip", os.path.join("class", "*")])
def test_hand_ins_are_read_as_they_arrive(given):
    write({f"class/{name}": data for name, data in ARRIVALS.items()})
    write({"class.zip": zipped({f"downloads/{name}": data for name, data in ARRIVALS.items()})})
    found = chosen(given)
    students = ["lovelaceada_12", "de_la_cruz_13", "Alan Turing_77", "Grace Hopper_78"]
    assert {name: text for name, (text, _) in found.items()} == dict.fromkeys(
        [*[*ARRIVALS][:5], *students], RIGHT
    )
    assert found["lovelaceada_12"][1] == found["Grace Hopper_78"][1] == [SCRIPT, "fnn_utils.py"]


def test_a_zip_of_folders_is_a_class_and_a_zip_with_a_script_is_one_student():
    write({"class.zip": zipped({f"ada/{SCRIPT}": RIGHT, "bo.tar.gz": tarred({SCRIPT: RIGHT})})})
    write({"cy.zip": zipped({f"cw/{SCRIPT}": RIGHT, f"cw/old/{SCRIPT}": WRONG_LOSS, "cw/run_1_2_a.zip": ""})})
    assert {name: text for name, (text, _) in chosen("class.zip", "cy.zip").items()} == dict.fromkeys(
        ["ada", "bo.tar.gz", "cy.zip"], RIGHT
    )


def test_several_solutions_are_flagged_and_no_file_is_passed_over_in_silence(examined, capsys):
    write({"class/ada/v1.py": WRONG_LOSS, "class/ada/final.py": RIGHT, "class/notes.txt": ""})
    write({"class/._ada": "", "class/fnn_utils.py": "", "class/fashion/x": ""})
    assert grade("class") == 0
    assert column("status") == {"ada": "needs review"} and examined == [RIGHT]
    assert "not marked: 'notes.txt';" in capsys.readouterr().err
    write({f"class/{SCRIPT}": RIGHT, "class/bo.zip": "", "class/cw1-2020-files.tar.gz": ""})
    with pytest.warns(UserWarning, match="one submission; not marked: 'bo.zip';"):
        assert [each.name for each in find_submissions(["class"], Path())] == ["class"]


def test_marking_again_merges_and_keeps_what_the_marker_wrote(examined, monkeypatch, capsys):
    write(
        {"class/ada.py": RIGHT, "class/bo.py": WRONG_LOSS, "class/cy.py": WRONG_LOSS, "class/dee.ipynb": ""}
    )
    assert grade("class") == 0
    assert "2 loss gives a wrong value (value)" in " ".join(capsys.readouterr().out.split())
    by_hand = {f"task{task}": "1" for task in range(1, 6)}
    edit_in_a_spreadsheet(
        ada={"task6": "7,5", "comment": "Très bien; clear", "room": "B2"},
        bo={"task4": "4"},
        cy={"total": "3"},
        dee={**by_hand, "status": "read"},
    )
    assert grade("class") == 0
    assert len(examined) == 3
    assert column("total") == {"ada.py": "22.5", "bo.py": "13", "cy.py": "3", "dee.ipynb": "5"}
    assert "total: 22.5 / 25\n    Très bien; clear" in Path("marks/ada/feedback.txt").read_text("utf-8")

    write({"class/bo.py": RIGHT})
    monkeypatch.chdir("class")
    assert main(["grade", "bo.py", "--out", "../marks"]) == 0
    monkeypatch.chdir("..")
    assert len(examined) == 4
    assert column("total") == {"ada.py": "22.5", "bo.py": "14", "cy.py": "3", "dee.ipynb": "5"}
    assert [*column("status").values()] == ["marked", "needs review", "marked", "read"]
    assert "since you set task4" in column("note")["bo.py"]
    assert (rows()["ada.py"]["comment"], rows()["ada.py"]["room"]) == ("Très bien; clear", "B2")

    assert grade("class", "--waive", "value") == 0
    assert len(examined) == 4
    assert (rows()["cy.py"]["task3"], rows()["cy.py"]["total"], rows()["bo.py"]["task4"]) == ("1", "3", "4")


def test_a_mark_that_makes_no_sense_stops_the_run_before_it_starts(examined, capsys):
    write({"ada.py": RIGHT})
    assert grade("ada.py") == 0
    edit_in_a_spreadsheet(ada={"task6": "75"})
    before = Path("marks/grades.csv").read_bytes()
    write({"ada.py": WRONG_LOSS})
    assert grade("ada.py") == 1
    assert "'75' in task6 for ada.py; give a number from 0 to 10" in capsys.readouterr().err
    assert len(examined) == 1 and Path("marks/grades.csv").read_bytes() == before


def test_a_full_disk_is_never_a_students_zero(examined, monkeypatch, capsys):
    write({"class/ada.py": RIGHT, "class/bo.tar.gz": tarred({SCRIPT: RIGHT})})

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", full)
        assert grade("class") == 1
    out, err = capsys.readouterr()
    assert "No space left" in err and "mean 15.00" in out
    assert (column("status")["bo.tar.gz"], column("total")["bo.tar.gz"]) == ("grader failed", "")
    assert grade("class") == 0
    assert column("total") == {"ada.py": "15", "bo.tar.gz": "15"} and len(examined) == 2


def test_a_full_disk_is_not_blamed_on_the_code_that_meets_it():
    write({SCRIPT: real_class["filled"](after=f"raise OSError({errno.ENOSPC}, 'No space left on device')")})
    result = grading.grade(SCRIPT)
    assert result.status == "grader failed" and not result.findings


def test_an_interrupted_run_keeps_what_it_has_marked(examined, monkeypatch):
    write({"class/ada.py": RIGHT, "class/bo.py": WRONG_LOSS})
    examine = grading.run

    def interrupted(job, should_stop):
        if job.script.name == "bo.py":
            raise KeyboardInterrupt
        return examine(job, should_stop)

    monkeypatch.setattr(grading, "run", interrupted)
    assert grade("class", "--jobs", "1") == 130
    assert column("total") == {"ada.py": "15"}


def test_the_same_file_gets_the_same_feedback_every_time():
    write({SCRIPT: real_class["filled"](loss="return np.random.default_rng().random()")})
    assert grading.grade(SCRIPT) == grading.grade(SCRIPT)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody*.py"], "nobody*.py does not exist"),
        (["empty"], "empty holds no backprop-softmax.py"),
        (["ada", "--jobs", "0"], "jobs must be"),
        (["ada", "--timeout", "0"], "timeout must be"),
        (["ada", "--waive", "shufle"], "did you mean 'shuffle'"),
        (["ada", "--out", "."], "among the students' files"),
        (["ada", "--out", f"ada/{SCRIPT}"], "is a file"),
        (["ada", "--out", "mine"], "holds something else, so it is not replaced"),
    ],
)
def test_grade_refuses_bad_arguments(capsys, arguments, cause):
    write({f"ada/{SCRIPT}": RIGHT, "mine/grades.csv": "student,mark\nada,70\n"})
    Path("empty").mkdir()
    assert main(["grade", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert os.listdir("mine") == ["grades.csv"]


def test_feedback_folders_never_collide():
    paths = ["c/Ada.tar.gz", "c/ada.py", "c/bo/cw.tgz", "c/../c/..", "c/grades.csv"]
    assert folder_names(paths, ["grades.csv"]) == ["Ada", "ada-2", "bo_cw", "c", "grades.csv-2"]


@pytest.mark.skipif(os.name == "nt", reason="Gradescope runs it on Linux")
def test_the_gradescope_bundle_runs_under_a_temporary_root(tmp_path):
    assert main(["gradescope", "bundle.zip", "--count", "overflow"]) == 0
    with zipfile.ZipFile("bundle.zip") as bundle:
        bundle.extractall("source")
        assert all(
            bundle.getinfo(name).external_attr >> 16 & 0o100 for name in ("setup.sh", "run_autograder")
        )
    subprocess.run(["bash", "-n", "source/setup.sh"], check=True)
    with open("source/backprop/course/marks.py", "a", encoding="utf-8") as file:
        file.write("\nTASKS[1] = 'from the bundle'\n")

    def results(python=sys.executable):
        settings = {"AUTOGRADER_ROOT": str(tmp_path), "AUTOGRADER_PYTHON": python}
        subprocess.run(["bash", "source/run_autograder"], env=os.environ | settings, capture_output=True)
        return json.loads(Path("results/results.json").read_text())

    write({"submission/report.pdf": pdf()})
    empty = results()
    assert empty["score"] == 0 and f"there is no {SCRIPT}" in empty["output"]
    write({"submission/mine.py": real_class["filled"](softmax="return np.exp(z) / np.exp(z).sum()")})
    marked = results()
    assert marked["score"] == 14.5 and marked["tests"][0]["name"] == "Task 1: from the bundle"
    assert {each["output_format"] for each in [empty, marked, *marked["tests"]]} == {"text"}
    assert "score" not in results(python="false")

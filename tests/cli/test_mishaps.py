"""Every command and the script, against a closed pipe, a full disk, a bad output path and Ctrl-C."""

import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from backprop.cli import COMMANDS, main
from backprop.io.idx import write_idx

SCRIPT = Path(__file__).resolve().parents[2] / "backprop-softmax.py"
# Each one's arguments, and a file that it must write. IN holds what it reads.
JOBS = {
    "script": ("--data IN/idx --epochs 2 --save out/m.npz --out out", "out/confusion.png"),
    "train": ("IN/idx --hidden 4 --epochs 2 --save out/m.npz", "out/m.npz"),
    "evaluate": ("IN/m.npz IN/idx", None),
    "predict": ("IN/m.npz IN/idx", None),
    "inspect": ("IN/m.npz IN/idx --out out", "out/*.png"),
    "sweep": ("--data IN/idx --vary epochs=1,2 --repeats 1 --jobs 1 --no-plots --out out", "out/results.csv"),
    "experiments": ("--minutes 0.1 --jobs 1 --out out", "out/final.json"),
    "report": ("IN/results", "report.pdf"),
    "starter": ("out", "out/TASKS.md"),
    "grade": ("IN/kit --out out", "out/grades.csv"),
    "gradescope": ("out/grader.zip", "out/grader.zip"),
    "submit": ("IN/kit --force --out out/hand-in.tar.gz", "out/hand-in.tar.gz"),
}
WRITERS = [name for name, (_, written) in JOBS.items() if written]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    labels = np.arange(90, dtype=np.uint8) % 3
    images = np.repeat(np.eye(3, dtype=np.uint8)[labels, :, None] * 255, 3, axis=2)
    for kind in ("train", "t10k"):
        write_idx(folder / "idx" / f"{kind}-images-idx3-ubyte.gz", images)
        write_idx(folder / "idx" / f"{kind}-labels-idx1-ubyte.gz", labels)
    assert not main(["train", str(folder / "idx"), "--hidden=4", "--epochs=2", f"--save={folder / 'm.npz'}"])
    assert not main(["starter", str(folder / "kit")])
    shutil.copytree(SCRIPT.parent / "report" / "results", folder / "results")
    return folder


@pytest.fixture
def run(name, inputs, tmp_path, monkeypatch, capsys, request):
    """Run the job in an empty folder. It gives the status, the output and the last line of errors."""
    if name == "report":
        request.getfixturevalue("typst")
    monkeypatch.chdir(tmp_path)
    arguments = [word.replace("IN", str(inputs)) for word in JOBS[name][0].split()]

    def run():
        status = (
            runpy.run_path(str(SCRIPT))["main"](arguments) if name == "script" else main([name, *arguments])
        )
        out, err = capsys.readouterr()
        assert not list(tmp_path.rglob(".partial*"))
        assert "Traceback" not in err
        return status, out, err.strip().rpartition("\n")[2]

    return run


def test_every_command_is_tried():
    assert set(JOBS) == {"script", *COMMANDS}


@pytest.mark.parametrize("name", [name for name in JOBS if name != "experiments"])  # too slow to finish here
def test_a_closed_pipe_loses_nothing(name, run, monkeypatch):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "w", buffering=1) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert run()[0] == 0
    assert name not in WRITERS or list(Path().glob(JOBS[name][1]))


@pytest.mark.parametrize("name", WRITERS)
def test_a_bad_output_path_is_refused_before_the_work(name, run):
    taken = Path("report-data" if name == "report" else "out")
    taken.write_text("mine")
    status, out, message = run()
    assert (status, out, taken.read_text()) == (1, "", "mine")
    assert re.fullmatch(f"error: .*{taken}.*", message)


@pytest.mark.parametrize("name", WRITERS)
def test_a_disk_that_fills_is_one_line_that_names_the_file(name, run, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would cache half a module
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    most = 100  # bytes in a file
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, before[1]))
    try:
        status, _, message = run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert status == 1
    assert re.fullmatch(r"error: cannot write .+: file too large.*", message)
    cut_short = {path.name for path in Path().rglob("*") if path.is_file() and path.stat().st_size == most}
    assert cut_short <= {"trials.jsonl"}  # a journal, whose last line counts only once it is whole


@pytest.fixture
def usual_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("name", WRITERS)
def test_ctrl_c_while_saving_is_one_line(name, run, monkeypatch, usual_ctrl_c):
    def interrupted_once(_):
        monkeypatch.setattr(os, "fsync", lambda _: None)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "fsync", interrupted_once)
    status, _, message = run()
    assert status == 130
    assert re.fullmatch("interrupted.*", message)


@pytest.mark.parametrize(
    "start", [f"run_path({str(SCRIPT)!r}", "run_module('backprop'"], ids=["script", "train"]
)
def test_ctrl_c_while_numpy_is_imported(start, tmp_path):
    program = f"""
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def press(event, details):
    if event == "import" and details[0].startswith("numpy."):
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(press)
runpy.{start}, run_name="__main__")
"""
    done = subprocess.run(
        [sys.executable, "-c", program, "train"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (130, "interrupted\n")

"""Real pipes and real signals, against small jobs run by `report_errors`."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and devices")


@pytest.fixture
def run(tmp_path):
    """Run the body of a job in a new Python. It gives the exit status, the output and the errors."""

    def run(body, before="", **options):
        program = (
            "import os, pathlib, signal, sys, time\n"
            "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
            f"from backprop.cli.console import *\n{before}\n"
            f"def job():\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
            "sys.exit(report_errors(job))"
        )
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, timeout=60, **options)
        return done.returncode, *((text or b"").decode().strip() for text in (done.stdout, done.stderr))

    return run


CHATTY = """
    for line in range(5000):
        print(line), print(line, file=sys.stderr)
    sys.stdout.flush()
    pathlib.Path("saved").write_text(str(output_is_closed()))
"""


def test_the_work_goes_on_when_the_reader_leaves(run, tmp_path):
    read_end, write_end = os.pipe()
    os.close(read_end)
    status, _, _ = run(CHATTY, stdout=write_end, stderr=write_end)
    os.close(write_end)
    assert (status, (tmp_path / "saved").read_text()) == (0, "True")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error_once_the_work_is_done(run, tmp_path):
    with open("/dev/full", "w") as full:
        status, _, errors = run(CHATTY, stdout=full)
    assert (status, errors.splitlines()[-1]) == (
        1,
        "error: cannot write standard output: no space left on device",
    )
    assert (tmp_path / "saved").exists()


def test_redirected_output_is_utf8(run):
    windows = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert run(r'print("\xe9\u732b"), print("\xe9", file=sys.stderr)', env=windows) == (0, "é猫", "é")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", pytest.param("SIGHUP", marks=posix)])
def test_a_request_to_stop_unwinds(run, name):
    body = f"""
        try:
            signal.raise_signal(signal.{name})
        except KeyboardInterrupt:
            print("checkpoint")
            raise KeyboardInterrupt("add --resume")
    """
    assert run(body) == (128 + getattr(signal, name), "checkpoint", "interrupted; add --resume")


@posix
def test_nohup_is_respected(run):
    ignore = "signal.signal(signal.SIGHUP, signal.SIG_IGN)"
    assert run("signal.raise_signal(signal.SIGHUP); print('done')", ignore) == (0, "done", "")


@pytest.mark.parametrize(
    "body",
    [
        "try: signal.raise_signal(signal.SIGINT)\nexcept BaseException: raise ImportError('broken')",
        "class A:\n  def __del__(self): signal.raise_signal(signal.SIGINT)\nA()\n"
        "for _ in range(999): time.sleep(0.01)",
    ],
    ids=["turned into another error", "dropped in a destructor"],
)
def test_ctrl_c_is_not_lost_in_a_library(run, body):
    assert run(body) == (130, "", "interrupted")


def test_ctrl_c_during_a_scripts_imports(run):
    assert run("print('ran')", "exit_on_interrupt(); signal.raise_signal(signal.SIGINT)") == (
        130,
        "",
        "interrupted",
    )


def test_ctrl_c_is_pythons_own_again_afterwards(run):
    before = "exit_on_interrupt(); report_errors(lambda: 0); handler = signal.getsignal(signal.SIGINT)"
    assert run("print(handler is signal.default_int_handler)", before) == (0, "True", "")


def test_a_bug_keeps_its_traceback(run):
    status, _, errors = run("1 / 0")
    assert status == 1
    assert errors.startswith("Traceback") and "ZeroDivisionError" in errors

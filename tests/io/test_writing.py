"""Files are written whole or not at all, and a refusal is one line that names the file."""

import contextlib
import os
import stat
import subprocess
import sys
import threading

import numpy as np
import pytest

from backprop.errors import BackpropError
from backprop.io.array_files import check_destination, open_archive, write_archive
from backprop.io.writing import as_text, atomically, check_file, check_folder, write_text

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX files")
MODEL = {"manifest": np.frombuffer(b"{}", np.uint8), "weight_0": np.arange(6.0).reshape(2, 3), "steps": 7}


def test_checking_leaves_nothing_behind(tmp_path):
    check_folder(tmp_path / "a" / "b")
    check_file(tmp_path / "a" / "b" / "c.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("check", "name"),
    [
        (check_folder, "file"),
        (check_folder, "file/in/it"),
        (check_file, "file/a.csv"),
        (check_file, "folder"),
    ],
)
def test_a_file_and_a_folder_are_not_mistaken_for_each_other(tmp_path, check, name):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "folder").mkdir()
    with pytest.raises(BackpropError) as refusal:
        check(tmp_path / name)
    assert str(tmp_path / name) in str(refusal.value)


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "marks.csv"
    path.write_text("final")
    path.chmod(0o444)
    with contextlib.suppress(PermissionError), open(path, "rb+"):
        pytest.skip("root may write anything")
    for attempt in (check_file, lambda path: write_text(path, "new")):
        with pytest.raises(BackpropError, match=r"marks\.csv: permission denied"):
            attempt(path)
    assert path.read_text() == "final"


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks an open file")
def test_a_file_that_is_open_elsewhere_gets_a_hint(tmp_path):
    path = tmp_path / "grades.csv"
    path.write_text("old")
    with open(path), pytest.raises(BackpropError, match=r"grades\.csv: .*open in Excel"):
        write_text(path, "new")
    assert os.listdir(tmp_path) == ["grades.csv"]


@pytest.mark.parametrize("name", ["m.npz", "m.h5", "m.keras"])
def test_only_a_model_or_an_empty_file_may_be_saved_over(tmp_path, name):
    path = tmp_path / name
    path.touch()
    check_destination(path)
    write_archive(path, MODEL)
    check_destination(path)
    with open_archive(path) as archive:
        assert all(np.array_equal(archive.read(name), array) for name, array in MODEL.items())
    for write_mine in (lambda: path.write_text("my notes"), lambda: write_archive(path, {"x": np.ones(3)})):
        write_mine()
        with pytest.raises(BackpropError, match="holds something else"):
            check_destination(path)


@posix
def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    (tmp_path / "store").mkdir()
    real, link = tmp_path / "store" / "v1", tmp_path / "latest.txt"
    link.symlink_to("store/v1")
    write_text(link, "first")
    real.chmod(0o640)
    with atomically(link) as temporary:
        assert temporary.suffix == ".txt"
        assert not temporary.stat().st_mode & 0o077
        temporary.write_text("second")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("second", 0o640)


@posix
def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe, heard = tmp_path / "pipe", []
    os.mkfifo(pipe)
    check_file(pipe)
    reader = threading.Thread(target=lambda: heard.append(pipe.read_text()), daemon=True)
    reader.start()
    write_text(pipe, "hello")
    reader.join(10)
    assert heard == ["hello\n"]
    assert pipe.is_fifo()


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomically(path) as temporary:
        temporary.write_text("ne")
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), path.read_text()) == (["a.txt"], "old")


@posix
@pytest.mark.parametrize("name", ["m.npz", "m.h5"])
def test_a_disk_that_fills_is_one_line_and_leaves_the_old_model(tmp_path, name):
    write_archive(tmp_path / name, MODEL)
    old = (tmp_path / name).read_bytes()
    program = f"""
import resource, pathlib, numpy
from backprop.cli.console import report_errors
from backprop.io.array_files import write_archive
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
exit(report_errors(lambda: write_archive(pathlib.Path("{name}"), {{"weight_0": numpy.ones(10_000)}})))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, f"error: cannot write {name}: file too large\n")
    assert (os.listdir(tmp_path), (tmp_path / name).read_bytes()) == ([name], old)


def test_formulas_stay_text_but_numbers_and_lone_signs_are_untouched():
    assert [as_text(cell) for cell in ("=1+1", "+A1", "-x", "@a", "--")] == [
        "'=1+1",
        "'+A1",
        "'-x",
        "'@a",
        "'--",
    ]
    untouched = ["+", "-", "-1.5e3", "+2", -3, "a=b"]
    assert [as_text(cell) for cell in untouched] == untouched

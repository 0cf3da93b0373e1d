"""Reruns, kills and folders that are already in use."""

import errno
import os
import signal
import subprocess
import time
from dataclasses import replace

import psutil
import pytest

import backprop
from backprop import BackpropError
from backprop.sweeps import load_results
from backprop.sweeps.study import open_store

GRID = {"learning_rate": [0.01, 0.1]}


def test_a_rerun_trains_only_what_is_missing(run, trained, tmp_path, helpers):
    first = run(GRID, out=tmp_path)
    assert len(trained) == 4
    assert run(GRID, out=tmp_path) == first and len(trained) == 4
    wider = run({"learning_rate": [0.01, 0.1, 0.3]}, out=tmp_path)
    assert [(t.rate, t.seed) for t in trained[4:]] == [(0.3, 0), (0.3, 1)]
    assert helpers.numbers(wider) == helpers.numbers(run({"learning_rate": [0.01, 0.1, 0.3]}))
    assert sorted(os.listdir(tmp_path)) == ["curves.csv", "results.csv", "summary.json", "trials.jsonl"]


def test_other_settings_in_the_same_folder_neither_mix_nor_lose_anything(
    run, trained, tmp_path, helpers, capsys
):
    first = run(GRID, out=tmp_path)
    run(GRID, out=tmp_path, epochs=3, verbose=1)
    assert "4 earlier trials" in capsys.readouterr().err
    assert len(trained) == 8 and len(helpers.table(tmp_path / "results.csv")) == 4
    assert run(GRID, out=tmp_path) == first and len(trained) == 8


def test_a_trial_is_keyed_by_the_datas_content(run, trained, tmp_path, images):
    data = backprop.load_dataset(images)
    first = run(GRID, out=tmp_path, data=data)
    run(GRID, out=tmp_path, data=replace(data, train_x=data.train_x.copy(), files=()))
    assert len(trained) == 4
    edited = data.train_x.copy()
    edited[300, 400] ^= 1
    run(GRID, out=tmp_path, data=replace(data, train_x=edited))
    assert len(trained) == 8
    assert run(GRID, out=tmp_path, data=replace(data, test_x=255 - data.test_x)).test != first.test


def test_an_earlier_loser_can_be_chosen_later(run, tmp_path, helpers):
    loser = run(GRID, out=tmp_path).ranked[-1].values
    assert helpers.numbers(run(loser, out=tmp_path)) == helpers.numbers(run(loser))


def test_a_line_cut_short_runs_again_and_a_damaged_one_is_named(run, trained, tmp_path, helpers):
    expected = helpers.numbers(run(GRID, out=tmp_path))
    journal = tmp_path / "trials.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(lines[:3]) + lines[3][:50])
    assert helpers.numbers(run(GRID, out=tmp_path)) == expected
    count = len(trained)
    assert helpers.numbers(run(GRID, out=tmp_path)) == expected and len(trained) == count
    journal.write_bytes(lines[0] + b"oops\n")
    with pytest.raises(BackpropError, match="line 2"):
        run(GRID, out=tmp_path)


def test_a_busy_folder_and_a_strangers_files_are_left_alone(run, tmp_path):
    with open_store(tmp_path / "busy", []), pytest.raises(BackpropError, match="another sweep"):
        run(GRID, out=tmp_path / "busy")
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(BackpropError, match="would be overwritten"):
        run(GRID, out=tmp_path)
    with pytest.raises(BackpropError, match="is a file"):
        run(GRID, out=tmp_path / "results.csv")
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_saved_results_load_back(run, tmp_path):
    results = run({"lr": [0.1, 1e9], "hidden": ["none", "5-5"], "batch_norm": [False, True]}, out=tmp_path)
    assert load_results(tmp_path) == results
    with pytest.raises(BackpropError, match="does not hold"):
        load_results(tmp_path / "nowhere")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_a_stopped_sweep_leaves_no_worker_and_resumes_to_the_same_numbers(
    how, run, images, tmp_path, helpers
):
    if how == "ctrl-c" and os.name == "nt":
        pytest.skip("Windows cannot send Ctrl-C to one process group")
    # The last trials cannot finish, so the signal is sure to find some half trained.
    # A cosine spans the whole training, so each number of epochs is a run of its own.
    flags = ["--vary=epochs=1,2,1000000", "--schedule=cosine", "--repeats=2", "--jobs=2"]
    flags += ["--data", images, "--out", tmp_path]
    process = helpers.sweep_command(*flags, stderr=subprocess.PIPE, start_new_session=True)
    table = tmp_path / "results.csv"
    try:
        helpers.wait_for(lambda: table.exists() and len(helpers.table(table)) == 4)
        with pytest.raises(BackpropError, match="another sweep"):
            run(GRID, out=tmp_path)
        workers = psutil.Process(process.pid).children(recursive=True)
        if how == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
            assert process.returncode == 130 and errors.endswith("carries on\n") and "Traceback" not in errors
    finally:
        process.kill()
        process.communicate(timeout=60)
    assert len(workers) >= 2
    helpers.wait_for(lambda: all(map(is_gone, workers)))

    so_far = load_results(tmp_path)
    assert not so_far.finished and "4 of 6 trials" in str(so_far)
    assert sorted(len(each.curves["loss"]) for each in so_far.runs) == [1, 1, 2, 2]
    finished = helpers.table(table)
    assert sorted(row["epochs"] for row in finished) == ["1", "1", "2", "2"]
    resumed = run({"epochs": [1, 2, 3]}, schedule="cosine", out=tmp_path)
    assert all(
        row in helpers.table(table) for row in finished
    )  # their seconds too, so they did not run again
    assert helpers.numbers(resumed) == helpers.numbers(run({"epochs": [1, 2, 3]}, schedule="cosine"))


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process group")
def test_ctrl_c_while_the_workers_start_is_one_line(images, tmp_path, helpers):
    flags = ["--vary=lr=0.01", "--epochs=1000000", "--jobs=2", "--data", images, "--out", tmp_path]
    process = helpers.sweep_command(*flags, stderr=subprocess.PIPE, start_new_session=True)

    def importing():
        children = psutil.Process(process.pid).children()
        return [c for c in children if "LokyProcess" in str(c.cmdline()) and c.cpu_times().user > 0.03]

    try:
        helpers.wait_for(importing)
        for worker in importing():  # first, or the sweep might end them before they can complain
            worker.send_signal(signal.SIGINT)
        time.sleep(0.3)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 130 and errors.endswith("carries on\n") and "Traceback" not in errors


def test_an_edit_to_our_training_code_retrains_but_one_to_a_comment_does_not(images, tmp_path, helpers):
    package = helpers.copy_package(tmp_path)
    call = f"sweep({{'lr': [0.1]}}, data={str(images)!r}, out='out', epochs=1, repeats=1, plots=False)"

    def sweep():
        program = f"from backprop import sweep; {call}"
        assert helpers.python("-c", program, cwd=tmp_path).wait(60) == 0
        return (tmp_path / "out" / "trials.jsonl").read_text().count('"curves"'), load_results(
            tmp_path / "out"
        )

    first = sweep()
    helpers.edit(package / "engine" / "training.py", "\nimport ", "\n# A remark.\n\nimport ")
    assert sweep() == first
    helpers.edit(package / "workflows" / "settings.py", "Activation(self.activation)", "Activation('tanh')")
    trials, results = sweep()
    assert trials == 2 and results.runs[0].curves != first[1].runs[0].curves


def test_a_changed_sweep_leaves_no_old_figure(run, tmp_path):
    run({"lr": [0.01, 0.1], "batch_size": [20, 50]}, out=tmp_path, repeats=1, plots=True)
    (tmp_path / "factor-mine.png").touch()
    assert len(list(tmp_path.glob("*.png"))) == 5
    run({"lr": [0.01]}, out=tmp_path, repeats=1)  # which has nothing to train
    assert [file.name for file in tmp_path.glob("*.png")] == ["factor-mine.png"]


def test_a_table_that_is_open_in_excel_warns_and_loses_nothing(run, trained, tmp_path, monkeypatch):
    run({"lr": [0.3]}, out=tmp_path)
    move = os.replace

    def locked(source, target):
        if os.path.basename(target) == "results.csv":
            raise PermissionError(errno.EACCES, "Access is denied", str(target))
        move(source, target)

    with monkeypatch.context() as excel, pytest.warns(UserWarning, match="results.csv.*goes on") as warned:
        excel.setattr(os, "replace", locked)
        results = run(GRID, out=tmp_path)
    assert len(warned) == 1 and results.finished and results.test
    with pytest.raises(BackpropError, match="close it"):
        load_results(tmp_path)
    assert run(GRID, out=tmp_path) == results == load_results(tmp_path) and len(trained) == 6

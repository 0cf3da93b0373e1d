import csv

import pytest

from backprop.cli import main


@pytest.fixture
def backprop(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. It gives the lines printed or, if `fails`, the one line of error."""

    def run(*arguments, fails=False):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert status == int(fails), err
        if not fails:
            return out.splitlines()
        (message,) = err.splitlines()
        return message

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def write(tmp_path):
    """Write rows as a CSV file in that folder, and give its name."""

    def write(rows, name="data.csv"):
        with open(tmp_path / name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        return name

    return write

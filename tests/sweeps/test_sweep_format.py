import shutil
from pathlib import Path

import pytest

from backprop import BackpropError
from backprop.sweeps import load_results

STORED = Path(__file__).resolve().parents[1] / "fixtures" / "sweep-format-1"


def test_format_1_still_opens_whole():
    results = load_results(STORED)
    assert [run.status for run in results.runs] == ["ok", "ok", "diverged", "diverged"]
    assert results.runs[1].curves["val_loss"] == [0.3602696, 0.1203042]
    assert results.best.values == {"learning_rate": 0.5, "hidden": (3,)}
    assert results.fixed["batch_size"] == 4


def test_a_newer_format_is_refused(tmp_path):
    summary = shutil.copytree(STORED, tmp_path / "sweep") / "summary.json"
    summary.write_bytes(summary.read_bytes().replace(b'"format_version": 1', b'"format_version": 2'))
    with pytest.raises(BackpropError, match="newer format"):
        load_results(summary.parent)

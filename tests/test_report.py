import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pypdf
import pytest

ROOT = Path(__file__).resolve().parents[1]

pytestmark = [pytest.mark.task6, pytest.mark.usefixtures("typst")]


def numbers(pdf):
    """In order, and not the words, which another Typst may hyphenate differently. Nor the page numbers."""
    text = "\n".join(page.extract_text().rstrip()[:-1] for page in pypdf.PdfReader(pdf).pages)
    return re.findall(r"\d+(?:[.,]\d+)*", text)


def build(report, out):
    return subprocess.run([sys.executable, report / "build.py", "--out", out], capture_output=True, text=True)


@pytest.fixture
def copy(tmp_path):
    (tmp_path / "backprop" / "studies").mkdir(parents=True)
    shutil.copy(ROOT / "backprop" / "studies" / "results.typ", tmp_path / "backprop" / "studies")
    return shutil.copytree(
        ROOT / "report", tmp_path / "report", ignore=shutil.ignore_patterns("models", "sweeps")
    )


def edit(file, change):
    content = json.loads(file.read_bytes())
    change(content)
    file.write_text(json.dumps(content))


def test_the_report_builds_to_five_a4_pages_and_the_committed_one_is_current(tmp_path):
    built = build(ROOT / "report", tmp_path / "report.pdf")
    assert built.returncode == 0, built.stderr
    pages = pypdf.PdfReader(tmp_path / "report.pdf").pages
    assert 1 <= len(pages) <= 5
    assert {(round(page.mediabox.width), round(page.mediabox.height)) for page in pages} == {(595, 842)}
    assert numbers(tmp_path / "report.pdf") == numbers(ROOT / "report" / "report.pdf")


def test_the_same_digits_in_another_order_are_noticed(copy):
    edit(copy / "results" / "published.json", lambda published: published.update(two_layer_convnet=0.993))
    assert build(copy, copy / "new.pdf").returncode == 0
    pairs = zip(numbers(copy / "report.pdf"), numbers(copy / "new.pdf"), strict=True)
    assert [(old, new) for old, new in pairs if old != new] == [("93.9", "99.3")]


def test_results_that_contradict_the_prose_stop_the_build(copy):
    edit(copy / "results" / "failures.json", lambda failures: failures["dead"].update({"1": [0.1]}))
    assert "no longer show that high rates kill the units" in build(copy, copy / "new.pdf").stderr

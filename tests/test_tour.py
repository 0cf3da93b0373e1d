"""The tour runs, and what it and the lesson show is what the code gives today."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest

DOCS = Path(__file__).resolve().parents[1] / "docs"


def outputs(notebook, kind):
    """For each code cell, its outputs of this kind."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [[each.data[kind] for each in cell.outputs if kind in each.get("data", {})] for cell in cells]


# On Windows, ZeroMQ warns that it has to start a thread of its own beside asyncio's.
@pytest.mark.filterwarnings("ignore:Proactor event loop:RuntimeWarning")
def test_the_tour_is_stored_as_it_runs_and_shows_each_figure_once(tmp_path):
    stored, run = (nbformat.read(DOCS / "tour.ipynb", as_version=4) for _ in range(2))
    nbclient.NotebookClient(run, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    figures = ["figure" in cell.metadata.get("tags", ()) for cell in run.cells if cell.cell_type == "code"]
    for notebook in (stored, run):
        assert list(map(len, outputs(notebook, "image/png"))) == figures
    explained = next(filter(None, outputs(run, "text/latex")))
    assert r"\delta" in explained[0] and explained in outputs(stored, "text/latex")


def test_the_lesson_quotes_what_its_code_prints(capsys):
    page = (DOCS / "backpropagation.md").read_text(encoding="utf-8")
    names = {}
    for code in re.findall(r"^```python\n(.*?)^```", page, re.M | re.S):
        if "print(" in code:
            exec(code, names)
    printed, quoted = capsys.readouterr().out, re.findall(r"^```text\n(.*?)^```", page, re.M | re.S)
    assert quoted and [block for block in quoted if block not in printed] == []

import subprocess
import sys
from pathlib import Path

import pypdf
import pytest

REPORT = Path(__file__).resolve().parents[1] / "report"


@pytest.mark.task6
def test_the_report_builds_to_five_a4_pages_and_the_committed_one_is_current(tmp_path):
    subprocess.run([sys.executable, REPORT / "build.py", "--out", tmp_path / "report.pdf"], check=True)
    built, committed = (pypdf.PdfReader(folder / "report.pdf").pages for folder in (tmp_path, REPORT))
    assert 1 <= len(built) <= 5
    assert {(round(page.mediabox.width), round(page.mediabox.height)) for page in built} == {(595, 842)}

    def digits(pages):  # not the words, which another Typst may hyphenate differently
        return sorted(c for page in pages for c in page.extract_text() if c.isdigit())

    assert digits(built) == digits(committed)

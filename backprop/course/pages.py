"""An assignment's rule for the report: a PDF of at most so many pages, on one size of paper."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from backprop.course.assignment import PAPERS, Assignment
from backprop.course.rules import UNANSWERED
from backprop.errors import require

MAX_BYTES = 50 * 2**20
_MOST_PAGES_READ = 50
_MM_PER_POINT = 25.4 / 72


def report_problems(report: Path, assignment: Assignment) -> list[str]:
    """Each way in which `report` breaks the rule."""
    pypdf, (paper, *wanted) = require("pypdf", "report"), PAPERS[assignment.paper]
    if report.stat().st_size > MAX_BYTES:
        return [f"{report.name} is over {MAX_BYTES // 2**20} MB; shrink its pictures"]
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs every flaw that it works around
    try:
        pages = pypdf.PdfReader(report).pages
        count = len(pages)
        sizes = [_millimetres(pages[i]) for i in range(min(count, assignment.pages + 1))]
    except Exception as error:  # on a damaged file pypdf raises all sorts, not only its own errors
        return [f"{report.name} is not a readable PDF ({str(error)[:100]}); export it, with no password"]
    problems = []
    if not 1 <= count <= assignment.pages:
        problems.append(f"{report.name} has {count} pages; it must have 1 to {assignment.pages}")
    for number, (short, long) in enumerate(sizes, start=1):
        if max(abs(short - wanted[0]), abs(long - wanted[1])) > 2:
            names = (name for name, *sides in PAPERS.values() if sides == [short, long])
            size, cure = next(names, f"{short} x {long} mm"), "{} ({} x {} mm)".format(paper, *wanted)
            problems.append(f"page {number} of {report.name} is {size}; set the paper size to {cure}")
            break
    return problems


def unanswered_questions(report: Path) -> list[str]:
    """A problem, if the report still holds any of the questions that `backprop report` put in its draft."""
    with suppress(Exception):  # a damaged file is `report_problems`' to name
        pages = require("pypdf", "report").PdfReader(report).pages
        texts = ("".join(pages[i].extract_text().split()) for i in range(min(len(pages), _MOST_PAGES_READ)))
        counts = [text.count(UNANSWERED.replace(" ", "")) for text in texts]
        if any(counts):
            first = next(number for number, count in enumerate(counts, start=1) if count)
            found = f'{report.name} still has a question marked "{UNANSWERED}" on page {first}'
            return [f"{found} ({sum(counts)} in all); answer in the draft, and run backprop report again"]
    return []


def _millimetres(page: Any) -> tuple[int, int]:
    """A page's short and long side."""
    scale, box = float(page.user_unit) * _MM_PER_POINT, page.mediabox
    short, long = sorted(round(abs(float(side)) * scale) for side in (box.width, box.height))
    return short, long

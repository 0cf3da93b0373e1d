"""`backprop report`: a draft for the student to write in, and the PDF that is built from it."""

import hashlib
from pathlib import Path

from backprop.course.assignment import Assignment
from backprop.course.rules import REPORT
from backprop.errors import BackpropError, require
from backprop.io.writing import check_file, check_folder, write_bytes, write_json, write_text
from backprop.studies.lab import RECORDS

DRAFT = "report.typ"
PARTS = "report-data"  # beside the draft, so that any Typst editor can build it

_HERE = Path(__file__).resolve().parent
_LIBRARY = "results.typ"
_BUILT = "built.txt"  # the hash of each PDF that we have made here


def build_report(results: Path, folder: Path, assignment: Assignment) -> bool:
    """Build the report in `folder` from the draft there, or a new one. Returns whether the draft is new."""
    require("typst", "report")
    require("pypdf", "report")
    if not all((results / name).is_file() for name in RECORDS):
        raise BackpropError(f"{results} does not hold finished experiments; run `backprop experiments`")
    draft, parts, pdf = folder / DRAFT, folder / PARTS, folder / REPORT
    check_folder(parts)
    ours = (parts / _BUILT).is_file()
    if not ours and any(parts.glob("*")):
        raise BackpropError(f"{parts} holds something else, so it is not replaced; move it")
    built = (parts / _BUILT).read_text(encoding="utf-8").split() if ours else []
    if pdf.is_file() and _hash(pdf.read_bytes()) not in built:
        raise BackpropError(f"{pdf} was not made by this command, so it is not replaced; move or rename it")
    check_file(pdf)

    write_text(parts / _BUILT, "\n".join(built))
    for file in (_HERE / _LIBRARY, *(results / name for name in RECORDS), *results.glob("figures/*.png")):
        write_bytes(parts / file.name, file.read_bytes())
    write_json(parts / "assignment.json", {"title": assignment.title, "paper": assignment.paper})
    if drafted := not draft.exists():
        text = (_HERE / "draft.typ").read_text(encoding="utf-8")
        write_bytes(draft, (text.replace(" on Fashion-MNIST", "") if assignment.data else text).encode())
    content = compile_typst(draft, folder)
    write_text(parts / _BUILT, "\n".join(dict.fromkeys([*built, _hash(content)])))
    write_bytes(pdf, content)
    return drafted


def compile_typst(source: Path, root: Path) -> bytes:
    """The PDF. Only Typst's own fonts are used, so the pages break in the same places on every computer."""
    typst = require("typst", "report")
    try:
        return bytes(typst.compile(str(source.resolve()), root=str(root.resolve()), ignore_system_fonts=True))
    except typst.TypstError as error:
        diagnostic = str(getattr(error, "diagnostic", None) or error).strip().removeprefix("error: ")
        hint = "\nTo write < as itself, put a backslash before it." * ("unclosed label" in diagnostic)
        raise BackpropError(f"{source} cannot be built: {diagnostic}{hint}") from error


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

"""Build report.pdf from report.typ and the saved results. Nothing is trained."""

import argparse
from pathlib import Path

from backprop.cli.console import report_errors
from backprop.course.assignment import read_assignment
from backprop.course.pages import report_problems
from backprop.errors import BackpropError
from backprop.io.writing import atomically, check_file
from backprop.studies.report import compile_typst

HERE = Path(__file__).resolve().parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE / "report.pdf", metavar="FILE")
    out = parser.parse_args().out
    check_file(out, ours=lambda file: file.read_bytes().startswith(b"%PDF"))
    pdf = compile_typst(HERE / "report.typ", root=HERE.parent)
    with atomically(out) as temporary:
        temporary.write_bytes(pdf)
    print(f"wrote {out}")
    if problems := report_problems(out, read_assignment()):
        raise BackpropError("; ".join(problems))


if __name__ == "__main__":
    raise SystemExit(report_errors(main))

"""Build report.pdf from report.typ and the saved results. Nothing is trained."""

import argparse
from pathlib import Path

from backprop.cli.console import report_errors
from backprop.errors import BackpropError, require
from backprop.io.writing import atomically

HERE = Path(__file__).resolve().parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE / "report.pdf", metavar="FILE")
    out = parser.parse_args().out
    typst = require("typst", "report")
    try:
        pdf = typst.compile(str(HERE / "report.typ"), ignore_system_fonts=True)  # the same pages everywhere
    except typst.TypstError as error:
        raise BackpropError(getattr(error, "diagnostic", None) or str(error)) from error
    with atomically(out) as temporary:
        temporary.write_bytes(pdf)
    print(f"wrote {out}")


if __name__ == "__main__":
    raise SystemExit(report_errors(main))

"""The options of the scripts that write into report/."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from backprop.cli.console import report_errors
from backprop.io.writing import check_folder

REPORT = Path(__file__).resolve().parents[1] / "report"


def run_with_options(parser: argparse.ArgumentParser, job: Callable[[argparse.Namespace], None]) -> int:
    """Add `--quick` and `--out`, and run `job` with `args.out` settled. Returns the exit status."""
    parser.add_argument("--quick", action="store_true", help="a few images, leaving report/ alone")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write here instead of in report/")
    args = parser.parse_args()

    def checked_job() -> None:
        check_folder(args.out)
        job(args)

    with tempfile.TemporaryDirectory() as scratch:
        args.out = args.out or (Path(scratch) if args.quick else REPORT)
        return report_errors(checked_job)

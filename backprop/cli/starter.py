"""`backprop starter DIR`"""

import argparse
from pathlib import Path

from backprop.cli import flags
from backprop.course.rules import NOTEBOOK
from backprop.course.starter import write_starter


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="files that are already there are kept")
    parser.add_argument("--notebook", action="store_true", help="a notebook in place of the script")
    flags.add_assignment_flag(parser)


def run(args: argparse.Namespace) -> None:
    written, kept = write_starter(args.folder, flags.assignment(args), args.notebook)
    for name in written:
        print(f"wrote {args.folder / name}")
    for name in kept:
        print(f"kept  {args.folder / name} (already there)")
    print(f"Start with {args.folder / (NOTEBOOK if args.notebook else 'TASKS.md')}")

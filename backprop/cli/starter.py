"""`backprop starter DIR`"""

import argparse
from pathlib import Path

from backprop.course.starter import write_starter


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="where to write it; files already there are kept"
    )


def run(args: argparse.Namespace) -> None:
    written, kept = write_starter(args.folder)
    for name in written:
        print(f"wrote {args.folder / name}")
    for name in kept:
        print(f"kept  {args.folder / name} (already there)")
    print(f"Start with {args.folder / 'TASKS.md'}")

"""`backprop experiments`"""

import argparse
from pathlib import Path

from backprop.cli import flags
from backprop.studies.experiments import run_experiments


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--implementation", type=Path, metavar="FILE", help="your solution (default: train with our engine)")
    add("--minutes", type=float, default=15, metavar="N", help="how long it may take (default: 15)")
    add("--out", type=Path, required=True, metavar="DIR", help="for the results; a rerun carries on")
    add("--jobs", type=int, metavar="N", help="processes to train in (default: one a core)")
    flags.add_assignment_flag(parser)


def run(args: argparse.Namespace) -> None:
    assignment = flags.assignment(args, flags.folder_of(args.implementation))
    run_experiments(args.out, args.implementation, args.minutes, args.jobs, assignment=assignment)

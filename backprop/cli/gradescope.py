"""`backprop gradescope FILE.zip`"""

import argparse
from pathlib import Path

from backprop.cli.grade import add_policy_flags, chosen_policy
from backprop.course.autograder import write_autograder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.zip", type=Path, help="where to write it")
    add_policy_flags(parser)


def run(args: argparse.Namespace) -> None:
    write_autograder(args.file, policy := chosen_policy(args))
    points = sum(policy.assignment.parts.values())
    print(f"wrote {args.file}; upload it under Configure Autograder, in an assignment of {points:g} points")

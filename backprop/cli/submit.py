"""`backprop submit [DIR]`"""

import argparse
from pathlib import Path

from backprop.course import feedback
from backprop.course.handin import ARCHIVE, submit
from backprop.errors import BackpropError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        metavar="DIR",
        nargs="?",
        type=Path,
        default=Path(),
        help="the solution's folder (default: this one)",
    )
    add("--out", metavar="FILE", type=Path, help=f"where to write it (default: DIR/{ARCHIVE})")
    add("--force", action="store_true", help="write it even if it breaks the handout's rules")


def run(args: argparse.Namespace) -> None:
    hand_in = submit(args.folder, args.out, args.force)
    print(feedback.report(hand_in.grade), end="\n\n")
    problems = [feedback.printable(problem) for problem in hand_in.problems]
    if hand_in.archive is None:
        raise BackpropError(f"{'. '.join(problems)}. Nothing was written: put that right, or add --force")
    for problem in problems:
        print(f"against the rules: {problem}")
    tops = dict.fromkeys("".join(name.partition("/")[:2]) for name in hand_in.files)
    print(f"wrote {hand_in.archive} with {len(hand_in.files)} files: {', '.join(tops)}")

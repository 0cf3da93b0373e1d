"""`backprop submit [DIR]`"""

import argparse
from pathlib import Path

from backprop.cli import flags
from backprop.course import feedback
from backprop.course.handin import submit
from backprop.errors import BackpropError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", nargs="?", type=Path, default=Path(), help="the solution's (default: here)")
    add("--out", metavar="FILE", type=Path, help="where to write it (default: in DIR)")
    add("--force", action="store_true", help="write it even if it breaks the handout's rules")
    flags.add_assignment_flag(parser)


def run(args: argparse.Namespace) -> None:
    assignment = flags.assignment(args, args.folder)
    hand_in = submit(args.folder, args.out, args.force, assignment)
    print(feedback.Feedback(hand_in.grade, assignment.hints).text(), end="\n\n")
    problems = [feedback.printable(problem) for problem in hand_in.problems]
    if hand_in.archive is None:
        raise BackpropError(f"{'. '.join(problems)}. Nothing was written: put that right, or add --force")
    for problem in problems:
        print(f"against the rules: {problem}")
    tops = dict.fromkeys("".join(name.partition("/")[:2]) for name in hand_in.files)
    print(f"wrote {hand_in.archive} with {len(hand_in.files)} files: {', '.join(tops)}")

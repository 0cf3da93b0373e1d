"""`backprop report`"""

import argparse
from pathlib import Path

from backprop.cli import flags
from backprop.course.pages import report_problems, unanswered_questions
from backprop.course.rules import REPORT
from backprop.studies.report import DRAFT, build_report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, metavar="DIR", help="the --out of `backprop experiments`")
    flags.add_assignment_flag(parser)
    parser.epilog = f"It writes {DRAFT}, unless that is there already, and {REPORT} in the current folder."


def run(args: argparse.Namespace) -> None:
    drafted = build_report(args.results, Path(), assignment := flags.assignment(args, Path()))
    print(f"Wrote the draft {DRAFT}, and built {REPORT}." if drafted else f"Built {REPORT} from {DRAFT}.")
    problems = report_problems(Path(REPORT), assignment) + unanswered_questions(Path(REPORT))
    for problem in problems:
        print(f"Still to do: {problem}")
    print(f"Edit {DRAFT}, then run this command again." if problems else "Read it, then run: backprop submit")

"""`backprop grade PATH...`"""

from __future__ import annotations

import argparse
import signal
from contextlib import closing
from dataclasses import fields
from pathlib import Path

from backprop.course import feedback
from backprop.course.grading import Policy, grade_all
from backprop.course.marks import ADVICE, Grade
from backprop.course.submissions import find_submissions


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "This runs the submissions' code with your permissions. It is not a security sandbox."
    advice = [kind.word for kind in ADVICE]
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="+", help="a Python file, a tarball, a solution, or a folder of these")
    add("--out", metavar="DIR", type=Path, help="write grades.csv, and each one's feedback and results.json")
    add("--jobs", metavar="N", type=int, help="submissions to mark at once (default: one a core)")
    add("--count", action="append", choices=advice, help="make this advice cost marks; may be repeated")
    add(
        "--strict", dest="count", action="store_const", const=advice, help="make all four kinds cost marks"
    )
    add("--seed", metavar="N", type=int, help="of the random inputs (default: drawn, and printed)")
    add("--timeout", metavar="S", type=float, help=f"processor seconds a check (default: {Policy.timeout})")
    add("--memory", metavar="MB", type=int, help=f"for each solution (default: {Policy.memory})")


def run(args: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the solutions are stopped too
    given = {field.name: getattr(args, field.name, None) for field in fields(Policy)}
    policy = Policy(**{name: value for name, value in given.items() if value is not None})
    submissions = find_submissions(args.paths, args.out)
    folders = feedback.prepare_folders(args.out, submissions) if args.out else []
    grades: list[Grade] = []
    with closing(grade_all(submissions, policy, args.jobs)) as results:
        for index, grade in enumerate(results):
            grades.append(grade)
            if args.out:
                feedback.write_feedback(folders[index], grade)
            print(feedback.report(grade), end="\n\n", flush=True)
    if args.out:
        feedback.write_grades(args.out, grades)
    if len(grades) > 1:
        print(feedback.summary(grades))
    if args.out:
        print(f"wrote {args.out / 'grades.csv'}, with a folder of feedback beside it for each submission")

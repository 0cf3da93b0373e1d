"""`backprop grade PATH...`"""

from __future__ import annotations

import argparse
import signal
from contextlib import closing
from pathlib import Path

from joblib import cpu_count

from backprop.course import feedback
from backprop.course.grading import Policy, grade_all
from backprop.course.marks import TOPICS
from backprop.course.submissions import find_submissions
from backprop.errors import BackpropError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "This runs the submissions' code with your permissions. It is not a security sandbox."
    add = parser.add_argument
    add(
        "paths",
        metavar="PATH",
        nargs="+",
        help="a Python file, a tarball, a solution's folder, or a folder of these",
    )
    add(
        "--out", metavar="DIR", type=Path, help="write grades.csv, and feedback.txt and results.json for each"
    )
    add("--jobs", metavar="N", type=int, help="submissions to mark at once (default: one for each core)")
    add(
        "--count",
        action="append",
        default=[],
        choices=TOPICS,
        help="make this advice cost marks; may be repeated",
    )
    add("--strict", action="store_true", help="make all four kinds of advice cost marks")
    add("--seed", metavar="N", type=int, help="seed of the random inputs (default: a new one)")
    add(
        "--timeout",
        metavar="S",
        type=float,
        default=Policy.seconds,
        help="processor seconds for each check (default: %(default)s)",
    )
    add(
        "--memory",
        metavar="MB",
        type=int,
        default=Policy.megabytes,
        help="memory for each solution (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the solutions are stopped too
    seed = Policy().seed if args.seed is None else args.seed
    policy = Policy(TOPICS if args.strict else args.count, seed, args.timeout, args.memory)
    submissions = find_submissions(args.paths, args.out)
    names = feedback.folder_names(submissions)
    if args.out:
        if args.out.is_file():
            raise BackpropError(f"--out {args.out} is a file; give a folder")
        if {Path(path).resolve() for path in submissions} & {(args.out / name).resolve() for name in names}:
            raise BackpropError(
                f"--out {args.out} would write among the students' files; give another folder"
            )
        args.out.mkdir(parents=True, exist_ok=True)
    grades = []
    with closing(grade_all(submissions, policy, cpu_count() if args.jobs is None else args.jobs)) as results:
        for grade, name in zip(results, names):
            grades.append(grade)
            if args.out:
                feedback.write_feedback(args.out / name, grade)
            print(feedback.report(grade), end="\n\n", flush=True)
    if args.out:
        feedback.write_grades(args.out, grades)
    if len(grades) > 1:
        print(feedback.summary(grades))
    if args.out:
        print(f"wrote {args.out / 'grades.csv'}, with a folder of feedback beside it for each submission")

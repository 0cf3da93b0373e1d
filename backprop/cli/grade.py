"""`backprop grade PATH...`"""

import argparse
from contextlib import closing
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory

from backprop.cli import flags
from backprop.course import feedback
from backprop.course.gradebook import Gradebook, open_gradebook
from backprop.course.grades_csv import Row
from backprop.course.grading import Policy, grade_all
from backprop.course.marks import ADVICE, GRADER_FAILED, KINDS, Grade
from backprop.course.rules import GRADES
from backprop.course.submissions import Submission, find_submissions, is_one_students
from backprop.engine.tuning.threads import job_count
from backprop.errors import BackpropError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "This runs the submissions' code with your permissions. It is not a security sandbox."
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="+", help="a solution, or a class's folder or zip")
    add("--out", metavar="DIR", type=Path, help=f"keep {GRADES}, the feedback and the reports there")
    add("--jobs", metavar="N", type=int, help="submissions to mark at once (default: one a core)")
    add_policy_flags(parser)


def add_policy_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_assignment_flag(parser)
    add, advice = parser.add_argument, [kind.word for kind in ADVICE]
    add("--count", action="append", choices=advice, help="make this advice cost marks; may be repeated")
    add("--strict", dest="count", action="store_const", const=advice, help="make all advice cost marks")
    add("--waive", metavar="KIND", action="append", help=f"make this fault cost nothing: {', '.join(KINDS)}")
    add("--seed", metavar="N", type=int, help=f"of the random inputs (default: {Policy.seed})")
    add("--timeout", metavar="S", type=float, help=f"processor seconds a check (default: {Policy.timeout})")
    add("--memory", metavar="MB", type=int, help=f"for each solution (default: {Policy.memory})")


def chosen_policy(args: argparse.Namespace, own_folder: Path | None = None) -> Policy:
    given = {field.name: getattr(args, field.name) for field in fields(Policy)}
    given["assignment"] = flags.assignment(args, own_folder)
    return Policy(**{name: value for name, value in given.items() if value is not None})


def run(args: argparse.Namespace) -> None:
    # A marker keeps marks, or names several hand-ins, and is never bound by a file that a student could edit.
    own_folder = flags.folder_of(args.paths[0]) if len(args.paths) == 1 and not args.out else None
    is_one = own_folder and (Path(args.paths[0]).is_file() or is_one_students(own_folder))
    policy, jobs = chosen_policy(args, own_folder if is_one else None), job_count(args.jobs)
    hints = "why" if args.assignment else policy.assignment.hints
    with TemporaryDirectory(prefix="backprop-grade-", ignore_cleanup_errors=True) as scratch:
        submissions = find_submissions(flags.expanded(args.paths), Path(scratch).resolve(), args.out)
        if args.out:
            with open_gradebook(args.out, submissions, policy) as book:
                grades = _keep(submissions, policy, jobs, book)
        else:
            grades = _show(submissions, policy, jobs, hints)
    if failed := [grade for grade in grades if grade.status == GRADER_FAILED]:
        cause = feedback.printable(failed[0].doubts[0])
        raise BackpropError(f"the grader failed on {len(failed)}, which have no marks: {cause}; run it again")


def _show(submissions: list[Submission], policy: Policy, jobs: int, hints: str) -> list[Grade]:
    grades = []
    with closing(grade_all(submissions, policy, jobs)) as results:
        for grade in results:
            grades.append(grade)
            print(feedback.Feedback(grade, hints).text(), end="\n\n", flush=True)
    if len(grades) > 1:
        print(feedback.summary([Row().enter(grade) for grade in grades], grades))
    return grades


def _keep(submissions: list[Submission], policy: Policy, jobs: int, book: Gradebook) -> list[Grade]:
    changed, out, grades = book.changed, book.out, []
    try:
        with closing(grade_all(changed, policy, jobs, book.report_file)) as results:
            for submission, grade in zip(changed, results, strict=True):
                grades.append(grade)
                book.add(submission, grade)
                print(feedback.Feedback(grade).text(), end="\n\n", flush=True)
    finally:
        rows = book.save()
    if len(rows) > 1:
        print(feedback.summary(rows, book.grades()), end="\n\n")
    counts = f"{len(changed)} marked, {len(submissions) - len(changed)} unchanged since the last run"
    print(f"wrote {out / GRADES}, with the feedback and reports beside it ({counts})")
    return grades

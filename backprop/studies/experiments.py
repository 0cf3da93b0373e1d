"""`backprop experiments`: all of task 6 for one class, within a budget of time."""

import json
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from backprop.course import feedback
from backprop.course.assignment import Assignment, read_assignment
from backprop.course.grading import Policy, grade
from backprop.engine.tuning.threads import job_count
from backprop.errors import BackpropError, plural, real_number
from backprop.io.datasets import Source
from backprop.io.loading import as_dataset
from backprop.io.text import aligned
from backprop.io.writing import check_file, check_folder, write_json
from backprop.studies.designs import DESIGNS, SEEDS, SIZES, Setting, Size, combined_settings, time_settings
from backprop.studies.lab import FINAL, RECORDS, Lab, winner
from backprop.sweeps.fingerprints import digest
from backprop.sweeps.plan import VALIDATION_SPLIT, code_key
from backprop.sweeps.results import Results
from backprop.sweeps.values import describe
from backprop.workflows.fitting import prepare

PROGRESS = "progress.json"
_OVERRUN = 1.5  # of the budget, for the smallest size


def run_experiments(
    out: Path,
    implementation: Path | None,
    minutes: float,
    jobs: int | None = None,
    data: Source = None,
    assignment: Assignment | None = None,
) -> None:
    """Run the five experiments, combine their winners, and train the best on all the images."""
    started, budget = time.monotonic(), 60 * real_number("minutes", minutes, 0.1, 100_000)
    assignment, earlier = assignment or read_assignment(), _check_outputs(out)
    images = assignment.dataset() if data is None else as_dataset(data)
    code = digest(code_key(implementation), assignment.shape, images.train_x[:1000])
    wanted = {"code": code, "budget": budget}
    is_resumed = wanted.items() <= earlier.items() and "size" in earlier
    if is_resumed and all((out / name).exists() for name in RECORDS):
        print(f"These experiments are already finished in {out}. For larger ones, give more --minutes.")
        return _print_result(json.loads((out / f"{FINAL}.json").read_bytes()), out)
    if is_resumed:
        print(f"Carrying on in {out}.")
    elif earlier:
        changed = "budget" if earlier["code"] == wanted["code"] else "data or code"
        print(f"The {changed} has changed, so this plans afresh.")

    marks = None if implementation is None else _grade(implementation, assignment)
    lab = Lab(out, images, job_count(jobs), implementation)
    sizes = [size._replace(hidden=assignment.shape[1:-1]) for size in SIZES]
    size = sizes[earlier["size"]] if is_resumed else _choose_size(lab, sizes, budget)
    (out / f"{FINAL}.json").unlink(missing_ok=True)  # no report may mix two sets of results
    write_json(out / PROGRESS, {**wanted, "size": sizes.index(size)})
    try:
        record = _run(lab, size, marks, started)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("the same command carries on from here") from None
    _print_result(record, out)


def _choose_size(lab: Lab, sizes: Sequence[Size], budget: float) -> Size:
    """Time the class, and take the largest size that fits."""
    print("Timing the training...", flush=True)
    chosen, seconds = sizes[0], _seconds(lab, sizes[0])
    if sum(seconds.values()) > _OVERRUN * budget:
        least = sum(seconds.values()) / 60
        raise BackpropError(
            f"with this class on this computer, the smallest experiments take about {least:.1f} minutes;"
            f" give --minutes {math.ceil(least)} or more"
        )
    for size in sizes[1:]:
        if sum((larger := _seconds(lab, size)).values()) > budget:
            break
        chosen, seconds = size, larger
    rows = min(chosen.rows, len(prepare(lab.data, VALIDATION_SPLIT, seed=0).training))
    print(f"\nThe plan, for about {_clock(sum(seconds.values()))} on {plural(lab.jobs or 1, 'idle core')}:")
    print(f"{SEEDS} seeds of each setting, for {chosen.epochs} epochs on {rows:,} images;")
    print(f"then the best trains for {chosen.final_epochs} epochs on all the images.")
    table = [[name.replace("_", " "), _clock(each)] for name, each in seconds.items()]
    print(*aligned(table, "<>"), "", sep="\n")
    return chosen


def _seconds(lab: Lab, size: Size) -> dict[str, float]:
    """For each step. The winners are not known yet, but each grid lists its slowest value first."""
    settings = {name: design.settings(size) for name, design in DESIGNS.items()}
    settings["combined"] = combined_settings(size, {name: each[0] for name, each in settings.items()})
    seconds = {name: lab.estimate(each, size.rows, SEEDS) for name, each in settings.items()}
    final = {**settings["topology"][0], "epochs": size.final_epochs + 1}  # scoring a class takes one more
    return seconds | {FINAL: lab.estimate([final], len(lab.data.train_x), 1)}


def _run(lab: Lab, size: Size, marks: tuple[float, float] | None, started: float) -> dict[str, Any]:
    def say(text: str) -> None:
        print(f"{_clock(time.monotonic() - started):>6}  {text}", flush=True)

    def sweep(name: str, settings: Sequence[Setting]) -> Results:
        results = lab.sweep(name, settings, size.rows, SEEDS)
        best = f"{results.best.final().mean:.1%}" if results.best else "none, as all diverged"
        say(f"{name.replace('_', ' ')}: best validation accuracy {best}")
        return results

    found: dict[str, Results] = {}
    for name, design in DESIGNS.items():
        hides_epochs = name == "training_time" and any(run.stops for run in found["learning_rate"].runs)
        stops = 1, size.epochs, 2 * size.epochs
        found[name] = sweep(name, time_settings(size, stops) if hides_epochs else design.settings(size))
        lab.draw(design, found[name])
    winners = {name: winner(results) for name, results in found.items()}
    best = {**winner(sweep("combined", combined_settings(size, winners))), "epochs": size.final_epochs}
    say(f"training on all {len(lab.data.train_x):,} images: {describe(best)}")
    record = lab.final_run(best, marks=marks)
    halved = record["learning_rate"] != best["learning_rate"]
    say(f"done, at rate {record['learning_rate']:g} since that one diverged" if halved else "done")
    return record


def _check_outputs(out: Path) -> dict[str, Any]:
    """What an earlier run in `out` set out to do. If none, nothing that is there may be replaced."""
    check_folder(out)
    earlier: dict[str, Any] = {}
    with suppress(OSError, ValueError, TypeError):
        fields = dict(json.loads((out / PROGRESS).read_bytes()))
        earlier = fields if {"code", "budget"} <= fields.keys() else {}
    figures = (figure for name in (*DESIGNS, "mistakes") for figure in out.glob(f"figures/{name}*.png"))
    for file in (*(out / name for name in (PROGRESS, *RECORDS)), *figures):
        check_file(file, ours=lambda _: bool(earlier))
    return earlier


def _grade(implementation: Path, assignment: Assignment) -> tuple[float, float]:
    """Its marks, and what they are out of."""
    print(f"Grading {implementation}...", flush=True)
    result = grade(implementation, Policy(assignment=assignment))
    if result.total == result.full_marks:
        print(f"It gets {result.total:g} of {result.total:g}.")
        return result.total, result.full_marks
    print(feedback.Feedback(result, assignment.hints).text())
    if not result.findings:
        raise BackpropError(f"{implementation} could not be run; mend that first")
    print(f"\n{_wrong(result.total, result.full_marks)} Carrying on; Ctrl-C stops.\n")
    return result.total, result.full_marks


def _wrong(marks: float, most: float) -> str:
    return (
        f"This class is not right yet: it gets {marks:g} of {most:g}, so its results may mislead."
        " Mend what `backprop grade` names, and run the experiments again."
    )


def _print_result(record: dict[str, Any], out: Path) -> None:
    print(f"\nTest accuracy: {record['accuracy']:.2%} on {record['scored_on']:,} images.")
    if record["marks"] not in (None, record["full_marks"]):
        print(_wrong(record["marks"], record["full_marks"]))
    print("Next: backprop report", f'"{out}"' if " " in str(out) else out)


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))

"""`backprop experiments`: all of task 6 for one class, within a budget of time."""

import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from backprop.course import feedback
from backprop.course.grading import grade
from backprop.course.marks import FULL_MARKS
from backprop.engine.tuning.threads import job_count
from backprop.errors import BackpropError, plural, real_number
from backprop.io.datasets import Source
from backprop.io.loading import as_dataset
from backprop.io.text import aligned
from backprop.io.writing import check_file, check_folder
from backprop.studies.designs import DESIGNS, Setting, combined_settings
from backprop.studies.lab import FINAL, RECORDS, Lab, best_epochs, winner
from backprop.studies.timetable import ENOUGH_SEEDS, Progress, Timetable
from backprop.sweeps.plan import code_key
from backprop.sweeps.results import Results
from backprop.sweeps.values import describe

PROGRESS = "progress.json"


def run_experiments(
    out: Path, implementation: Path | None, minutes: float, jobs: int | None = None, data: Source = None
) -> None:
    """Run the five experiments, combine their winners, and train the best on all the images."""
    started = time.monotonic()
    budget, jobs = 60 * real_number("minutes", minutes, 0.1, 100_000), job_count(jobs)
    earlier = _check_outputs(out)
    progress = Progress(code_key(implementation), budget)
    if earlier and (earlier.code, earlier.budget) == (progress.code, budget):
        if all((out / name).exists() for name in RECORDS):
            print(f"These experiments are already finished in {out}. For larger ones, give more --minutes.")
            return _print_result(json.loads((out / f"{FINAL}.json").read_bytes()), out)
        progress = earlier
        print(f"Carrying on in {out}, after {_clock(progress.spent)}.")
    elif earlier:
        print(
            f"The {'budget' if earlier.code == progress.code else 'code'} has changed, so this plans afresh."
        )

    marks = None if implementation is None else _grade(implementation)
    lab = Lab(out, as_dataset(data), jobs, implementation)
    run = _Run(lab, Timetable(progress, lab.estimate, jobs), started - progress.spent)
    run.plan()
    try:
        record = run.finish(run.run_designs(), marks)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("the same command carries on from here") from None
    _print_result(record, out)


class _Run:
    def __init__(self, lab: Lab, timetable: Timetable, started: float) -> None:
        self.lab, self.timetable, self.progress, self.started = lab, timetable, timetable.progress, started

    def plan(self) -> None:
        if not self.progress.sizes:
            print("Timing the training...", flush=True)
            self._find_pace()
            self._tick()
            self.timetable.choose_size()
            self._tick()
            self._print_plan()
        (self.lab.out / f"{FINAL}.json").unlink(missing_ok=True)  # no report may mix two sets of results
        self._save()

    def run_designs(self) -> dict[str, Results]:
        sizes, seeds = self.progress.sizes, self.progress.seeds
        found = {
            name: self.lab.sweep(name, DESIGNS[name].settings(sizes[name]), sizes[name].rows, seeds[name])
            for name in DESIGNS
            if seeds[name]  # finished before an interruption, so this only reads them
        }
        planned = self.timetable.size
        while step := self.timetable.next_sweep():
            name, more = step
            size = sizes[name]
            if size != planned and not seeds[name]:
                print(
                    f"The computer has slowed, so this one has {size.rows:,} images and {size.epochs} epochs:"
                )
            found[name] = self._sweep(name, DESIGNS[name].settings(size), size.rows, seeds[name], more)
            seeds[name] += more
            self._save()
        return found

    def finish(self, found: dict[str, Results], marks: float | None) -> dict[str, Any]:
        size = self.timetable.size
        settings = combined_settings(size, {name: winner(results) for name, results in found.items()})
        best = winner(
            self._sweep("combined", settings, size.rows, 0, self.timetable.combined_seeds(settings))
        )
        for name, results in found.items():
            self.lab.draw(DESIGNS[name], results)
        self._save()
        best = {**best, "epochs": self.timetable.final_epochs(best, best_epochs(found["training_time"]))}
        self._say(f"training on all {len(self.lab.data.train_x):,} images: {describe(best)}")
        record = self.lab.final_run(best, marks=marks)
        self._save()
        halved = record["learning_rate"] != best["learning_rate"]
        self._say(f"done, at rate {record['learning_rate']:g} since that one diverged" if halved else "done")
        if (fewest := min(self.progress.seeds.values())) < ENOUGH_SEEDS:
            print(f"Some experiments had only {plural(fewest, 'seed')}, so small differences may be luck.")
        return record

    def _find_pace(self) -> None:
        """Estimates are for idle cores. A real run on each shows what other programs leave us."""
        size, jobs = self.timetable.trial_run(), self.timetable.jobs
        with tempfile.TemporaryDirectory() as scratch:
            lab = replace(self.lab, out=Path(scratch))
            lab.sweep("start", [size.baseline(epochs=1)], 100, jobs)  # the workers start only once
            before = time.monotonic()
            lab.sweep("pace", [size.baseline()], size.rows, jobs)
            self.timetable.note([size.baseline()], size.rows, jobs, time.monotonic() - before)

    def _sweep(self, name: str, settings: Sequence[Setting], rows: int, done: int, more: int) -> Results:
        before = time.monotonic()
        results = self.lab.sweep(name, settings, rows, done + more)
        self.timetable.note(settings, rows, more, time.monotonic() - before)
        best = f"{results.best.final().mean:.1%}" if results.best else "none, as all diverged"
        self._say(f"{name.replace('_', ' ')}, {plural(done + more, 'seed')}: best validation accuracy {best}")
        return results

    def _print_plan(self) -> None:
        size, (seeds, seconds) = self.timetable.size, self.timetable.expected()
        table = [["experiment", "settings", "images", "epochs", "seeds", "time"]]
        for name, design in DESIGNS.items():
            settings = design.settings(size)
            needs = _clock(seeds * self.timetable.seconds(settings, size.rows))
            cells = len(settings), f"{size.rows:,}", settings[0]["epochs"], seeds, needs
            table.append([name.replace("_", " "), *map(str, cells)])
        cores = plural(self.timetable.jobs, "core")
        print(f"\nThe plan, for about {_clock(self.progress.spent + seconds)} on {cores}:")
        print(*aligned(table, "<>"), sep="\n")
        print("Then the winners are combined, and the best setting trains on all the images.")
        print("Seeds are added or dropped to keep to the time.\n", flush=True)

    def _say(self, text: str) -> None:
        self._tick()
        print(f"{_clock(self.progress.spent):>6}  {text}", flush=True)

    def _tick(self) -> None:
        self.progress.spent = time.monotonic() - self.started

    def _save(self) -> None:
        self._tick()
        self.progress.write(self.lab.out / PROGRESS)


def _check_outputs(out: Path) -> Progress | None:
    """The progress of an earlier run in `out`. With none, nothing that is there may be replaced."""
    check_folder(out)
    earlier = Progress.read(out / PROGRESS)
    for name in (PROGRESS, *RECORDS):
        check_file(out / name, ours=lambda _: earlier is not None)
    for figure in (out / "figures").glob("*.png"):
        check_file(
            figure, ours=lambda file: earlier is not None or not file.name.startswith((*DESIGNS, "mistakes"))
        )
    return earlier


def _grade(implementation: Path) -> float:
    print(f"Grading {implementation}...", flush=True)
    result = grade(implementation)
    if result.total == FULL_MARKS:
        print(f"It gets {FULL_MARKS:g} of {FULL_MARKS:g}.")
        return result.total
    print(feedback.report(result))
    if not result.findings:
        raise BackpropError(f"{implementation} could not be run; mend that first")
    print(f"\n{_wrong(result.total)} Carrying on; Ctrl-C stops.\n")
    return result.total


def _wrong(marks: float) -> str:
    return (
        f"This class is not right yet: it gets {marks:g} of {FULL_MARKS:g}, so its results may mislead."
        " Mend what `backprop grade` names, and run the experiments again."
    )


def _print_result(record: dict[str, Any], out: Path) -> None:
    print(f"\nTest accuracy: {record['accuracy']:.2%} on {record['scored_on']:,} images.")
    if record["marks"] not in (None, FULL_MARKS):
        print(_wrong(record["marks"]))
    print("Next: backprop report", f'"{out}"' if " " in str(out) else out)


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))

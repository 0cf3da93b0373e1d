"""Results as plain files, and back."""

import csv
import json
import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from backprop.errors import BackpropError
from backprop.io.writing import WriteError, csv_text, write_csv, write_json, writing_to
from backprop.sweeps.results import Estimate, Results, Run, Summary
from backprop.sweeps.trials import Curves
from backprop.sweeps.values import as_json_values, format_value, parse_value
from backprop.workflows.settings import Settings

FORMAT_VERSION = 1
TRIALS, CURVES, SUMMARY = "results.csv", "curves.csv", "summary.json"
OUTPUTS = TRIALS, CURVES, SUMMARY, "curves.png", "factor-*.png", "heat-*.png"


class Outputs:
    """A sweep's tables and figures. A file that is open in Excel gets a warning, and the sweep goes on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.blocked: set[str] = set()  # the files that could not be written when last tried

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        try:
            with writing_to(self.folder / name):
                yield self.folder / name
            self.blocked.discard(name)
        except WriteError as error:
            if not isinstance(error.__cause__, PermissionError):
                raise
            if name not in self.blocked:
                self.blocked.add(name)
                warnings.warn(f"{error}. The sweep goes on, and keeps its trials", stacklevel=2)

    def save(self, results: Results) -> None:
        summary, earlier = _summary(results), {}
        with suppress(OSError, ValueError):
            earlier = json.loads((self.folder / SUMMARY).read_text(encoding="utf-8"))
        if earlier != summary:
            self._remove_figures(earlier.get("varied", []))
        with self.writing(CURVES) as path:
            header = [*results.varied, "seed", "epoch", *_scores(results)]
            write_csv(path, [header, *_curve_rows(results, results.runs)])
        with self.writing(TRIALS) as path:
            header = [*results.varied, "seed", "status", *_final_scores(results), "seconds"]
            write_csv(path, [header, *_trial_rows(results, results.runs)])
        if behind := sorted(self.blocked & {CURVES, TRIALS}):
            summary["out_of_date"] = behind
        with self.writing(SUMMARY) as path:
            write_json(path, summary)

    def append(self, results: Results, runs: Sequence[Run]) -> None:
        """Keep the tables up to date while the sweep runs. Curves go first, so no trial lacks its own."""
        for name, rows in ((CURVES, _curve_rows), (TRIALS, _trial_rows)):
            if not self.blocked:
                with self.writing(name) as path, open(path, "a", encoding="utf-8", newline="") as stream:
                    stream.write(csv_text(rows(results, runs)))

    def _remove_figures(self, varied: Sequence[str]) -> None:
        """Those that a sweep can have drawn, and not any of the user's own."""
        names = {*varied, *(setting.name for setting in fields(Settings))}
        for path in self.folder.glob("*.png"):
            kind, *factors = path.stem.split("-")
            if (kind, len(factors)) in (("curves", 0), ("factor", 1), ("heat", 2)) and {*factors} <= names:
                with self.writing(path.name):
                    path.unlink()


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read back what a sweep wrote, as far as it got. Nothing is trained and no data is needed."""
    try:
        return _load(Path(folder))
    except BackpropError:
        raise
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise BackpropError(f"{folder} does not hold a sweep's results; run the sweep into it") from error


def _load(folder: Path) -> Results:
    summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
    if summary["format_version"] != FORMAT_VERSION:
        raise BackpropError(f"{folder} is in a newer format; install a newer backprop-softmax")
    for name in summary.get("out_of_date", ()):
        raise BackpropError(f"{folder / name} could not be written; close it, and run the sweep again")
    own_class = summary.get("own_class", False)
    results = Results(
        summary["varied"],
        {name: parse_value(name, value, own_class) for name, value in summary["fixed"].items()},
        summary["metric"],
        summary["rows"],
        test=summary["test"]["by_seed"] if summary["test"] else [],
        planned=summary.get("planned", summary["trials"]),
        best_rate=summary.get("best_rate", False),
        own_class=own_class,
    )

    def rows(name: str) -> Iterator[tuple[tuple[str, ...], dict[str, str]]]:
        """Each row, with the cells that say which trial it is of. A kill may have cut the last one short."""
        with open(folder / name, encoding="utf-8-sig", newline="") as stream:
            was_running = summary["trials"] < results.planned
            for row in csv.DictReader(line for line in stream if line.endswith("\n") or not was_running):
                yield tuple(row[column] for column in (*results.varied, "seed")), row

    finished = list(rows(TRIALS))  # first, since a sweep that is still running adds the curves first
    curves: dict[tuple[str, ...], Curves] = {}
    scores, last_epoch = _scores(results), {}
    for trial, row in rows(CURVES):
        last_epoch[trial] = int(row["epoch"])
        for score in scores:
            curves.setdefault(trial, {}).setdefault(score, []).append(float(row[score]))
    for trial, row in finished:
        values = {name: parse_value(name, row[name], own_class) for name in results.varied}
        kept = curves[trial] if row["status"] == "ok" else curves.get(trial, {})
        stops = (last_epoch[trial],) if kept and len(kept["loss"]) < last_epoch[trial] else ()
        results.runs.append(Run(values, int(row["seed"]), row["status"], float(row["seconds"]), kept, stops))
    return results


def _summary(results: Results) -> dict[str, Any]:
    names = results.test[0] if results.test else ()
    test = {name: _estimate_as_json(results.test_score(name)) for name in names}
    return {
        "format_version": FORMAT_VERSION,
        "varied": results.varied,
        "fixed": as_json_values(results.fixed),
        "metric": results.metric,
        "rows": results.rows,
        "best_rate": results.best_rate,
        "own_class": results.own_class,
        "planned": results.planned,
        "trials": len(results.runs),
        "seconds": round(math.fsum(run.seconds for run in results.runs), 1),
        "chosen": _setting_as_json(results, results.best) if results.best and results.finished else None,
        "test": {**test, "by_seed": results.test} if test else None,
        "settings": [_setting_as_json(results, summary) for summary in results.ranked],
    }


def _setting_as_json(results: Results, summary: Summary) -> dict[str, Any]:
    return {
        **as_json_values(summary.values),
        **{score: _estimate_as_json(summary.final(score)) for score in _scores(results)},
        "n": len(summary.ok),
        "diverged": summary.diverged,
        "seconds": round(summary.seconds, 3),
        "within_noise_of_best": summary.compared_with(results.ranked[0]) == "within noise",
    }


def _estimate_as_json(value: Estimate) -> dict[str, float | None]:
    return {name: rounded(x) if math.isfinite(x) else None for name, x in value._asdict().items()}


def rounded(value: float) -> float:
    """To the seven digits that float32 arithmetic gives."""
    return float(f"{value:.7g}")


def _scores(results: Results) -> list[str]:
    return [s for s in ("accuracy", "loss", "val_accuracy", "val_loss") if "loss" in s or s in results.metric]


def _final_scores(results: Results) -> list[str]:
    return [score for score in _scores(results) if score.startswith("val_")]


def _trial_rows(results: Results, runs: Iterable[Run]) -> Iterator[list[object]]:
    for run in runs:
        finals = map(run.final, _final_scores(results))
        yield [*map(format_value, run.values.values()), run.seed, run.status, *finals, run.seconds]


def _curve_rows(results: Results, runs: Iterable[Run]) -> Iterator[list[object]]:
    for run in runs:
        curves = (run.curves.get(score, ()) for score in _scores(results))
        for epoch, *figures in zip(run.epochs, *curves, strict=True):
            yield [*map(format_value, run.values.values()), run.seed, epoch, *figures]

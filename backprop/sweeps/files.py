"""Results as plain files, and back."""

from __future__ import annotations

import csv
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from backprop.errors import BackpropError
from backprop.io.writing import write_csv, write_json, write_rows
from backprop.sweeps.intervals import Estimate
from backprop.sweeps.results import Results, Run, Summary
from backprop.sweeps.trials import Curves
from backprop.workflows.settings import format_setting, parse_setting

FORMAT_VERSION = 1
TRIALS, CURVES, SUMMARY = "results.csv", "curves.csv", "summary.json"
OUTPUTS = TRIALS, CURVES, SUMMARY, "curves.png", "factor-*.png", "heat-*.png"


def save_results(results: Results, folder: Path) -> None:
    scores = _scores(results)
    header = [*results.varied, "seed", "status", *(s for s in scores if s.startswith("val_")), "seconds"]
    write_csv(folder / TRIALS, [header, *(_trial_row(run, scores) for run in results.runs)])
    write_csv(folder / CURVES, _curve_rows(results, scores))
    test = {name: as_json(results.test_score(name)) for name in (results.test[0] if results.test else ())}
    summary = {
        "format_version": FORMAT_VERSION,
        "varied": results.varied,
        "fixed": _plain(results.fixed),
        "metric": results.metric,
        "rows": results.rows,
        "trials": len(results.runs),
        "seconds": round(math.fsum(run.seconds for run in results.runs), 1),
        "chosen": results.best and setting_as_json(results, results.best),
        "test": {**test, "by_seed": results.test} if test else None,
        "settings": [setting_as_json(results, summary) for summary in results.ranked],
    }
    write_json(folder / SUMMARY, summary)


def append_runs(results: Results, runs: Sequence[Run], folder: Path) -> None:
    """Add rows to results.csv, so that it is up to date while the sweep runs."""
    with open(folder / TRIALS, "a", encoding="utf-8", newline="") as stream:
        write_rows(stream, [_trial_row(run, _scores(results)) for run in runs])


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read back what a sweep wrote; nothing is trained and no data is needed."""
    folder = Path(folder)
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        if summary["format_version"] != FORMAT_VERSION:
            raise BackpropError(f"{folder} is in a newer format; install a newer backprop-softmax")
        fixed = {name: parse_setting(name, value) for name, value in summary["fixed"].items()}
        test = summary["test"]["by_seed"] if summary["test"] else []
        results = Results(summary["varied"], fixed, summary["metric"], summary["rows"], test=test)
        identity = [*results.varied, "seed"]
        curves: dict[tuple[str, ...], Curves] = {}
        for row in _read_csv(folder / CURVES):
            trial = curves.setdefault(tuple(row[name] for name in identity), {})
            for score in _scores(results):
                trial.setdefault(score, []).append(float(row[score]))
        for row in _read_csv(folder / TRIALS):
            values = {name: parse_setting(name, row[name]) for name in results.varied}
            key = tuple(row[name] for name in identity)
            kept = curves[key] if row["status"] == "ok" else curves.get(key, {})
            results.runs.append(Run(values, int(row["seed"]), row["status"], float(row["seconds"]), kept))
    except BackpropError:
        raise
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise BackpropError(f"{folder} does not hold a finished sweep; run the sweep into it") from error
    return results


def setting_as_json(results: Results, summary: Summary) -> dict[str, Any]:
    return {
        **_plain(summary.values),
        **{score: as_json(summary.final(score)) for score in _scores(results)},
        "n": len(summary.ok),
        "diverged": summary.diverged,
        "seconds": round(summary.seconds, 3),
        "within_noise_of_best": summary.within_noise_of(results.ranked[0]),
    }


def as_json(value: Estimate) -> dict[str, float | None]:
    return {name: rounded(x) if math.isfinite(x) else None for name, x in value._asdict().items()}


def rounded(value: float) -> float:
    """To the seven digits that float32 arithmetic gives."""
    return float(f"{value:.7g}")


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: format_setting(v) if isinstance(v, tuple) else v for name, v in values.items()}


def _scores(results: Results) -> list[str]:
    return [s for s in ("accuracy", "loss", "val_accuracy", "val_loss") if "loss" in s or s in results.metric]


def _trial_row(run: Run, scores: Sequence[str]) -> list[object]:
    finals = [run.final(score) for score in scores if score.startswith("val_")]
    return [*map(format_setting, run.values.values()), run.seed, run.status, *finals, run.seconds]


def _curve_rows(results: Results, scores: Sequence[str]) -> Iterator[list[object]]:
    yield [*results.varied, "seed", "epoch", *scores]
    for run in results.runs:
        for epoch, figures in enumerate(zip(*(run.curves.get(score, ()) for score in scores)), 1):
            yield [*map(format_setting, run.values.values()), run.seed, epoch, *figures]


def _read_csv(path: Path) -> Iterator[dict[str, str]]:
    with open(path, encoding="utf-8-sig", newline="") as stream:
        yield from csv.DictReader(stream)

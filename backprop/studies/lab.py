"""Running the designs, and saving what a report needs of them.

In the folder of results, each experiment has NAME.json, its figures in figures/, and its whole sweep in
sweeps/NAME/.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from backprop.engine.metrics import confusion
from backprop.errors import BackpropError
from backprop.io.datasets import Dataset
from backprop.io.writing import write_text
from backprop.plots import Figure, save
from backprop.plots.sweeps import DPI
from backprop.plots.verdicts import mistakes_among
from backprop.studies.designs import DESIGNS, Design, Setting
from backprop.studies.sweeping import sweep
from backprop.sweeps.plan import Plan, retrain
from backprop.sweeps.results import Results, Run, Summary
from backprop.sweeps.values import as_json_values, describe

FINAL = "final"  # the record that is written last, once all the others are whole
RECORDS = tuple(f"{name}.json" for name in (*DESIGNS, "combined", FINAL))
_SCORES = "val_accuracy", "accuracy", "val_loss"


@dataclass(frozen=True)
class Lab:
    out: Path
    data: Dataset
    jobs: int | None = None
    implementation: Path | None = None  # None for our engine
    verbose: int = 0

    def sweep(self, name: str, settings: Sequence[Setting], rows: int, seeds: int) -> Results:
        """Train whichever of these runs the folder lacks, and write NAME.json."""
        folder = self.out / "sweeps" / name
        results = sweep(**self._options(settings, rows, seeds), out=folder, plots=False, verbose=self.verbose)
        results = _as_curves(results) if len({s["epochs"] for s in settings}) > 1 else results
        self.note(name, _record(results, seeds, every_epoch=name == "training_time"))
        return results

    def estimate(self, settings: Sequence[Setting], rows: int, seeds: int) -> float:
        """Seconds for a sweep on idle cores."""
        return Plan(**self._options(settings, rows, seeds)).seconds()

    def draw(self, design: Design, results: Results) -> None:
        for name, figure in design.figures(results).items():
            self.save_figure(name, figure)

    def final_run(self, setting: Setting, marks: tuple[float, float] | None = None) -> dict[str, Any]:
        """Train on all the training images, score the test images once, and write final.json."""
        data = self.data
        assert data.test_x is not None and data.test_y is not None and data.class_names is not None
        # A rate that was safe in a short run may blow up in a long one.
        for rate in [setting["learning_rate"] / 2**halvings for halvings in range(4)]:
            setting = {**setting, "learning_rate": rate}
            if run := retrain(setting, data, self.implementation):
                break
        else:
            raise BackpropError(f"training on all the images diverged, even with {describe(setting)}")
        ((predicted, p), seconds), images = run, data.test_x.reshape(-1, *data.image_shape or ())
        self.save_figure("mistakes", mistakes_among(images, p, data.test_y, data.class_names, 6), 150)
        record = {
            **as_json_values(setting),
            "marks": marks and marks[0],  # of the class that trained, if it was graded
            "full_marks": marks and marks[1],
            "trained_on": len(data.train_x),
            "scored_on": len(data.test_x),
            "seconds": round(seconds, 1),
            "accuracy": float(np.mean(predicted == data.test_y)),
            "class_names": data.class_names,
            "confusion": confusion(data.test_y, predicted, len(data.class_names)).tolist(),
        }
        self.note(FINAL, record)
        return record

    def save_figure(self, name: str, figure: Figure, dpi: int = DPI) -> None:
        save(figure, self.out / "figures" / f"{name}.png", dpi)

    def note(self, name: str, record: Mapping[str, object]) -> None:
        """As JSON with a line for each setting, which keeps it short and easy to compare."""
        write_text(self.out / f"{name}.json", json.dumps(record).replace('{"hidden"', '\n{"hidden"'))

    def _options(self, settings: Sequence[Setting], rows: int, seeds: int) -> dict[str, Any]:
        """No sweep is given the test images."""
        data = replace(self.data, test_x=None, test_y=None)
        return {
            "vary": [{name: [value] for name, value in setting.items()} for setting in settings],
            "data": data,
            "implementation": self.implementation,
            "rows": rows,
            "validation_rows": max(rows // 2, 1000),  # scoring them each epoch must not outweigh the epoch
            "repeats": seeds,
            "jobs": self.jobs,
        }


def winner(results: Results) -> Setting:
    if results.best is None:
        raise BackpropError("every setting of an experiment diverged; `backprop grade` may say why")
    return results.best.values


def _as_curves(results: Results) -> Results:
    """Runs of several lengths, each with only its last score, joined into a curve for each shape and seed."""
    groups: dict[object, list[Run]] = {}
    for run in sorted(results.runs, key=lambda run: run.values["epochs"]):
        groups.setdefault((run.values["hidden"], run.seed), []).append(run)

    def joined(runs: list[Run]) -> Run:
        if diverged := [run for run in runs if run.status != "ok"]:
            return diverged[0]._replace(values=runs[-1].values)
        curves = {name: [run.curves[name][-1] for run in runs] for name in runs[0].curves}
        return runs[-1]._replace(curves=curves, stops=tuple(run.values["epochs"] for run in runs))

    return replace(results, runs=list(map(joined, groups.values())))


def _record(results: Results, seeds: int, every_epoch: bool) -> dict[str, Any]:
    return {
        "rows": results.rows,
        "seeds": seeds,
        "runs": len(results.runs),
        "seconds": round(math.fsum(run.seconds for run in results.runs), 1),
        "settings": [_setting_record(summary, every_epoch) for summary in results.ranked],
    }


def _setting_record(summary: Summary, every_epoch: bool) -> dict[str, Any]:
    """Each score seed by seed, after the last epoch. Runs that diverged have none."""
    runs, record = summary.ok, as_json_values(summary.values)
    record |= {"diverged": summary.diverged, "seconds": round(summary.seconds, 2)}
    curves = {score: np.round([run.curves[score] for run in runs], 4).T.tolist() for score in _SCORES}
    record |= {score: curve[-1] if curve else [] for score, curve in curves.items()}
    if every_epoch:
        record |= {"curves": curves, "stops": list(runs[0].epochs if runs else ())}
    return record

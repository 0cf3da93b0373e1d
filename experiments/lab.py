"""What the coursework experiments share: their protocol, and where they save."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from options import run_with_options

import backprop
from backprop import sweep
from backprop.io.writing import write_json
from backprop.plots import Figure, save
from backprop.plots.sweeps import DPI
from backprop.sweeps import Results
from backprop.sweeps.files import setting_as_json

EPOCHS = 10
RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)


def rates(low: float, high: float) -> list[float]:
    return [rate for rate in RATES if low <= rate <= high]


@dataclass(frozen=True)
class Lab:
    out: Path
    jobs: int | None
    quick: bool

    def sweep(self, name: str, vary: Any, repeats: int = 5, **options: Any) -> Results:
        """Whatever is neither varied nor in `options` is as in `backprop-softmax.py`."""
        print(f"\n{name}")
        data = backprop.load_dataset()
        if self.quick:
            assert data.test_x is not None and data.test_y is not None
            data = replace(data, train_x=data.train_x[:60], train_y=data.train_y[:60])
            data = replace(data, test_x=data.test_x[:60], test_y=data.test_y[:60])
            repeats = 2
        folder = self.out / "results" / name
        return sweep(vary, data=data, out=folder, repeats=repeats, jobs=self.jobs, plots=False, **options)

    def figure(self, name: str, figure: Figure) -> None:
        save(figure, self.out / "figures" / f"{name}.png", DPI)

    def note(self, name: str, file: str, content: object) -> None:
        write_json(self.out / "results" / name / file, content)

    def note_tuning(self, name: str, results: Results, factor: str) -> None:
        """Save each value at its best rate, and whether the grid has rates on both sides of that one."""
        tuned = []
        for best in results.best_by(factor):
            tried = [
                s.values["learning_rate"] for s in results.ranked if s.values[factor] == best.values[factor]
            ]
            inside = min(tried) < best.values["learning_rate"] < max(tried)
            tuned.append({**setting_as_json(results, best), "rate_inside_grid": inside})
        self.note(name, "tuned.json", tuned)


def main(experiments: Sequence[Callable[[Lab], object]], description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--jobs", type=int, help="processes to train in (default: one a core)")

    def run(args: argparse.Namespace) -> None:
        for experiment in experiments:
            experiment(Lab(args.out, args.jobs, args.quick))

    return run_with_options(parser, run)

"""What the report's scripts share. The designs are those of `backprop experiments`, at their full size."""

# ruff: noqa: E402
from backprop.cli.console import exit_on_interrupt, report_errors

exit_on_interrupt()  # the imports below take a moment

import argparse
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import backprop
from backprop.io.writing import check_folder
from backprop.studies.designs import COARSE, DESIGNS, FULL, Setting, Size
from backprop.studies.lab import Lab
from backprop.sweeps.results import Results

ROOT = Path(__file__).resolve().parents[1]
SEEDS = 4
QUICK = Size(COARSE, 100, 1, 1)


class Protocol(NamedTuple):
    lab: Lab
    size: Size
    seeds: int

    def sweep(self, name: str, settings: Sequence[Setting] = (), most_seeds: int = SEEDS) -> Results:
        """Without `settings`, those of the design of that name."""
        print(f"\n{name}")
        settings = settings or DESIGNS[name].settings(self.size)
        return self.lab.sweep(name, settings, self.size.rows, min(self.seeds, most_seeds))


type Step = Callable[[Protocol], object]


def experiment(name: str) -> Step:
    return lambda protocol: protocol.lab.draw(DESIGNS[name], protocol.sweep(name))


def main(steps: Sequence[Step], description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--jobs", type=int, help="processes to train in (default: one a core)")
    parser.add_argument("--quick", action="store_true", help="a few images, leaving report/ alone")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write here instead of in report/")
    args = parser.parse_args()

    def run(out: Path) -> None:
        check_folder(out)
        data = backprop.load_dataset()
        if args.quick:
            arrays = "train_x", "train_y", "test_x", "test_y"
            data = replace(data, **{name: getattr(data, name)[: 2 * QUICK.rows] for name in arrays})
        lab = Lab(out / "results", data, args.jobs, verbose=1)
        for step in steps:
            step(Protocol(lab, QUICK, 1) if args.quick else Protocol(lab, FULL, SEEDS))

    with tempfile.TemporaryDirectory() as scratch:
        out = args.out or (Path(scratch) if args.quick else ROOT / "report")
        return report_errors(lambda: run(out))

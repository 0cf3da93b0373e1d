"""Fitting the experiments into a budget of time, and keeping to it as they run."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from backprop.course.rules import FULL_SIZE
from backprop.errors import BackpropError
from backprop.io.writing import write_json
from backprop.studies.designs import COARSE, DESIGNS, FINE, FULL, MEDIUM, Setting, Size, combined_settings

# From the cheapest. Images come before values: in a very short run, whatever starts quickest wins.
_ROWS_AND_EPOCHS = {
    COARSE: ((1000, 2), (2000, 2), (3000, 2), (3000, 3), (5000, 3), (6000, 4), (9000, 4)),
    MEDIUM: ((6000, 4), (8000, 4), (10_000, 5), (15_000, 5), (20_000, 6), (25_000, 8)),
    FINE: ((25_000, 8), (35_000, 10), (FULL.rows, FULL.epochs)),
}
SIZES = tuple(Size(detail, *pair) for detail, pairs in _ROWS_AND_EPOCHS.items() for pair in pairs)
ENOUGH_SEEDS, MOST_SEEDS = 3, 6  # fewer than three give no useful interval
FINAL_SHARE = 0.15  # of the budget, for training on all the images
TIMING_SHARE = 0.02
DRAWING = 3.0  # seconds, for the figures
_MEMORY = 0.6  # the weight that earlier timings keep at each new one

type Estimator = Callable[
    [Sequence[Setting], int, int], float
]  # (settings, rows, seeds) -> a sweep's seconds


@dataclass
class Progress:
    """What has been done, saved as the run goes so that it can be resumed."""

    code: str  # the key of the code that trains
    budget: float  # seconds
    spent: float = 0.0
    sizes: dict[str, Size] = field(default_factory=dict)  # by experiment
    seeds: dict[str, int] = field(default_factory=lambda: dict.fromkeys(DESIGNS, 0))  # those finished

    def write(self, file: Path) -> None:
        write_json(file, vars(self))

    @classmethod
    def read(cls, file: Path) -> Progress | None:
        """None if there is no such file, or it holds something else."""
        try:
            fields = json.loads(file.read_bytes())
            sizes = {name: SIZES[SIZES.index(Size(*fields["sizes"][name]))] for name in DESIGNS}
            seeds = {name: int(fields["seeds"][name]) for name in DESIGNS}
            return cls(fields["code"], float(fields["budget"]), float(fields["spent"]), sizes, seeds)
        except OSError, ValueError, KeyError, TypeError:
            return None


class Timetable:
    """Decides what to run next, from the time that is left and the pace of the latest sweeps."""

    def __init__(self, progress: Progress, estimator: Estimator, jobs: int) -> None:
        self.progress, self.jobs, self._estimator = progress, jobs, estimator
        self._estimates: dict[str, float] = {}
        self._estimated = self._taken = 0.0

    @property
    def left(self) -> float:
        return self.progress.budget - self.progress.spent

    @property
    def size(self) -> Size:
        """That of the combined settings: the smallest that any experiment has."""
        return min(self.progress.sizes.values(), key=SIZES.index)

    def trial_run(self) -> Size:
        """The size of a run that is long enough to show the computer's pace, and costs little."""
        every = [setting for design in DESIGNS.values() for setting in design.settings(SIZES[0])]
        self._estimate(every, SIZES[0].rows, 1)  # timing them together takes one process, not five

        def fits(n: int) -> bool:
            size = SIZES[n - 1]
            return (
                self.seconds([size.baseline()], size.rows, self.jobs) <= TIMING_SHARE * self.progress.budget
            )

        return SIZES[_most(len(SIZES), fits) - 1]

    def choose_size(self) -> None:
        """The largest that leaves time for enough seeds and a little over, or failing that the smallest."""
        least = self.progress.spent + self._needs(list(DESIGNS), SIZES[0], 1, final_share=0)
        if least > 1.2 * self.progress.budget:
            raise BackpropError(
                f"with this class on this computer, the smallest experiments take about {least / 60:.1f}"
                f" minutes; give --minutes {math.ceil(1.2 * least / 60)} or more"
            )
        self.progress.sizes = dict.fromkeys(DESIGNS, self._largest(list(DESIGNS), SIZES, ENOUGH_SEEDS + 0.3))

    def expected(self) -> tuple[int, float]:
        """How many seeds there seems to be time for, and the seconds that everything will then take."""
        seeds = _most(MOST_SEEDS, lambda n: self._needs(list(DESIGNS), self.size, n) <= self.left)
        return seeds, self.left if seeds < MOST_SEEDS else self._needs(list(DESIGNS), self.size, seeds)

    def seconds(self, settings: Sequence[Setting], rows: int, seeds: int = 1) -> float:
        return self._estimate(settings, rows, seeds) * self._pace

    def note(self, settings: Sequence[Setting], rows: int, seeds: int, taken: float) -> None:
        """Learn from how long a sweep really took."""
        self._estimated = _MEMORY * self._estimated + self._estimate(settings, rows, seeds)
        self._taken = _MEMORY * self._taken + taken

    def next_sweep(self) -> tuple[str, int] | None:
        """An experiment, and how many more seeds to run it from; None when the time left is for the ending.

        The experiments take turns, so that all have about as many seeds whenever time runs out.
        If even their first turns no longer fit, those that have not started shrink.
        """
        sizes, seeds = self.progress.sizes, self.progress.seeds
        if unstarted := [name for name in seeds if not seeds[name]]:
            no_larger = SIZES[: max(map(SIZES.index, sizes.values())) + 1]
            sizes |= dict.fromkeys(unstarted, self._largest(unstarted, no_larger, 1))
        spare = self.left - self._ending(self.size, FINAL_SHARE)
        for name in sorted(seeds, key=seeds.__getitem__):
            settings = DESIGNS[name].settings(sizes[name])
            more = min(max(self.jobs // len(settings), 1), MOST_SEEDS - seeds[name])  # no core stays idle
            if not seeds[name] or (more and self.seconds(settings, sizes[name].rows, more) <= spare):
                return name, more
        return None

    def combined_seeds(self, settings: Sequence[Setting]) -> int:
        spare = self.left - self._final(self.size, FINAL_SHARE)
        return _most(ENOUGH_SEEDS, lambda n: self.seconds(settings, self.size.rows, n) <= spare)

    def final_epochs(self, setting: Setting, most: int) -> int:
        """How many epochs on all the images there is time for."""
        return _most(most, lambda n: self._on_all_images(setting, n) <= self.left)

    def _estimate(self, settings: Sequence[Setting], rows: int, seeds: int) -> float:
        if (key := repr((settings, rows, seeds))) not in self._estimates:
            self._estimates[key] = self._estimator(settings, rows, seeds)
        return self._estimates[key]

    @property
    def _pace(self) -> float:
        return self._taken / self._estimated if self._taken else 1.0

    def _largest(self, names: Sequence[str], sizes: Sequence[Size], seeds: float) -> Size:
        return sizes[_most(len(sizes), lambda n: self._needs(names, sizes[n - 1], seeds) <= self.left) - 1]

    def _needs(
        self, names: Sequence[str], size: Size, seeds: float, final_share: float = FINAL_SHARE
    ) -> float:
        one_seed = sum(self.seconds(DESIGNS[name].settings(size), size.rows) for name in names)
        return seeds * one_seed + self._ending(size, final_share)

    def _ending(self, size: Size, final_share: float) -> float:
        """Seconds to keep for the combined settings, the final run and the figures."""
        return self.seconds(_dearest_combination(size), size.rows) + self._final(size, final_share)

    def _final(self, size: Size, share: float) -> float:
        least, most = (self._on_all_images(_dearest_combination(size)[0], n) for n in (1, size.longest))
        return min(max(share * self.progress.budget, least), most) + DRAWING * self._pace

    def _on_all_images(self, setting: Setting, epochs: int) -> float:
        """A sweep holds some of the images back, so its estimate is scaled up."""
        one, two = (self.seconds([{**setting, "epochs": n}], FULL.rows) for n in (1, 2))
        return one + (epochs * FULL_SIZE / FULL.rows - 1) * (two - one)


def _most(limit: int, fits: Callable[[int], bool]) -> int:
    """The largest number from 1 to `limit` that fits. Counting up spares timing far larger sizes."""
    return next((n - 1 for n in range(2, limit + 1) if not fits(n)), limit)


def _dearest_combination(size: Size) -> list[Setting]:
    """Each grid lists its slowest value first."""
    return combined_settings(size, {name: design.settings(size)[0] for name, design in DESIGNS.items()})

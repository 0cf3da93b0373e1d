"""What a sweep found: its trials, summarised by setting and ranked on validation."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from backprop.errors import unknown
from backprop.io.text import aligned
from backprop.sweeps.intervals import Estimate, estimate
from backprop.sweeps.trials import Curves, Scores
from backprop.workflows.settings import format_setting

MOST_LINES = 30


class Run(NamedTuple):
    """One finished trial. `values` are those of the varied settings."""

    values: dict[str, Any]
    seed: int
    status: str  # "ok" or "diverged"
    seconds: float
    curves: Curves

    def final(self, score: str) -> float | None:
        """A score after the last epoch."""
        return self.curves[score][-1] if self.status == "ok" else None


class Summary:
    """One setting, over its seeds. Trials that diverged are counted, and left out of every mean."""

    def __init__(self, runs: Sequence[Run], metric: str) -> None:
        self.values = runs[0].values
        self.metric = metric
        self.ok = [run for run in runs if run.status == "ok"]
        self.diverged = len(runs) - len(self.ok)
        self.seconds = math.fsum(run.seconds for run in runs) / len(runs)

    def final(self, score: str | None = None) -> Estimate:
        """A score after the last epoch; by default, the one that settings are ranked by."""
        return estimate([run.curves[score or self.metric][-1] for run in self.ok])

    def curve(self, score: str) -> list[Estimate]:
        """A score after each epoch."""
        return [estimate(epoch) for epoch in zip(*(run.curves[score] for run in self.ok))]

    def rank(self) -> tuple[Any, ...]:
        """Lowest for the best. Ties go by loss and then by value, never by the order of the grid."""
        accuracy = self.final().mean if self.ok and self.metric == "val_accuracy" else 0
        loss = self.final("val_loss").mean if self.ok else math.inf
        return self.diverged, -accuracy, loss, sorted(self.values.items())

    def within_noise_of(self, other: Summary) -> bool:
        """Whether the 95% interval of the difference, taken seed by seed, includes 0."""
        if self.diverged or other.diverged:
            return False
        pairs = zip(self.ok, other.ok)
        difference = estimate([a.curves[self.metric][-1] - b.curves[self.metric][-1] for a, b in pairs])
        return abs(difference.mean) <= difference.margin

    def __repr__(self) -> str:
        return f"<{describe(self.values)}: {self.metric} {self.final():.4g}>"


@dataclass(repr=False)
class Results:
    """`print` it for the ranked table. `test` has the chosen setting's test scores, one for each seed."""

    varied: list[str]
    fixed: dict[str, Any]
    metric: str  # "val_accuracy", or for regression "val_loss"
    rows: dict[str, int]  # how many there are for "training", "validation" and "test"
    runs: list[Run] = field(default_factory=list)
    test: list[Scores] = field(default_factory=list)

    @functools.cached_property
    def ranked(self) -> list[Summary]:
        """Every setting, the best first."""
        by_setting: dict[tuple[Any, ...], list[Run]] = {}
        for run in self.runs:
            by_setting.setdefault(tuple(run.values.values()), []).append(run)
        return sorted((Summary(runs, self.metric) for runs in by_setting.values()), key=Summary.rank)

    @property
    def best(self) -> Summary | None:
        """The chosen setting; None if every one diverged for some seed."""
        return self.ranked[0] if self.ranked and not self.ranked[0].diverged else None

    def best_by(self, *names: str) -> list[Summary]:
        """For each value of `names`, in order, the setting that has it and is best in the other factors."""
        for name in names:
            if name not in self.varied:
                raise unknown("varied setting", name, self.varied)
        best = {tuple(s.values[name] for name in names): s for s in reversed(self.ranked)}
        return [best[values] for values in sorted(best)]

    def test_score(self, score: str | None = None) -> Estimate:
        """The chosen setting's "accuracy" or "loss" on the test set."""
        return estimate([scores[score or self.metric.removeprefix("val_")] for scores in self.test])

    def __repr__(self) -> str:
        return "\n".join([*self._table(), "", *self._verdict()])

    def _table(self) -> list[str]:
        scores = list(dict.fromkeys([self.metric, "val_loss"]))
        rows = [["rank", *self.varied, *scores, "seeds", "seconds", ""]]
        for rank, summary in enumerate(self.ranked[:MOST_LINES], 1):
            close = rank > 1 and summary.within_noise_of(self.ranked[0])
            note = (
                f"{summary.diverged} diverged" if summary.diverged else "within noise of 1" if close else ""
            )
            cells = [str(rank), *map(format_setting, summary.values.values())]
            cells += [format(summary.final(score), self._digits) for score in scores]
            rows.append([*cells, str(len(summary.ok)), f"{summary.seconds:.2f}", note])
        lines = aligned(rows, "<")
        if rest := self.ranked[MOST_LINES:]:
            lines.append(f"... and {len(rest)} more, of which {sum(s.diverged > 0 for s in rest)} diverged")
        return lines

    def _verdict(self) -> list[str]:
        if self.best is None:
            return ["no setting is chosen, as each diverged for some seed; try lower learning rates"]
        spread = "+- is a 95% interval over seeds" if len(self.best.ok) > 1 else "one seed gives no interval"
        lines = [
            f"chosen on {self.rows['validation']:,} validation rows: {describe(self.best.values)} ({spread})"
        ]
        if self.test:
            score = f"{self.metric.removeprefix('val_')}: {self.test_score():{self._digits}}"
            lines.append(f"test {score} on {self.rows['test']:,} rows")
        elif not self.rows["test"]:
            lines.append("the data has no test set; having been chosen, this score is a little optimistic")
        return lines

    @property
    def _digits(self) -> str:
        return ".4f" if self.metric == "val_accuracy" else ".4g"


def describe(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={format_setting(value)}" for name, value in values.items())

"""What a sweep found: its trials, summarised by setting and ranked on validation."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from backprop.errors import unknown
from backprop.io.text import aligned
from backprop.sweeps.trials import Curves, Scores
from backprop.sweeps.values import describe, format_value, in_order
from backprop.workflows.scores import t_quantile

FEWEST_SEEDS = 3  # to tell noise by: the interval of two is 13 times their distance
MOST_LINES = 30

_MOST_SEEDS_LISTED = 5
_CLOSE_ACCURACY, _CLOSE_LOSS = 0.02, 0.1  # the latter as a share of the loss


class Estimate(NamedTuple):
    """mean ± margin. The margin of one value is NaN, and so is the mean of none."""

    mean: float
    margin: float

    def __format__(self, spec: str) -> str:
        if math.isnan(self.mean):
            return "-"
        return f"{self.mean:{spec}}" + ("" if math.isnan(self.margin) else f" +- {self.margin:{spec}}")


def estimate(values: Sequence[float]) -> Estimate:
    """Student's interval: mean ± t s / √n."""
    n = len(values)
    if n < 2:
        return Estimate(values[0] if n else math.nan, math.nan)
    mean = math.fsum(values) / n
    deviation = math.hypot(*(value - mean for value in values)) / math.sqrt(n - 1)
    return Estimate(mean, t_quantile(n - 1) * deviation / math.sqrt(n))


class Run(NamedTuple):
    """One finished trial. `values` are those of the varied settings."""

    values: dict[str, Any]
    seed: int
    status: str  # "ok" or "diverged"
    seconds: float
    curves: Curves
    stops: tuple[int, ...] = ()  # the epochs at which the curves were taken, if not at every one

    @property
    def epochs(self) -> Sequence[int]:
        return self.stops or range(1, len(self.curves.get("loss", ())) + 1)

    def final(self, score: str) -> float | None:
        """A score after the last epoch."""
        return self.curves[score][-1] if self.status == "ok" else None


class Summary:
    """One setting, over its seeds. Trials that diverged are counted, and left out of every mean."""

    def __init__(self, runs: Sequence[Run], metric: str) -> None:
        self.values = runs[0].values
        self.metric = metric
        self.ok = sorted((run for run in runs if run.status == "ok"), key=lambda run: run.seed)
        self.diverged = len(runs) - len(self.ok)
        self.seconds = math.fsum(run.seconds for run in runs) / len(runs)

    def scores(self, score: str | None = None) -> list[float]:
        """Each seed's score after the last epoch; by default, the one that settings are ranked by."""
        return [run.curves[score or self.metric][-1] for run in self.ok]

    def final(self, score: str | None = None) -> Estimate:
        """The mean of `scores`."""
        return estimate(self.scores(score))

    def curve(self, score: str) -> list[Estimate]:
        """A score after each of its runs' `epochs`."""
        return [estimate(epoch) for epoch in zip(*(run.curves[score] for run in self.ok), strict=True)]

    def rank(self) -> tuple[Any, ...]:
        """Lowest for the best. Ties go by loss and then by value, never by the order of the grid."""
        accuracy = self.final().mean if self.ok and self.metric == "val_accuracy" else 0
        loss = self.final("val_loss").mean if self.ok else math.inf
        return self.diverged, -accuracy, loss, [in_order(self.values[name]) for name in sorted(self.values)]

    def compared_with(self, other: Summary) -> str:
        """What the differences, seed by seed, show: "differs", "within noise" or "too few seeds".

        A wide interval that includes 0 shows only that the seeds disagree, not that the settings are alike.
        """
        if self.diverged or other.diverged:
            return "differs"
        ours, theirs = ({run.seed: run.curves[self.metric][-1] for run in each.ok} for each in (self, other))
        gaps = [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
        if len(gaps) < FEWEST_SEEDS:
            return "too few seeds"
        gap, margin = estimate(gaps)
        if abs(gap) > margin:
            return "differs"
        close = _CLOSE_ACCURACY if self.metric == "val_accuracy" else _CLOSE_LOSS * other.final().mean
        return "within noise" if abs(gap) <= close else "too few seeds"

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
    planned: int = 0  # trials
    best_rate: bool = False  # whether each setting is shown at its best learning rate alone
    own_class: bool = False  # whether a student's class trained them

    @property
    def finished(self) -> bool:
        return len(self.runs) >= self.planned

    @functools.cached_property
    def ranked(self) -> list[Summary]:
        """Every setting, the best first."""
        by_setting: dict[tuple[Any, ...], list[Run]] = {}
        for run in self.runs:
            by_setting.setdefault(tuple(run.values.values()), []).append(run)
        return sorted((Summary(runs, self.metric) for runs in by_setting.values()), key=Summary.rank)

    @property
    def tuned(self) -> list[Summary]:
        """Each setting at its own best learning rate, the best first."""
        best = set(self.best_by(*(name for name in self.varied if name != "learning_rate")))
        return [summary for summary in self.ranked if summary in best]

    @property
    def best(self) -> Summary | None:
        """The chosen setting; None if every one diverged for some seed."""
        return self.ranked[0] if self.ranked and not self.ranked[0].diverged else None

    def best_by(self, *names: str) -> list[Summary]:
        """For each value of `names`, in order, the setting that has it and is best in the other factors."""
        for name in names:
            if name not in self.varied:
                raise unknown("varied setting", name, self.varied)
        best = {tuple(in_order(s.values[name]) for name in names): s for s in reversed(self.ranked)}
        return [best[values] for values in sorted(best)]

    def rate_at_edge(self, summary: Summary) -> bool:
        """Whether its rate is the lowest or highest tried for it, so that a better one may lie beyond."""
        rate = summary.values["learning_rate"]
        alike = (s.values for s in self.ranked if {**s.values, "learning_rate": rate} == summary.values)
        tried = [values["learning_rate"] for values in alike]
        return rate in (min(tried), max(tried))

    def test_score(self, score: str | None = None) -> Estimate:
        """The chosen setting's "accuracy" or "loss" on the test set."""
        return estimate([scores[score or self.metric.removeprefix("val_")] for scores in self.test])

    def __repr__(self) -> str:
        return "\n".join([*self._table(), "", *self._verdict()])

    def _table(self) -> list[str]:
        shown = self.tuned if self.best_rate else self.ranked
        scores = list(dict.fromkeys([self.metric, "val_loss"]))
        rows = [["rank", *self.varied, *scores, "seeds", "seconds", ""]]
        for rank, summary in enumerate(shown[:MOST_LINES], 1):
            cells = [str(rank), *map(format_value, summary.values.values())]
            cells += [self._mean(summary.scores(score)) for score in scores]
            rows.append([*cells, self._seeds(summary), f"{summary.seconds:.2f}", self._note(summary)])
        lines = aligned(rows, "<")
        if rest := shown[MOST_LINES:]:
            lines.append(f"... and {len(rest)} more, of which {sum(s.diverged > 0 for s in rest)} diverged")
        return lines

    def _note(self, summary: Summary) -> str:
        notes = [f"{summary.diverged} diverged"] if summary.diverged else []
        verdict = summary.compared_with(self.ranked[0])
        if summary is not self.ranked[0] and len(summary.ok) >= FEWEST_SEEDS and verdict != "differs":
            notes.append("within noise of 1" if verdict == "within noise" else f"{verdict} to tell from 1")
        if self.best_rate and self.rate_at_edge(summary):
            notes.append("best rate is at the edge of those tried")
        return "; ".join(notes)

    def _verdict(self) -> list[str]:
        if not self.finished:
            return [f"unfinished: {len(self.runs)} of {self.planned} trials; run it again for the rest"]
        if self.best is None:
            return ["no setting is chosen, as each diverged for some seed; try lower learning rates"]
        lines = ["each is shown at its own best learning rate"] if self.best_rate else []
        if len(self.best.ok) < FEWEST_SEEDS:
            lines += [f"too few seeds to tell a real difference from luck; use {FEWEST_SEEDS} repeats"]
        else:
            lines.append("+- is a 95% interval over seeds")
        lines.append(f"chosen on {self.rows['validation']:,} validation rows: {describe(self.best.values)}")
        if self.test:
            name = self.metric.removeprefix("val_")
            score = self._mean([scores[name] for scores in self.test])
            lines.append(f"test {name}: {score} on {self.rows['test']:,} rows")
        elif not self.rows["test"]:
            lines.append("the data has no test set; having been chosen, this score is a little optimistic")
        return lines

    def _mean(self, scores: Sequence[float]) -> str:
        mean, margin = estimate(scores)
        shown = Estimate(mean, margin if len(scores) >= FEWEST_SEEDS else math.nan)
        return format(shown, ".4f" if self.metric == "val_accuracy" else ".4g")

    def _seeds(self, summary: Summary) -> str:
        scores, digits = summary.scores(), ".3f" if self.metric == "val_accuracy" else ".3g"
        if len(scores) > _MOST_SEEDS_LISTED:
            return f"{len(scores)} from {min(scores):{digits}} to {max(scores):{digits}}"
        return " ".join(format(score, digits) for score in scores) or "-"

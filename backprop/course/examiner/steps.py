"""Reading one change of the weights: which examples' gradients made it, and by how much."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from backprop.course.examiner.comparing import close, difference, multiple
from backprop.course.examiner.reference import Parameters
from backprop.course.marks import Finding, Kind
from backprop.engine.arrays import Array

WRONG_STEP = 2.0
SLIP = 1.0  # the step still goes downhill, or most of it is right


class Step:
    """A move from `before` to `after`, beside each example's gradient at `before`.

    `shares` has c, if some array of weights moved by -epsilon * (sum of c[i] * gradients[i]); otherwise None.
    """

    def __init__(
        self, before: Parameters, after: Parameters, epsilon: float, gradients: Sequence[Parameters]
    ):
        self.epsilon = epsilon
        self.moved = [(b - a) / epsilon if a.shape == b.shape else np.empty(0) for b, a in zip(before, after)]
        self.gradients = [np.array(parts) for parts in zip(*gradients)]  # for each array, by example
        fits = (fit(moved, each) for moved, each in zip(self.moved[::2], self.gradients[::2]))
        self.shares = next((c for c in fits if c is not None), None)

    def batch(self, size: int) -> Array | None:
        """How many times each example is in it, if the shares are those of a batch of this size."""
        if self.shares is None or not self.shares.sum():
            return None
        counts = size * self.shares / self.shares.sum()
        return counts.round() + 0 if close(counts, np.abs(counts.round()), 0.01) else None

    def findings(self, size: int) -> list[Finding]:
        """How it differs from a step of -epsilon times the mean gradient of `size` examples."""
        counts = self.batch(size)
        if counts is None or counts.max() == size:  # no batch fits, so compare it with a typical one
            counts = np.bincount(np.arange(size) % len(self.gradients[0]), minlength=len(self.gradients[0]))
        means = [np.tensordot(counts / size, each, 1) for each in self.gradients]
        not_averaged = [i for i, mean in enumerate(means) if not close(self.moved[i], mean)]
        wrong = [i for i in not_averaged if not close(self.moved[i], size * means[i])]
        if wrong:
            kind, how, cost = self._movement(wrong[0], means[wrong[0]], size)
            text = f"after one batch {self._names(wrong)} {how}"
            return [Finding(kind, text, cost if 2 * len(wrong) >= len(means) else SLIP)]
        if not_averaged:
            text = f"the batch's gradients are summed, not averaged, for {self._names(not_averaged)}"
            return [Finding(Kind.MEAN, f"{text}: the step is batch_size times too long; divide by it", SLIP)]
        return []

    def _names(self, arrays: list[int]) -> str:
        names = ", ".join(f"{'wb'[i % 2]}[{i // 2 + 1}]" for i in arrays)
        return "the weights" if len(arrays) == len(self.moved) else names

    def _movement(self, i: int, mean: Array, size: int) -> tuple[Kind, str, float]:
        """How array i moved instead, and what that costs."""
        moved, examples = self.moved[i], self.gradients[i]
        if not moved.size:
            return Kind.STEP, "changed shape; the step must have the shape of what it moves", WRONG_STEP
        if not moved.any():
            return Kind.STEP, "did not move", WRONG_STEP
        if not np.isfinite(moved).all():
            return Kind.STEP, "held nan or inf", WRONG_STEP
        for k in (multiple(moved, example) for example in examples):
            if k is None:
                continue
            if close(k * size, 2) or close(k, 2):
                why = "your total is the very list that backward overwrites, so adding only doubles it"
                cure = "start the total from new arrays of zeros"
            else:
                why, cure = (
                    "each backward overwrites dw and db",
                    "add them to a total of your own after each one",
                )
            return Kind.LAST, f"moved by the last example's gradient alone: {why}; {cure}", WRONG_STEP
        if (k := multiple(moved, mean)) is not None:
            if k < 0:
                return Kind.STEP, "moved up the gradient, not down: subtract the step", WRONG_STEP
            given = f"with epsilon={self.epsilon:.4g} and batch_size={size}; is each used, and once?"
            return Kind.STEP, f"moved by {k * self.epsilon:.4g} times the mean gradient, {given}", SLIP
        if (c := fit(moved, examples)) is not None:
            used = c[np.abs(c) > 1e-3 * np.abs(c).max()]
            if used.min() > 0 and (close(used.sum(), 1) or close(used, np.full_like(used, used[0]))):
                text = (
                    f"moved by the gradients of {len(used)} different examples, in shares of {used.min():.3g}"
                )
                return Kind.BATCHES, f"{text} and up: a batch should hold batch_size={size} examples", SLIP
            shares = np.sort(used).round(3).tolist()
            return (
                Kind.STEP,
                f"moved by {shares} times the examples' gradients, not 1/{size} of each",
                WRONG_STEP,
            )
        text = "did not move by -epsilon times the batch's mean gradient, nor by any mix of its gradients"
        if self.shares is not None:
            text = (
                f"did not move with the rest: the gradient that the change implies {difference(moved, mean)}"
            )
        cure = "Add up each example's dw and db, found with its own label, and only then update each layer"
        return Kind.STEP, f"{text}. {cure}", WRONG_STEP


def fit(target: Array, columns: Array) -> Array | None:
    """c, if `target` is the sum of c[i] * columns[i] and is not zero."""
    if (
        target.shape != columns.shape[1:]
        or not target.any()
        or not np.isfinite([target.sum(), columns.sum()]).all()
    ):
        return None
    rows = columns.reshape(len(columns), -1)
    c = np.asarray(np.linalg.lstsq(rows @ rows.T, rows @ target.ravel(), rcond=None)[0])
    return c if close(c @ rows, target.ravel()) else None

"""Reading one change of the weights: which examples' gradients made it, and by how much."""

from dataclasses import replace
from functools import partial

import numpy as np

from backprop.course.examiner.comparing import close, difference, multiple
from backprop.course.marks import Finding, Kind
from backprop.engine.arrays import Array
from backprop.graded.adapter import Parameters

WRONG_STEP = 2.0
SLIP = 1.0  # the step still goes downhill, or most of it is right
ONE_EXAMPLE = "one example's"
DOUBLED = ", doubled: that is what adding gives if your total is the very list that backward overwrites"


class Step:
    """A move from `before` to `after`, beside each example's gradient at `before`.

    `shares` has c, if some array of weights moved by -epsilon * (sum of c[i] * gradients[i]); otherwise None.
    """

    def __init__(self, before: Parameters, after: Parameters, epsilon: float, gradients: list[Parameters]):
        self.epsilon, self.before, self.after = epsilon, before, after
        ends = zip(before, after, strict=True)
        self.moved = [(b - a) / epsilon if a.shape == b.shape else np.empty(0) for b, a in ends]
        self.gradients = [np.array(parts) for parts in zip(*gradients, strict=False)]  # by array, by example
        # All arrays at once, if they agree: an example whose units are off leaves no trace in some.
        whole = np.hstack([each.reshape(len(each), -1) for each in self.gradients])
        pairs = [(np.concatenate(self.moved, axis=None), whole)]
        pairs += zip(self.moved[::2], self.gradients[::2], strict=False)
        self.shares = next((c for pair in pairs if (c := fit(*pair)) is not None), None)
        self.length = 0.0 if self.shares is None else float(self.shares.sum())  # 1 for a right step

    def batch(self, size: int) -> Array | None:
        """How many times each example is in it, if the shares are those of a batch of this size."""
        if self.shares is None or not self.length:
            return None
        counts = size * self.shares / self.length
        return counts.round() + 0 if close(counts, np.abs(counts.round()), 0.01) else None

    def findings(self, size: int) -> list[Finding]:
        """How it differs from a step of -epsilon times the mean gradient of `size` examples."""
        counts, examples = self.batch(size), len(self.gradients[0])
        if counts is None or counts.max() == size:  # no batch fits, so compare it with a typical one
            counts = np.bincount(np.arange(size) % examples, minlength=examples)
        means = [np.tensordot(counts / size, each, 1) for each in self.gradients]
        not_averaged = [i for i, mean in enumerate(means) if not close(self.moved[i], mean)]
        if wrong := [i for i in not_averaged if not close(self.moved[i], size * means[i])]:
            fault = self._fault(wrong[0], means[wrong[0]], size)
            text = f"after one batch {self._names(wrong)} {fault.text}"
            return [replace(fault, text=text, cost=fault.cost if 2 * len(wrong) >= len(means) else SLIP)]
        if not_averaged:
            text = f"the batch's gradients are summed, not averaged, for {self._names(not_averaged)}"
            return [Finding(Kind.MEAN, f"{text}: the step is batch_size times too long; divide by it", SLIP)]
        return []

    def _names(self, arrays: list[int]) -> str:
        names = ", ".join(f"{'wb'[i % 2]}[{i // 2 + 1}]" for i in arrays)
        return "the weights" if len(arrays) == len(self.moved) else names

    def _fault(self, i: int, mean: Array, size: int) -> Finding:
        """How array i moved instead, worded to follow its name."""
        moved, examples = self.moved[i], self.gradients[i]
        wrong_step = partial(Finding, Kind.STEP, cost=WRONG_STEP)
        if not moved.size:
            return wrong_step("changed shape; a step must have the shape of what it moves")
        if not moved.any() or not np.isfinite(moved).all():
            return wrong_step("held nan or inf" if moved.any() else "did not move")
        likeness = np.corrcoef(self.before[i].ravel(), self.after[i].ravel())[0, 1]
        if moved.size > 50 and abs(likeness) < 0.3 and self.shares is None:
            return wrong_step("kept nothing of their old values: they are drawn or set anew, not moved")
        if k := next(filter(None, (multiple(moved, example) for example in examples)), None):
            is_doubled = close(k * size, 2) or close(k, 2)
            why = DOUBLED if is_doubled else ": add up those of the whole batch"
            return Finding(Kind.LAST, f"moved by {ONE_EXAMPLE} gradient alone{why}", WRONG_STEP)
        if k := multiple(moved, mean):
            if k < 0:
                return wrong_step("moved up the gradient, not down: subtract the step")
            given = f"with epsilon={self.epsilon:.4g} and batch_size={size}; is each used, and once?"
            return wrong_step(f"moved by {k * self.epsilon:.4g} times the mean gradient, {given}", cost=SLIP)
        if (c := fit(moved, examples)) is not None:
            used = np.sort(c[np.abs(c) > 1e-3 * np.abs(c).max()])
            text = f"moved by {used.round(3).tolist()} times the gradients of {len(used)} examples"
            text += f"; with batch_size={size}, a batch should be {size} examples that count 1/{size} each"
            is_a_batch = used[0] > 0 and (close(used.sum(), 1) or close(used[0], used[-1]))
            return Finding(Kind.BATCHES, text, SLIP) if is_a_batch else wrong_step(text)
        if self.shares is not None:
            implied = f"the gradient that the change implies {difference(moved, mean)}"
            return wrong_step(f"did not follow the batch that the rest did: {implied}")
        text = "did not move by -epsilon times the batch's mean gradient, nor by any mix of its gradients"
        return wrong_step(text, for_review=True)


def fit(target: Array, columns: Array) -> Array | None:
    """c, if `target` is the sum of c[i] * columns[i] and is not zero."""
    if target.shape != columns.shape[1:] or not target.any() or not np.isfinite(target.sum() + columns.sum()):
        return None
    rows = columns.reshape(len(columns), -1)
    c = np.asarray(np.linalg.lstsq(rows @ rows.T, rows @ target.ravel())[0])
    return c if close(c @ rows, target.ravel()) else None

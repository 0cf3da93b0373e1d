"""Reading a change of the weights: which gradients made it, and by how much."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from backprop.course.examiner.comparing import close, difference, multiple
from backprop.course.examiner.reference import Parameters
from backprop.course.marks import Finding
from backprop.engine.arrays import Array

WRONG_STEP = 2.0
UNEXPLAINED = "did not move by -epsilon times the batch's mean gradient"
SLIP = 1.0  # the step still goes downhill, or most of it is right


class Verdict(NamedTuple):
    findings: list[Finding]
    summed: list[bool]  # for each parameter array: it moved by the batch's sum, not its mean


def _name(i: int) -> str:
    return f"{'wb'[i % 2]}[{i // 2 + 1}]"


def shares(moved: Sequence[Array], gradients: Sequence[Sequence[Array]]) -> Array:
    """The c that best fits `moved = sum of c[i] * gradients[i]`, by least squares."""
    columns = np.array([np.concatenate([part.ravel() for part in gradient]) for gradient in gradients])
    target = np.concatenate([part.ravel() for part in moved])
    if target.size != columns.shape[1] or not np.isfinite(target).all():
        return np.zeros(len(gradients))
    return np.asarray(np.linalg.lstsq(columns @ columns.T, columns @ target, rcond=None)[0])


def descent(before: Parameters, after: Parameters, epsilon: float) -> Parameters:
    """The gradient that a step from `before` to `after` implies. An array that changed shape gives none."""
    return [(b - a) / epsilon if a.shape == b.shape else np.empty(0) for b, a in zip(before, after)]


def judge_step(moved: Parameters, batch: Sequence[Parameters], epsilon: float, last: int | None) -> Verdict:
    """Compare a step's `descent` with the gradients of its batch, of which example `last` came last."""
    examples = [np.array(parts) for parts in zip(*batch)]
    averaged = [close(got, each.mean(axis=0)) for got, each in zip(moved, examples)]
    summed = [not ok and close(got, each.sum(axis=0)) for ok, got, each in zip(averaged, moved, examples)]
    wrong = [i for i in range(len(moved)) if not averaged[i] and not summed[i]]
    if wrong:
        first = wrong[0]
        subject = "the weights" if len(wrong) == len(moved) else ", ".join(_name(i) for i in wrong)
        how, cost = _movement(moved[first], examples[first], epsilon, last, _name(first))
        cost = cost if 2 * len(wrong) >= len(moved) else SLIP
        return Verdict([Finding(f"after one batch {subject} {how}", cost)], summed)
    if any(summed):
        which = "" if all(summed) else " for " + ", ".join(_name(i) for i, yes in enumerate(summed) if yes)
        text = f"the batch's gradients are summed, not averaged{which}: a step on {len(batch)} examples was "
        return Verdict(
            [Finding(f"{text}{len(batch)} times as long; divide by batch_size", 1, "mean")], summed
        )
    return Verdict([], summed)


def _movement(
    moved: Array, examples: Array, epsilon: float, last: int | None, name: str
) -> tuple[str, float]:
    """How the array called `name` moved instead, and what that costs."""
    mean, size = examples.mean(axis=0), len(examples)
    if not moved.size:
        return "changed shape", WRONG_STEP
    if not moved.any():
        return "did not move", WRONG_STEP
    if not np.isfinite(moved).all():
        return "held nan or inf", WRONG_STEP
    for example in examples:
        if multiple(moved, example) is not None:
            which = (
                "the last example's" if last is None or close(examples[last], example) else "one example's"
            )
            evidence = f"{name}'s change has no trace of the batch's other {size - 1}"
            cure = "add up dw and db after every backward, then divide by batch_size"
            return f"moved by {which} gradient alone ({evidence}); {cure}", WRONG_STEP
    k = multiple(moved, mean)
    if k is not None:
        if k < 0:
            return "moved up the gradient, not down: subtract the step", WRONG_STEP
        given = f"with epsilon={epsilon:.4g} and batch_size={size}"
        return f"moved by {k * epsilon:.4g} times the mean gradient, {given}; is each used, and once?", SLIP
    c = shares([moved], [[example] for example in examples])
    if close(moved, np.tensordot(c, examples, 1)):
        mix = f"moved by uneven shares of the examples' gradients, from {c.min() + 1e-9:.3f} to {c.max():.3f}"
        if c.min() > -1e-6 and close(c.sum(), 1):
            return f"{mix}: a batch should hold batch_size examples, drawn without replacement", SLIP
        return f"{mix}, where each should have 1/{size}", WRONG_STEP
    evidence = f"the gradient that {name}'s change implies {difference(moved, mean)}"
    cure = "Update once a batch, from the rows of self.trainX and their own labels"
    return f"{UNEXPLAINED}: {evidence}. {cure}", WRONG_STEP

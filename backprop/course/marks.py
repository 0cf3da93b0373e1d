"""The marking scheme for tasks 1 to 5, and a submission's grade under it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

TASKS = {1: "softmax", 2: "forward", 3: "loss", 4: "backward", 5: "activations, prediction and training"}
FULL_MARKS = 15.0

# What the handout never asked for. It is advice, unless the marker says that it counts.
TOPICS = ("overflow", "shapes", "mean", "phi")


@dataclass(frozen=True)
class Part:
    """One thing that is marked."""

    name: str
    task: int
    marks: float
    next_step: str  # for a student who has not started it


PARTS = (
    Part("softmax", 1, 1, "return exp(z) divided by its sum, then try bp.softmax(np.arange(10))"),
    Part("forward", 2, 3, "set a[0], then z[l] and a[l] for l = 1 to L-1, and return a[L-1]"),
    Part("loss", 3, 1, "return minus the log of the probability that pred gives to the true class"),
    Part("backward", 4, 5, "start from delta[L-1], work back to layer 1, and fill dw[l] and db[l]"),
    Part("sigmoid", 5, 0.25, "return 1 / (1 + exp(-x)), for a number or an array"),
    Part("sigmoid_d", 5, 0.25, "return the slope of sigmoid at x, for a number or an array"),
    Part("relu", 5, 0.25, "return the larger of x and 0, entry by entry"),
    Part("relu_d", 5, 0.25, "return the slope of relu at x, entry by entry"),
    Part("predict", 5, 0.5, "run forward on x and return the index of the likeliest class"),
    Part("predict_pct", 5, 0.5, "return class j's probability from the last forward pass"),
    Part("sgd", 5, 2.5, "for each mini-batch, average the examples' gradients and step against them"),
    Part("script", 5, 0.5, "finish sgd, then run: python3 backprop-softmax.py"),
)


@dataclass(frozen=True)
class Finding:
    """A fault with its evidence. By default it costs all of its part's marks; at no cost it is a remark."""

    text: str
    cost: float = FULL_MARKS
    topic: str | None = None

    def counts(self, counted: Collection[str] = ()) -> bool:
        return self.cost > 0 and (self.topic is None or self.topic in counted)


def cost_of(findings: Iterable[Finding], counted: Collection[str] = ()) -> float:
    """The marks that these findings take away, before any cap."""
    return sum(finding.cost for finding in findings if finding.counts(counted))


@dataclass
class Grade:
    """What was found in one submission. A part with no entry in `findings` was never reached, and gets 0."""

    submission: str
    seed: int
    counted: Collection[str] = ()
    findings: dict[str, list[Finding]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    misnamed: list[str] = field(default_factory=list)  # departures from the fixed names and signatures

    def score(self, part: Part) -> float:
        if part.name not in self.findings:
            return 0.0
        return max(0.0, part.marks - cost_of(self.findings[part.name], self.counted))

    def task(self, number: int) -> float:
        return sum(self.score(part) for part in PARTS if part.task == number)

    @property
    def total(self) -> float:
        return sum(self.score(part) for part in PARTS)

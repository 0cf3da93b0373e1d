"""The marking scheme for tasks 1 to 5, and a submission's grade under it."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from enum import Enum
from typing import Any

TASKS = {1: "softmax", 2: "forward", 3: "loss", 4: "backward", 5: "activations, prediction and training"}
CHECKS = 7  # the task that a lecturer's own checks make up. Task 6 is the report, which a marker reads
TASKS[CHECKS] = "the lecturer's checks"


@dataclass(frozen=True)
class Part:
    """One thing that is marked. Costs are out of these `marks`, which an assignment may scale."""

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
    Part("script", 5, 0.5, "finish sgd, then run: python backprop-softmax.py"),
)
PART = {part.name: part for part in PARTS}


def part_named(name: str) -> Part:
    return PART.get(name) or Part(name, CHECKS, 1, "")


def task_marks(marks: Mapping[str, float]) -> dict[int, float]:
    """What each task is worth, given what each part is. A task with no parts is left out."""
    tasks = sorted({part_named(name).task for name in marks})
    return {task: sum(marks[name] for name in marks if part_named(name).task == task) for task in tasks}


class Kind(Enum):
    """What sort of thing a finding is. `--count` and `--waive` take the names, in lower case."""

    OVERFLOW = "fails on extreme values"
    SHAPES = "has layer sizes or depth hard-coded"
    MEAN = "sums a batch's gradients instead of averaging them"
    PHI = "names an activation instead of using phi"
    SCALARS = "takes arrays but not single numbers"

    UNFINISHED = "is not written yet"
    SYNTAX = "has a syntax error"
    CRASH = "crashes or never ends"
    NAMES = "lacks one of the fixed names"
    VALUE = "gives a wrong value"
    INTEGERS = "fails on integers"
    ARRAYS = "takes single numbers but not arrays"
    OVERWRITES = "changes what it should leave alone"
    SCALING = "gets pixels or labels of the wrong scale"
    LOGITS = "applies the activation to the logits"
    TWICE = "applies softmax a second time"
    STORAGE = "does not keep a value for each layer"
    LAYERS = "gives a layer no gradient"
    DELTA = "gets a delta wrong"
    GRADIENT = "gets dw or db wrong"
    DERIVATIVE = "uses the derivative of another activation than forward's"
    LAST = "learns from only the last example of a batch"
    STEP = "takes a wrong step"
    RESET = "does not reset its sums for each batch"
    BATCHES = "does not use each example once in an epoch"
    EPOCHS = "makes the wrong number of passes"
    SHUFFLE = "does not reshuffle"
    ARGUMENTS = "ignores an argument"
    EVALUATE = "has a broken evaluate"
    TESTSET = "trains on the test set"
    CHECK = "fails"
    TRAINING = "does not start training"

    UNDECIDED = "could not be judged"
    REMARK = "draws a remark"

    @property
    def word(self) -> str:
        return self.name.lower()


# What the handout never asked for. It costs nothing, unless the marker says that it counts.
ADVICE = Kind.OVERFLOW, Kind.SHAPES, Kind.MEAN, Kind.PHI, Kind.SCALARS
FREE = Kind.UNDECIDED, Kind.REMARK  # these never cost marks
KINDS = {kind.word: kind for kind in Kind if kind not in FREE}


@dataclass(frozen=True)
class Finding:
    """A fault with its evidence. By default it costs all of its part's marks."""

    kind: Kind
    text: str
    cost: float = 15
    for_review: bool = False  # the grader cannot be sure of it, so a marker should look

    def counts(self, waived: Collection[Kind] = ADVICE) -> bool:
        return self.kind not in FREE and self.kind not in waived

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "kind": self.kind.name}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Finding:
        return cls(**{**fields, "kind": Kind.__members__.get(fields["kind"], Kind.UNDECIDED)})


def remark(text: str) -> Finding:
    return Finding(Kind.REMARK, text, 0)


def undecided(text: str) -> Finding:
    """The marks are given for now, and a marker is asked to look."""
    return Finding(Kind.UNDECIDED, text, 0, for_review=True)


def cost_of(findings: Iterable[Finding], waived: Collection[Kind] = ADVICE) -> float:
    """The marks that these findings take away, before any cap."""
    return sum(finding.cost for finding in findings if finding.counts(waived))


def is_faulty(findings: Iterable[Finding]) -> bool:
    """Whether the code does not work as it stands, whatever that costs."""
    return any(finding.counts() or finding.for_review for finding in findings)


def rounded_up(marks: float) -> float:
    """To half a mark."""
    return math.ceil(2 * marks - 1e-9) / 2


MARKED = "marked"
NEEDS_REVIEW = "needs review"  # any marks are provisional
NOT_MARKED = "not marked"  # the hand-in holds nothing that can be read as a solution
GRADER_FAILED = "grader failed"  # through no fault of the hand-in's


@dataclass
class Grade:
    """What was found in one submission. If it could not be examined, `findings` is empty."""

    submission: str
    status: str = MARKED
    waived: Collection[Kind] = ADVICE
    findings: dict[str, list[Finding]] = field(default_factory=dict)  # by part
    notes: list[str] = field(default_factory=list)
    misnamed: list[str] = field(default_factory=list)  # departures from the fixed names and signatures
    doubts: list[str] = field(default_factory=list)  # why it has no marks, or what a marker should check
    report: str = ""  # "ok", or what is wrong with it; empty if it was not looked at
    code: str = ""  # a digest of the solution, to tell identical ones by
    marks: Mapping[str, float] = field(default_factory=lambda: {part.name: part.marks for part in PARTS})

    def score(self, name: str) -> float:
        if name not in self.findings:
            return 0.0
        lost = cost_of(self.findings[name], self.waived) / part_named(name).marks
        return self.marks[name] * max(0.0, 1 - lost)

    def task(self, number: int) -> float:
        return round(sum(self.score(name) for name in self.marks if part_named(name).task == number), 2)

    @property
    def tasks(self) -> dict[int, float]:
        """What each is out of."""
        return task_marks(self.marks)

    @property
    def total(self) -> float:
        return round(sum(map(self.task, TASKS)), 2)

    @property
    def full_marks(self) -> float:
        return round(sum(self.marks.values()), 2)

    def as_json(self) -> dict[str, Any]:
        """All but `waived` and `marks`, which are the marker's choice."""
        findings = {part: [each.as_json() for each in found] for part, found in self.findings.items()}
        fields = {name: value for name, value in vars(self).items() if name not in ("waived", "marks")}
        return {**fields, "findings": findings}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Grade:
        findings = {part: list(map(Finding.from_json, found)) for part, found in fields["findings"].items()}
        return cls(**{**fields, "findings": findings})

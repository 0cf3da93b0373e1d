"""`diagnose`: why a network is not learning, found by trying things on a copy, as a teacher would."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.gradient_check import check_network
from backprop.errors import BackpropError, plural
from backprop.insight.any_model import view_of
from backprop.insight.class_view import ClassView
from backprop.insight.layer_health import LayerHealth, measure, signs
from backprop.insight.short_runs import PLAIN_WIDTH, Run, Score, ShortRuns, draw_afresh, ends_unbounded
from backprop.insight.views import Trace, View, norm
from backprop.io.text import aligned

# Skills, where 0 is guessing and 1 is perfect.
LEARNT = 0.5
MASTERED = 0.85  # nothing is tried on a model that is this good
GAP = 0.2  # by which one run is clearly better than another

LARGE = 10  # the mean size of an input or target that is out of scale
SMALL = 0.02  # the same, for the largest standard deviation
TINY = 0.2  # the norm of a layer's weights; it starts at about 1 or more

_HEADINGS = "layer units activation spread dead saturated |delta| |dw| |w| |dw|/|w|"
_FEWEST_TO_HOLD_BACK = 25
_AFRESH = "start from fresh random weights (he_normal), with biases of zero."
_PLAIN = f"two hidden layers of {PLAIN_WIDTH} relu units, with no dropout or penalty, on scaled data."


@dataclass(frozen=True)
class Finding:
    """A cause: "gradient", "weights", "symmetric", "unscaled", "penalty", "rate", "capacity", "linear",
    "labels" or "overfit". Or a sign, which may be the cause: "vanishing", "exploding", "dead" or "saturated".
    """

    kind: str
    layers: tuple[int, ...]  # 0 is the input
    evidence: str
    advice: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.evidence} Try: {self.advice}"


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Printing it gives the table and the findings, of which the first is the cause."""

    layers: list[LayerHealth]
    findings: list[Finding]
    rows: int  # how many examples were looked at
    loss: float  # as training logs it, without any penalty on the weights
    accuracy: float | None  # on `scored` examples; None for regression
    learnt: bool  # whether it does far better than giving every example the same answer
    verdict: str  # what there is to say besides the findings
    scored: int
    smoothed: bool  # whether the loss and delta are against smoothed labels

    def __repr__(self) -> str:
        table = [_HEADINGS.split()]
        for layer in self.layers:
            shares = (f"{share:.0%}" for share in (layer.dead, layer.saturated))
            sizes = (f"{size:.3g}" for size in (layer.delta, layer.gradient, layer.weights, layer.ratio))
            about = f"{layer.number} {layer.kind}", str(layer.units), layer.activation
            table.append([*about, f"{layer.spread:.2g}", *shares, *sizes])
        score = ""
        if self.accuracy is not None:
            score = f"On {self.scored:,} examples its accuracy is {self.accuracy:.1%}. "
        loss = f"the loss is {self.loss:.4g}{', with label smoothing' * self.smoothed}"
        lines = [f"{score}On {plural(self.rows, 'example')} {loss}:", ""]
        lines += [*aligned(table, "<><>"), ""]
        for number, finding in enumerate(self.findings):
            lines += textwrap.wrap(f"{finding.kind}: {finding.evidence}", 96, subsequent_indent="  ")
            if not number or finding.advice != self.findings[0].advice:
                lines += textwrap.wrap(f"  Try: {finding.advice}", 96, subsequent_indent="  ")
        return "\n".join([*lines, *textwrap.wrap(self.verdict, 96)])


def diagnose(
    model: Any, x: ArrayLike, y: ArrayLike, validation: tuple[ArrayLike, ArrayLike] | None = None
) -> Diagnosis:
    """Find why a model does not learn, on a fixed sample of at most 1,000 of its training examples.

    `model` is a `BackPropagation`, your own class with its names, or a `Sequential`. It is left
    as it was. Classes in y may be numbers or one-hot. `validation` is (x, y) that it has not trained on.
    """
    if validation is not None and (not isinstance(validation, (tuple, list)) or len(validation) != 2):
        raise BackpropError("validation must be (x, y)")
    view = view_of(model)
    all_x, all_targets = view.sample(x, y, passes=1, most=5000, fewest=1000)
    rows = np.random.default_rng(0).permutation(len(all_x))[: min(1000, view.rows_in_time(3))]
    x, targets = all_x[rows], all_targets[rows]
    with np.errstate(all="ignore"):
        trace = view.trace(x, targets, as_in_training=True)
        score = Score.of(view.outputs(all_x), all_targets, view.classes is not None)
        layers, loss = measure(trace), view.loss(x, targets)
        inquiry = _Inquiry(view, trace, layers, score)
        unseen = None if validation is None else view.sample(*validation, passes=3)
        cause = _wrong_gradient(model, trace, inquiry.runs) or inquiry.cause(unseen)
    findings = []
    if cause is not None:
        findings = [cause, *(Finding(*sign, cause.advice) for sign in inquiry.signs if sign[0] != cause.kind)]
    verdict = "" if findings else inquiry.verdict
    smoothed = bool(getattr(trace.loss_function, "label_smoothing", 0))
    learnt = score.skill > LEARNT
    return Diagnosis(layers, findings, len(x), loss, score.accuracy, learnt, verdict, len(all_x), smoothed)


def _wrong_gradient(model: Any, trace: Trace, runs: ShortRuns | None) -> Finding | None:
    """It is checked at fresh weights, since finite differences say little once values have blown up."""
    view, size = view_of(model), max(1.0, float(np.abs(trace.inputs).mean()))
    if isinstance(view, ClassView):
        draw_afresh([tensor.T for tensor in view.tensors], np.random.default_rng(0))
        view.tensors[0] /= size
        x, y = trace.x[:3].astype(np.float64), trace.targets[:3]
        claimed = [part for layer in view.trace(x, y).layers for part in (layer.dw, layer.db)]
        report = view.check(claimed, lambda: view.loss(x, y))
    elif runs is None:
        return None
    else:
        network, objective, data = runs.copy(fresh=True)
        network.weights()[0][...] /= size
        report = check_network(network, objective, data.take(slice(4)))
    if report:
        return None
    first = report.mismatches[0]
    layers = tuple(l for l in range(1, len(trace.layers) + 1) if f"[{l}]" in first.tensor)
    evidence = f"backward disagrees with finite differences, first in {first}."
    return Finding("gradient", layers, evidence, "mend that first; `explain` shows each step's numbers.")


def _span(values: Any) -> str:
    return f"from {values.min():.4g} to {values.max():.4g}"


class _Inquiry:
    """The questions that short runs answer, in order. `verdict` is for when none finds a cause."""

    def __init__(self, view: View, trace: Trace, layers: list[LayerHealth], score: Score) -> None:
        self.view, self.trace, self.score, self.rows = view, trace, score, len(trace.x)
        self.signs = [] if score.skill > LEARNT else list(signs(layers, self.rows))
        self.held = self.rows // 4 if self.rows // 4 >= _FEWEST_TO_HOLD_BACK else 0
        runs = None if any(l.activation == "phi" for l in layers) else ShortRuns(view, trace, self.held)
        self.runs = runs if runs and runs.are_affordable else None
        # A student's class does not say. If it beats guessing, it has.
        self.trained = score.skill > 0.03 if view.has_trained is None else view.has_trained
        self.verdict = "It has learnt these examples, and nothing looks wrong."

    def cause(self, unseen: tuple[Any, Any] | None) -> Finding | None:
        if unseen is not None and (found := self._overfit(*unseen)):
            return found
        if self.score.skill > MASTERED:
            return None
        if self.runs is None:
            skipped = "Short runs were skipped, as the network is large or has an activation of its own."
            self.verdict = f"{self.verdict} {skipped}" if self.score.skill > LEARNT else skipped
            scale = self._out_of_scale() if self.score.skill <= LEARNT else None
            seen = [("unscaled", *scale)] if scale else self.signs
            return Finding(*seen[0], f"a smaller network first. {skipped}") if seen else None
        runs = self.runs
        self.as_it_is = runs.at(self.view.rate or runs.rates[1], False, False)
        self.now = max(self.score.skill, self.as_it_is.skill if self.view.rate else 0.0)
        for question in (self._unscaled, self._start, self._penalty, self._rate_or_weights, self._shape):
            if found := question(runs):
                return found
        if self.score.skill <= LEARNT:
            self.verdict = self._without_a_cause(runs)
        return self._labels(runs, self.held)

    def _sign(self, kind: str, advice: str) -> Finding | None:
        return next((Finding(*sign, advice) for sign in self.signs if sign[0] == kind), None)

    def _out_of_scale(self) -> tuple[tuple[int, ...], str] | None:
        trace = self.trace
        parts = [(0, "the first layer's inputs", trace.inputs)]
        parts += [(len(trace.layers), "the targets", trace.targets)] * ends_unbounded(trace)
        for layer, name, values in parts:
            if np.abs(values).mean(axis=0).max() > LARGE or 0 < values.std(axis=0).max() < SMALL:
                is_own_doing = not layer and not np.isclose(np.ptp(values), np.ptp(trace.x))
                why = f", because the model rescales x, which runs {_span(trace.x)}" * is_own_doing
                return (layer,), f"{name} run {_span(values)}{why}."
        return None

    def _unscaled(self, runs: ShortRuns) -> Finding | None:
        if not (scale := self._out_of_scale()):
            return None
        run = runs.best(fresh=True, scaled=True)
        if run.skill < max(self.score.skill + GAP / 2, GAP / 2, self.as_it_is.skill - GAP / 4):
            return None
        advice = "scale them once, to a mean of 0 and a deviation of 1 in each column, and start afresh."
        return Finding("unscaled", *scale, f"{advice} {run}")

    def _start(self, runs: ShortRuns) -> Finding | None:
        """Starting weights that are all alike, or so large that the loss is far above a fresh network's."""
        rows = [layer.w.reshape(len(layer.w), -1) for layer in self.trace.layers[:-1]]
        alike = [l for l, w in enumerate(rows, 1) if len(w) > 1 and np.allclose(w, w[0], 1e-3, 1e-12)]
        if alike and (run := runs.best(fresh=True)).skill > max(self.score.skill, 0) + GAP / 2:
            evidence = f"every unit of layer {alike[0]} has the same weights, so they all learn one thing."
            return Finding("symmetric", tuple(alike), evidence, f"{_AFRESH} {run}")
        network, objective, data = runs.copy(fresh=True)
        usual = objective.evaluate(network, data)["loss"]
        if self.trained or self.trace.loss <= 3 * usual or (run := runs.best(fresh=True)).skill < GAP / 2:
            return None
        evidence = f"the loss is {self.trace.loss:.4g}, where fresh weights of usual size give {usual:.3g}."
        return Finding("weights", (), evidence, f"{_AFRESH} {run}")

    def _penalty(self, runs: ShortRuns) -> Finding | None:
        if (free := runs.without_penalties()) is None:
            return None
        held_back = max(runs.best(), runs.best(fresh=True), key=lambda run: run.score.skill)
        if (run := free.best(fresh=True)).skill < max(self.now, held_back.skill) + GAP:
            return None
        evidence = f"with its dropout and penalties on the weights, short runs reached {held_back.score}."
        return Finding("penalty", (), evidence, f"take those out, and then try weaker ones. {run}")

    def _helps(self, run: Run, runs: ShortRuns) -> bool:
        """Whether it learns where the model did not, and not far worse than can be done."""
        return run.skill > max(self.now + GAP, 2 * self.now) and run.skill > runs.plain.skill / 2

    def _rate_or_weights(self, runs: ShortRuns) -> Finding | None:
        if self.now > LEARNT:
            return None
        rate, onward, afresh = self.view.rate, runs.best(), runs.best(fresh=True)
        same_rate = runs.at(rate, True, False) if rate else afresh
        needs_fresh = afresh.skill > onward.skill + (GAP / 2 if self.signs else GAP)
        needs_fresh &= bool(self.signs) or onward.skill < GAP / 2  # a slow start is no fault
        run = afresh if needs_fresh else onward
        is_too_high = bool(rate and rate > run.rate and same_rate.skill < afresh.skill - GAP / 2)
        if not is_too_high and (needs_fresh or (self.signs and self.as_it_is.skill < GAP / 2)):
            best = same_rate if self._helps(same_rate, runs) else afresh
            if self._helps(best, runs) and (needs_fresh or best is same_rate):
                evidence = f"from these weights, a short run reached {self.as_it_is.score}."
                found = Finding("weights", (), evidence, f"{_AFRESH} {best}")
                if (rate and best is same_rate) or min(norm(layer.w) for layer in self.trace.layers) < TINY:
                    return found
                return self._sign("vanishing", found.advice) or self._sign("dead", found.advice) or found
        if not (self.trained or is_too_high) or not self._helps(run, runs):
            return None
        fault = "is too low" if rate and rate < run.rate else "may not suit it"
        fault = "is too high" if is_too_high else fault
        evidence = f"the learning rate{f' of {rate:g}' if rate else ''} {fault}: it stands at {self.score}."
        advice = f"a learning rate of {run.rate:g}{', from fresh weights' * needs_fresh}. {run}"
        return Finding("rate", (), evidence, advice)

    def _shape(self, runs: ShortRuns) -> Finding | None:
        plain, advice = runs.plain, f"{_PLAIN} {runs.plain}"
        if plain.skill < max(self.now, self.as_it_is.skill) + GAP:
            return None
        if found := self._sign("vanishing", advice):
            return found
        best = max(runs.best(), runs.best(fresh=True), runs.with_adam, key=lambda run: run.score.skill)
        if plain.skill > max(best.skill, self.now) + GAP:
            is_linear = all(layer.activation == "identity" for layer in self.trace.layers[:-1])
            why = "no hidden layer has an activation, so it is one linear map: " * is_linear
            evidence = f"{why}the best of several short runs of this shape reached {best.score}."
            return Finding("linear" if is_linear else "capacity", (), evidence, advice)
        if self.trained and best is runs.with_adam and self._helps(best, runs):
            evidence = f"it stands at {self.score}, and no usual rate of its optimiser did much better."
            return Finding("rate", (), evidence, f"Adam, on scaled inputs and from fresh weights. {best}")
        return None

    def _labels(self, runs: ShortRuns, held: int) -> Finding | None:
        luck = 0.01 + 6 / max(held, 1)  # the best of many looks at a few rows beats guessing by this much
        if not held or (not self.trained and runs.best().skill > luck):
            return None
        if max(runs.plain.skill, runs.with_adam.skill, runs.best(fresh=True).skill) > luck:
            return None
        evidence = f"on {held} examples held back, neither this shape nor a plain network beat guessing."
        return Finding("labels", (), evidence, "check that each row of y belongs to the same row of x.")

    def _overfit(self, x: Any, targets: Any) -> Finding | None:
        view, trace = self.view, self.trace
        there = Score.of(view.outputs(x), targets, view.classes is not None)
        if self.score.skill < LEARNT or there.skill > self.score.skill - GAP - 1 / np.sqrt(len(x)):
            return None
        if not 0.1 < x.std() / trace.x.std() < 10:
            evidence = f"x runs {_span(trace.x)}, but the validation x {_span(x)}."
            return Finding("unscaled", (0,), evidence, "scale both in the same way.")
        advice = "more examples to train on."
        if self.runs is not None:
            if found := self._labels(self.runs, self.held):
                return found
            both = view.trace(np.concatenate([trace.x, x]), np.concatenate([trace.targets, targets]))
            if (run := ShortRuns(view, both, len(x)).best(fresh=True)).score.skill > there.skill:
                advice = f"stop earlier, when the validation loss is lowest. {run}"
        return Finding("overfit", (), f"it has {self.score} here, and {there} on the validation set.", advice)

    def _without_a_cause(self, runs: ShortRuns) -> str:
        run = self.as_it_is if self.view.rate and self.as_it_is.skill > GAP else runs.best()
        if run.skill < max(self.score.skill, 0) + GAP / 2:
            if self.score.skill > runs.plain.skill - GAP / 2 and self.score.skill > GAP / 4:
                return f"It does about as well as a plain network, which reached {runs.plain.score}."
            return "No cause was found for it to do no better." if self.trained else "It has not learnt yet."
        if self.trained:
            return f"Nothing looks wrong, and it has more to learn: train on. {run}"
        state = "has not trained yet" if self.view.has_trained is False else "may not have trained yet"
        return f"It {state}, and nothing looks wrong: train it. {run}"

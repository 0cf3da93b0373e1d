"""Runs every check on one solution, and reports each result as a line of JSON as soon as it is known."""

from __future__ import annotations

import json
import os
import random
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from backprop.course.examiner import functions, reference
from backprop.course.examiner.backward import check_backward
from backprop.course.examiner.bench import Bench, Setup
from backprop.course.examiner.forward import check_forward
from backprop.course.examiner.names import misnamed
from backprop.course.examiner.script import check_script
from backprop.course.examiner.sgd import check_sgd
from backprop.course.examiner.steps import UNEXPLAINED
from backprop.course.examiner.student import Student, Unmarkable
from backprop.course.hosting.limits import Stuck, Timer, close_log, limit_resources
from backprop.course.hosting.loading import replaced
from backprop.course.hosting.surroundings import Files, allow_own_code_only, never_wait
from backprop.course.marks import PARTS, Finding, cost_of

_PARTS = {part.name: part for part in PARTS}

# Each comes after everything that it calls.
ALONE: dict[str, Callable[[Student], Iterable[Finding]]] = {
    **{name: partial(functions.check_activation, name=name) for name in reference.ACTIVATIONS},
    "softmax": functions.check_softmax,
    "loss": functions.check_loss,
}
ON_A_NETWORK: dict[str, Callable[[Bench], Iterable[Finding]]] = {
    "forward": check_forward,
    "backward": check_backward,
    "predict_pct": functions.check_predict_pct,
    "predict": functions.check_predict,
    "sgd": check_sgd,
}


class Examiner:
    def __init__(self, student: Student) -> None:
        self.student = student
        self.originals = {name: vars(student.module).get(name, object()) for name in reference.ACTIVATIONS}
        self.shapes = [[784, *student.rng.permutation(np.arange(11, 18))[:n].tolist(), 10] for n in (1, 5)]
        self.inflexible: dict[str, set[str]] = {"shapes": set(), "phi": set()}

    def results(self) -> Iterator[tuple[str, list[Finding]]]:
        student = self.student
        trains = False
        for name in [*ALONE, *ON_A_NETWORK]:
            if name in ALONE:
                with self._standing_in(student.failed):
                    findings = self._run(name, name, partial(ALONE[name], student))
            else:
                findings = self._best(name, Setup(), student.failed)
                if not cost_of(findings):
                    findings += [*self._other_shapes(name), *self._other_phi(name)]
            if cost_of(findings):
                student.failed.add(name)
            trains = cost_of(findings) < _PARTS[name].marks  # sgd is the last
            yield name, findings
        findings = self._run("script", "script", partial(check_script, student))
        if not trains and not cost_of(findings):
            findings = [Finding(f"the script cannot train yet. Next: {_PARTS['script'].next_step}")]
        yield "script", findings

    def _run(self, name: str, label: str, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
        """A check's findings, whatever the student's code does to it."""
        try:
            with self.student.timer.step(label):
                return list(check())
        except Unmarkable as error:
            return [Finding(str(error))]
        except BaseException as error:
            if isinstance(error, NotImplementedError) and name in _PARTS:
                return [Finding(f"{name} gives no result yet. Next: {_PARTS[name].next_step}")]
            if isinstance(error, (Stuck, MemoryError)):
                self.student.stuck.add(name)
            return [Finding(f"{name} {self.student.describe(error)}")]

    def _best(self, name: str, setup: Setup, faulty: set[str]) -> list[Finding]:
        """A fault costs marks once: try with right code in place of faulty code, then as it was written."""
        setups = [replace(setup, stand_ins=faulty - {name})]
        if faulty and not faulty & self.student.stuck:
            setups.append(setup)
        if self.student.unscaled and name in ("predict", "sgd"):
            setups += [replace(each, raw_pixels=True) for each in setups]
        attempts = []
        for number, each in enumerate(setups):
            label = f"{name}, shape {each.shape}, other phi {each.other_phi}, attempt {number}"
            label += ", through the loader" * each.through_loader
            attempts.append(self._run(name, label, partial(self._on_bench, name, each)))
            if not cost_of(attempts[-1]) or name in self.student.stuck:
                break
        # Their own faulty code may prove a function right, but is no witness to how wrong it is.
        crashed = cost_of(attempts[0]) > _PARTS[name].marks
        best = min(attempts, key=cost_of) if crashed or not cost_of(attempts[-1]) else attempts[0]
        if not setup.through_loader and any(UNEXPLAINED in finding.text for finding in best):
            # It may be training on the constructor's own copy of the data, and never have seen our examples.
            return min(self._best(name, replace(setup, through_loader=True), faulty), best, key=cost_of)
        return best

    def _standing_in(self, names: Collection[str]) -> AbstractContextManager[None]:
        right = {**reference.ACTIVATIONS, "softmax": reference.softmax}
        return replaced(self.student.module, {name: right[name] for name in names if name in right})

    def _on_bench(self, name: str, setup: Setup) -> list[Finding]:
        with self._standing_in(setup.stand_ins):
            return list(ON_A_NETWORK[name](Bench(self.student, setup, self.originals)))

    def _varied(self, name: str, topic: str, setup: Setup) -> Finding | None:
        """The first fault that appears once the network is not the student's default."""
        findings = self._best(name, setup, self.student.failed | self.inflexible[topic])
        fault = next((finding for finding in findings if finding.counts()), None)
        if fault:
            self.inflexible[topic].add(name)
        return fault

    def _other_shapes(self, name: str) -> Iterator[Finding]:
        for shape in self.shapes:
            culprit = "the constructor"
            faults = self._run(culprit, f"shape {shape}", partial(self._builds, shape))
            if faults:
                self.shapes = []  # then there is nothing to try the other functions on
            elif fault := self._varied(name, "shapes", Setup(shape=shape)):
                culprit, faults = name, [fault]
            if faults:
                text = f"layer sizes or depth are hard-coded in {culprit}: with network_shape={shape}"
                yield Finding(f"{text}, {faults[0].text}", min(1, _PARTS[name].marks / 2), "shapes")
                return

    def _builds(self, shape: list[int]) -> Iterator[Finding]:
        sizes = [np.size(b) for b in self.student.build(shape).b[1:]]
        if sizes != shape[1:]:
            yield Finding(f"the layers after the input have sizes {sizes}")

    def _other_phi(self, name: str) -> Iterator[Finding]:
        if name in ("forward", "backward") and (fault := self._varied(name, "phi", Setup(other_phi=True))):
            text = f"with phi and phi_d set to the other activation, {fault.text}"
            # A network that ignores phi throughout still works. One that half follows it learns wrongly.
            silently_wrong = name == "backward" and "forward" not in self.inflexible["phi"]
            yield Finding(text, 1) if silently_wrong else Finding(text, 0.5, "phi")


def main(job: dict[str, Any]) -> None:
    """Examine the solution that `grading.py` describes in `job`."""
    folder, script = Path(job["folder"]), Path(job["script"])
    with open(job["results"], "w", encoding="utf-8") as results:

        def report(**event: Any) -> None:
            print(json.dumps(event), file=results, flush=True)

        warnings.simplefilter("ignore")
        never_wait(folder)
        timer = Timer(job["timeout"], job["fatal"], lambda step: report(step=step))
        close_log()
        limit_resources(job["memory"])
        allow_own_code_only(folder)
        os.chdir(script.parent)
        sys.path.insert(0, str(script.parent))
        sys.argv = [script.name]
        random.seed(job["seed"])
        np.random.seed(job["seed"] % 2**32)
        report(step="loading")
        files = Files(folder, Path(job["small_data"]), Path(job["full_data"]))
        student = Student(script, files, timer, job["seed"])
        student.find_data()
        report(notes=student.notes, misnamed=list(misnamed(student.module)))
        for name, findings in Examiner(student).results():
            report(part=name, findings=[asdict(finding) for finding in findings])
    os._exit(0)  # without waiting for any thread or exit handler that the solution left behind

"""What the host's process does with a student's class: train it, time it, or run it on some rows."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from backprop.course.hosting.solution import Solution
from backprop.engine.arrays import Array
from backprop.errors import DivergenceError
from backprop.sweeps.epoch_loop import EpochWatcher
from backprop.sweeps.student_network import TRAINING_SAMPLE, Rows, StudentNetwork, UnusableClass
from backprop.sweeps.timing import cost
from backprop.sweeps.trials import EXPLODED, Curves, Outcome, Pace, Scores, Trial
from backprop.sweeps.values import Candidate

_HOW_TO_LOOP = "its outermost loop must turn once an epoch, as `for t in range(epochs)` does"


class _Exploded(BaseException):
    """Ends the training. It passes through a student's `except Exception`."""


_DIVERGENCE = _Exploded, OverflowError, FloatingPointError, DivergenceError


def guarded(
    task: Callable[[Solution, Rows], Any], rows: Rows, solution: Solution
) -> Iterator[tuple[Any, str]]:
    """The host's task. It yields once: what `task` returns, and what is wrong with the class if anything."""
    solution.load()
    reply, problem = None, ""
    try:
        reply = task(solution, rows)
    except UnusableClass as error:
        problem = str(error)
    except (Exception, SystemExit) as error:
        # A name is often missing because an import failed.
        cause = [*solution.script_run.errors, error][0 if isinstance(error, NameError) else -1]
        problem = " ".join(solution.describe(cause).split())
    yield reply, problem


def train(stack: Sequence[Trial], solution: Solution, rows: Rows) -> list[Outcome]:
    """Call `sgd` once, for the longest trial, and read the shorter ones off on the way."""
    longest = max(stack, key=lambda trial: trial.epochs)
    network = StudentNetwork(solution, rows, longest.settings)
    logs: list[Scores] = []  # after each epoch
    kept: dict[int, tuple[float, list[Array]]] = {}  # seconds and weights, after some numbers of epochs
    started, scored_layer = time.process_time(), network.last_layer()

    def end_epoch() -> None:
        nonlocal scored_layer
        if len(logs) == longest.epochs:
            raise UnusableClass(
                f"has an sgd that goes on after `epochs` passes over the data: {_HOW_TO_LOOP}"
            )
        if not logs:
            network.find_scaling()
        scores, scored_layer = network.scores(), network.last_layer()
        if not (scores["loss"] < EXPLODED and scores["val_loss"] < EXPLODED):  # NaN included
            raise _Exploded
        logs.append(scores)
        if any(trial.epochs == len(logs) for trial in stack):
            kept[len(logs)] = time.process_time() - started, network.weights()

    with contextlib.suppress(*_DIVERGENCE):
        with EpochWatcher(type(network.bp), network.last_layer, end_epoch) as watcher:
            network.sgd(longest.epochs)
        changed = network.last_layer() != scored_layer  # since the last whole turn of its loop
        if not (logs or changed) and longest.rate > 1e-6:
            raise UnusableClass("has an sgd that leaves w and b as they were")
        if len(logs) < longest.epochs and watcher.used_up:
            raise UnusableClass(
                f"has an sgd that trains for {len(logs)} of {longest.epochs} epochs: {_HOW_TO_LOOP}"
            )
        if changed and not logs and longest.epochs > 1:
            raise UnusableClass(f"has an sgd whose epochs cannot be told apart: {_HOW_TO_LOOP}")
        if changed or not logs:
            # It left its loop by `break`, or went back to its best weights, as a shorter trial might too.
            stack = [longest]
            del logs[longest.epochs - 1 :]
            end_epoch()
        logs += logs[-1:] * (longest.epochs - len(logs))  # it stopped early, so later epochs change nothing

    curves: Curves = {name: [scores[name] for scores in logs] for name in (logs[0] if logs else ())}
    at_the_end = time.process_time() - started, network.weights()
    return [Outcome.read_off(trial, curves, *kept.get(trial.epochs, at_the_end)) for trial in stack]


def paces(candidates: Sequence[Candidate], solution: Solution, rows: Rows) -> tuple[list[Pace], float]:
    """Also the seconds that this took by the clock, the rest being the cost of starting a process."""
    started = time.perf_counter()
    return [_pace(solution, rows, settings) for settings in candidates], time.perf_counter() - started


def _pace(solution: Solution, rows: Rows, settings: Candidate) -> Pace:
    started = time.process_time()
    network = StudentNetwork(solution, rows, Candidate(settings, learning_rate=1e-4))
    building, bp = time.process_time() - started, network.bp
    x, y, scored = bp.trainX, bp.trainY, network.scored[0]

    def epoch(count: int) -> None:
        bp.trainX, bp.trainY = x[:count].copy(), y[:count].copy()
        with contextlib.suppress(*_DIVERGENCE):
            network.sgd(1)

    batch_size = settings["batch_size"]
    fewest = batch_size * -(-100 // batch_size)  # whole batches, as an sgd may drop a short one
    each_epoch, training_row = cost(epoch, fewest, len(x) - len(x) % batch_size or len(x))
    scored_row = cost(lambda count: network.probabilities(scored[:count]), 100, min(len(scored), 400))[1]
    return Pace(0, each_epoch, training_row, scored_row, building / (len(x) + len(scored)), TRAINING_SAMPLE)


def probabilities(settings: Candidate, weights: Sequence[Array], solution: Solution, rows: Rows) -> Array:
    network = StudentNetwork(solution, rows, settings)
    network.set_weights(weights)
    return network.probabilities(network.scored[0])

"""What the host's process does with a student's class: train it, time it, or run it on some rows.

`sgd` is called once, and only watched. All scoring comes after it has returned, when the class has scaled
its data and switched off its dropout, and is done by the class's own `predict` on its own `testX`.
"""

import builtins
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from backprop.course.hosting.solution import Solution
from backprop.engine.arrays import Array
from backprop.engine.callbacks import Callback
from backprop.errors import BackpropError, DivergenceError, signature
from backprop.graded.adapter import DATA, Adapter, replaced
from backprop.graded.backpropagation import ACTIVATIONS, BackPropagation
from backprop.sweeps.timing import cost
from backprop.sweeps.trials import EXPLODED, Answers, Outcome, Pace, Scores, Trial
from backprop.sweeps.values import COURSEWORK_SETTINGS, Candidate

TRAINING_SAMPLE = 2000  # the most rows that the training scores are taken on, to save time

type State = dict[str, bytes]  # a network's attributes, pickled


class _Exploded(BaseException):
    """Ends the training. It passes through a student's `except Exception`."""


_DIVERGENCE = _Exploded, OverflowError, FloatingPointError, DivergenceError


class Rows(NamedTuple):
    """What the data files hold."""

    training: int
    labels: Array  # of the rows to score
    inputs: int
    classes: int


def guarded(task: Callable[..., Any], rows: Rows, solution: Solution) -> Iterator[tuple[Any, str]]:
    """The host's task. It yields once: what `task` returns, and what is wrong with the class if anything."""
    solution.load()
    reply, problem = None, ""
    try:
        reply = task(solution, rows)
    except BackpropError as error:
        problem = str(error)
    except (Exception, SystemExit) as error:
        # A name is often missing because an import failed.
        cause = [*solution.script_run.errors, error][0 if isinstance(error, NameError) else -1]
        problem = " ".join(solution.describe(cause).split())
    yield reply, problem


def train(stack: Sequence[Trial], solution: Solution, rows: Rows) -> list[Outcome]:
    """Call `sgd` once, for the longest trial. Where its epochs were seen, read the shorter trials off."""
    longest = max(stack, key=lambda trial: trial.epochs)
    network, started = Network(solution, rows, longest.settings), time.process_time()
    untrained, watcher = network.weights(), Watcher(network, longest.epochs)
    test_rows, before = np.array(network.bp.testX), dict(vars(network.bp))
    try:
        watcher.watch_sgd()
    except _DIVERGENCE:
        return [Outcome(longest, True, {}, time.process_time() - started)]
    if network.weights() == untrained and longest.rate > 1e-6:
        raise BackpropError("has an sgd that leaves w and b as they were")
    final, seen, now = network.state(), watcher.states(), vars(network.bp)
    unkept = (name for name in now.keys() - {*final, *DATA} if now[name] is not before.get(name))
    needs_sgd = any(unkept) or not np.array_equal(test_rows, network.bp.testX)
    # What sgd sets after its last epoch, such as a flag that ends dropout, it would set after any other.
    ending = {n: v for n, v in final.items() if seen and n not in ("w", "b") and v != seen[-1].get(n)}
    arrays = [name for name, value in ending.items() if not np.isscalar(pickle.loads(value))]
    without = {name: seen[-1].get(name, pickle.dumps(None)) for name in arrays}
    if arrays and network.some_answers(final | without) != network.some_answers(final):
        seen = []  # but it predicts with more than flags from there, which earlier epochs cannot borrow
    if not (len(seen) == longest.epochs and watcher.last_weights == network.weights()):
        stack = [longest]  # it stopped early, or went back to its best weights, as a shorter trial might too
    states = [*(state | ending for state in seen[: longest.epochs - 1]), final]
    logs = [network.scores(state) for state in states]
    if seen:
        logs += logs[-1:] * (longest.epochs - len(logs))  # after an early stop, later epochs change nothing

    seconds, outcomes = (time.process_time() - started) / longest.epochs, []
    for trial in stack:
        own, state = logs[: trial.epochs], states[: trial.epochs][-1]
        # A sure and mostly right network has a large loss too, if its test rows are on another scale.
        is_sound = own[-1]["loss"] < EXPLODED or own[-1]["accuracy"] > 0.5
        curves = {name: [scores[name] for scores in own] for name in own[0]} if is_sound else {}
        kept = [np.frombuffer(pickle.dumps((needs_sgd, state)), np.uint8)]
        outcomes.append(Outcome(trial, not is_sound, curves, seconds * trial.epochs, kept))
    return outcomes


def answers(settings: Candidate, kept: Sequence[Array], solution: Solution, rows: Rows) -> Answers:
    """A trained network's answers for the rows in `testX`, which its training never saw."""
    network, (needs_sgd, state) = Network(solution, rows, settings), pickle.loads(kept[0].tobytes())
    if needs_sgd:  # for what the state does not hold, such as a scaled testX; what it learns is then replaced
        with suppress(*_DIVERGENCE):
            network.sgd(min(settings["epochs"], 2))
    network.set_state(state)
    return network.answers(network.bp.testX)


def paces(candidates: Sequence[Candidate], solution: Solution, rows: Rows) -> tuple[list[Pace], float]:
    """Also the seconds that this took by the clock, the rest being the cost of starting a process."""
    started = time.perf_counter()
    return [_pace(solution, rows, settings) for settings in candidates], time.perf_counter() - started


def _pace(solution: Solution, rows: Rows, settings: Candidate) -> Pace:
    started = time.process_time()
    network = Network(solution, rows, Candidate(settings, learning_rate=1e-4))
    building, bp = time.process_time() - started, network.bp
    x, y, scored = bp.trainX, bp.trainY, bp.testX

    def epoch(count: int) -> None:
        bp.trainX, bp.trainY = x[:count].copy(), y[:count].copy()
        with suppress(Exception, _Exploded):  # it may need more rows; a real fault will show in the trials
            network.sgd(1)

    batch_size = settings["batch_size"]
    fewest = batch_size * -(-100 // batch_size)  # whole batches, as an sgd may drop a short one
    each_epoch, training_row = cost(epoch, fewest, len(x) - len(x) % batch_size or len(x))
    scored_row = cost(lambda count: network.answers(scored[:count]), 100, min(len(scored), 400))[1]
    return Pace(0, each_epoch, training_row, scored_row, building / (len(x) + len(scored)), TRAINING_SAMPLE)


class Network:
    """A student's network, set up as a trial says."""

    def __init__(self, solution: Solution, rows: Rows, settings: Candidate) -> None:
        self.solution, self.settings = solution, settings
        if not hasattr(solution.module, "BackPropagation"):
            raise BackpropError("does not define BackPropagation")
        shape = [rows.inputs, *settings["hidden"], rows.classes]
        constructor_keywords, self.sgd_keywords = self._own_keywords()
        self.bp = bp = solution.build(shape, **constructor_keywords)
        self.net, self._not_kept = Adapter(bp), set(DATA)
        if self.net.sizes != shape:
            raise BackpropError(f"ignores network_shape: its weights do not fit {shape}")
        labels = np.argmax(bp.testY, axis=1).ravel()
        if len(bp.trainX) > rows.training or not np.array_equal(labels, rows.labels):
            raise BackpropError("does not read the course's files, so it could see the test set")
        self._set_activation(settings["activation"])

    def sgd(self, epochs: int, **keywords: Any) -> None:
        rate = self.settings["learning_rate"]
        batch_size = min(self.settings["batch_size"], len(self.bp.trainX))
        self.solution.train(self.bp, batch_size, rate, epochs, **self.sgd_keywords, **keywords)

    def weights(self) -> bytes:
        return np.concatenate([part.ravel() for part in self.net.parameters()], dtype=np.float32).tobytes()

    def state(self) -> State:
        """Its attributes, but for copies of the data, which are far larger than the weights."""
        state, limit = {}, 2**20 + 8 * len(self.weights())
        for name in vars(self.bp).keys() - self._not_kept:
            with suppress(Exception):  # such as an open file
                value = getattr(self.bp, name)
                if not callable(value) and len(pickled := pickle.dumps(value)) < limit:
                    state[name] = pickled
            self._not_kept |= {name} - state.keys()
        return state

    def set_state(self, state: State) -> None:
        vars(self.bp).update({name: pickle.loads(value) for name, value in state.items()})

    def answers(self, x: Array) -> Answers:
        """What `predict` says of each row, and the probabilities behind that."""
        classes, outputs, last = [], [], self.net.L - 1
        for row in x:
            self.net.store("a", last, np.zeros(self.net.sizes[-1]))  # to see whether `predict` fills it in
            classes.append(np.ravel(self.bp.predict(row.copy()))[0])
            p = self.net.layer("a", last).ravel()
            outputs.append(p if abs(p.sum() - 1) < 1e-3 else self.net.forward(row))
        return Answers(np.array(classes, int), np.array(outputs))

    def some_answers(self, state: State) -> bytes | None:
        self.set_state(state)
        with suppress(Exception):  # it may not predict at all in this state
            return np.concatenate(self.answers(self.bp.testX[:100]), axis=None).tobytes()
        return None

    def scores(self, state: State) -> Scores:
        self.set_state(state)
        bp, scores = self.bp, dict[str, float]()
        step = -(-len(bp.trainX) // min(len(bp.testX), TRAINING_SAMPLE))
        for part, x, y in (("", bp.trainX[::step], bp.trainY[::step]), ("val_", bp.testX, bp.testY)):
            found = self.answers(x).scores(np.argmax(y, axis=1).ravel())
            scores |= {part + name: score for name, score in found.items()}
        return scores

    def _own_keywords(self) -> list[dict[str, Any]]:
        """The settings beyond the coursework's five: those for the constructor, and those for `sgd`."""
        network = self.solution.module.BackPropagation
        functions: list[Callable[..., Any]] = [network, network.sgd]
        takes = [signature(function).parameters for function in functions]
        keywords: list[dict[str, Any]] = [{}, {}]
        for given, value in self.settings.without(*COURSEWORK_SETTINGS).items():
            name = next((n for n in (given, given.removesuffix("_")) if n in takes[0] or n in takes[1]), None)
            if name is None:
                others = {*takes[0], *takes[1]} - {"self", "network_shape", "epsilon", *COURSEWORK_SETTINGS}
                choices = ", ".join([*COURSEWORK_SETTINGS, *sorted(others)])
                raise BackpropError(f"has no {given} in its sgd or constructor (it takes {choices})")
            for parameters, chosen in zip(takes, keywords, strict=True):
                if name in parameters:
                    default = parameters[name].default
                    names_a_function = callable(default) and isinstance(value, str)
                    chosen[name] = getattr(self.solution.module, value) if names_a_function else value
        return keywords

    def _set_activation(self, name: str) -> None:
        """The student's own pair of functions if the file has it; otherwise ours."""
        own = [getattr(self.solution.module, function, None) for function in (name, f"{name}_d")]
        phi, phi_d = own if all(own) else ACTIVATIONS[name]
        calls = []

        def watched(z: Array) -> Any:
            calls.append(z)
            return phi(z)  # type: ignore[misc]

        self.bp.phi = watched
        self.net.forward(self.bp.testX[0])
        if not calls and name != "relu" and self.net.L > 2:
            raise BackpropError("does not call self.phi in forward, so its activation cannot be set")
        self.bp.phi, self.bp.phi_d = phi, phi_d


class Watcher(Callback):
    """Keeps a network's state after each epoch.

    A student's `sgd` has no callbacks, so its module is given another `range`. The loop over epochs is the
    one over a range of `epochs` steps, made by `sgd` itself, whose first turn changes the weights.
    """

    def __init__(self, network: Network, epochs: int) -> None:
        self.network, self.epochs = network, epochs
        self.last_weights = network.weights()
        self._states: list[State] = []
        self._loops = 0  # that changed the weights
        self._inside = False

    def watch_sgd(self) -> None:
        sgd = type(self.network.bp).sgd
        if sgd is BackPropagation.sgd:
            return self.network.sgd(self.epochs, callbacks=[self])

        def watched_range(*bounds: int) -> Sequence[int]:
            steps = builtins.range(*bounds)
            may_be_epochs = len(steps) == self.epochs and sys._getframe(1).f_code is sgd.__code__
            return _WatchedRange(steps, self._turns) if may_be_epochs and not self._inside else steps

        with replaced(sys.modules[sgd.__module__], {"range": watched_range}):
            self.network.sgd(self.epochs)

    def states(self) -> list[State]:
        """None, if several loops could be the one: then they were over batches or layers."""
        return self._states if self._loops <= 1 else []

    def on_epoch_end(self, epoch: int, logs: object = None) -> None:
        self.last_weights = self.network.weights()
        if not np.isfinite(np.frombuffer(self.last_weights, np.float32)).all():
            raise _Exploded
        if self._loops <= 1:
            self._states.append(self.network.state())

    def _turns(self, steps: range) -> Iterator[int]:
        before, trains = self.network.weights(), False
        for epoch, step in enumerate(steps):
            self._inside = True
            try:
                yield step
            finally:
                self._inside = False
            if not epoch and (trains := self.network.weights() != before):
                self._loops += 1
            if trains:
                self.on_epoch_end(epoch)


class _WatchedRange(Sequence[int]):
    def __init__(self, steps: range, turns: Callable[[range], Iterator[int]]) -> None:
        self.steps, self.turns = steps, turns

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: Any) -> Any:
        return self.steps[index]

    def __iter__(self) -> Iterator[int]:
        return self.turns(self.steps)

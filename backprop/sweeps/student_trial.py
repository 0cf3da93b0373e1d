"""A student's network in one trial, inside the host's process: set up, trained, and scored."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from backprop.course.hosting.replacements import replaced
from backprop.course.hosting.solution import Solution
from backprop.engine.arrays import Array
from backprop.errors import DivergenceError
from backprop.graded import BackPropagation
from backprop.graded.backpropagation import ACTIVATIONS
from backprop.sweeps.trials import Curves, Scores

PIXELS, CLASSES = 784, 10
EXPLODED = 100  # a mean loss that only true classes with probabilities like 1e-44 can give


class UnusableClass(BaseException):
    """The class would give misleading results. It passes through a student's `except Exception`."""


class StudentNetwork:
    """A student's network, set up as the request says, and the rows that it is scored on."""

    def __init__(self, solution: Solution, request: dict[str, Any]) -> None:
        self.solution, module, labels = solution, solution.module, request["labels"]
        if not hasattr(module, "BackPropagation"):
            raise UnusableClass("does not define BackPropagation")
        shape = [PIXELS, *request["hidden"], CLASSES]
        self.bp = bp = solution.build(shape)
        self.is_ours = isinstance(bp, BackPropagation)
        if [np.size(w) for w in bp.w[1 - len(shape) :]] != [m * n for m, n in zip(shape, shape[1:])]:
            raise UnusableClass(f"ignores network_shape: its weights do not fit {shape}")
        if len(bp.trainX) > request["rows"] or not np.array_equal(np.argmax(bp.testY, axis=1), labels):
            raise UnusableClass(
                "does not take its data from the files in fashion/, so it could see the test set"
            )
        # Copies, since an sgd may shuffle in place. The training score is on a sample, to save time.
        self.scored = np.array(bp.testX), labels
        step = -(-len(bp.trainX) // len(labels))
        self.sample = np.array(bp.trainX[::step]), np.argmax(bp.trainY[::step], axis=1)
        self._set_activation(module, request["activation"])

    def _set_activation(self, module: ModuleType, name: str) -> None:
        """The student's own pair of functions if the file has it; otherwise ours."""
        own = [getattr(module, function, None) for function in (name, f"{name}_d")]
        phi, phi_d = own if all(own) else ACTIVATIONS[name]
        calls = []

        def watched(z: Array) -> Any:
            calls.append(z)
            return phi(z)  # type: ignore[misc]

        self.bp.phi = watched
        self.bp.forward(self.scored[0][0].copy())
        if not calls and name != "relu" and len(self.bp.w) > 2:
            raise UnusableClass("does not call self.phi in forward, so its activation cannot be set")
        self.bp.phi, self.bp.phi_d = phi, phi_d

    def score(self, x: Array, labels: Array) -> Scores:
        outputs = np.array([np.ravel(self.bp.forward(row.copy())).astype(float) for row in x])
        if outputs.shape[1] != CLASSES:
            raise UnusableClass(f"does not return {CLASSES} probabilities from forward")
        truth = np.maximum(outputs[np.arange(len(x)), labels], np.finfo(float).tiny)
        return {"accuracy": float(np.mean(outputs.argmax(axis=1) == labels)), "loss": -np.log(truth).mean()}

    def weights(self) -> list[Array]:
        return [np.array(tensor, float) for tensor in (*self.bp.w, *self.bp.b)]

    def set_weights(self, weights: Sequence[Array]) -> None:
        def like(old: Any, new: Array) -> Any:
            return new.astype(old.dtype) if isinstance(old, np.ndarray) else new

        tensors = [like(*pair) for pair in zip((*self.bp.w, *self.bp.b), weights)]
        self.bp.w, self.bp.b = tensors[: len(self.bp.w)], tensors[len(self.bp.w) :]

    def epoch(self, batch_size: int, rate: float) -> None:
        """One call of `sgd` for each epoch is the only way to a curve that every solution allows."""
        calls, backward = itertools.count(), self.bp.backward

        def counted(*args: Any, **kwargs: Any) -> Any:
            if next(calls) > 3 * len(self.bp.trainX):
                raise UnusableClass("has an sgd that goes on after `epochs` passes over the data")
            return backward(*args, **kwargs)

        before = self.weights()
        # Our own class would take a replaced `backward` as a request to train one example at a time.
        with replaced(self.bp, {} if self.is_ours else {"backward": counted}):
            self.solution.train(self.bp, min(batch_size, len(self.bp.trainX)), rate, epochs=1)
        if rate > 1e-9 and all(old.tobytes() == new.tobytes() for old, new in zip(before, self.weights())):
            raise UnusableClass("has an sgd that leaves w and b as they were when epochs is 1")


def train(network: StudentNetwork, request: dict[str, Any]) -> dict[str, Any]:
    started = time.process_time()
    curves: Curves = {}
    with contextlib.suppress(OverflowError, FloatingPointError, DivergenceError):
        for _ in range(request["epochs"]):
            network.epoch(request["batch_size"], request["learning_rate"])
            held = {f"val_{name}": value for name, value in network.score(*network.scored).items()}
            logs = {**network.score(*network.sample), **held}
            if not (logs["loss"] < EXPLODED and logs["val_loss"] < EXPLODED):  # NaN included
                break
            for name, value in logs.items():
                curves.setdefault(name, []).append(value)
    diverged = len(curves.get("loss", ())) < request["epochs"]
    return {"diverged": diverged, "curves": curves, "seconds": time.process_time() - started}


def run_trial(request: dict[str, Any], weights: Sequence[Array], solution: Solution) -> Iterator[Any]:
    """The host's task: train a network, or score these weights. It yields one reply."""
    solution.load()
    try:
        network = StudentNetwork(solution, request)
        if weights:
            network.set_weights(weights)
            reply: dict[str, Any] = network.score(*network.scored)
        else:
            reply = {**train(network, request), "weights": network.weights()}
    except UnusableClass as error:
        reply = {"error": str(error)}
    except (Exception, SystemExit) as error:
        cause = [*solution.script_run.errors, error][
            0 if isinstance(error, NameError) else -1
        ]  # a failed import
        reply = {"error": " ".join(solution.describe(cause).split())}
    yield reply

"""A student's network, inside the host's process: set up as a trial says, trained, and scored."""

import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from backprop.course.hosting.solution import Solution
from backprop.engine.arrays import Array
from backprop.errors import signature
from backprop.graded import BackPropagation
from backprop.graded.backpropagation import ACTIVATIONS
from backprop.sweeps.trials import Scores, scores_of
from backprop.sweeps.values import COURSEWORK_SETTINGS, Candidate

PIXELS, CLASSES = 784, 10
TRAINING_SAMPLE = 2000  # the most rows that the training scores are taken on, to save time


class UnusableClass(BaseException):
    """The class would give misleading results. It passes through a student's `except Exception`."""


class Rows(NamedTuple):
    """What the data files hold."""

    training: int
    labels: Array  # of the rows to score


class StudentNetwork:
    def __init__(self, solution: Solution, rows: Rows, settings: Candidate) -> None:
        self.solution, self.settings = solution, settings
        if not hasattr(solution.module, "BackPropagation"):
            raise UnusableClass("does not define BackPropagation")
        shape = [PIXELS, *settings["hidden"], CLASSES]
        constructor_keywords, self.sgd_keywords = self._own_keywords()
        self.bp = bp = solution.build(shape, **constructor_keywords)
        if [np.size(w) for w in bp.w[1 - len(shape) :]] != [m * n for m, n in itertools.pairwise(shape)]:
            raise UnusableClass(f"ignores network_shape: its weights do not fit {shape}")
        if len(bp.trainX) > rows.training or not np.array_equal(np.argmax(bp.testY, axis=1), rows.labels):
            raise UnusableClass(
                "does not take its data from the files in fashion/, so it could see the test set"
            )
        # Copies, since an sgd may shuffle or scale in place.
        self.scored = np.array(bp.testX), rows.labels
        step = -(-len(bp.trainX) // min(len(rows.labels), TRAINING_SAMPLE))
        self.sample = np.array(bp.trainX[::step]), np.argmax(bp.trainY[::step], axis=1)
        self.scaling = np.array([1.0, 0.0])  # the scale and offset that sgd gives those rows
        self._spread_in_training: float | None = None  # of a[0]
        self._set_activation(settings["activation"])

    def sgd(self, epochs: int) -> None:
        bp, backward = self.bp, self.bp.backward

        def first_backward(*args: Any, **kwargs: Any) -> Any:
            if vars(bp).pop("backward", None):
                self._spread_in_training = self._spread()
            return backward(*args, **kwargs)

        # Our own class would take a replaced `backward` as a request to train one example at a time.
        if not isinstance(bp, BackPropagation) and "backward" not in vars(bp):
            bp.backward = first_backward
        batch_size, rate = min(self.settings["batch_size"], len(bp.trainX)), self.settings["learning_rate"]
        self.solution.train(bp, batch_size, rate, epochs, **self.sgd_keywords)

    def find_scaling(self) -> None:
        """Many an `sgd` scales the pixels itself, all at once or as it goes. Scoring must do the same."""
        before, now = self.scored[0][:100], np.asarray(self.bp.testX[:100])
        if now.shape == before.shape and np.ptp(now) != np.ptp(before):
            scale = now.std(dtype=float) / before.std(dtype=float)
            self.scaling[:] = scale, now.mean(dtype=float) - scale * before.mean(dtype=float)
        elif self._spread_in_training:
            self.probabilities(before[:1])
            if self._spread() > 16 * self._spread_in_training:
                self.scaling[0] = 1 / 255

    def probabilities(self, x: Array) -> Array:
        scale, offset = self.scaling.tolist()
        rows = x.copy() if (scale, offset) == (1, 0) else x * scale + offset
        outputs = np.array([np.ravel(self.bp.forward(row)).astype(float) for row in rows])
        if outputs.shape[1] != CLASSES:
            raise UnusableClass(f"does not return {CLASSES} probabilities from forward")
        return outputs

    def scores(self) -> Scores:
        training, held = (scores_of(self.probabilities(x), y) for x, y in (self.sample, self.scored))
        return {**training, **{f"val_{name}": value for name, value in held.items()}}

    def last_layer(self) -> bytes:
        """Its weights and biases, which every step of training changes."""
        return np.array(self.bp.w[-1], np.float32).tobytes() + np.array(self.bp.b[-1], np.float32).tobytes()

    def weights(self) -> list[Array]:
        return [np.array(tensor, float) for tensor in (*self.bp.w, *self.bp.b, self.scaling)]

    def set_weights(self, weights: Sequence[Array]) -> None:
        def like(old: Any, new: Array) -> Any:
            return new.astype(old.dtype) if isinstance(old, np.ndarray) else new

        tensors = [like(*pair) for pair in zip((*self.bp.w, *self.bp.b), weights, strict=True)]
        self.bp.w, self.bp.b = tensors[: len(self.bp.w)], tensors[len(self.bp.w) :]
        self.scaling = weights[-1]

    def _spread(self) -> float:
        inputs = getattr(self.bp, "a", [0])[0]
        return 0.0 if inputs is None else float(np.ptp(np.asarray(inputs)))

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
                raise UnusableClass(f"has no {given} in its sgd or constructor (it takes {choices})")
            for parameters, chosen in zip(takes, keywords, strict=True):
                if name in parameters:
                    default = parameters[name].default
                    names_a_function = inspect.isroutine(default) and isinstance(value, str)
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
        self.bp.forward(self.scored[0][0].copy())
        if not calls and name != "relu" and len(self.bp.w) > 2:
            raise UnusableClass("does not call self.phi in forward, so its activation cannot be set")
        self.bp.phi, self.bp.phi_d = phi, phi_d

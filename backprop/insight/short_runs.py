"""Short runs of training on a copy of a network, each with one thing changed. `diagnose` compares them.

Every kind of model is copied to the engine, from its first layer of weights on.
"""

import contextlib
import copy
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array
from backprop.engine.layers.base import Layer
from backprop.engine.layers.dense import Dense
from backprop.engine.layers.dropout import Dropout
from backprop.engine.layers.reshaping import Flatten
from backprop.engine.losses import Crossentropy, SparseCategoricalCrossentropy, get_loss
from backprop.engine.metrics import by_class
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.engine.optimizers import SGD, Adam, Optimizer
from backprop.engine.training import Trainer
from backprop.engine.training_data import Examples
from backprop.errors import DivergenceError
from backprop.insight.views import Trace, View

PLAIN_WIDTH = 96
FEWEST_STEPS = 60  # with time for fewer, the network is too large to try things on

_BATCH = 32
_BUDGET = 4 * 10**9  # multiply-adds for one run: about a tenth of a second
_COST_OF_A_CALL = 400_000  # the time that Python takes over one layer, in multiply-adds
_LOOKS = 5  # at the rows held back, in each run


class Score(NamedTuple):
    """`skill` is R2, of probabilities too: 1 is perfect, and 0 is giving every example the same answer."""

    skill: float
    accuracy: float | None

    @classmethod
    def of(cls, outputs: Array, targets: Array, classifies: bool) -> Score:
        guessing = targets.var(axis=0).mean() or targets.var() or 1  # for a single class, an even guess
        skill = float(np.nan_to_num(1 - np.mean((outputs - targets) ** 2) / guessing, nan=-np.inf))
        right = by_class(outputs).argmax(axis=1) == by_class(targets).argmax(axis=1)
        return cls(skill, float(right.mean()) if classifies else None)

    def __str__(self) -> str:
        return f"an R2 of {self.skill:.2f}" if self.accuracy is None else f"{self.accuracy:.0%}"


class Run(NamedTuple):
    score: Score  # its best on the rows held back
    optimizer: Optimizer

    @property
    def skill(self) -> float:
        return max(self.score.skill, 0.0)

    @property
    def rate(self) -> float:
        return float(self.optimizer.learning_rate)  # type: ignore[arg-type]

    def __str__(self) -> str:
        return f"A short run of {type(self.optimizer).__name__} at {self.rate:g} then reached {self.score}."


def standardised(values: Array) -> Array:
    deviation = values.std(axis=0)
    scaled: Array = (values - values.mean(axis=0)) / np.where(deviation > 0, deviation, 1)
    return scaled.clip(-5, 5)  # a pixel that is nearly always black would be huge


def ends_unbounded(trace: Trace) -> bool:
    """Whether the outputs may have any size, and are not rescaled to the targets'."""
    return trace.layers[-1].steps in ([], ["relu"])


def draw_afresh(weights: Iterable[Array], rng: np.random.Generator) -> None:
    """He's weights and zero biases, in place. Each kernel has Keras' layout, and then comes its bias."""
    follows_kernel = False
    for tensor in weights:
        if tensor.ndim > 1:
            tensor[...] = rng.normal(0, math.sqrt(2 / math.prod(tensor.shape[:-1])), tensor.shape)
        elif follows_kernel and np.any(tensor != 1):  # without a bias, a normalisation's scale may follow
            tensor[...] = 0
        follows_kernel = tensor.ndim > 1


class ShortRuns:
    """Runs on a trace's examples, which are scored on the last `held` of them; or with 0, on all."""

    def __init__(self, view: View, trace: Trace, held: int) -> None:
        self._layers, self._weights = view.on_engine(trace)
        self._trace, self._held, self._classifies = trace, held, view.classes is not None
        self._optimizer = view.optimizer or SGD()
        self.rates = (0.001, 0.01, 0.1, 1.0) if isinstance(self._optimizer, SGD) else (0.0001, 0.001, 0.01)
        steps = _steps_in_time(Architecture(self._layers, trace.inputs.shape[1:]))
        self.are_affordable = steps >= FEWEST_STEPS
        self.at: Callable[[float, bool, bool], Run] = functools.cache(self._at)
        self._has_penalties = True

    def without_penalties(self) -> ShortRuns | None:
        """The same runs with no dropout, regulariser or weight decay. None if the model has none of them."""
        free = copy.copy(self)
        free._layers = [layer for layer in self._layers if not isinstance(layer, Dropout)]
        free._optimizer, free.at, free._has_penalties = copy.copy(self._optimizer), free._at, False
        decay = vars(free._optimizer).get("weight_decay")
        vars(free._optimizer)["weight_decay"] = 0.0
        return free if decay or free._layers != self._layers or self.copy(False)[0].penalties else None

    def best(self, fresh: bool = False, scaled: bool = False) -> Run:
        """At the best of the usual rates."""
        return max((self.at(rate, fresh, scaled) for rate in self.rates), key=lambda run: run.score.skill)

    @functools.cached_property
    def with_adam(self) -> Run:
        """What this shape can do, whatever its optimiser."""
        runs = (self._run(self._layers, Adam(rate), fresh=True, scaled=True) for rate in (0.003, 0.03))
        return max(runs, key=lambda run: run.score.skill)

    @functools.cached_property
    def plain(self) -> Run:
        """What two wide layers of relu can do, on scaled inputs."""
        width = self._trace.targets.shape[1]
        ending = ("softmax" if width > 1 else "sigmoid") if self._classifies else None
        layers = [Flatten(), Dense(PLAIN_WIDTH, "relu"), Dense(PLAIN_WIDTH, "relu"), Dense(width, ending)]
        loss = {"softmax": "categorical_crossentropy", "sigmoid": "binary_crossentropy", None: "mse"}[ending]
        return self._run(layers, Adam(0.003), fresh=True, scaled=True, loss=loss)

    def copy(self, fresh: bool) -> tuple[Network, Objective, Examples]:
        """The network, its loss, and all the examples."""
        return self._prepared(self._layers, fresh, False, "")

    def _at(self, rate: float, fresh: bool, scaled: bool) -> Run:
        optimizer = copy.copy(self._optimizer)
        optimizer.learning_rate = rate
        return self._run(self._layers, optimizer, fresh, scaled)

    def _prepared(
        self, layers: Sequence[Layer], fresh: bool, scaled: bool, loss: str
    ) -> tuple[Network, Objective, Examples]:
        x, y = self._trace.inputs, self._trace.targets
        rng = np.random.default_rng(0)
        network = Network(Architecture(layers, x.shape[1:]), np.float32).initialize(rng)
        network.penalties = network.penalties if self._has_penalties else []
        if fresh:
            draw_afresh(network.weights(), rng)
        else:
            for tensor, values in zip(network.weights()[::-1], self._weights[::-1], strict=False):
                tensor[...] = values
        objective = Objective(network.architecture, get_loss(loss or self._trace.loss_function))
        if scaled:
            x = standardised(x)
            if (loss or ends_unbounded(self._trace)) and not isinstance(objective.loss, Crossentropy):
                ends_in_relu = self._trace.layers[-1].activation == "relu"  # which gives no less than 0
                y = standardised(y) + 3 * ends_in_relu
        labels = y.argmax(axis=1) if isinstance(objective.loss, SparseCategoricalCrossentropy) else y
        return network, objective, objective.examples(x.astype(np.float32), labels)

    def _run(
        self, layers: Sequence[Layer], optimizer: Optimizer, fresh: bool, scaled: bool, loss: str = ""
    ) -> Run:
        network, objective, data = self._prepared(layers, fresh, scaled, loss)
        rows, held = len(data.x) - self._held, slice(-self._held, None)
        training = data.take(np.arange(max(rows, 16 * _BATCH)) % rows)  # a tiny epoch is mostly overhead
        epochs = math.ceil(_steps_in_time(network.architecture) * _BATCH / len(training.x) / _LOOKS)
        targets = objective.targets(data, held, network.dtype)
        trainer, rng = Trainer(network, objective, optimizer), np.random.default_rng(0)
        trainer.gives_warnings = False

        def score() -> Score:
            outputs = network.predict(data.x[held]).reshape(targets.shape)
            if isinstance(objective.loss, Crossentropy) and objective.loss.from_logits:
                outputs = objective.loss.probabilities(outputs)
            return Score.of(outputs, targets, self._classifies)

        scores = []
        with contextlib.suppress(DivergenceError):
            for _ in range(_LOOKS):
                trainer.fit(training, _BATCH, epochs, rng)
                scores.append(score())
        return Run(max(scores, default=Score(-math.inf, None), key=lambda each: each.skill), optimizer)


def _steps_in_time(architecture: Architecture) -> int:
    """It does not depend on the computer, so nor does a diagnosis."""
    one_row = 2 * architecture.largest_product + 30 * sum(map(math.prod, architecture.shapes[1:]))
    return _BUDGET // (3 * _BATCH * one_row + _COST_OF_A_CALL * len(architecture.steps))

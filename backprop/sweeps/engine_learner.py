"""Trials on our own engine."""

import contextlib
import time
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Logs
from backprop.engine.callbacks import Callback
from backprop.engine.health import TrainingWarning
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.engine.training import Trainer
from backprop.engine.training_data import Examples
from backprop.engine.tuning.stacks import StackTrainer
from backprop.errors import BackpropError, DivergenceError
from backprop.sweeps.fingerprints import digest, our_code
from backprop.sweeps.timing import cost
from backprop.sweeps.trials import EXPLODED, Answers, Curves, Outcome, Pace, Scores, Trial
from backprop.sweeps.values import Candidate
from backprop.workflows.fitting import Prepared, layers_for
from backprop.workflows.settings import Settings

# Reading and scaling are not here, since trials are keyed by the rows that come out of them.
CODE = "engine/", "workflows/settings.py", "workflows/fitting.py", "sweeps/engine_learner.py"
MAX_STACK = 8
STACK_PARAMETERS = 500_000  # of all a stack's models; wider networks gain little from sharing a batch


class EngineLearner:
    """A `Learner`. Pixels stay as they are stored, bytes being quicker to shuffle and to share."""

    def __init__(self, prepared: Prepared) -> None:
        self.our_code = our_code(*CODE)
        self.code_key = self.our_code.key
        data, self.info = prepared.data, prepared.info
        self.classes = data.classes
        self.as_stored = data.has_pixels and data.train_x.dtype.kind in "iu"
        scale = self.info.target_scaling.scale[0] if self.info.target_scaling else 1.0
        if not 1e-100 < scale < 1e100:
            raise BackpropError("the target is too large or small to be squared; change its units")
        self.loss_unit = scale**-2  # a mean squared error is reported in the target's units, squared
        self.training = self._examples(*prepared.rows(prepared.training))
        self.validation = self._examples(*prepared.rows(prepared.held))

    def data_key(self) -> str:
        about = self.classes, self.loss_unit, self.info.image_shape, self.info.pixel_range
        return digest(*self.training[:2], *self.validation[:2], about)

    def stack_limit(self, settings: Candidate) -> int:
        architecture = self._objective(settings)[0]
        fitting = min(STACK_PARAMETERS // architecture.parameters.size, MAX_STACK)
        return max(fitting, 1) if _stackable(architecture) else 1

    def reads_off_epochs(self, settings: Candidate) -> bool:
        return settings["schedule"] in ("constant", "step")  # the others stretch over the whole training

    def train(self, stack: Sequence[Trial]) -> list[Outcome]:
        rates, epochs = _rates(stack), {trial.epochs for trial in stack}
        trainer = self._trainer(stack)
        recorder = _Recorder(trainer, epochs, self.loss_unit)
        _fit(trainer, stack[0], max(epochs), self.training, self.validation, [recorder])
        recorder.keep(max(epochs))  # for the time, if every model has diverged
        outcomes = []
        for trial in stack:
            model = rates.index(trial.rate)
            seconds, theta, state = recorder.kept.get(trial.epochs, recorder.kept[max(epochs)])
            curves = {name: values[: trial.epochs] for name, values in recorder.curves[model].items()}
            diverged = len(curves.get("loss", ())) < trial.epochs
            # A fit looks harder for divergence in its last epoch, so a doubtful trial runs again alone.
            if diverged or trial.epochs == max(epochs) or curves["val_loss"][-1] <= EXPLODED * self.loss_unit:
                weights = () if diverged else (theta[model], state[model])
                outcomes.append(Outcome(trial, diverged, curves, seconds / len(rates), weights))
        return outcomes

    def paces(self, stacks: Sequence[Sequence[Trial]]) -> list[Pace]:
        return [self._pace(stack) for stack in stacks]

    def answers(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Answers:
        probabilities = self._restored(trial, weights)[0].predict(self._examples(x, y).x)
        return Answers(probabilities.argmax(axis=1), probabilities)

    def score(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Scores:
        network, objective = self._restored(trial, weights)
        logs = objective.evaluate(network, objective.examples(*self._examples(x, y)[:2]))
        return {name: value * self.loss_unit for name, value in logs.items()}

    def _pace(self, stack: Sequence[Trial]) -> Pace:
        def epoch(rows: int) -> None:
            _fit(trainer, stack[0], 1, self.training.take(slice(rows)))

        def scoring(rows: int) -> None:
            objective.evaluate(trainer.network, objective.examples(*self.validation.take(slice(rows))[:2]))

        trainer = self._trainer(stack)
        objective, fewest = trainer.objective, max(stack[0].settings["batch_size"], 64)
        start, training_row = cost(epoch, fewest, len(self.training.x))
        each_epoch, scored_row = cost(scoring, 64, len(self.validation.x))
        return Pace(start, each_epoch, training_row, scored_row)

    def _trainer(self, stack: Sequence[Trial]) -> Trainer:
        settings, rates = Settings(**stack[0].settings), _rates(stack)
        architecture, objective = self._objective(stack[0].settings)
        # A lone trial is a stack of one, so its arithmetic is the same with or without companions.
        network = Network(architecture, np.float32, (len(rates),) if _stackable(architecture) else ())
        network.initialize(np.random.default_rng([stack[0].seed, 0]))
        if not network.stack:
            return Trainer(network, objective, settings.make_optimizer())
        return StackTrainer(network, objective, replace(settings, learning_rate=1.0).make_optimizer(), rates)

    def _restored(self, trial: Trial, weights: Sequence[Array]) -> tuple[Network, Objective]:
        architecture, objective = self._objective(trial.settings)
        network = Network(architecture, np.float32)
        network.theta[...], network.state[...] = weights
        return network, objective

    def _examples(self, x: Array, y: Array) -> Examples:
        targets = np.asarray(self.info.targets(self.info.numbered(y)))
        return Examples(x if self.as_stored else self.info.scaled(x), targets)

    def _objective(self, candidate: Candidate) -> tuple[Architecture, Objective]:
        settings, features = Settings(**candidate), self.training.x.shape[1]
        layers = layers_for(self.info, features, settings, unscaled_pixels=self.as_stored)
        architecture = Architecture(layers, (features,))
        loss = settings.make_loss(self.classes)
        return architecture, Objective(architecture, loss, ["accuracy"] if self.classes else [])


class _Recorder(Callback):
    """Keeps each model's curves, up to the epoch in which it blows up, and its weights after `epochs`."""

    def __init__(self, trainer: Trainer, epochs: Collection[int], loss_unit: float) -> None:
        self.network, self.epochs, self.loss_unit = trainer.network, epochs, loss_unit
        self.sound = np.ones(self.network.stack or 1, bool)
        self.curves: list[Curves] = [{} for _ in self.sound]
        self.kept: dict[int, tuple[float, Array, Array]] = {}  # seconds, and every model's theta and state
        self.started = time.thread_time()

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.sound &= ~np.asarray(getattr(self.model, "diverged", False)) & np.isfinite(logs["val_loss"])
        for name in sorted(logs.keys() - {"learning_rate"}):
            for model in np.flatnonzero(self.sound):
                value = np.atleast_1d(logs[name]).item(model)
                self.curves[model].setdefault(name, []).append(value * self.loss_unit)
        if epoch + 1 in self.epochs:
            self.keep(epoch + 1)

    def keep(self, epochs: int) -> None:
        if epochs not in self.kept:
            theta, state = (np.array(array, ndmin=2) for array in (self.network.theta, self.network.state))
            self.kept[epochs] = time.thread_time() - self.started, theta, state


def _fit(
    trainer: Trainer,
    trial: Trial,
    epochs: int,
    training: Examples,
    validation: Examples | None = None,
    callbacks: Sequence[Callback] = (),
) -> None:
    checked, rng = trainer.objective.examples, np.random.default_rng([trial.seed, 1])
    held = None if validation is None else checked(*validation[:2])
    with contextlib.suppress(DivergenceError), warnings.catch_warnings():
        warnings.simplefilter("ignore", TrainingWarning)  # the score tells
        batch_size = trial.settings["batch_size"]
        trainer.fit(checked(*training[:2]), batch_size, epochs, rng, validation=held, callbacks=callbacks)


def _rates(stack: Sequence[Trial]) -> list[float]:
    return list(dict.fromkeys(trial.rate for trial in stack))


def _stackable(architecture: Architecture) -> bool:
    return all(step.stackable for step in architecture.steps)

"""Trials on our own engine."""

from __future__ import annotations

import contextlib
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from backprop import __version__
from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Logs
from backprop.engine.callbacks import Callback
from backprop.engine.examples import Examples
from backprop.engine.health import TrainingWarning
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.engine.training import Trainer
from backprop.engine.tuning.stacks import StackTrainer
from backprop.errors import BackpropError, DivergenceError
from backprop.sweeps.trials import Curves, Outcome, Scores, Trial, digest
from backprop.workflows.fitting import Prepared, layers_for
from backprop.workflows.settings import Settings

MAX_STACK = 8
STACK_PARAMETERS = 500_000  # of all a stack's models; wider networks gain little from sharing a batch


class EngineLearner:
    """Pixels stay as they are stored, bytes being quicker to shuffle and to share."""

    def __init__(self, prepared: Prepared) -> None:
        data, self.info = prepared.data, prepared.info
        self.classes = data.classes
        self.as_stored = data.has_pixels and data.train_x.dtype.kind in "iu"
        self.unit = 1 / self.info.target_scaling.scale[0] if self.info.target_scaling else 1.0
        if not 1e-100 < self.unit < 1e100:
            raise BackpropError(
                "the target is too large or small for its squared error to be held; change its units"
            )
        self.training = self._examples(*prepared.rows(prepared.training))
        self.validation = self._examples(*prepared.rows(prepared.held))
        self.fingerprint = digest(
            __version__, data.train_x, data.train_y, prepared.held, self.classes, data.image_shape
        )

    def check(self, settings: Settings) -> None:
        self._model(settings)

    def stack_limit(self, settings: Settings) -> int:
        architecture, _ = self._model(settings)
        fitting = min(STACK_PARAMETERS // architecture.parameters.size, MAX_STACK)
        return max(fitting, 1) if _stackable(architecture) else 1

    def train(self, stack: Sequence[Trial]) -> list[Outcome]:
        started = time.thread_time()
        settings, seed = stack[0]
        architecture, objective = self._model(settings)
        if _stackable(architecture):
            # A lone trial is a stack of one, so its arithmetic is the same with or without companions.
            network = Network(architecture, np.float32, (len(stack),))
            optimizer = replace(settings, learning_rate=1.0).make_optimizer()
            trainer: Trainer = StackTrainer(
                network, objective, optimizer, [t.settings.learning_rate for t in stack]
            )
        else:
            network = Network(architecture, np.float32)
            trainer = Trainer(network, objective, settings.make_optimizer())
        weights_rng, shuffle_rng = (np.random.default_rng([seed, stream]) for stream in (0, 1))
        network.initialize(weights_rng)
        training, validation = (objective.examples(*rows[:2]) for rows in (self.training, self.validation))
        recorder = _Recorder(self, len(stack))
        with contextlib.suppress(DivergenceError), warnings.catch_warnings():
            warnings.simplefilter("ignore", TrainingWarning)  # the score tells
            trainer.fit(
                training,
                settings.batch_size,
                settings.epochs,
                shuffle_rng,
                validation=validation,
                callbacks=[recorder],
            )
        seconds = (time.thread_time() - started) / len(stack)
        outcomes = []
        models = zip(np.atleast_2d(network.theta), np.atleast_2d(network.state))
        for trial, curves, weights in zip(stack, recorder.curves, models):
            diverged = len(curves.get("loss", ())) < settings.epochs
            outcomes.append(Outcome(trial, diverged, curves, seconds, () if diverged else weights))
        return outcomes

    def score(self, trial: Trial, weights: Sequence[Array], x: Array, y: Array) -> Scores:
        architecture, objective = self._model(trial.settings)
        network = Network(architecture, np.float32)
        network.theta[...], network.state[...] = weights
        logs = objective.evaluate(network, objective.examples(*self._examples(x, y)[:2]))
        return {name: self.in_own_units(value) for name, value in logs.items()}

    def in_own_units(self, score: float) -> float:
        """For regression, a mean squared error in the target's units, squared."""
        return score * self.unit**2

    def _examples(self, x: Array, y: Array) -> Examples:
        return Examples(x if self.as_stored else self.info.inputs(x), self.info.targets(y))

    def _model(self, settings: Settings) -> tuple[Architecture, Objective]:
        features = self.training.x.shape[1]
        layers = layers_for(self.info, features, settings, unscaled_pixels=self.as_stored)
        architecture = Architecture(layers, (features,))
        loss = settings.make_loss(self.classes)
        return architecture, Objective(architecture, loss, ["accuracy"] if self.classes else [])


class _Recorder(Callback):
    """Keeps each model's curves, up to the epoch in which it blows up."""

    def __init__(self, learner: EngineLearner, models: int) -> None:
        self.learner = learner
        self.curves: list[Curves] = [{} for _ in range(models)]
        self.sound = np.ones(models, bool)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.sound &= ~np.asarray(getattr(self.model, "diverged", False)) & np.isfinite(logs["val_loss"])
        for name in sorted(logs.keys() - {"learning_rate"}):
            for curves, value, sound in zip(self.curves, np.atleast_1d(logs[name]).tolist(), self.sound):
                if sound:
                    curves.setdefault(name, []).append(self.learner.in_own_units(value))


def _stackable(architecture: Architecture) -> bool:
    return all(step.stackable for step in architecture.steps)

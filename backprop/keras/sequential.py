"""`Sequential`: the engine under Keras' names."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, Logs, float_type, generator
from backprop.engine.callbacks import Callback, History, as_callbacks
from backprop.engine.examples import Examples, first_copies, split_for_validation
from backprop.engine.health import TrainingWarning
from backprop.engine.losses import Crossentropy, Loss, get_loss
from backprop.engine.metrics import Metric, get_metrics
from backprop.engine.objective import Objective
from backprop.engine.optimizer_names import get_optimizer
from backprop.engine.optimizers import Optimizer
from backprop.engine.training import Trainer
from backprop.errors import BackpropError, whole_number
from backprop.io.model_files import (
    SavedModel,
    TrainingState,
    read_weights,
    write_model,
    write_weights,
)
from backprop.io.progress import ProgressBar, describe, display
from backprop.keras.checkpoint import Checkpoint
from backprop.keras.layer_stack import Member
from backprop.keras.predictor import Predictor


class Sequential(Predictor):
    """Layers in a chain. `seed` fixes the weights and the shuffles; without it `np.random.seed` does."""

    def __init__(
        self, layers: Sequence[Member] | None = None, name: str | None = None, *, seed: int | None = None
    ) -> None:
        weights_seed, self._split_seed, shuffle_seed = generator(seed).integers(2**63, size=3).tolist()
        self.optimizer: Optimizer | None = None
        self.loss: Loss | None = None
        self.metrics: list[Metric] = []
        self.history = History()
        self.stop_training = False
        self._rng = None if seed is None else generator(shuffle_seed)  # or else drawn by the first fit
        self._trainer: Trainer | None = None
        self._split_is_lost = False
        super().__init__(layers or [], name, weights_seed)

    def __getstate__(self) -> dict[str, Any]:
        # The trainer holds views, which a copy would detach.
        return {**vars(self), "_trainer": None, "training_state": self.training_state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        training = state.pop("training_state")
        vars(self).update(state)
        self.training_state = training

    def compile(
        self,
        optimizer: str | Optimizer = "rmsprop",
        loss: str | Loss | None = None,
        metrics: Sequence[Metric] | None = None,
    ) -> None:
        """Choose how to train. The weights stay; the optimiser starts afresh."""
        if loss is None:
            raise BackpropError('compile needs a loss, such as loss="mse"')
        chosen = get_optimizer(optimizer), get_loss(loss)
        get_metrics(metrics or [])
        self.optimizer, self.loss = chosen
        self.metrics, self._trainer = list(metrics or []), None

    @property
    def metrics_names(self) -> list[str]:
        """What the numbers from `evaluate` are."""
        return ["loss", *get_metrics(self.metrics)]

    def _compiled_loss(self) -> Loss:
        if self.loss is None:
            raise BackpropError("the model has no loss yet; call compile(optimizer, loss) first")
        return self.loss

    def objective(self) -> Objective:
        """The loss and metrics that `compile` chose, joined to the layers."""
        loss = self._compiled_loss()
        return Objective(self.network.architecture, loss, self.metrics)

    def _checked(
        self, x: ArrayLike, y: ArrayLike, weight: ArrayLike | None, own_units: bool = False
    ) -> tuple[Objective, Examples]:
        x, y = self.data_info.inputs(x), y if own_units else self.data_info.targets(y)
        architecture = self._architecture_for(x)
        scaling = None if own_units else self.data_info.target_scaling
        objective = Objective(
            architecture, self._compiled_loss(), self.metrics, scaling.undo if scaling else None
        )
        data = objective.examples(x, y, weight)
        if not self.built:  # only now, as data that is refused must not settle the input shape
            self._weights.build(architecture)
        return objective, data

    # Training

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Sequence[Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: Sequence[Any] | None = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: ArrayLike | None = None,
        initial_epoch: int = 0,
        *,
        checkpoint: Checkpoint | None = None,
    ) -> History:
        """Train from `initial_epoch` up to `epochs`, in x's precision.

        `verbose`: 0 is silent, 1 a bar and a few lines, 2 a line an epoch.
        """
        callbacks = [*as_callbacks(callbacks or []), *display(verbose, epochs, ProgressBar)]
        batch_size = whole_number("batch_size", 32 if batch_size is None else batch_size)
        objective, data = self._checked(x, y, sample_weight)
        objective.require_reachable(data.y)
        self.data_info = self.data_info.learnt_from(x, y, data.x, objective.width)
        if validation_data is not None and validation_split:
            raise BackpropError("give validation_data or validation_split, not both")
        validation = None if validation_data is None else self._validation(objective, validation_data)

        self._prepare_to_train(data.x)
        if checkpoint is not None:  # before the split, as it may bring back the split's seed
            settings = {
                "epochs": epochs,
                "batch_size": batch_size,
                "shuffle": shuffle,
                "validation_split": validation_split,
                "class_weight": class_weight,
            }
            checkpoint.attach(self, callbacks, [*data, *(validation or ())], settings)
            callbacks.append(checkpoint)
            initial_epoch = checkpoint.resumed_epochs or initial_epoch
        if validation_split:
            data, validation = self._split(objective, data, validation_split)
        classes = max(objective.width, 2)
        if class_weight is not None:
            data = data.with_class_weights(class_weight, classes)
        params = {"verbose": verbose, "epochs": epochs, "steps": math.ceil(len(data.x) / batch_size)}
        for callback in callbacks:
            callback.params = params
        history = self._trainer_for(objective).fit(
            data,
            batch_size,
            epochs,
            self._generator(),
            shuffle=shuffle,
            validation=validation,
            callbacks=callbacks,
            model=self,
            initial_epoch=initial_epoch,
        )
        history.params, history.classes = params, classes if isinstance(self.loss, Crossentropy) else None
        return history

    def train_on_batch(
        self,
        x: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        class_weight: Mapping[int, float] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """One step of the optimiser. Returns what `evaluate` does, as it was before the step."""
        objective, data = self._checked(x, y, sample_weight)
        if class_weight is not None:
            data = data.with_class_weights(class_weight, max(objective.width, 2))
        self._prepare_to_train(data.x)
        trainer = self._trainer_for(objective)
        if callable(trainer.optimizer.learning_rate):
            raise BackpropError(
                "a schedule spans a fit; for train_on_batch, set optimizer.learning_rate to a number"
            )
        history = trainer.fit(data, len(data.x), 1, self._generator())
        return self._report({name: history[name][0] for name in self.metrics_names}, return_dict)

    def _validation(self, objective: Objective, given: Any) -> Examples:
        if not isinstance(given, (tuple, list)) or len(given) not in (2, 3):
            raise BackpropError("validation_data must be (x, y) or (x, y, sample_weight)")
        names = "the validation x", "the validation y"
        x, y = self.inputs(given[0], names[0]), self.data_info.targets(given[1], names[1])
        return objective.examples(x, y, given[2] if len(given) == 3 else None, names)

    def _split(self, objective: Objective, data: Examples, share: float) -> tuple[Examples, Examples]:
        """(what to train on, what to validate on): the same rows in every fit."""
        if self._split_is_lost:
            warnings.warn(
                "the model's file does not say which rows it trained on, so validation_split may hold out "
                "some of them and flatter it; give validation_data instead",
                TrainingWarning,
                stacklevel=3,
            )
        classes = data.classes() if isinstance(self.loss, Crossentropy) and not objective.by_pixel else None
        training, held = split_for_validation(
            first_copies(data.x), share, generator(self._split_seed), classes
        )
        return data.take(training), data.take(held)

    def _prepare_to_train(self, x: Array) -> None:
        network = self.network
        if network.dtype != float_type(x):
            training = self.training_state
            self._weights.use(self._weights.in_precision(float_type(x)))
            self.training_state = training
        self._weights.claim()
        if 0 < len(network.architecture.frozen()) == len(network.architecture.parameters.tensors):
            warnings.warn("every layer is frozen, so training changes nothing", TrainingWarning, stacklevel=3)

    def _generator(self) -> np.random.Generator:
        self._rng = self._rng or generator(None)
        return self._rng

    def _current_trainer(self) -> Trainer | None:
        """The last one, unless the network or the optimiser has been replaced since."""
        last, network = self._trainer, self._weights.network
        return last if last and last.network is network and last.optimizer is self.optimizer else None

    def _trainer_for(self, objective: Objective) -> Trainer:
        self.optimizer = get_optimizer(self.optimizer or "rmsprop")
        self._trainer = self._current_trainer() or Trainer(self.network, objective, self.optimizer)
        self._trainer.objective = objective
        return self._trainer

    @property
    def training_state(self) -> TrainingState:
        """A copy of all that the next fit depends on, besides the weights and the settings."""
        optimizer = {}
        if trainer := self._current_trainer():
            trainer.stepper.prepare(trainer.network.architecture.frozen())  # its settings may have changed
            optimizer = trainer.stepper.state()
        random = None if self._rng is None else self._rng.bit_generator.state
        return TrainingState(self._split_seed, random, optimizer)

    @training_state.setter
    def training_state(self, state: TrainingState) -> None:
        self._split_seed, self._rng, self._trainer = state.split_seed, None, None
        if state.random is not None:
            self._rng = generator(0)
            self._rng.bit_generator.state = state.random
        if state.optimizer:
            self._trainer_for(self.objective()).stepper.restore(state.optimizer)

    # Scoring

    def evaluate(
        self,
        x: ArrayLike,
        y: ArrayLike,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: ArrayLike | None = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss; or with metrics, a list of the loss and each of them."""
        is_rescaled = self.data_info.target_scaling is not None
        objective, data = self._checked(x, y, sample_weight, own_units=is_rescaled)
        if self.average_mirrored or is_rescaled:
            predictions = self.data_info.outputs(self._outputs(data.x, batch_size))
            logs = objective.score(predictions, data, self.network.penalty())
        else:
            logs = objective.evaluate(self._weights.in_precision(float_type(data.x)), data, batch_size)
        if verbose:
            print(describe(logs))
        return self._report(logs, return_dict)

    def test_on_batch(
        self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, return_dict: bool = False
    ) -> Any:
        return self.evaluate(x, y, verbose=0, sample_weight=sample_weight, return_dict=return_dict)

    def _report(self, logs: Logs, as_dict: bool) -> Any:
        return logs if as_dict else list(logs.values()) if self.metrics else logs["loss"]

    # Files

    def save(self, path: str | os.PathLike[str], *, include_optimizer: bool = True) -> None:
        """Write a `.npz`, `.keras` or `.h5` file. Without the optimiser's running values it is smaller."""
        training = self.training_state if include_optimizer else self.training_state._replace(optimizer={})
        compiled = self.loss, self.optimizer, self.metrics
        mirrored = self.average_mirrored
        write_model(
            path, SavedModel(self.network, self.data_info, *compiled, self.given_name, mirrored, training)
        )

    def save_weights(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `load_weights`."""
        write_weights(path, self.get_weights())

    def load_weights(self, path: str | os.PathLike[str]) -> None:
        """Take the weights of a file from `save` or `save_weights`, which must have the same shapes."""
        self.set_weights(read_weights(path, [tensor.shape for tensor in self._tensors()]))

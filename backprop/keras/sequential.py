"""`Sequential`: the engine under Keras' names."""

import itertools
import json
import math
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import (
    Array,
    Logs,
    Shape,
    Tensor,
    as_rows,
    as_shape,
    as_tensor,
    float_type,
    generator,
)
from backprop.engine.callbacks import Callback, History, as_callbacks
from backprop.engine.health import TrainingWarning
from backprop.engine.layers.base import NO_FUNCTIONAL_API, HasWeights, Layer
from backprop.engine.layers.reshaping import Group, Input
from backprop.engine.losses import Crossentropy, Loss, get_loss
from backprop.engine.metrics import Metric, get_metrics
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.engine.optimizers import Optimizer, get_optimizer
from backprop.engine.training import Trainer
from backprop.engine.training_data import Examples, copies, places, split_at
from backprop.errors import BackpropError, refuse_options, unknown, whole_number
from backprop.io.configs import encode
from backprop.io.data_info import DataInfo
from backprop.io.model_files import SavedModel, TrainingState, read_weights, write_model, write_weights
from backprop.io.progress import ProgressBar, describe, display
from backprop.io.text import aligned
from backprop.keras.checkpoint import Checkpoint
from backprop.keras.shared_weights import SharedWeights

type Member = Layer | Sequential


class Sequential(HasWeights):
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
        if isinstance(layers, HasWeights):
            raise BackpropError(f"Sequential takes a list of layers, not {layers!r}")
        self.given_name = name
        self._average_mirrored: bool | None = None
        self._data_info = DataInfo()
        self._weights = SharedWeights(weights_seed)
        self._layers: list[Member] = []
        self._declared_shape: Shape | None = None
        self._arrange(layers or [])

    def __getstate__(self) -> dict[str, Any]:
        # The trainer holds views, which a copy would detach.
        return {**vars(self), "_trainer": None, "training_state": self.training_state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        training = state.pop("training_state")
        vars(self).update(state)
        self.training_state = training

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._layers})"

    # The layers

    @property
    def layers(self) -> list[Any]:
        """As in Keras, an `Input` is not among them."""
        return list(self._layers)

    def add(self, layer: Member) -> None:
        """Append a layer, or a whole `Sequential`. Those before it keep their weights."""
        self._arrange([*self._layers, layer])

    def pop(self) -> Member:
        """Take off the last layer."""
        if not self._layers:
            raise BackpropError("the model has no layers to pop")
        *rest, last = self._layers
        self._arrange(rest)
        return last

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        if index is not None:
            return self._layers[index]
        found = [layer for layer in self._layers if layer.name == name]
        if not found:
            raise unknown("layer", name, [layer.name for layer in self._layers])
        if any(layer is not found[0] for layer in found):
            raise BackpropError(f"several layers are called {name!r}; give an index, or name them")
        return found[0]

    @property
    def trainable(self) -> bool:
        """Setting it freezes or frees every layer."""
        return not self._layers or any(layer.trainable for layer in self._layers)

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        for layer in self._layers:
            layer.trainable = trainable

    def parts(self) -> list[Layer]:
        return _steps(self._layers)

    def as_group(self) -> Group:
        """The model as one of the engine's layers."""
        shape = self.input_shape[1:] if self.built else None
        group = Group(_as_engine_layers(self._layers), input_shape=shape)
        group.name = self.given_name
        return group

    def to_json(self) -> str:
        """The layers' settings, without their weights."""
        return json.dumps(encode(self.as_group()))

    def _arrange(self, layers: Sequence[Member]) -> None:
        """Make these the layers, and build them if their input shape is known. A refusal changes nothing."""
        layers, declared = list(layers), self._declared_shape
        if layers and isinstance(layers[0], Input):
            declared = layers.pop(0).input_shape
        for layer in layers:
            if not isinstance(layer, HasWeights) or isinstance(layer, Input) or layer is self:
                raise BackpropError(f"a model takes layers, and an Input only first; not {layer!r}")
        members = _as_engine_layers(layers)
        shape = self.input_shape[1:] if self.built else declared or _own_shape(members)
        inherits = self._data_info == DataInfo() and any(step.home for step in _steps(members))
        if shape is not None:
            self._weights.build(Architecture(members, shape))
        old_ending, ending = last_with_weights(self._layers), last_with_weights(layers)
        self._layers, self._declared_shape = layers, declared
        give_names(layers)
        if inherits:
            self._data_info = _description_of_inputs(layers)
        if inherits or old_ending not in (None, ending):
            self._data_info = self._data_info.with_target_of(ending.target_info if ending else None)

    @property
    def data_info(self) -> DataInfo:
        """The description of its data.

        The inputs' half of it goes with the first layer, and the target's half with the last layer of
        weights. So a model that is cut from this one, or given a new ending, has the halves that still hold.
        """
        return self._data_info

    @data_info.setter
    def data_info(self, info: DataInfo) -> None:
        self._data_info = info
        for first in self._layers[:1]:
            first.data_info = info.with_target_of(first.data_info)
        if ending := last_with_weights(self._layers):
            ending.target_info = info
            for inner in self._layers:
                if isinstance(inner, Sequential) and ending in inner.parts():
                    inner.data_info = inner.data_info.with_target_of(info)

    # The weights

    def build(self, input_shape: Sequence[int | None]) -> None:
        """Draw the weights for inputs of `input_shape`, which as in Keras starts with the batch axis."""
        shape = as_shape("input_shape", input_shape[1:])
        if not self.built:
            self._weights.build(Architecture(_as_engine_layers(self._layers), shape))
        elif shape != self.input_shape[1:]:
            raise BackpropError(f"the model is already built, for inputs of {self.input_shape}")

    @property
    def built(self) -> bool:
        return self._weights.network is not None

    def _architecture_for(self, x: Array) -> Architecture:
        """The model's own, or if it has none yet, the one that x would give it."""
        if self.built:
            return self.network.architecture
        if not (members := _as_engine_layers(self._layers)):
            raise BackpropError("the model has no layers yet; add some")
        return Architecture(members, _own_shape(members) or x.shape[1:] or (1,))

    @property
    def network(self) -> Network:
        """The engine's network, which holds the weights."""
        if not self.built:  # a model that it lies in may have built its layers since
            self._arrange(self._layers)
        if self._weights.network is None:
            raise BackpropError("the model has no weights yet; start it with Input(shape), or fit it")
        self._weights.fetch()
        return self._weights.network

    def _tensors(self) -> list[Array]:
        _ = self.network  # which refuses a model that is not built
        return super()._tensors()

    @property
    def weights(self) -> list[Array]:
        """Read-only copies of the tensors."""
        return [as_tensor(tensor, writeable=False) for tensor in self._tensors()]

    @property
    def input_shape(self) -> tuple[Any, ...]:
        return (None, *self.network.architecture.shapes[0])

    @property
    def output_shape(self) -> tuple[Any, ...]:
        return (None, *self.network.architecture.shapes[-1])

    def summary(self) -> None:
        """Print each layer's output shape and number of parameters."""
        architecture = self.network.architecture
        rows = [("Layer (type)", "Output Shape", "Param #")]
        for layer, depth in zip(self._layers, architecture.depths, strict=True):
            shape = (None, *architecture.shapes[depth])
            rows.append((f"{layer.name} ({type(layer).__name__})", str(shape), f"{layer.count_params():,}"))
        header, *lines = aligned(rows, "<<>")
        total, frozen = self.count_params(), architecture.frozen()
        tensors = enumerate(architecture.parameters.tensors)
        trained = sum(math.prod(shape) for index, (_, shape) in tensors if index not in frozen)
        totals = {"Total": total, "Trainable": trained, "Non-trainable": total - trained}
        rule = "-" * len(header)
        footer = [f"{kind} params: {count:,}" for kind, count in totals.items()]
        print(f'Model: "{self.name}"', header, rule, *lines, rule, *footer, sep="\n")

    # Predicting

    @property
    def average_mirrored(self) -> bool:
        """Whether to average the outputs for an image and its mirror image.

        Until it is set, a model that only leads into another one does as that one does.
        """
        if self._average_mirrored is not None:
            return self._average_mirrored
        inner_does = bool(self._layers) and getattr(self._layers[-1], "average_mirrored", False)
        return inner_does and last_with_weights(self._layers[:-1]) is None

    @average_mirrored.setter
    def average_mirrored(self, average: bool) -> None:
        self._average_mirrored = bool(average)

    def inputs(self, x: ArrayLike, name: str = "x") -> Array:
        """x as the network takes it. The first data settles the input shape if no layer has."""
        x = self.data_info.inputs(x, name)
        if not self.built:
            self._weights.build(self._architecture_for(x))
        return x

    def _rows(self, x: ArrayLike) -> tuple[Array, int | slice]:
        """x as a batch, and which rows of a result answer it: just the first, if x is a lone example."""
        rows, shape = self.inputs(x), self.network.architecture.shapes[0]
        if rows.size == math.prod(shape):
            given = np.shape(x)
            if not given or given[0] > 1 or given == shape != (1,):
                return as_rows("x", rows[None] if rows.shape == given else rows, shape), 0
        return as_rows("x", rows, shape), slice(None)

    def predict(
        self, x: ArrayLike, batch_size: int | None = None, verbose: int | str = "auto", **lacking: Any
    ) -> Array:
        """The outputs: a row for each row of x, or a vector for a vector. It prints nothing."""
        refuse_options("predict", lacking)
        if self.built and self.data_info.binning and len(getattr(x, "shape", ())) == 2:
            return np.concatenate([self.predict_inputs(z, batch_size) for z in self.data_info.in_blocks(x)])
        rows, which = self._rows(x)
        return self.predict_inputs(rows, batch_size)[which]

    def predict_inputs(self, rows: Array, batch_size: int | None = None) -> Array:
        """The same for rows that `inputs` has prepared."""
        return self.data_info.outputs(self._outputs(rows, batch_size))

    def predict_on_batch(self, x: ArrayLike) -> Array:
        return self.predict(x)

    def __call__(self, x: ArrayLike, training: bool = False) -> Tensor:
        if isinstance(x, HasWeights):
            raise BackpropError(NO_FUNCTIONAL_API)
        if training:
            raise BackpropError("training=True is not supported; calling a model predicts")
        return as_tensor(self.predict(x))

    def hidden_values(self, x: ArrayLike) -> list[Array]:
        """What each of `layers` gives for x, the last one included."""
        rows, which = self._rows(x)
        network = self._weights.in_precision(float_type(rows))
        return [network.predict(rows, depth=depth)[which] for depth in network.architecture.depths]

    def _outputs(self, x: Array, batch_size: int | None) -> Array:
        if self.data_info.target_scaling and self.parts()[-1] is not last_with_weights(self._layers):
            raise BackpropError(
                "the model learnt its target in standard units, and the layer after it would act on those; "
                "leave that layer off, and apply it to what predict returns"
            )
        return self.outputs_of(self._weights.in_precision(float_type(x)), x, batch_size)

    def outputs_of(self, network: Network, x: Array, batch_size: int | None = None) -> Array:
        """What `network`, this model's or a copy, gives for the rows x, with `average_mirrored` applied."""
        outputs = network.predict(x, batch_size)
        if self.average_mirrored:
            images, step = x.reshape(len(x), *self._image_shape()), network.architecture.inference_rows
            for start in range(0, len(x), step):  # in pieces, so that x is never copied whole
                mirrored = images[start : start + step, :, ::-1].reshape(-1, *x.shape[1:])
                outputs[start : start + step] += network.predict(mirrored, batch_size)
            outputs /= 2
        return outputs

    def _image_shape(self) -> Shape:
        """The input as (height, width, ...): the data's, or the first such shape that the layers give it."""
        architecture = self.network.architecture
        candidates = [self.data_info.image_shape or (), architecture.shapes[0]]
        for step, shape in zip(architecture.steps, architecture.shapes[1:], strict=False):
            if step.home:
                break
            candidates.append(shape)
        size = math.prod(architecture.shapes[0])
        found = [shape for shape in candidates if len(shape) > 1 and math.prod(shape) == size]
        if not found or len(architecture.shapes[-1]) > 1:
            raise BackpropError("average_mirrored needs a model that takes images and gives flat rows")
        return tuple(found[0])

    # Compiling

    def compile(
        self,
        optimizer: str | Optimizer = "rmsprop",
        loss: str | Loss | None = None,
        metrics: Sequence[Metric] | None = None,
        **lacking: Any,
    ) -> None:
        """Choose how to train. The weights stay; the optimiser starts afresh."""
        refuse_options("compile", lacking)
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

    def objective(self, architecture: Architecture | None = None) -> Objective:
        """The loss and metrics that `compile` chose, joined to the layers."""
        if self.loss is None:
            raise BackpropError("the model has no loss yet; call compile(optimizer, loss) first")
        return Objective(architecture or self.network.architecture, self.loss, self.metrics)

    def _checked(
        self, x: ArrayLike, y: ArrayLike, weight: ArrayLike | None, own_units: bool = False
    ) -> tuple[Objective, Examples]:
        x, y = self.data_info.inputs(x), y if own_units else self.data_info.targets(y)
        architecture = self._architecture_for(x)
        scaling = None if own_units else self.data_info.target_scaling
        objective = self.objective(architecture)
        objective.unscale = scaling.undo if scaling else None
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
        **lacking: Any,
    ) -> History:
        """Train from `initial_epoch` up to `epochs`, in x's precision.

        `verbose`: 0 is silent, 1 a bar and a few lines, 2 a line an epoch.
        """
        refuse_options("fit", lacking)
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
            settings: dict[str, Any] = {"epochs": epochs, "batch_size": batch_size, "shuffle": shuffle}
            settings |= {"validation_split": validation_split, "class_weight": class_weight}
            checkpoint.attach(self, callbacks, [*data, *(validation or ())], settings)
            callbacks.append(checkpoint)
            initial_epoch = checkpoint.resumed_epochs or initial_epoch
        if validation_split:
            data, validation = self._split(objective, data, validation_split)
        self._note_training(validation_split)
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
        if self.data_info.input_range is None:
            self.data_info = self.data_info.learnt_from(x, y, data.x, objective.width)
        self._note_training(0.0)
        if class_weight is not None:
            data = data.with_class_weights(class_weight, max(objective.width, 2))
        self._prepare_to_train(data.x)
        trainer = self._trainer_for(objective)
        if callable(trainer.optimizer.learning_rate):
            raise BackpropError("a schedule spans a fit; train_on_batch needs a number as the learning_rate")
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
        seed, unseen = self._held_out()
        if unseen is not None and unseen < share:
            warnings.warn(
                "the model has trained before, perhaps on some of the rows that validation_split now holds"
                " out, which would flatter it; give validation_data instead",
                TrainingWarning,
                stacklevel=3,
            )
        classes = data.classes() if isinstance(self.loss, Crossentropy) and not objective.by_pixel else None
        training, held = split_at(places(copies(data.x), seed, classes), share)
        return data.take(training), data.take(held)

    def _held_out(self) -> tuple[int, float | None]:
        """The seed of the split, and the share that no layer has trained on; None before any training."""
        known = [step.held_out for step in self.parts() if step.held_out and step.home]
        seed = known[0][0] if known else self._split_seed
        return seed, min((share if own == seed else 0.0 for own, share in known), default=None)

    def _note_training(self, share: float) -> None:
        seed, unseen = self._held_out()
        for step in self.parts():
            step.held_out = seed, share if unseen is None else min(share, unseen)

    @property
    def has_trained(self) -> bool:
        return self._held_out()[1] is not None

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
        return TrainingState(self._held_out()[0], random, optimizer, self._held_out()[1])

    @training_state.setter
    def training_state(self, state: TrainingState) -> None:
        self._split_seed, self._rng, self._trainer = state.split_seed, None, None
        if state.held_share is not None:
            self._note_training(state.held_share)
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
        **lacking: Any,
    ) -> Any:
        """The loss; or with metrics, a list of the loss and each of them."""
        refuse_options("evaluate", lacking)
        is_rescaled = self.data_info.target_scaling is not None
        objective, data = self._checked(x, y, sample_weight, own_units=is_rescaled)
        if self.average_mirrored or is_rescaled:
            predictions = self.predict_inputs(data.x, batch_size)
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
        settings = self.loss, self.optimizer, self.metrics, self.given_name, self.average_mirrored
        write_model(path, SavedModel(self.network, self.data_info, *settings, training))

    def save_weights(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `load_weights`."""
        write_weights(path, self.get_weights(), self.data_info)

    def load_weights(self, path: str | os.PathLike[str]) -> None:
        """Take the weights of a file from `save` or `save_weights`, with the description of their data."""
        weights, info = read_weights(path, self.network.architecture)
        self.set_weights(weights)
        if info != DataInfo():
            self.data_info = info


def _as_engine_layers(layers: Sequence[Member]) -> list[Layer]:
    return [layer.as_group() if isinstance(layer, Sequential) else layer for layer in layers]


def _steps(layers: Sequence[Member]) -> list[Layer]:
    return [part for layer in layers for part in layer.parts()]


def _own_shape(layers: Sequence[Layer]) -> Shape | None:
    """The input shape that the first layer states, or that the layers' weights were made for."""
    if layers and layers[0].input_shape is not None:
        return layers[0].input_shape
    steps = _steps(layers)
    return steps[0].built_for if any(step.home for step in steps) else None


def last_with_weights(layers: Sequence[Member]) -> Layer | None:
    steps = reversed(_steps(layers))
    return next((step for step in steps if type(step).parameter_shapes is not Layer.parameter_shapes), None)


def _description_of_inputs(layers: Sequence[Member]) -> DataInfo:
    """Trained layers need their inputs prepared as they always were, even behind new augmentation."""
    for layer in layers:
        info: DataInfo | None = layer.data_info
        if info and info != DataInfo():
            return info
        if not all(step.keeps_values for step in layer.parts()):
            break
    return DataInfo()


def give_names(layers: Sequence[Member]) -> None:
    """dense, dense_1, max_pooling2d and so on, counting within this model."""
    first_called = {layer.name: layer for layer in reversed(layers)}
    for layer in layers:
        if isinstance(layer, Sequential) and first_called.get(layer.name, layer) is not layer:
            layer.automatic_name = ""  # each was named in another model
    taken = {layer.given_name or layer.automatic_name for layer in layers}
    for layer in layers:
        if not (layer.given_name or layer.automatic_name):
            names = (f"{layer.name}_{number}" if number else layer.name for number in itertools.count())
            layer.automatic_name = next(name for name in names if name not in taken)
            taken.add(layer.name)

"""`Sequential`: the engine under Keras' names."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, as_numbers, as_shape, float_type, generator, require_finite
from backprop.engine.callbacks import Callback, History, as_callbacks
from backprop.engine.examples import Examples, split_rows
from backprop.engine.layers.base import Layer
from backprop.engine.losses import Crossentropy, Loss, get_loss
from backprop.engine.metrics import Metric, get_metrics
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.engine.optimizers import Optimizer, get_optimizer
from backprop.engine.training import Trainer
from backprop.errors import BackpropError
from backprop.io.data_info import DataInfo
from backprop.io.model_files import SavedModel, read_model, write_model
from backprop.io.progress import ProgressBar, describe, display
from backprop.keras.summary import summarize


class Sequential:
    """Layers in a chain. `seed` fixes the weights and the shuffles; without it `np.random.seed` does."""

    def __init__(
        self, layers: Sequence[Layer] = (), name: str | None = None, *, seed: int | None = None
    ) -> None:
        self.name = name
        self.layers: tuple[Layer, ...] = ()
        self.optimizer: Optimizer | None = None
        self.loss: Loss | None = None
        self.metrics: list[Metric] = []
        self.data_info = DataInfo()
        self.history = History()
        self.stop_training = False
        self._weights_seed, self._split_seed, shuffle_seed = generator(seed).integers(2**63, size=3)
        self._rng = None if seed is None else np.random.default_rng(shuffle_seed)
        self._network: Network | None = None
        self._other_precision: Network | None = None
        self._trainer: Trainer | None = None
        for layer in layers:
            self.add(layer)

    def __getstate__(self) -> dict[str, Any]:
        # The trainer holds views, which a copy would detach. A copy's optimiser starts afresh.
        return {**vars(self), "_trainer": None, "_other_precision": None}

    def __repr__(self) -> str:
        return f"Sequential({list(self.layers)})"

    def add(self, layer: Layer) -> None:
        """Append a layer. Those before it keep their weights."""
        if not isinstance(layer, Layer):
            raise BackpropError(f"add takes a layer, such as Dense(10), not {layer!r}")
        layers, old = (*self.layers, layer), self._network
        shape = layers[0].input_shape if old is None else old.architecture.shapes[0]
        if shape is not None:
            architecture = Architecture(layers, shape)
            if old is not None:
                self._build(architecture, old.dtype)
                for new_tensor, old_tensor in zip(self.network.weights(), old.weights()):
                    new_tensor[...] = old_tensor
        self.layers = layers

    def build(self, input_shape: Sequence[int | None]) -> None:
        """Draw the weights for inputs of `input_shape`, which as in Keras starts with the batch axis."""
        shape = as_shape("input_shape", input_shape[1:])
        if self._network is None:
            self._build(Architecture(self.layers, shape))
        elif shape != self.input_shape[1:]:
            raise BackpropError(f"the model is already built, for inputs of {self.input_shape}")

    def _build(self, architecture: Architecture, dtype: Any = np.float64) -> None:
        self._use(Network(architecture, dtype).initialize(np.random.default_rng(self._weights_seed)))

    def _use(self, network: Network) -> None:
        self._network, self._other_precision, self._trainer = network, None, None

    @property
    def network(self) -> Network:
        """The engine's network, which holds the weights."""
        if self._network is None:
            if not self.layers or self.layers[0].input_shape is None:
                raise BackpropError("the model has no weights yet; give its first layer input_dim, or fit it")
            self._build(Architecture(self.layers, self.layers[0].input_shape))
        assert self._network is not None
        return self._network

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return (None, *self.network.architecture.shapes[0])

    @property
    def output_shape(self) -> tuple[int | None, ...]:
        return (None, *self.network.architecture.shapes[-1])

    def count_params(self) -> int:
        return self.network.architecture.parameters.count + self.network.architecture.state.count

    def summary(self) -> None:
        """Print each layer's output shape and number of parameters."""
        print(summarize(self.network.architecture, self.name or "sequential"))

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
        get_metrics(metrics or [], chosen[1])
        self.optimizer, self.loss = chosen
        self.metrics, self._trainer = list(metrics or []), None

    def objective(self) -> Objective:
        """The loss and metrics that `compile` chose, joined to the layers."""
        if self.loss is None:
            raise BackpropError("the model has no loss yet; call compile(optimizer, loss) first")
        return Objective(self.network.architecture, self.loss, self.metrics)

    def inputs(self, x: ArrayLike, name: str = "x") -> Array:
        """x as the network takes it. The first data settles the input shape if no layer has."""
        x = self.data_info.inputs(x, name)
        if self._network is None and self.layers and self.layers[0].input_shape is None:
            self.build((None, *(x.shape[1:] or (1,))))
        return x

    def _checked(self, x: ArrayLike, y: ArrayLike, weight: ArrayLike | None) -> tuple[Objective, Examples]:
        before = self._network
        try:
            x = self.inputs(x)
            objective = self.objective()
            return objective, objective.examples(x, y, weight)
        except BackpropError:
            self._network = before  # data that is refused must not settle the input shape
            raise

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Sequence[Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: tuple[Any, ...] | None = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> History:
        """Train, in x's precision. `verbose`: 0 is silent, 1 a bar and a few lines, 2 a line an epoch."""
        callbacks = [*as_callbacks(callbacks or []), *display(verbose, epochs, ProgressBar)]
        objective, data = self._checked(x, y, sample_weight)
        if validation_data is not None and validation_split:
            raise BackpropError("give validation_data or validation_split, not both")
        validation = None if validation_data is None else self._validation(objective, validation_data)
        if validation_split:
            classes = data.classes() if isinstance(self.loss, Crossentropy) else None
            same_each_fit = np.random.default_rng(self._split_seed)
            data, validation = map(
                data.take, split_rows(len(data.x), validation_split, same_each_fit, classes)
            )
        if class_weight is not None:
            data = data.with_class_weights(class_weight, max(objective.width, 2))

        if self.network.dtype != float_type(data.x):
            self._use(self._in_precision_of(data.x))
        if self._trainer is None or self._trainer.optimizer is not self.optimizer:
            self._trainer = Trainer(self.network, objective, get_optimizer(self.optimizer or "rmsprop"))
        self._trainer.objective = objective
        return self._trainer.fit(
            data,
            32 if batch_size is None else batch_size,
            epochs,
            self._rng or generator(None),
            shuffle=shuffle,
            validation=validation,
            callbacks=callbacks,
            model=self,
        )

    def _validation(self, objective: Objective, given: Any) -> Examples:
        if not isinstance(given, (tuple, list)) or len(given) not in (2, 3):
            raise BackpropError("validation_data must be (x, y) or (x, y, sample_weight)")
        x, y, weight = given[0], given[1], given[2] if len(given) == 3 else None
        names = "the validation x", "the validation y"
        return objective.examples(self.inputs(x, names[0]), y, weight, names)

    def _in_precision_of(self, x: Array) -> Network:
        if self.network.dtype == float_type(x):
            return self.network
        if self._other_precision is None:
            self._other_precision = Network(self.network.architecture, float_type(x))
        return self._other_precision.copy_from(self.network)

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
        objective, data = self._checked(x, y, sample_weight)
        logs = objective.evaluate(self._in_precision_of(data.x), data, batch_size)
        if verbose:
            print(describe(logs))
        return logs if return_dict else list(logs.values()) if self.metrics else logs["loss"]

    def predict(self, x: ArrayLike, batch_size: int | None = None, verbose: int | str = "auto") -> Array:
        """The outputs, a row for each row of x. It is quick enough to print nothing at any `verbose`."""
        x = self.inputs(x)
        return self._in_precision_of(x).predict(x, batch_size)

    __call__ = predict

    def get_weights(self) -> list[Array]:
        """Copies of each layer's tensors in turn. Dense kernels are (inputs, units)."""
        return [tensor.copy() for tensor in self.network.weights()]

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        """The reverse of `get_weights`. Nothing changes unless every shape fits."""
        tensors = self.network.weights()
        arrays = [as_numbers(f"weights[{i}]", array) for i, array in enumerate(weights)]
        given, needed = [a.shape for a in arrays], [t.shape for t in tensors]
        if given != needed:
            raise BackpropError(f"the weights have shapes {given}, but the model needs {needed}")
        for i, array in enumerate(arrays):
            require_finite(f"weights[{i}]", array)
        for tensor, array in zip(tensors, arrays):
            tensor[...] = array

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a `.npz` or `.h5` file."""
        write_model(
            path, SavedModel(self.network, self.data_info, self.loss, self.optimizer, self.metrics, self.name)
        )


def load_model(path: str | os.PathLike[str], custom_objects: Mapping[str, Any] | None = None) -> Sequential:
    """Read a model file. `custom_objects` gives your own classes and functions by name."""
    saved = read_model(path, custom_objects)
    model = Sequential(name=saved.name)
    model.layers, model.data_info = tuple(saved.network.architecture.layers), saved.data_info
    model._use(saved.network)
    model.optimizer, model.loss, model.metrics = saved.optimizer, saved.loss, list(saved.metrics)
    return model

"""A network joined to its loss and metrics: what training makes smaller, and how it is scored."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine import losses
from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Logs, as_rows, blocks, require_finite
from backprop.engine.configurable import is_ours, snake_case
from backprop.engine.layers.activations import Sigmoid, Softmax
from backprop.engine.layers.reshaping import Reshape
from backprop.engine.metrics import Metric, NamedMetric, accuracy, get_metrics
from backprop.engine.network import Network
from backprop.engine.training_data import Examples
from backprop.errors import BackpropError

OUT_OF_REACH = 0.01  # the share of the targets' variance that may lie beyond the last activation: mere noise


class Objective:
    """`depth` steps of the network come before the loss, which may apply the last step itself.

    The loss sees an image-shaped output as one flat row of `width` numbers.
    If the targets have been scaled, set `unscale` to take them and the outputs back for the metrics.
    """

    def __init__(self, architecture: Architecture, loss: losses.Loss, metrics: Sequence[Metric] = ()) -> None:
        self.unscale: Callable[[Array], Array] | None = None
        self.loss = loss
        self.metrics = metrics
        self.input_shape, self.output_shape = architecture.shapes[0], architecture.shapes[-1]
        self.width = math.prod(self.output_shape)
        self.by_pixel = len(self.output_shape) > 1
        if self.by_pixel and isinstance(loss, losses.CategoricalCrossentropy):
            raise BackpropError(
                f"{type(loss).__name__} needs one output for each class, not {self.output_shape}; "
                "put Flatten() before the last Dense"
            )
        steps = list(architecture.steps)
        while steps and isinstance(steps[-1], Reshape):  # it changes no number
            steps.pop()
        self.last = last = steps[-1] if steps else None
        if loss.includes is not None and not isinstance(last, loss.includes):
            raise BackpropError(
                f"{type(loss).__name__} needs the last activation to be {loss.includes.__name__.lower()}; "
                "change it, or give the loss from_logits=True"
            )
        if isinstance(loss, losses.Crossentropy):
            if loss.from_logits and isinstance(last, (Softmax, Sigmoid)):
                raise BackpropError(f"from_logits=True, but the network ends in {snake_case(type(last))}")
            loss.activation().output_shape((self.width,))
        self.depth = len(architecture.steps) if loss.includes is None else len(steps) - 1

    def examples(
        self, x: ArrayLike, y: ArrayLike, weight: ArrayLike | None = None, names: Sequence[str] = ("x", "y")
    ) -> Examples:
        """Check data against the network and the loss. `names` are what errors call x and y."""
        x = as_rows(names[0], x, self.input_shape)
        if not len(x):
            raise BackpropError(f"{names[0]} has no rows")
        if self.by_pixel:
            y = as_rows(names[1], y, self.output_shape).reshape(-1, self.width)
        y = self.loss.check(y, self.width, names[1])
        if len(x) != len(y):
            raise BackpropError(f"{names[0]} has {len(x)} rows but {names[1]} has {len(y)}")
        require_finite(names[0], x)
        if weight is not None:
            weight = as_rows("sample_weight", weight, (1,))[:, 0]
            require_finite("sample_weight", weight)
            if len(weight) != len(x) or (weight < 0).any():
                raise BackpropError(f"sample_weight needs a number of 0 or more for each of {len(x)} rows")
        return Examples(x, y, weight)

    def require_reachable(self, y: Array) -> None:
        """Refuse regression targets that the last activation cannot give, such as 100 after a tanh."""
        bounds = getattr(self.last, "bounds", None)
        if bounds is None or not is_ours(type(self.loss)) or isinstance(self.loss, losses.Crossentropy):
            return
        low, high = bounds
        if y.min() < low or y.max() > high:
            y = y.astype(np.float64)
            if np.mean((y - np.clip(y, low, high)) ** 2) > OUT_OF_REACH * y.var(axis=0).mean():
                raise BackpropError(
                    f"y runs from {y.min():.4g} to {y.max():.4g}, but the last activation, "
                    f"{type(self.last).__name__.lower()}, gives only {low:.4g} to {high:.4g}; "
                    "leave the last layer without an activation, or scale y"
                )

    def targets(self, data: Examples, rows: Array | slice, dtype: np.dtype[Any]) -> Array:
        y = data.y[rows] if isinstance(rows, slice) else data.y.take(rows, axis=0)
        return self.loss.encode(y, self.width).astype(dtype, copy=False)

    def evaluate(self, network: Network, data: Examples, batch_size: int | None = None) -> Logs:
        """The loss and the metrics over all of `data`."""
        tally = Tally(self, data)
        with np.errstate(all="ignore"):
            for rows, outputs in network.infer(data.x, self.depth, batch_size):
                flat = outputs.reshape(*network.stack, -1, self.width)
                tally.add(rows, flat, self.targets(data, rows, network.dtype))
        tally.sums["loss"] += network.penalty() * tally.rows
        return tally.means()

    def score(self, predictions: Array, data: Examples, penalty: float = 0.0) -> Logs:
        """The same figures, for predictions that have been made already."""
        tally, outputs = Tally(self, data), self.loss.outputs_for(predictions.reshape(-1, self.width))
        targets = self.targets(data, slice(None), outputs.dtype)
        tally.add(slice(None), outputs, targets, penalty * len(outputs))
        return tally.means()

    def loss_of_zero_outputs(self, data: Examples) -> float:
        """What a network that knows nothing scores: log(classes), or the targets' mean square."""
        tally = Tally(self, data)
        for rows in blocks(data.y, 4096):
            targets = self.targets(data, rows, np.dtype(np.float64))
            tally.add(rows, np.zeros((len(targets), self.width)), targets)
        return float(tally.means()["loss"])


class Tally:
    """Running sums of the loss and the metrics, in which every row counts once."""

    def __init__(self, objective: Objective, data: Examples) -> None:
        self.loss = objective.loss
        self.unscale = objective.unscale
        y = self.unscale(data.y) if self.unscale else data.y
        self.scores = get_metrics(objective.metrics, y, objective.by_pixel)
        self.weight = data.weight
        self.sums: dict[str, Any] = dict.fromkeys(["loss", *self.scores], 0.0)
        self.rows = 0

    def add(self, rows: Array | slice, outputs: Array, targets: Array, penalty: float = 0.0) -> None:
        """`outputs` (..., n, width) are what the loss takes, for these rows. `penalty` is their total."""
        self.sums["loss"] += penalty
        self.rows += len(targets)
        values = self.loss.value(outputs, targets)
        self._count("loss", values if self.weight is None else values * self.weight[rows], outputs)
        if self.unscale:
            outputs, targets = self.unscale(outputs), self.unscale(targets)
        for name, score in self.scores.items():
            predictions = outputs
            by_order = score is accuracy and outputs.shape[-1] > 1  # which the activation would not change
            if isinstance(self.loss, losses.Crossentropy) and not by_order:
                predictions = self.loss.probabilities(outputs)
            if isinstance(score, NamedMetric):
                self.sums[name] += score.totals(targets, predictions)
            else:
                self._count(name, score(targets, predictions), outputs)

    def _count(self, name: str, values: Array, outputs: Array) -> None:
        if np.shape(values) != outputs.shape[:-1]:
            raise BackpropError(f"{name} must give one number for each row, not shape {np.shape(values)}")
        self.sums[name] += np.add.reduce(values, axis=-1, dtype=np.float64)

    def means(self) -> Logs:
        means = {name: total / self.rows for name, total in self.sums.items()}
        for name, score in self.scores.items():
            if isinstance(score, NamedMetric):
                means[name] = score.result(means[name])
        return {name: mean.tolist() for name, mean in means.items()}

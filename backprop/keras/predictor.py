"""The part of `Sequential` that predicts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, Shape, as_rows, float_type
from backprop.engine.layers.handle import NO_FUNCTIONAL_API, Handle, Tensor, as_tensor
from backprop.engine.network import Network
from backprop.errors import BackpropError
from backprop.keras.layer_stack import LayerStack, last_with_weights


class Predictor(LayerStack):
    _average_mirrored: bool | None = None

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

    def predict(self, x: ArrayLike, batch_size: int | None = None, verbose: int | str = "auto") -> Array:
        """The outputs: a row for each row of x, or a vector for a vector. It prints nothing."""
        rows, which = self._rows(x)
        outputs: Array = self.data_info.outputs(self._outputs(rows, batch_size))[which]
        return outputs

    def predict_on_batch(self, x: ArrayLike) -> Array:
        return self.predict(x)

    def __call__(self, x: ArrayLike, training: bool = False) -> Tensor:
        if isinstance(x, Handle):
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
            raise BackpropError(
                "average_mirrored needs a model that takes images and gives a flat row for each"
            )
        return tuple(found[0])

"""What a user can ask of a layer that is in a model: its name, its weights, and its output for some input.

Training needs none of this.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, ExtendedArray, Shape, as_numbers, float_type, require_finite
from backprop.errors import BackpropError

NO_FUNCTIONAL_API = "Keras' functional API is not supported; list the layers in Sequential([...])"


class Tensor(ExtendedArray):
    """An ordinary array that also answers `.numpy()`, which Keras scripts call on a tensor."""

    def numpy(self) -> Any:
        return np.asarray(self)[()]


def as_tensor(values: ArrayLike) -> Tensor:
    return np.array(values).view(Tensor)


def assign(tensors: Sequence[Array], weights: Sequence[ArrayLike], owner: str) -> None:
    """Copy `weights` into `tensors`. Nothing changes unless every shape fits."""
    arrays = [as_numbers(f"weights[{i}]", array) for i, array in enumerate(weights)]
    given, needed = [a.shape for a in arrays], [t.shape for t in tensors]
    if given != needed:
        raise BackpropError(f"the weights have shapes {given}, but {owner} needs {needed}")
    for i, array in enumerate(arrays):
        require_finite(f"weights[{i}]", array)
    for tensor, array in zip(tensors, arrays, strict=True):
        tensor[...] = array


class _Symbolic:
    """Keras' `layer.input` or `layer.output`. Unlike a property, it lets a user's layer set that name."""

    def __get__(self, *_: Any) -> Any:
        raise AttributeError(f"{NO_FUNCTIONAL_API}; for a layer's outputs, call model.hidden_values(x)")


class Handle:
    """The part of `Layer` that faces the user."""

    given_name: str | None = None
    automatic_name: str | None = None  # such as "dense_1", from the first model that it joined
    built_for: Shape | None = None  # the shape of its input in that model
    data_info: Any = None  # how a model that starts with it prepares its inputs
    target_info: Any = None  # what the outputs of a model that ends with it stand for
    home: Any = None  # the Workspace that has its weights now: in the model that last changed them
    input = output = _Symbolic()

    def parts(self) -> list[Any]:
        raise NotImplementedError

    @property
    def name(self) -> str | None:
        return self.given_name or self.automatic_name

    @name.setter
    def name(self, name: str | None) -> None:
        self.given_name = name

    def _tensors(self) -> list[Array]:
        return [tensor for step in self.parts() if step.home for tensor in step.weights(step.home)]

    def get_weights(self) -> list[Array]:
        """Copies of its tensors. There are none until a model has built it."""
        return [tensor.copy() for tensor in self._tensors()]

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        assign(self._tensors(), weights, self.name or type(self).__name__)

    def count_params(self) -> int:
        return sum(tensor.size for tensor in self._tensors())

    def _weight(self, index: int) -> Tensor:
        """A read-only copy, since writing to it would change nothing."""
        if not self._tensors():
            raise AttributeError(f"this {type(self).__name__} has no weights yet")
        tensor = as_tensor(self._tensors()[index])
        tensor.flags.writeable = False
        return tensor

    def __call__(self, x: ArrayLike) -> Tensor:
        """Its output for a batch, as in `predict`."""
        if isinstance(x, Handle):
            raise BackpropError(NO_FUNCTIONAL_API)
        x = as_numbers("x", x)
        y = np.atleast_2d(x).astype(float_type(x))
        for step in self.parts():
            work, shape = step.workspace_copy(y.dtype), y.shape[1:]
            needed = [tuple(s) for s in (*step.parameter_shapes(shape), *step.state_shapes(shape))]
            if needed != [array.shape for array in (*work.params, *work.state)]:
                raise BackpropError(
                    f"this {type(step).__name__} has no weights for x of shape {x.shape}; "
                    "put it in a Sequential, and call that"
                )
            work.allocate(y.shape, (len(y), *step.output_shape(shape)), y.dtype)
            y = step.forward(y, work)
        return as_tensor(y if x.ndim > 1 else y[0] if x.ndim else y[0, 0])

"""What every layer agrees to.

A layer computes with the arrays that it is handed. Its parameters and buffers arrive in a `Workspace`,
so the same code runs on a network's flat vector, in a lens, and on symbols.
Arrays are (batch, features) or (batch, height, width, channels); `dx` is short for dLoss/dx.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from backprop.engine.arrays import (
    Array,
    Shape,
    Tensor,
    as_numbers,
    as_shape,
    as_tensor,
    buffer,
    float_type,
    require_finite,
)
from backprop.engine.configurable import Configurable, snake_case
from backprop.engine.tuning.products import choose_product
from backprop.errors import BackpropError

NO_FUNCTIONAL_API = "Keras' functional API is not supported; list the layers in Sequential([...])"


class Workspace:
    """The arrays that one layer works on.

    Until `allocate` is called the buffers are None, so each NumPy call makes a new array.
    """

    rng: np.random.Generator

    def __init__(
        self, params: Sequence[Array] = (), grads: Sequence[Array] = (), state: Sequence[Array] = ()
    ) -> None:
        self.params = params  # trained
        self.grads = grads  # one for each parameter; `backward` overwrites them
        self.state = state  # saved but not trained
        self.training = False
        self.needs_dx = True  # the first layer may skip its input gradient
        self.y: Any = None  # where `forward` may put its result
        self.dx: Any = None  # where `backward` may put its result
        self.scratch: Any = None  # the layer's own, such as what `forward` keeps for `backward`
        self.zeros: Any = 0  # shaped like y, as NumPy compares two arrays faster than array and number
        self.ones: Any = None  # (1, batch): a product with it sums over the batch
        self.matmul: Callable[..., Array] = np.matmul

    def allocate(self, x_shape: Shape, y_shape: Shape, dtype: DTypeLike, stack: Shape = ()) -> None:
        """Make the buffers for batches of these shapes. `stack` is (K,) for K models at once."""
        self.y = buffer(stack + y_shape, dtype)
        self.dx = buffer(stack + x_shape, dtype)
        # For images, one example's zeros serve the whole batch as quickly, and save much memory.
        self.zeros = buffer(y_shape[1:] if len(y_shape) > 2 else stack + y_shape, dtype)
        self.ones = np.ones((1, x_shape[0]), dtype)
        self.matmul = choose_product(x_shape[0], x_shape[-1], y_shape[-1], bool(stack))


class Symbolic:
    """Keras' `layer.input` or `layer.output`. Unlike a property, it lets a user's layer set that name."""

    def __get__(self, *_: Any) -> Any:
        raise AttributeError(f"{NO_FUNCTIONAL_API}; for a layer's outputs, call model.hidden_values(x)")


class HasWeights:
    """What a user can ask of a layer or of a whole model, as in Keras. Training needs none of it."""

    given_name: str | None = None
    automatic_name = ""  # such as "dense_1", from the first model that it joined
    input = output = Symbolic()

    def parts(self) -> list[Layer]:
        raise NotImplementedError

    @property
    def name(self) -> str:
        return self.given_name or self.automatic_name or snake_case(type(self))

    @name.setter
    def name(self, name: str | None) -> None:
        self.given_name = name

    def _tensors(self) -> list[Array]:
        return [tensor for step in self.parts() if step.home for tensor in step.weights(step.home)]

    def get_weights(self) -> list[Array]:
        """Copies of its tensors, once it is built. Dense kernels are (inputs, units)."""
        return [tensor.copy() for tensor in self._tensors()]

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        """Nothing changes unless every shape fits."""
        arrays = [as_numbers(f"weights[{i}]", array) for i, array in enumerate(weights)]
        given, needed = [a.shape for a in arrays], [t.shape for t in self._tensors()]
        if given != needed:
            raise BackpropError(f"the weights have shapes {given}, but {self.name} needs {needed}")
        for i, array in enumerate(arrays):
            require_finite(f"weights[{i}]", array)
        for tensor, array in zip(self._tensors(), arrays, strict=True):
            tensor[...] = array

    def count_params(self) -> int:
        return sum(tensor.size for tensor in self._tensors())


class Layer(Configurable, HasWeights):
    """One step of a network. Write `forward` and `backward`; the rest have defaults.

    Shapes here leave out the batch axis.
    """

    input_shape: Shape | None = None
    trainable = True  # set it to False, and training leaves this layer's parameters alone
    keeps_values = False  # whether, outside training, it hands on the numbers that it is given
    stackable = False  # whether it copes with a leading axis of K models
    uses_threads = False  # whether it shares its work between threads itself, and so wants BLAS on one

    def __init__(
        self, *, input_shape: Sequence[int] | None = None, name: str | None = None, trainable: bool = True
    ) -> None:
        if input_shape is not None:
            self.input_shape = as_shape("input_shape", input_shape)
        self.given_name = name
        self.trainable = trainable

    def parts(self) -> list[Layer]:
        """The steps that this layer stands for: `Dense(3, "relu")` is two."""
        return [self]

    def output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def parameter_shapes(self, input_shape: Shape) -> list[Shape]:
        return []

    def state_shapes(self, input_shape: Shape) -> list[Shape]:
        return []

    def regularizers(self) -> Sequence[Any]:
        """For each parameter, None or a penalty on it: an object with `value(w)` and `gradient(w)`."""
        return ()

    def initialize(self, work: Workspace, rng: np.random.Generator) -> None:
        """Fill in `work.params` and `work.state`, which start as zeros."""

    def weights(self, work: Workspace) -> list[Array]:
        """Views of the parameters and state, laid out as Keras has them."""
        return [*work.params, *work.state]

    def forward(self, x: Array, work: Workspace) -> Array:
        """Return y, leaving x alone."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward(x, work) method")

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        """Overwrite `work.grads` and return dx, leaving x, y and dy alone."""
        raise NotImplementedError(f"{type(self).__name__} needs a backward(x, y, dy, work) method")

    # What its model leaves in it.

    built_for: Shape | None = None  # the shape of its input in that model
    data_info: Any = None  # how a model that starts with it prepares its inputs
    target_info: Any = None  # what the outputs of a model that ends with it stand for
    held_out: tuple[int, float] | None = None  # once trained: the seed and share of the rows it never saw
    home: Any = None  # the Workspace that has its weights now: in the model that last changed them

    def _weight(self, index: int) -> Tensor:
        if not self._tensors():
            raise AttributeError(f"this {type(self).__name__} has no weights yet")
        return as_tensor(self._tensors()[index], writeable=False)

    def __call__(self, x: ArrayLike) -> Tensor:
        """Its output for a batch, as in `predict`."""
        if hasattr(x, "parts"):
            raise BackpropError(NO_FUNCTIONAL_API)
        x = as_numbers("x", x)
        y = np.atleast_2d(x).astype(float_type(x))
        for step in self.parts():
            home, shape = step.home or Workspace(), y.shape[1:]
            work = Workspace(*([w.astype(y.dtype) for w in part] for part in (home.params, (), home.state)))
            needed = [tuple(s) for s in (*step.parameter_shapes(shape), *step.state_shapes(shape))]
            if needed != [array.shape for array in (*work.params, *work.state)]:
                raise BackpropError(f"{step.name} has no weights for x of {x.shape}; put it in a Sequential")
            work.allocate(y.shape, (len(y), *step.output_shape(shape)), y.dtype)
            y = step.forward(y, work)
        return as_tensor(y if x.ndim > 1 else y[0] if x.ndim else y[0, 0])

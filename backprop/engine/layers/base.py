"""What every layer agrees to.

A layer computes with the arrays that it is handed. Its parameters and buffers arrive in a `Workspace`,
so the same code runs on a network's flat vector, in a lens, and on symbols.
Arrays are (batch, features) or (batch, height, width, channels); `dx` is short for dLoss/dx.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from backprop.engine.arrays import Array, Shape, as_shape, buffer
from backprop.engine.configurable import Configurable
from backprop.engine.layers.handle import Handle
from backprop.engine.tuning.products import choose_product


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


class Layer(Configurable, Handle):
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
        self.name = name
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

    def workspace_copy(self, dtype: DTypeLike) -> Workspace:
        """A workspace with the weights that it has in its model, if any."""
        home = self.home or Workspace()
        return Workspace([w.astype(dtype) for w in home.params], (), [w.astype(dtype) for w in home.state])

    def forward(self, x: Array, work: Workspace) -> Array:
        """Return y, leaving x alone."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward(x, work) method")

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        """Overwrite `work.grads` and return dx, leaving x, y and dy alone."""
        raise NotImplementedError(f"{type(self).__name__} needs a backward(x, y, dy, work) method")

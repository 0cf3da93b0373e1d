"""An architecture with numbers, and the buffers to run it on batches."""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Shape, as_rows, buffer, require_finite
from backprop.engine.chain import Chain
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.layers.reshaping import Flatten
from backprop.engine.tuning.chunks import for_each
from backprop.engine.tuning.relu_after_pooling import with_late_relus
from backprop.engine.tuning.threads import blas_threads_for, one_blas_thread
from backprop.errors import BackpropError, whole_number

KEPT_BYTES = 2**26  # of one pass's outputs


class Network:
    """An architecture with numbers: `theta` (trained), its `gradient`, and `state` (not trained).

    With `stack=(K,)` these hold K models, which all see the same inputs.
    """

    def __init__(self, architecture: Architecture, dtype: DTypeLike = np.float64, stack: Shape = ()) -> None:
        if stack and not all(step.stackable for step in architecture.steps):
            raise BackpropError("only dense layers, activations and Rescaling can train as a stack")
        self.architecture = architecture
        self.dtype = np.dtype(dtype)
        self.stack = stack
        self.theta = buffer((*stack, architecture.parameters.size), dtype)
        self.gradient = buffer(self.theta.shape, dtype)
        self.state = buffer((*stack, architecture.state.size), dtype)
        # Idle passes, by thread, size and depth. One is taken out while in use, so it is never shared.
        self._idle: dict[tuple[int, int, int | None], Pass] = {}

    def __getstate__(self) -> dict[str, Any]:
        # A copied view would no longer look into the copied vector.
        return {**{name: v for name, v in vars(self).items() if name != "penalties"}, "_idle": {}}

    def workspaces(self) -> list[Workspace]:
        """For each step, views of its parameters, their gradients and its state."""
        views, state = self.architecture.parameters.views, self.architecture.state.views(self.state)
        return list(map(Workspace, views(self.theta), views(self.gradient), state))

    @functools.cached_property
    def penalties(self) -> list[tuple[Any, Array, Array]]:
        """(regularizer, tensor, the tensor's gradient) for each parameter that has a penalty."""
        triples: list[tuple[Any, Array, Array]] = []
        for step, work in zip(self.architecture.steps, self.workspaces(), strict=True):
            triples += zip(step.regularizers(), work.params, work.grads, strict=False)
        return [triple for triple in triples if triple[0] is not None]

    def penalty(self) -> float:
        """What the regularizers add to the loss."""
        return float(sum(regularizer.value(weights) for regularizer, weights, _ in self.penalties))

    def threads(self, rows: int) -> contextlib.AbstractContextManager[None]:
        """A block in which BLAS has the threads that suit batches of `rows`."""
        if self.architecture.uses_threads:
            return one_blas_thread()
        return blas_threads_for(self.architecture.largest_product, rows)

    def is_worth_keeping(self, rows: int) -> bool:
        """Whether a `Pass` of `rows` is small enough to keep between uses. A large one is soon made again."""
        return rows * sum(map(math.prod, self.architecture.shapes)) * self.dtype.itemsize < KEPT_BYTES

    def initialize(self, rng: np.random.Generator) -> Network:
        """Draw starting weights; every model of a stack gets the same ones."""
        if self.stack:
            return self.copy_from(Network(self.architecture, self.dtype).initialize(rng))
        for step, work in zip(self.architecture.steps, self.workspaces(), strict=True):
            step.initialize(work, rng)
        return self

    def copy_from(self, other: Network) -> Network:
        """Take the numbers of a network of the same architecture, in this one's dtype."""
        self.theta[...] = other.theta
        self.state[...] = other.state
        return self

    def weights(self) -> list[Array]:
        """Views of every parameter and state tensor, in Keras' order and layout."""
        pairs = zip(self.architecture.steps, self.workspaces(), strict=True)
        return [tensor for step, work in pairs for tensor in step.weights(work)]

    def infer(
        self, x: Array, depth: int | None = None, rows: int | None = None, part: slice = slice(None)
    ) -> Iterator[tuple[slice, Array]]:
        """Yield (which rows, their output after `depth` steps) in pieces; each overwrites the last."""
        rows = self.architecture.inference_rows if rows is None else whole_number("batch_size", rows)
        for start in range(len(x))[part][::rows]:
            piece = x[start : start + rows]
            key = threading.get_ident(), len(piece), depth
            run = self._idle.pop(key, None) or Pass(self, len(piece), depth)
            # Some BLAS builds raise false floating-point warnings.
            with self.threads(len(piece)), np.errstate(all="ignore"):
                require_finite("x", piece, start)
                outputs = run.forward(piece.astype(self.dtype, copy=False))
            yield slice(start, start + rows), outputs
            if len(self._idle) > (0 if self.architecture.uses_threads else 16):  # those passes are large
                self._idle.clear()
            self._idle[key] = run

    def predict(self, x: ArrayLike, rows: int | None = None, depth: int | None = None) -> Array:
        """Each row's output after `depth` steps, or all. Working memory does not grow with the rows."""
        x = as_rows("x", x, self.architecture.shapes[0])
        shape = self.architecture.shapes[-1 if depth is None else depth]
        result = np.empty((*self.stack, len(x), *shape), self.dtype)
        by_row = result.swapaxes(0, len(self.stack))

        def fill(part: slice) -> None:
            for which, outputs in self.infer(x, depth, rows, part):
                by_row[which] = outputs.swapaxes(0, len(self.stack))

        # Dense layers and activations keep nothing between calls, so threads can each take some rows.
        size = 2 * self.architecture.inference_rows
        is_dense = all(step.stackable for step in self.architecture.steps)
        parts = [slice(start, start + size) for start in range(0, len(x), size)]
        for_each(fill, parts if is_dense and rows is None and len(parts) > 2 else [slice(None)])
        return result


class Pass(Chain):
    """The first `depth` steps of a network, with buffers for batches of `rows`. Given `rng`, it trains.

    With `flat`, an image-shaped output comes as flat rows, as a loss takes it.
    """

    def __init__(
        self,
        network: Network,
        rows: int,
        depth: int | None = None,
        rng: np.random.Generator | None = None,
        needs_dx: bool = False,
        flat: bool = False,
    ) -> None:
        architecture, shapes = network.architecture, network.architecture.shapes
        self.works = network.workspaces()[:depth]
        steps: list[tuple[Layer, Workspace]] = []
        stack: Shape = ()  # before the first parameter, all the models of a stack compute the same thing
        layers = with_late_relus(architecture.steps[:depth], shapes)
        for step, work, into, out_of in zip(layers, self.works, shapes, shapes[1:], strict=False):
            stack = network.stack if work.params else stack
            work.allocate((rows, *into), (rows, *out_of), network.dtype, stack)
            if rng is not None:
                work.training, work.rng = True, rng
            steps.append((step, work))
        if flat and len(shapes[len(steps)]) > 1:
            steps.append((Flatten(), Workspace()))
        super().__init__(steps, needs_dx)

"""Shares an activation between threads, as the image layers on either side of it share their work."""

from backprop.engine.arrays import Array
from backprop.engine.layers.activations import ELEMENTWISE
from backprop.engine.layers.base import Layer, Workspace
from backprop.engine.tuning.chunks import cut, for_each


def in_chunks(layer: Layer, work: Workspace) -> Layer:
    """What to run in place of `layer`, once `work` is allocated. A user's own code stays on their thread."""
    chunks = cut(len(work.y), work.y.nbytes)
    return _InChunks(layer, chunks) if len(chunks) > 1 and type(layer) in ELEMENTWISE.values() else layer


class _InChunks(Layer):
    def __init__(self, layer: Layer, chunks: list[slice]) -> None:
        self.layer, self.chunks = layer, chunks

    def forward(self, x: Array, work: Workspace) -> Array:
        for_each(lambda chunk: self.layer.forward(x[chunk], _part(work, chunk)), self.chunks)
        return work.y

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        for_each(
            lambda chunk: self.layer.backward(x[chunk], y[chunk], dy[chunk], _part(work, chunk)), self.chunks
        )
        return work.dx


def _part(work: Workspace, chunk: slice) -> Workspace:
    part = Workspace()
    part.y, part.dx = work.y[chunk], work.dx[chunk]
    part.zeros = work.zeros if work.y.ndim > 2 else work.zeros[chunk]
    return part

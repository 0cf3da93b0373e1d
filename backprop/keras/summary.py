"""The table that `Sequential.summary` prints."""

import math
from collections.abc import Sequence

from backprop.engine.architecture import Architecture
from backprop.engine.layers.handle import Handle
from backprop.io.text import aligned


def summarize(name: str, layers: Sequence[Handle], architecture: Architecture) -> str:
    """Each layer's output shape and number of parameters, then the totals."""
    rows = [("Layer (type)", "Output Shape", "Param #")]
    for layer, depth in zip(layers, architecture.depths, strict=True):
        shape = (None, *architecture.shapes[depth])
        rows.append((f"{layer.name} ({type(layer).__name__})", str(shape), f"{layer.count_params():,}"))
    header, *lines = aligned(rows, "<<>")
    total, frozen = sum(layer.count_params() for layer in layers), architecture.frozen()
    tensors = enumerate(architecture.parameters.tensors)
    trained = sum(math.prod(shape) for index, (_, shape) in tensors if index not in frozen)
    totals = {"Total": total, "Trainable": trained, "Non-trainable": total - trained}
    rule = "-" * len(header)
    footer = [f"{kind} params: {count:,}" for kind, count in totals.items()]
    return "\n".join([f'Model: "{name}"', header, rule, *lines, rule, *footer])

"""The table that `Sequential.summary` prints."""

from __future__ import annotations

from backprop.engine.architecture import Architecture
from backprop.io.text import aligned


def summarize(architecture: Architecture, name: str) -> str:
    """Each layer's output shape and number of parameters, then the totals."""
    shape, rows = architecture.shapes[0], [("Layer (type)", "Output Shape", "Param #")]
    for layer in architecture.layers:
        alone = Architecture([layer], shape)
        shape, kind = alone.shapes[-1], type(layer).__name__
        count = alone.parameters.count + alone.state.count
        rows.append((f"{layer.name} ({kind})" if layer.name else kind, str((None, *shape)), f"{count:,}"))
    header, *lines = aligned(rows, "<<>")
    trained, kept = architecture.parameters.count, architecture.state.count
    totals = {"Total": trained + kept, "Trainable": trained, "Non-trainable": kept}
    rule = "-" * len(header)
    footer = [f"{kind} params: {count:,}" for kind, count in totals.items()]
    return "\n".join([f'Model: "{name}"', header, rule, *lines, rule, *footer])

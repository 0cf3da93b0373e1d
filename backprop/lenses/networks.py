"""Dense networks, composed from the primitives."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from backprop.errors import BackpropError, look_up, whole_number
from backprop.lenses import primitives
from backprop.lenses.losses import mean_squared_error, sigmoid_cross_entropy, softmax_cross_entropy
from backprop.lenses.primitives import identity
from backprop.lenses.smooth import Para

_LOSSES = {"identity": mean_squared_error, "softmax": softmax_cross_entropy, "sigmoid": sigmoid_cross_entropy}


def logits_morphism(input_dim: int, hidden_dims: Sequence[int], output_dim: int) -> Para:
    """Affine maps with a ReLU between each two."""
    if np.ndim(np.array(hidden_dims, object)) != 1:
        raise BackpropError(
            f"hidden_dims must be a list of sizes, such as [20, 20] or [], not {hidden_dims!r}"
        )
    network: Para = identity(whole_number("input_dim", input_dim))
    for size in hidden_dims:
        units = whole_number("each of hidden_dims", size)
        network = network >> primitives.affine(network.target, units) >> primitives.relu(units)
    return network >> primitives.affine(network.target, whole_number("output_dim", output_dim))


def prediction_morphism(input_dim: int, hidden_dims: Sequence[int], output_dim: int, activation: str) -> Para:
    """f(θ, x): the network's output. `activation` is "identity", "softmax" or "sigmoid"."""
    look_up("activation", activation, _LOSSES)
    return logits_morphism(input_dim, hidden_dims, output_dim) >> primitives.activation(
        output_dim, activation
    )


def loss_morphism(input_dim: int, hidden_dims: Sequence[int], output_dim: int, activation: str) -> Para:
    """f(θ, example): the loss on one example, x and then y. The output's `activation` picks the loss."""
    loss = look_up("activation", activation, _LOSSES)
    return logits_morphism(input_dim, hidden_dims, output_dim) @ identity(output_dim) >> loss(output_dim)

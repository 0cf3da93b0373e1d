"""Dense networks, composed from the primitives."""

from collections.abc import Sequence

import numpy as np

from backprop.errors import BackpropError, look_up, whole_number
from backprop.lenses import primitives
from backprop.lenses.combinators import LastFirst
from backprop.lenses.losses import mean_squared_error, sigmoid_cross_entropy, softmax_cross_entropy
from backprop.lenses.primitives import identity
from backprop.lenses.smooth import Para, from_layer

_LOSSES = {"identity": mean_squared_error, "softmax": softmax_cross_entropy, "sigmoid": sigmoid_cross_entropy}
_GAP_NAMES = {"IdFunc": "identity", "Softmax": "softmax", "Sigmoid": "sigmoid"}
_OUR_NAMES = {**{name: name for name in _LOSSES}, **_GAP_NAMES}


def logits_morphism(
    input_dim: int, hidden_dims: Sequence[int], output_dim: int, *, variant: str = "default"
) -> Para:
    """Affine maps with a ReLU between each two.

    θ runs from the first layer to the last; with `variant="cap"`, from the last to the first, as in GAP.
    """
    last_first = look_up("variant", variant, {"default": False, "cap": True})
    if np.ndim(np.array(hidden_dims, object)) != 1:
        raise BackpropError(f"hidden_dims must be a list of sizes, such as [20, 20], not {hidden_dims!r}")
    network: Para = identity(whole_number("input_dim", input_dim))
    for size in hidden_dims:
        units = whole_number("each of hidden_dims", size)
        network = network >> primitives.affine(network.target, units) >> primitives.relu(units)
    network >>= primitives.affine(network.target, whole_number("output_dim", output_dim))
    return from_layer(LastFirst(network), network.source, depth=1) if last_first else network


def prediction_morphism(
    input_dim: int, hidden_dims: Sequence[int], output_dim: int, activation: str, *, variant: str = "default"
) -> Para:
    """f(θ, x): the network's output. `activation` is "identity", "softmax" or "sigmoid"."""
    name = look_up("activation", activation, _OUR_NAMES)
    logits = logits_morphism(input_dim, hidden_dims, output_dim, variant=variant)
    return logits >> primitives.activation(output_dim, name)


def loss_morphism(
    input_dim: int, hidden_dims: Sequence[int], output_dim: int, activation: str, *, variant: str = "default"
) -> Para:
    """f(θ, example): the loss on one example, x and then y. The output's `activation` picks the loss."""
    loss = _LOSSES[look_up("activation", activation, _OUR_NAMES)]
    logits = logits_morphism(input_dim, hidden_dims, output_dim, variant=variant)
    return logits @ identity(output_dim) >> loss(output_dim)

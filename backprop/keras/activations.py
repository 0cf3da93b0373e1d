"""`keras.activations`: give one to a layer, or call it on an array."""

from backprop.engine.layers.activations import get_activation
from backprop.keras.lookup import NamedFunction


def _function(name: str) -> NamedFunction:
    return NamedFunction(name, get_activation(name))


elu = _function("elu")
leaky_relu = _function("leaky_relu")
linear = _function("linear")
relu = _function("relu")
selu = _function("selu")
sigmoid = _function("sigmoid")
silu = swish = _function("swish")
softmax = _function("softmax")
softplus = _function("softplus")
tanh = _function("tanh")

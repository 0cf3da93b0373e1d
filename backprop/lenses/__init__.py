"""Learning as composition, after "Deep Learning with Parametric Lenses".

A network is a parametrised map, backpropagation turns it into a lens, an optimiser is a lens on the
parameters, and an epoch is their composite. All of it runs on the engine's layers, losses and updates.
"""

from backprop.lenses.formulas import Formulas
from backprop.lenses.learning import fit, one_batch_update, one_epoch_update
from backprop.lenses.lens import Lens, identity_lens, make_lens, reverse_derivative
from backprop.lenses.losses import (
    mean_absolute_error,
    mean_squared_error,
    sigmoid_cross_entropy,
    softmax_cross_entropy,
)
from backprop.lenses.maps import Map
from backprop.lenses.networks import logits_morphism, loss_morphism, prediction_morphism
from backprop.lenses.optimizers import adagrad, adam, gradient_descent, momentum
from backprop.lenses.primitives import (
    activation,
    add,
    affine,
    copy,
    cos,
    exp,
    identity,
    log,
    mean,
    multiply,
    parametrised,
    power,
    product,
    relu,
    scale,
    select,
    sigmoid,
    sin,
    smooth_map,
    softmax,
    sqrt,
    tanh,
    total,
)
from backprop.lenses.smooth import Para, Smooth, constant

__all__ = [
    "Formulas",
    "Lens",
    "Map",
    "Para",
    "Smooth",
    "activation",
    "adagrad",
    "adam",
    "add",
    "affine",
    "constant",
    "copy",
    "cos",
    "exp",
    "fit",
    "gradient_descent",
    "identity",
    "identity_lens",
    "log",
    "logits_morphism",
    "loss_morphism",
    "make_lens",
    "mean",
    "mean_absolute_error",
    "mean_squared_error",
    "momentum",
    "multiply",
    "one_batch_update",
    "one_epoch_update",
    "parametrised",
    "power",
    "prediction_morphism",
    "product",
    "relu",
    "reverse_derivative",
    "scale",
    "select",
    "sigmoid",
    "sigmoid_cross_entropy",
    "sin",
    "smooth_map",
    "softmax",
    "softmax_cross_entropy",
    "sqrt",
    "tanh",
    "total",
]

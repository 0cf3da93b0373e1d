"""The optimisers that `compile` and `--optimizer` take by name."""

from backprop.engine.muon import Muon
from backprop.engine.optimizers import SGD, Adagrad, Adam, AdamW, Optimizer, RMSprop
from backprop.errors import look_up

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "sgd": SGD,
    "rmsprop": RMSprop,
    "adam": Adam,
    "adamw": AdamW,
    "adagrad": Adagrad,
    "muon": Muon,
}


def get_optimizer(optimizer: str | Optimizer) -> Optimizer:
    if isinstance(optimizer, Optimizer):
        return optimizer
    return look_up("optimizer", str(optimizer).lower(), OPTIMIZERS)()

"""The classes that `backprop` offers by their bare names, as in `from backprop import Dense`."""

from backprop.engine.health import DeadReLUWarning, TrainingWarning
from backprop.engine.initializers import RandomNormal, RandomUniform
from backprop.engine.layers.activations import Elementwise
from backprop.engine.regularizers import L1, L1L2, L2
from backprop.engine.schedules import CosineDecay, OneCycle, StepDecay
from backprop.keras import callbacks, layers, losses, optimizers
from backprop.keras.callbacks import *  # noqa: F403
from backprop.keras.checkpoint import Checkpoint
from backprop.keras.layers import *  # noqa: F403
from backprop.keras.losses import *  # noqa: F403
from backprop.keras.optimizers import *  # noqa: F403
from backprop.keras.sequential import Sequential

__all__ = [
    "L1",
    "L1L2",
    "L2",
    "Checkpoint",
    "CosineDecay",
    "DeadReLUWarning",
    "Elementwise",
    "OneCycle",
    "RandomNormal",
    "RandomUniform",
    "Sequential",
    "StepDecay",
    "TrainingWarning",
]
__all__ += callbacks.__all__ + layers.__all__ + losses.__all__ + optimizers.__all__

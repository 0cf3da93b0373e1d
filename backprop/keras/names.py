"""The classes that `backprop` offers by their bare names, as in `from backprop import Dense`."""

from backprop.engine.callbacks import Callback, EarlyStopping, History
from backprop.engine.health import DeadReLUWarning
from backprop.engine.initializers import RandomUniform
from backprop.engine.layers.activations import Activation, Elementwise, LeakyReLU
from backprop.engine.layers.augmentation import RandomFlip, RandomShift
from backprop.engine.layers.base import Layer
from backprop.engine.layers.convolution import Conv2D
from backprop.engine.layers.dense import Dense
from backprop.engine.layers.dropout import Dropout
from backprop.engine.layers.normalization import BatchNormalization
from backprop.engine.layers.pooling import GlobalAveragePooling2D, MaxPooling2D
from backprop.engine.layers.reshaping import Flatten, Input, Rescaling, Reshape
from backprop.engine.losses import (
    BinaryCrossentropy,
    CategoricalCrossentropy,
    Loss,
    MeanAbsoluteError,
    MeanSquaredError,
    SparseCategoricalCrossentropy,
)
from backprop.engine.optimizers import SGD, Adam, AdamW, Optimizer, RMSprop
from backprop.engine.schedules import CosineDecay, OneCycle, StepDecay
from backprop.keras.sequential import Sequential

__all__ = [
    "SGD",
    "Activation",
    "Adam",
    "AdamW",
    "BatchNormalization",
    "BinaryCrossentropy",
    "Callback",
    "CategoricalCrossentropy",
    "Conv2D",
    "CosineDecay",
    "DeadReLUWarning",
    "Dense",
    "Dropout",
    "EarlyStopping",
    "Elementwise",
    "Flatten",
    "GlobalAveragePooling2D",
    "History",
    "Input",
    "Layer",
    "LeakyReLU",
    "Loss",
    "MaxPooling2D",
    "MeanAbsoluteError",
    "MeanSquaredError",
    "OneCycle",
    "Optimizer",
    "RMSprop",
    "RandomFlip",
    "RandomShift",
    "RandomUniform",
    "Rescaling",
    "Reshape",
    "Sequential",
    "SparseCategoricalCrossentropy",
    "StepDecay",
]

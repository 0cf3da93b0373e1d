"""Backpropagation in plain NumPy: a coursework class, a Keras-like `Sequential`, and lenses."""

import importlib
from typing import Any

from backprop.checking import gradient_check
from backprop.coursework import BackPropagation
from backprop.engine.activations import Activation, Elementwise, LeakyReLU
from backprop.engine.augmentation import RandomFlip, RandomShift
from backprop.engine.callbacks import Callback, EarlyStopping, History
from backprop.engine.convolution import Conv2D
from backprop.engine.health import DeadReLUWarning
from backprop.engine.initializers import RandomUniform
from backprop.engine.layers import Dense, Flatten, Input, Rescaling, Reshape
from backprop.engine.losses import (
    BinaryCrossentropy,
    CategoricalCrossentropy,
    Loss,
    MeanAbsoluteError,
    MeanSquaredError,
    SparseCategoricalCrossentropy,
)
from backprop.engine.optimizers import SGD, Adam, AdamW, Optimizer, RMSprop
from backprop.engine.pooling import GlobalAveragePooling2D, MaxPooling2D
from backprop.engine.protocol import Layer
from backprop.engine.regularizers import BatchNormalization, Dropout
from backprop.engine.schedules import CosineDecay, OneCycle, StepDecay
from backprop.errors import BackpropError, DivergenceError
from backprop.io.datasets import load_dataset
from backprop.scoring import load_examples
from backprop.sequential import Sequential, load_model

__version__ = "1.0.0"
__all__ = [
    "SGD",
    "Activation",
    "Adam",
    "AdamW",
    "BackPropagation",
    "BackpropError",
    "BatchNormalization",
    "BinaryCrossentropy",
    "Callback",
    "CategoricalCrossentropy",
    "Conv2D",
    "CosineDecay",
    "DeadReLUWarning",
    "Dense",
    "DivergenceError",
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
    "gradient_check",
    "load_dataset",
    "load_examples",
    "load_model",
]


def __getattr__(name: str) -> Any:
    # These load on first use: they are slow to import, or need more than NumPy.
    if name == "sweep":
        from backprop.sweeps import sweep

        return sweep
    if name in ("lenses", "plots"):
        return importlib.import_module(f"backprop.{name}")
    raise AttributeError(f"module 'backprop' has no attribute {name!r}")

"""`keras.layers`."""

from collections.abc import Sequence

from backprop.engine.layers.activations import ELU, Activation, LeakyReLU, ReLU, Softmax
from backprop.engine.layers.augmentation import RandomErasing, RandomFlip, RandomShift
from backprop.engine.layers.base import NO_FUNCTIONAL_API, Layer
from backprop.engine.layers.convolution import Conv2D
from backprop.engine.layers.dense import Dense
from backprop.engine.layers.dropout import Dropout
from backprop.engine.layers.normalization import BatchNormalization, Normalization
from backprop.engine.layers.pooling import (
    AveragePooling2D,
    GlobalAveragePooling2D,
    MaxPooling2D,
    UpSampling2D,
)
from backprop.engine.layers.reshaping import Flatten, Input, Rescaling, Reshape
from backprop.keras.lookup import other_names

__all__ = [
    "ELU",
    "Activation",
    "AveragePooling2D",
    "AvgPool2D",
    "BatchNormalization",
    "Conv2D",
    "Convolution2D",
    "Dense",
    "Dropout",
    "Flatten",
    "GlobalAveragePooling2D",
    "GlobalAvgPool2D",
    "Input",
    "InputLayer",
    "Layer",
    "LeakyReLU",
    "MaxPool2D",
    "MaxPooling2D",
    "Normalization",
    "RandomErasing",
    "RandomFlip",
    "RandomShift",
    "ReLU",
    "Rescaling",
    "Reshape",
    "Softmax",
    "UpSampling2D",
]

Convolution2D, GlobalAvgPool2D, MaxPool2D = Conv2D, GlobalAveragePooling2D, MaxPooling2D
AvgPool2D = AveragePooling2D


def InputLayer(
    shape: Sequence[int] = (), *, input_shape: Sequence[int] = (), name: str | None = None
) -> Input:
    return Input(shape if len(shape) else input_shape, name=name)


__getattr__ = other_names(
    globals(),
    {
        "there are no recurrent layers": "RNN SimpleRNN LSTM GRU Bidirectional TimeDistributed RepeatVector",
        "there are no embeddings": "Embedding TextVectorization StringLookup MultiHeadAttention",
        NO_FUNCTIONAL_API: "Add Average Concatenate Dot Multiply Subtract add concatenate multiply",
        "write a Layer with forward and backward, or Activation(function, derivative)": "Lambda PReLU",
        "the convolution is Conv2D": "Conv1D Conv3D Conv2DTranspose SeparableConv2D MaxPooling1D",
    },
)

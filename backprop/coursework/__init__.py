"""The coursework's fixed names: `BackPropagation`, its activation functions, and the script's `main`."""

from backprop.coursework.functions import relu, relu_d, sigmoid, sigmoid_d
from backprop.coursework.network import BackPropagation

__all__ = ["BackPropagation", "relu", "relu_d", "sigmoid", "sigmoid_d"]

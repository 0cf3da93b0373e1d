"""The coursework's fixed names: `BackPropagation`, its activation functions, and the script's `main`."""

from backprop.graded.functions import relu, relu_d, sigmoid, sigmoid_d
from backprop.graded.network import BackPropagation

__all__ = ["BackPropagation", "relu", "relu_d", "sigmoid", "sigmoid_d"]

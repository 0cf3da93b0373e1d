"""The coursework's graded class. Its maths is all in `backpropagation.py`; the other files serve that one."""

from backprop.graded.backpropagation import BackPropagation, relu, relu_d, sigmoid, sigmoid_d

__all__ = ["BackPropagation", "relu", "relu_d", "sigmoid", "sigmoid_d"]

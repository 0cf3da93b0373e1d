"""Looking inside a model, without changing it."""

from backprop.insight.checking import gradient_check

__all__ = ["gradient_check"]

from backprop.graded.backpropagation import ACTIVATIONS as PAIRS

__all__ = ["PAIRS"]

"""`keras.regularizers`: give one as a layer's `kernel_regularizer` or `bias_regularizer`."""

from backprop.engine.regularizers import L1, L1L2, L2, Regularizer

__all__ = ["L1", "L1L2", "L2", "Regularizer", "l1", "l1_l2", "l2"]

l1, l2, l1_l2 = L1, L2, L1L2

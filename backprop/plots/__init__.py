"""Figures. Each function returns one and opens no window: save it, `show()` it, or let Jupyter display it."""

from matplotlib.figure import Figure

from backprop.plots.classification import confusion_matrix, predictions, training_panel
from backprop.plots.style import save

__all__ = ["Figure", "confusion_matrix", "predictions", "save", "training_panel"]

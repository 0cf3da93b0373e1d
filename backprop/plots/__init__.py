"""Figures. Each function returns one and opens no window: save it, `show()` it, or let Jupyter display it."""

from matplotlib.figure import Figure

from backprop.plots.boundaries import boundary_animation, decision_boundary
from backprop.plots.by_layer import gradient_flow, weights
from backprop.plots.classification import confusion_matrix, training_panel
from backprop.plots.diagram import network
from backprop.plots.landscapes import loss_landscape
from backprop.plots.style import Animation, save
from backprop.plots.verdicts import mistakes, predictions, saliency

__all__ = [
    "Animation",
    "Figure",
    "boundary_animation",
    "confusion_matrix",
    "decision_boundary",
    "gradient_flow",
    "loss_landscape",
    "mistakes",
    "network",
    "predictions",
    "saliency",
    "save",
    "training_panel",
    "weights",
]

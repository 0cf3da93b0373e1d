"""Figures. Each function returns one and opens no window: save it, `show()` it, or let Jupyter display it."""

from matplotlib.figure import Figure as Figure

from backprop.plots.boundaries import boundary_animation as boundary_animation
from backprop.plots.boundaries import decision_boundary as decision_boundary
from backprop.plots.by_layer import gradient_flow as gradient_flow
from backprop.plots.by_layer import weights as weights
from backprop.plots.classification import confusion_matrix as confusion_matrix
from backprop.plots.classification import training_panel as training_panel
from backprop.plots.diagram import network as network
from backprop.plots.landscapes import loss_landscape as loss_landscape
from backprop.plots.style import Animation as Animation
from backprop.plots.style import save as save
from backprop.plots.verdicts import mistakes as mistakes
from backprop.plots.verdicts import predictions as predictions
from backprop.plots.verdicts import saliency as saliency

"""`Sequential`, under Keras' module names: write `backprop.keras` where a script imports `keras`."""

from backprop import __version__ as __version__
from backprop.keras import activations as activations
from backprop.keras import backend as backend
from backprop.keras import callbacks as callbacks
from backprop.keras import datasets as datasets
from backprop.keras import initializers as initializers
from backprop.keras import layers as layers
from backprop.keras import losses as losses
from backprop.keras import metrics as metrics
from backprop.keras import models as models
from backprop.keras import optimizers as optimizers
from backprop.keras import regularizers as regularizers
from backprop.keras import utils as utils
from backprop.keras.layers import Input as Input
from backprop.keras.layers import Layer as Layer
from backprop.keras.models import Model as Model
from backprop.keras.models import Sequential as Sequential

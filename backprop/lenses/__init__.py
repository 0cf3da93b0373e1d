"""Learning as composition, after "Deep Learning with Parametric Lenses".

A network is a parametrised map, backpropagation turns it into a lens, an optimiser is a lens on the
parameters, and an epoch is their composite. All of it runs on the engine's layers, losses and updates.
"""

from backprop.lenses.formulas import Formulas as Formulas
from backprop.lenses.learning import fit as fit
from backprop.lenses.learning import one_batch_update as one_batch_update
from backprop.lenses.learning import one_epoch_update as one_epoch_update
from backprop.lenses.lens import Lens as Lens
from backprop.lenses.lens import identity_lens as identity_lens
from backprop.lenses.lens import make_lens as make_lens
from backprop.lenses.lens import reverse_derivative as reverse_derivative
from backprop.lenses.losses import mean_absolute_error as mean_absolute_error
from backprop.lenses.losses import mean_squared_error as mean_squared_error
from backprop.lenses.losses import sigmoid_cross_entropy as sigmoid_cross_entropy
from backprop.lenses.losses import softmax_cross_entropy as softmax_cross_entropy
from backprop.lenses.maps import Map as Map
from backprop.lenses.networks import logits_morphism as logits_morphism
from backprop.lenses.networks import loss_morphism as loss_morphism
from backprop.lenses.networks import prediction_morphism as prediction_morphism
from backprop.lenses.optimizers import adagrad as adagrad
from backprop.lenses.optimizers import adam as adam
from backprop.lenses.optimizers import gradient_descent as gradient_descent
from backprop.lenses.optimizers import momentum as momentum
from backprop.lenses.primitives import activation as activation
from backprop.lenses.primitives import add as add
from backprop.lenses.primitives import affine as affine
from backprop.lenses.primitives import copy as copy
from backprop.lenses.primitives import cos as cos
from backprop.lenses.primitives import exp as exp
from backprop.lenses.primitives import identity as identity
from backprop.lenses.primitives import log as log
from backprop.lenses.primitives import mean as mean
from backprop.lenses.primitives import multiply as multiply
from backprop.lenses.primitives import parametrised as parametrised
from backprop.lenses.primitives import power as power
from backprop.lenses.primitives import product as product
from backprop.lenses.primitives import relu as relu
from backprop.lenses.primitives import scale as scale
from backprop.lenses.primitives import select as select
from backprop.lenses.primitives import sigmoid as sigmoid
from backprop.lenses.primitives import sin as sin
from backprop.lenses.primitives import smooth_map as smooth_map
from backprop.lenses.primitives import softmax as softmax
from backprop.lenses.primitives import sqrt as sqrt
from backprop.lenses.primitives import tanh as tanh
from backprop.lenses.primitives import total as total
from backprop.lenses.smooth import Para as Para
from backprop.lenses.smooth import Smooth as Smooth
from backprop.lenses.smooth import constant as constant

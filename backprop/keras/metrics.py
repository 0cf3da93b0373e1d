"""`keras.metrics`: objects for `compile(metrics=[...])`. Each scores (targets, predictions), row by row."""

from backprop.engine.metrics import AUC as AUC
from backprop.engine.metrics import BinaryAccuracy as BinaryAccuracy
from backprop.engine.metrics import CategoricalAccuracy as CategoricalAccuracy
from backprop.engine.metrics import MeanAbsoluteError as MeanAbsoluteError
from backprop.engine.metrics import MeanAbsolutePercentageError as MeanAbsolutePercentageError
from backprop.engine.metrics import MeanSquaredError as MeanSquaredError
from backprop.engine.metrics import Precision as Precision
from backprop.engine.metrics import Recall as Recall
from backprop.engine.metrics import RootMeanSquaredError as RootMeanSquaredError
from backprop.engine.metrics import SparseCategoricalAccuracy as SparseCategoricalAccuracy
from backprop.engine.metrics import SparseTopKCategoricalAccuracy as SparseTopKCategoricalAccuracy
from backprop.engine.metrics import TopKCategoricalAccuracy as TopKCategoricalAccuracy
from backprop.keras.losses import mean_absolute_error as mean_absolute_error
from backprop.keras.losses import mean_squared_error as mean_squared_error

binary_accuracy = "binary_accuracy"
categorical_accuracy = "categorical_accuracy"
sparse_categorical_accuracy = "sparse_categorical_accuracy"

"""`keras.utils`."""

import random

import numpy as np
from numpy.typing import ArrayLike

from backprop.engine.arrays import Array, as_numbers
from backprop.engine.losses import one_hot
from backprop.errors import BackpropError, whole_number
from backprop.keras.lookup import other_names

__all__ = ["normalize", "set_random_seed", "to_categorical"]


def set_random_seed(seed: int) -> None:
    """Seed Python's and NumPy's global generators, and so every model that is made from now on."""
    random.seed(whole_number("seed", seed, minimum=0))
    np.random.seed(seed)


def to_categorical(x: ArrayLike, num_classes: int | None = None) -> Array:
    """Class numbers from 0 -> one-hot rows. A column of them counts as a vector."""
    labels = as_numbers("the classes", x)
    shape = labels.shape[:-1] if labels.ndim > 1 and labels.shape[-1] == 1 else labels.shape
    flat = labels.ravel().astype(np.float64)
    if not (np.isfinite(flat).all() and (flat >= 0).all() and (flat % 1 == 0).all()):
        raise BackpropError("to_categorical needs classes that are whole numbers from 0")
    needed = int(flat.max(initial=0)) + 1
    classes = needed if num_classes is None else whole_number("num_classes", num_classes, needed)
    return one_hot(flat.astype(np.intp), classes).astype(np.float64).reshape(*shape, classes)


def normalize(x: ArrayLike, axis: int = -1, order: int = 2) -> Array:
    """x scaled to length 1 along `axis`."""
    x = as_numbers("x", x)
    lengths = np.linalg.norm(x, order, axis, keepdims=True)
    return x / np.where(lengths == 0, 1, lengths)


__getattr__ = other_names(
    globals(),
    {
        "use model.summary(), or backprop.plots.network(model, x, y)": "plot_model",
        "read your data with backprop.load_dataset(path)": "get_file image_dataset_from_directory",
    },
)

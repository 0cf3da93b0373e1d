"""Which pixels made a classifier choose one class over another."""

import numpy as np

from backprop.engine.arrays import Array
from backprop.insight.views import View

_PLACES = 14  # of the patch, along each side of the image
_PATCH = 1 / 6  # of a side


def evidence(view: View, image: Array, cover: Array, chosen: int, rival: int) -> Array:
    """(height, width): how far log(p[chosen] / p[rival]) falls when a patch there is taken from `cover`.

    Both images are (height, width, channels). Each pixel gets the mean over the patches that hide it.
    """

    def log_odds(images: Array) -> Array:
        p = view.by_class(view.outputs(images.reshape(len(images), *view.input_shape)))
        logs: Array = np.log(np.maximum(p, np.finfo(p.dtype).tiny))
        return logs[:, chosen] - logs[:, rival]

    down, across = (_strips(side) for side in image.shape[:2])
    patches = (row[:, None, None] & across[:, None, :, None] for row in down)
    falls = log_odds(image[None]) - np.array([log_odds(np.where(patch, cover, image)) for patch in patches])
    return (down / down.sum(axis=0)).T @ falls @ (across / across.sum(axis=0))


def _strips(side: int) -> Array:
    """(places, side): which pixels along one side the patch hides in each of its places."""
    centres = np.linspace(0, side - 1, min(side, _PLACES))
    return np.abs(np.arange(side) - centres[:, None]) <= max(_PATCH * side / 2, 0.5)

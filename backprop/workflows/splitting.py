"""Which rows of a data set belong together, so that holding some out tests a model as new rows would."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.training_data import copies, places
from backprop.errors import BackpropError, look_up, option
from backprop.io.datasets import Dataset

SPLITS = {"random": False, "blocks": True}
FEWEST_ROWS_TO_SPLIT = 50

_ALIKE = 0.5  # the squared distance between neighbours, as a share of that between any two rows
_MOST_COLUMNS, _MOST_ROWS = 200, 5000  # to look for that in


class Order(NamedTuple):
    """Each row's `place` from 0 to 1: any range of places can be held out."""

    place: Array
    groups: Array  # rows that share a number here share a place
    why: str = ""  # a line to print, if the rows are not simply drawn at random
    in_stretches: bool = False


def order_of(data: Dataset, seed: int, share: float, split: str | None = None) -> Order:
    """For holding out `share` of the rows at a time: at random, in whole groups, or in whole stretches."""
    x, y = np.asarray(data.train_x), np.asarray(data.train_y)
    classes, keys, why = y if data.labels else None, copies(x), ""
    in_blocks = None if split is None else look_up("split", split, SPLITS)
    if data.groups is not None:
        if split is not None:
            raise BackpropError(f"give {option('group')} or {option('split')}, not both")
        keys, why = data.groups, f"each of the {len(np.unique(data.groups)):,} groups is held out whole"
        if not np.ptp(keys):
            raise BackpropError(f"{option('group')} puts every row in one group, so none can be held out")
        if np.unique(np.column_stack([keys, y]), axis=0).shape[0] > len(np.unique(keys)):
            classes = None  # a group of several classes belongs to none of them
    elif in_blocks is not False:
        _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
        rows = np.sort(first)
        by_class = [rows] if classes is None else [rows[y[rows] == label] for label in np.unique(y[rows])]
        is_sorted = classes is None and ((np.diff(y) >= 0).all() or (np.diff(y) <= 0).all())  # as by class
        if in_blocks or (not is_sorted and _neighbours_are_alike(x, by_class)):
            keys = _stretches(x, by_class, share)[first][copy_of]
            why = "whole stretches of rows are held out"
            if not in_blocks:
                why += ", since neighbouring rows are alike, as in a time series or with several rows a"
                why += f" subject; {option('group')} or {option('split', 'random')} overrules that"
    return Order(places(keys, seed, classes), keys, why, bool(why) and data.groups is None)


def _columns(x: Array, rows: Array) -> Array:
    """Some of x's columns, in standard units. Missing values are 0."""
    z = x[rows, :: 1 + x.shape[1] // _MOST_COLUMNS].astype(float)
    with np.errstate(all="ignore"):
        z = np.where(np.isnan(z), np.nansum(z / np.sum(~np.isnan(z), axis=0), axis=0), z)
        z = z - z[:1]  # so that a constant column is exactly 0
        z /= np.abs(z).max(axis=0)
        standard: Array = np.nan_to_num((z - z.mean(axis=0)) / z.std(axis=0), posinf=0, neginf=0)
    return standard


def _unsorted(z: Array) -> Array:
    """Less what follows from a column that the rows are sorted by, as rooms follow from a house's area."""
    steps = np.diff(z, axis=0)
    is_sorted = ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)) & (np.count_nonzero(steps, axis=0) > 10)
    if not is_sorted.any():
        return z
    powers = np.vander(z[:, is_sorted.argmax()], 4)
    rest: Array = z - powers @ np.linalg.lstsq(powers, z)[0]
    return rest


def _neighbours_are_alike(x: Array, by_class: list[Array]) -> bool:
    """Whether most columns change little from a row to the next of its class, sorting aside."""
    parts = [_unsorted(_columns(x, rows[: _MOST_ROWS // len(by_class) + 2])) for rows in by_class]
    steps = np.sum(np.vstack([np.diff(z, axis=0) for z in parts]) ** 2, axis=0)
    spread = np.sum(np.vstack(parts) ** 2, axis=0)
    ratios = np.sort(steps[spread > 1e-9] / (2 * spread[spread > 1e-9]))
    has_enough = sum(map(len, parts)) >= 10 * len(parts) + 20 and len(ratios) > 0
    return has_enough and bool(ratios[len(ratios) // 2] < _ALIKE)


def _stretches(x: Array, by_class: list[Array], share: float) -> Array:
    """A number for each row's stretch. Each ends at the largest jump nearby, so no subject is cut.

    At least two are held out, as one alone would give the score no margin.
    """
    stretch, numbers = np.zeros(len(x), int), itertools.count()
    for rows in by_class:
        count = min(max(math.ceil(2 / share), min(len(rows) // 400, 50)), len(rows))
        reach, cuts = min(len(rows) // count // 4, 200), []
        for end in np.arange(1, count) * len(rows) // count:
            jumps = np.diff(_columns(x, rows[end - reach - 1 : end + reach + 1]), axis=0)
            cuts.append(end - reach + np.sum(jumps**2, axis=1).argmax())
        for part in np.split(rows, cuts):
            stretch[part] = next(numbers)
    return stretch

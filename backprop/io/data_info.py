"""A model's description of its data: the one thing that turns a user's values into a network's inputs."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from backprop.engine.arrays import Array, as_numbers, as_rows, blocks, require_finite
from backprop.errors import BackpropError, listed
from backprop.io import pixels
from backprop.io.datasets import Dataset
from backprop.io.features import (
    Feature,
    Named,
    category_inputs,
    features_of,
    filled,
    input_names,
    names_of,
    unnamed,
    unnamed_features,
)
from backprop.io.scaling import Binning, Scaling, default_bins, measure, quantile_bins
from backprop.io.tables.cells import sentinels

_FAR = 4  # times an image's range, beyond which no noise takes a pixel


@dataclass(frozen=True)
class DataInfo:
    """Measured on the training rows, and saved with the weights. An empty one changes nothing."""

    # A table
    features: tuple[Feature, ...] | None = None
    file_columns: tuple[str, ...] | None = None  # all the training file's, for reading one with no header
    fill: tuple[float, ...] | None = None  # for each of `columns`, what stands in for a missing value
    scaling: Scaling | None = None
    binning: Binning | None = None
    ranges: tuple[tuple[float, ...], ...] | None = None  # the lowest of each of `columns`, then the highest
    decimal: str | None = None  # the mark of a number that reads two ways, such as 1.700
    missing: tuple[str, ...] | None = None  # how a missing value is spelt, if not in the usual ways
    # Images
    image_shape: tuple[int, ...] | None = None
    pixel_range: pixels.Range | None = None  # black and white, which the network takes as 0 and 1
    unit_floats: bool = False  # True if only integers run over that range, and floats from 0 to 1
    bytes_only: bool = False  # True if it may not have learnt images, so that only uint8 values are pixels
    framing: pixels.Framing | None = None  # what to bring pictures to; None if it learnt from such files
    picture_white: int | None = None  # the level of white in a picture of 16 bits
    upright: bool = True  # False if it learnt EMNIST's images on their side, as format 1 did
    # Arrays that the user scaled
    input_range: pixels.Range | None = None  # the lowest and highest value that `fit` was given
    whole_inputs: bool = False  # whether those were all whole numbers, and so not scaled pixels
    # The target
    target: str | None = None
    labels: tuple[str, ...] | None = None  # each class as the file spells it
    class_names: tuple[str, ...] | None = None  # each class for display
    target_scaling: Scaling | None = None  # a number is learnt in standard units, so that one rate suits all
    seen: tuple[int, ...] = ()  # the hashes of a few training rows, to notice a score on those

    @classmethod
    def of(cls, data: Dataset, rows: Array | slice = slice(None), bins: int | None = 0) -> DataInfo:
        """The description of these training rows. `bins` is for each column of numbers; None chooses."""
        x, y = np.asarray(data.train_x), np.asarray(data.train_y)[rows]
        if isinstance(rows, np.ndarray):
            x = x[rows if data.has_pixels else rows[:: 1 + len(rows) // 100_000]]  # enough to measure on
        else:
            x = x[rows]
        copied = "features file_columns decimal missing image_shape picture_white target labels class_names"
        info = cls(**{name: getattr(data, name) for name in copied.split()})
        if data.labels is None:
            info = replace(info, target_scaling=measure(y[:, None])[0])
        if data.has_pixels:
            ends = data.pixel_range or pixels.pixel_range(x)
            framing = None if data.picture_white else pixels.framing(x, data.image_shape)
            are_bytes = ends == pixels.BYTES and x.dtype.kind != "f"
            return replace(info, pixel_range=ends, unit_floats=are_bytes, framing=framing)
        features = info.features or unnamed_features(x.shape[1])
        is_category = category_inputs(features)
        scaling, ranges = measure(x, is_category)
        info = replace(info, fill=scaling.centre, scaling=scaling, ranges=tuple(map(tuple, ranges.tolist())))
        bins = default_bins(len(y), is_category) if bins is None else bins
        sample = info.scaled(x[:: 1 + len(x) // 20_000])
        return replace(info, binning=quantile_bins(sample, is_category, bins))

    def learnt_from(self, x: Any, y: Any, inputs: Array, outputs: int) -> DataInfo:
        """This description once `fit` has had x and y, and made `inputs` of them for a network of `outputs`.

        A model whose data the user prepares notes what it was given, so that files can be read to match.
        """
        if self.fill is not None or self.pixel_range is not None:
            return self
        sample = inputs[:: 1 + len(inputs) // 500]
        features, labels = self.features or features_of(x), names_of(y)
        shape = self.image_shape or pixels.image_shape(inputs.shape[1:])
        return replace(
            self,
            features=features,
            framing=pixels.framing(sample, shape),
            input_range=(float(sample.min()), float(sample.max())),
            whole_inputs=bool((sample == np.round(sample)).all()) if sample.dtype.kind == "f" else True,
            labels=self.labels or (labels if labels and len(labels) == max(outputs, 2) else None),
        )

    def with_target_of(self, other: DataInfo | None) -> DataInfo:
        """This description of the inputs, with `other`'s of the target, or with none."""
        names = "target", "labels", "class_names", "target_scaling"
        target: dict[str, Any] = {name: getattr(other, name, None) for name in names}
        return replace(self, **target)

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The name of each number in a row of a table's values."""
        return input_names(self.features)

    def inputs(self, x: Any, name: str = "x") -> Array:
        """A user's values as the network takes them. A row's depend on that row and the model alone."""
        values = self.values(x, name)
        self.warn_if_far(values, name)
        return self.scaled(values, name)

    def in_blocks(self, x: Any) -> Iterator[Array]:
        """`inputs`, some rows at a time: with its bins, a table is many times its own size."""
        self.warn_if_far(values := self.values(x), "x")
        for rows in blocks(values, 1 << 18) or [slice(0, 0)]:
            require_finite("x", inputs := self.scaled(values[rows]), rows.start)
            yield inputs

    def values(self, x: Any, name: str = "x") -> Array:
        """Any container as an array of numbers. A DataFrame, or one row of it, is matched by name."""
        features = self.features or ()
        is_series = hasattr(x, "infer_objects") and x.ndim == 1
        if features and is_series and (len(features) > 1 or features[0].name in x.index):
            x = x.to_frame().T.infer_objects()
        is_table = hasattr(x, "columns") or names_of(x) not in (None, features)
        if not is_table and any(feature.categories for feature in features) and names_of(x) is None:
            cells = np.atleast_2d(x if isinstance(x, np.ndarray) else np.array(x, object))
            has_words = any(isinstance(cell, str) for cell in cells[:1].flat)
            if cells.shape[1:] == (len(features),) and (has_words or len(features) < len(self.columns or ())):
                x, is_table = cells, True  # a cell for each column, as in the file
        if features and is_table:
            from backprop.io.tables.inputs import values_of

            x = values_of(x, name, features, bool(self.fill), decimal=self.decimal, missing=self.missing)
        values = as_numbers(name, x)
        if self.fill is None:
            return values
        shape = (len(self.fill),)
        values = as_rows(name, values[None] if values.shape == shape else values, shape)
        if self.missing:
            is_gap = np.isin(values, sentinels(self.missing, self.decimal)) & ~category_inputs(features)
            values = np.where(is_gap, np.nan, values)
        return values

    def warn_if_far(self, values: Array, name: str) -> None:
        """Of a table's columns with a value further from the training range than that range is wide."""
        if self.ranges is None or not len(values):
            return
        low, high = np.array(self.ranges) / 4  # in quarters, which cannot overflow
        lowest, highest = np.fmin.reduce(values) / 4, np.fmax.reduce(values) / 4
        is_low, is_high = lowest < 2 * low - high, highest > 2 * high - low
        names, worst = self.columns or list(map(unnamed, range(len(low)))), np.where(is_low, lowest, highest)
        far = [
            f"{names[c]!r} has {4 * worst[c]:.4g}, where training had {4 * low[c]:.4g} to {4 * high[c]:.4g}"
            for c in np.flatnonzero((low < high) & (is_low | is_high))
        ]
        if far:
            warnings.warn(f"{name}: {listed(far, 3)}; do not trust predictions so far outside", stacklevel=2)

    def scaled(self, values: Array, name: str = "x", rows: Array | None = None) -> Array:
        """What `values` gave, or just these `rows` of it, as the network takes it."""
        if self.fill is not None:
            if self.scaling is None:
                return filled(values if rows is None else values[rows], self.fill)
            width = len(self.fill) + len(self.binning.columns if self.binning else ())
            inputs = np.empty((len(values if rows is None else rows), width), np.float32)
            for part in blocks(inputs):
                z = self.scaling.apply(filled(values[part if rows is None else rows[part]], self.fill))
                inputs[part] = z if self.binning is None else self.binning.apply(z)
            return inputs
        values = values if rows is None else values[rows]
        if self.pixel_range is None or (self.bytes_only and values.dtype != np.uint8):
            return values
        are_unit = self.unit_floats and values.dtype.kind in "fb"
        low, high = (0, 1) if are_unit else self.pixel_range
        for value in (values.min(), values.max()) if values.size else ():
            if abs(float(value) - (low + high) / 2) > _FAR * (high - low):
                cure = "give bytes as integers, or divide them by 255" if are_unit else "scale them alike"
                usual = f"this model's {'floats' if are_unit else 'pixels'} run from {low:g} to {high:g}"
                raise BackpropError(f"{name} has {value:g}, but {usual}; {cure}")
        is_unit = (low, high) == (0, 1) and values.dtype.kind == "f"
        return values if is_unit else pixels.to_unit_range(values, (low, high))

    def targets(self, y: Any, name: str = "y") -> Any:
        """A user's targets as the network learns them. Classes are labels, one-hot rows, or a loader's y."""
        if list(getattr(y, "columns", ())) == [self.target]:
            y = y[self.target]
        if self.target_scaling is not None:
            return self.target_scaling.apply(as_rows(name, y, (1,)))
        if self.labels is None or names_of(y) == self.labels:
            return y
        if names_of(y):
            return self.class_numbers(y.labels(), name)
        given, count = np.asarray(y), len(self.labels)
        are_numbers = given.dtype.kind in "buif"
        is_column = self.target is not None and getattr(y, "name", None) == self.target
        count_from_0 = self.labels == tuple(map(str, range(count)))
        if given.shape[1:] not in ((), (1,)) or (are_numbers and count_from_0):
            return y
        could_be_indices = are_numbers and not is_column and np.isin(given, range(count)).all()
        numbers = self.class_numbers(given.ravel(), name, strict=not could_be_indices)
        if could_be_indices and (numbers != given.ravel()).any():
            raise BackpropError(
                f"{name} has plain whole numbers, which could count the classes in any order; the model's are"
                f" {listed(self.labels, 10)}. Give those as text, one-hot rows, or a loader's y as it came"
            )
        return numbers

    def class_numbers(self, labels: Array, name: str, strict: bool = True) -> Array:
        """Each of `labels` as its index among the model's. Unless `strict`, any other is -1."""
        from backprop.io.tables.inputs import text_of
        from backprop.io.tables.kinds import match_labels

        numbers = match_labels(text_of(labels), self.labels or (), name)
        if strict and (numbers < 0).any():
            raise BackpropError(
                f"{name} has the label {str(labels[numbers.argmin()])!r}, which is none of the model's"
                f" classes ({listed(self.labels or (), 10)}); give data of the kind that it learnt"
            )
        return numbers

    def numbered(self, y: Array) -> Array:
        """Targets from one of our readers, whose classes are numbered as the model's are."""
        return Named.of(y, self.labels)

    def outputs(self, predictions: Array) -> Array:
        """The network's outputs in the target's own units."""
        return predictions if self.target_scaling is None else self.target_scaling.undo(predictions)

"""A model's description of its data: the one thing that turns a user's values into a network's inputs."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from backprop.engine.arrays import Array, as_numbers, as_rows
from backprop.errors import BackpropError, listed
from backprop.io import pixels
from backprop.io.datasets import Dataset
from backprop.io.features import Feature, features_of, filled, input_names, names_of, unnamed_features

if TYPE_CHECKING:  # images need neither, so the coursework does not load them
    from backprop.io.binning import Binning
    from backprop.io.scaling import Scaling


@dataclass(frozen=True)
class DataInfo:
    """Measured on the training rows, and saved with the weights. An empty one changes nothing."""

    # A table
    features: tuple[Feature, ...] | None = None
    file_columns: tuple[str, ...] | None = None  # all the training file's, for reading one with no header
    fill: tuple[float, ...] | None = None  # for each of `columns`, what stands in for a missing value
    scaling: Scaling | None = None
    binning: Binning | None = None
    # Images
    image_shape: tuple[int, ...] | None = None
    pixel_range: pixels.Range | None = None  # black and white, which the network takes as 0 and 1
    bytes_only: bool = False  # True if it may not have learnt images, so that only uint8 values are pixels
    framing: pixels.Framing | None = None
    upright: bool = True  # False if it learnt EMNIST's images on their side, as format 1 did
    # Arrays that the user scaled
    input_range: pixels.Range | None = None  # the lowest and highest value that `fit` was given
    # The target
    target: str | None = None
    labels: tuple[str, ...] | None = None  # each class as the file spells it
    class_names: tuple[str, ...] | None = None  # each class for display
    target_scaling: Scaling | None = None  # a number is learnt in standard units, so that one rate suits all

    @classmethod
    def of(cls, data: Dataset, rows: Array | slice = slice(None), bins: int | None = 0) -> DataInfo:
        """The description of these training rows. `bins` is for each column of numbers; None chooses."""
        x, y = np.asarray(data.train_x)[rows], np.asarray(data.train_y)[rows]
        info = cls(
            features=data.features,
            file_columns=data.file_columns,
            image_shape=data.image_shape,
            target=data.target,
            labels=data.labels,
            class_names=data.class_names,
        )
        if data.labels is None:
            from backprop.io.scaling import standardising

            info = replace(info, target_scaling=standardising(y[:, None]))
        if not data.has_pixels:
            return info._with_table_scaling(x, bins)
        black_and_white = data.pixel_range or pixels.pixel_range(x)
        return replace(info, pixel_range=black_and_white, framing=pixels.framing(x, data.image_shape))

    def _with_table_scaling(self, x: Array, bins: int | None) -> DataInfo:
        from backprop.io.binning import default_bins, quantile_bins
        from backprop.io.scaling import filling_and_scaling

        features = self.features or unnamed_features(x.shape[1])
        is_category = np.repeat([f.categories is not None for f in features], [f.width for f in features])
        fill, scaling = filling_and_scaling(x, is_category)
        info = replace(self, fill=fill, scaling=scaling)
        if not (bins := default_bins(len(x), is_category) if bins is None else bins):
            return info
        return replace(
            info, binning=quantile_bins(info.inputs(x[:: 1 + len(x) // 20_000]), is_category, bins)
        )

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
        """A user's values as the network takes them. A DataFrame, or one row of it, is matched by name."""
        if len(self.features or ()) > 1 and hasattr(x, "infer_objects") and x.ndim == 1:
            x = x.to_frame().T.infer_objects()
        if self.features and (hasattr(x, "columns") or names_of(x) not in (None, self.features)):
            from backprop.io.tables.frames import values_of

            x = values_of(x, name, self.features, can_fill=self.fill is not None)
        values = as_numbers(name, x)
        if self.fill is not None:
            shape = (len(self.fill),)
            rows = filled(as_rows(name, values[None] if values.shape == shape else values, shape), self.fill)
            rows = rows if self.scaling is None else self.scaling.apply(rows)
            return rows if self.binning is None else self.binning.apply(rows)
        if self.pixel_range is None or pixels.are_scaled(values, self.pixel_range):
            return values
        return values if self.bytes_only and values.dtype != np.uint8 else self.from_pixels(values)

    def from_pixels(self, x: Array) -> Array:
        """Pixels as a file stores them, brought to float32 in [0, 1]."""
        return pixels.to_unit_range(x, self.pixel_range or pixels.BYTES)

    def targets(self, y: Any, name: str = "y") -> Any:
        """A user's targets as the network learns them.

        Whole numbers are class numbers. Text, a column named as the target and a data set's y are labels.
        """
        if list(getattr(y, "columns", ())) == [self.target]:
            y = y[self.target]
        if self.target_scaling is not None:
            return self.target_scaling.apply(as_rows(name, y, (1,)))
        if self.labels is None or names_of(y) == self.labels:
            return y
        if names_of(y):
            return self.class_numbers(y.labels(), name)
        is_column = self.target is not None and getattr(y, "name", None) == self.target
        is_flat = hasattr(y, "__len__") and getattr(y, "ndim", 1) == 1
        is_text = is_flat and isinstance(next(iter(y), None), str)
        return self.class_numbers(np.asarray(y), name) if is_column or is_text else y

    def class_numbers(self, labels: Array, name: str) -> Array:
        """Each of `labels` as its index among the model's."""
        from backprop.io.tables.frames import text_of
        from backprop.io.tables.kinds import match_labels

        numbers = match_labels(text_of(labels), self.labels or ())
        if (numbers < 0).any():
            raise BackpropError(
                f"{name} has the label {str(labels[numbers.argmin()])!r}, which is none of the model's"
                f" classes ({listed(self.labels or (), 10)}); give data of the kind that it learnt"
            )
        return numbers

    def outputs(self, predictions: Array) -> Array:
        """The network's outputs in the target's own units."""
        return predictions if self.target_scaling is None else self.target_scaling.undo(predictions)

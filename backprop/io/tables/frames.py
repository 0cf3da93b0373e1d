"""Tables that come from Python: DataFrames, and the values of a data set."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.io.features import Feature, Named, first_inputs, is_unnamed, unnamed
from backprop.io.tables import cells
from backprop.io.tables.features import inputs_for_model, lacking
from backprop.io.tables.table import Header, Table, Text


def table_of(frame: Any, source: str) -> Table:
    """A pandas or Polars DataFrame, or the `train_x` of a table's data set."""
    if isinstance(frame, Named):
        return _from_values(np.atleast_2d(np.asarray(frame)), frame.names or (), source)
    labels = list(frame.columns)
    has_names = any(isinstance(label, str) for label in labels)
    header = Header(
        source, tuple(cells.tidy(str(c)) if has_names else unnamed(n) for n, c in enumerate(labels))
    )
    header.find(header.names)  # refuses a name that two columns share
    table = Table(header, np.full(frame.shape, np.nan), {}, _row_numbers)
    for column, label in enumerate(labels):
        values = np.asarray(frame[label])
        if values.dtype.kind in "buif":
            table.numbers[:, column] = values
            table.blame(
                np.flatnonzero(np.isinf(table.numbers[:, column])), column, "is not finite; replace it"
            )
        else:
            table.texts[column] = text_of(values)
    return table


def text_of(values: Array) -> Text:
    """Any values as text. None and NaN are blank."""
    codes: dict[str, int] = {}
    spelt = ("" if value is None else str(value) for value in values.tolist())
    return Text(np.array([codes.setdefault(cell, len(codes)) for cell in spelt], np.int32), list(codes))


def _from_values(x: Array, features: Sequence[Feature], source: str) -> Table:
    starts = first_inputs(features)
    header = Header(source, tuple(feature.name for feature in features))
    table = Table(header, x[:, starts].astype(float), {}, _row_numbers)
    for column, (feature, start) in enumerate(zip(features, starts, strict=True)):
        if feature.categories is not None:
            codes = np.where(np.isnan(x[:, start]), -1, x[:, start : start + feature.width].argmax(axis=1))
            table.texts[column] = Text(codes, list(feature.categories))
    return table


def _row_numbers(rows: list[int]) -> list[str]:
    return [f"row {row}" for row in rows]


def values_of(frame: Any, source: str, features: Sequence[Feature], can_fill: bool) -> Array:
    """A frame's values for a model with these `features`: by name, or in order if either has no names.

    A model that cannot fill in gaps is a plain one, which like Keras' also takes a frame of other names.
    """
    table, names = table_of(frame, source), [feature.name for feature in features]
    found = table.header.find(names)
    columns = [column for column in found if column is not None]
    if len(columns) < len(names):
        nameless = table.header.is_blank or all(map(is_unnamed, names)) or not (can_fill or columns)
        if not nameless or len(table.header.names) != len(names):
            raise lacking(table.header, names, found)
        columns = list(range(len(names)))
    return inputs_for_model(table, columns, features, can_fill, count_gaps=False)

"""Finding a trained model's columns in a file: by name where both have names, otherwise in order."""

import warnings
from dataclasses import replace
from pathlib import Path

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, option
from backprop.io.data_info import DataInfo
from backprop.io.features import is_unnamed, unnamed_features
from backprop.io.options import Reading
from backprop.io.tables import cells, kinds, targets
from backprop.io.tables.inputs import inputs_for_model, lacking
from backprop.io.tables.layout import TARGET_NAMES, Layout, read_layout
from backprop.io.tables.reading import read_table
from backprop.io.tables.table import Header, Text


def read_for_model(
    path: Path, info: DataInfo, width: int, options: Reading, answers: bool
) -> tuple[Array, Array | None, dict[str, Text]]:
    """The inputs in the model's order; with `answers`, the targets; and the text of the columns to `keep`.

    A model that knows no columns takes `width` numbers.
    """
    features = info.features or unnamed_features(width)
    names, options = [feature.name for feature in features], replace(options, missing=info.missing)
    values = [*(info.labels or ()), *(value for feature in features for value in feature.categories or ())]
    expected = [*names, *options.keep, *filter(None, [info.target, options.target])]
    layout = read_layout(path, options, expected, values)
    header, mark = layout.header, info.decimal
    columns, target = _locate(layout, names, header.column(options.target) if options.target else None, info)
    as_text = {column for column, feature in zip(columns, features, strict=True) if feature.categories}
    if not answers:  # there is a prediction for each row, even one with no values
        kept = sorted(header.columns(options.keep))
        table = read_table(layout._replace(blanks=True), columns + kept, as_text | {*kept}, options, mark)
        copied = {header.names[column]: table.texts[column] for column in kept}
        return inputs_for_model(table, columns, features, info.fill is not None), None, copied
    if target is None or target in columns:
        called = f" {info.target!r}" if info.target else ""
        raise BackpropError(f"{path} has no target column{called} to score against; give {option('target')}")

    as_text |= {target} if info.labels else set()
    table = read_table(layout, [*columns, target], as_text, options, mark)
    for note in targets.drop_rows_with_no_target(table, target):
        warnings.warn(f"{path}: {note}", stacklevel=2)
    if info.labels is None:
        targets.read_as_numbers(table, target)
    y = targets.target_values(table, target, info.labels)
    return inputs_for_model(table, columns, features, info.fill is not None), y, {}


def _locate(
    layout: Layout, names: list[str], target: int | None, info: DataInfo
) -> tuple[list[int], int | None]:
    """The columns of the model's inputs and target."""
    header: Header | None = layout.header
    if layout.header.is_blank or all(map(is_unnamed, names)):
        header = _training_header(layout, names, target, info)
    if header is not None:
        found = header.find(names)
        columns = [column for column in found if column is not None]
        if len(columns) == len(names):
            others = [column for column in range(len(header.names)) if column not in columns]
            named = header.find([info.target] if info.target else TARGET_NAMES)
            lone = others if len(others) == 1 and not info.target else []
            return columns, next((column for column in (target, *named, *lone) if column is not None), None)
        if columns or not info.image_shape:
            raise lacking(header, names, found)
    return _locate_in_order(layout, len(names), target, info)


def _training_header(layout: Layout, names: list[str], target: int | None, info: DataInfo) -> Header | None:
    """The names of the training file, if it had unused columns and this one is laid out like it."""
    whole, count = info.file_columns or (), len(layout.header.names)
    if len(whole) <= len(names) + 1 or count in (len(names), len(names) + (target is not None)):
        return None
    if count == len(whole):
        return Header(layout.header.source, whole)
    may_be_inputs_and_target = count == len(names) + 1 and (not info.labels or _holding_labels(layout, info))
    if count == len(whole) - 1 and not may_be_inputs_and_target:
        return Header(layout.header.source, tuple(name for name in whole if name != info.target))
    raise BackpropError(
        f"{layout.header.source} has {count} columns, and no names to say which they are; give all"
        f" {len(whole)} of the training file's, or just the {len(names)} that the model takes"
    )


def _locate_in_order(
    layout: Layout, count: int, target: int | None, info: DataInfo
) -> tuple[list[int], int | None]:
    header = layout.header
    columns = list(range(len(header.names)))
    if len(columns) > count and kinds.named_as_id(header.names, 0):
        del columns[0]
    if target is None:
        target = next((column for column in header.find(TARGET_NAMES) if column is not None), None)
    if target is None and len(columns) == count + 1:
        target = _guess_target(layout, columns, info)
    columns = [column for column in columns if column != target]
    if len(columns) != count:
        raise BackpropError(
            f"{header.source} has {len(columns)} input columns but the model takes {count};"
            " give it just the columns that the model was trained on"
        )
    return columns, target


def _guess_target(layout: Layout, columns: list[int], info: DataInfo) -> int:
    """Which column is the target, when there is one too many and no name says."""
    if info.image_shape or info.target is None:
        return targets.default_target(layout)
    if not is_unnamed(info.target) and len(fitting := _holding_labels(layout, info)) == 1:
        return fitting[0]
    if info.file_columns and len(info.file_columns) == len(columns):
        return columns[info.file_columns.index(info.target)]
    raise BackpropError(
        f"{layout.header.source} has no header to say which of its {len(columns)} columns is"
        f" {info.target!r}; add the header that the training file had"
    )


def _holding_labels(layout: Layout, info: DataInfo) -> list[int]:
    """The columns that start with nothing but the model's classes."""
    keys = set(map(cells.label_key, info.labels or ()))
    columns = range(len(layout.header.names))
    return [c for c in columns if all(cells.label_key(cell) in keys for cell in layout.first_cells(c))]

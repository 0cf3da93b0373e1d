"""Finding a trained model's columns in a table: by name where both have names, otherwise in order."""

from __future__ import annotations

from pathlib import Path

from backprop.engine.arrays import Array
from backprop.errors import BackpropError, listed
from backprop.io.data_info import DataInfo
from backprop.io.tables import cells, features, targets
from backprop.io.tables.columns import read_table
from backprop.io.tables.layout import TARGET_NAMES, Layout, is_unnamed, read_layout, unnamed


def read_for_model(
    path: Path, expected: DataInfo, inputs: int, named: str | None, answers: bool
) -> tuple[Array, Array | None]:
    """The inputs in the model's order and, with `answers`, the targets, from the column `named` if given."""
    sources = dict(expected.features or [(unnamed(n), None) for n in range(inputs)])
    layout = read_layout(path, [*sources, *filter(None, [expected.target, named])])
    columns, target = _locate(
        layout, list(sources), None if named is None else layout.column(named), expected
    )
    categories = {column: values for column, values in zip(columns, sources.values()) if values}
    numbers, texts = sorted({*columns}.difference(categories)), [*categories]
    if answers:
        if target is None or target in columns:
            called = f" {expected.target!r}" if expected.target else ""
            raise BackpropError(
                f"{path} has no target column{called} to score against; name it with --target"
            )
        (numbers if expected.labels is None else texts).append(target)
    table = read_table(layout, numbers, texts)
    x = features.input_matrix(layout, table, columns, categories)
    if not answers or target is None:
        return x, None
    if expected.labels is None:
        return x, table.values[:, target]
    return x, targets.known_labels(layout, table, target, expected.labels)


def _locate(
    layout: Layout, names: list[str], target: int | None, expected: DataInfo
) -> tuple[list[int], int | None]:
    """The columns of the model's inputs and target: by name if both sides have names, else in order."""
    found = layout.find(names)
    columns = [column for column in found if column is not None]
    if target is None and expected.target:
        (target,) = layout.find([expected.target])
    # A table with no header has positions for names, which hold only while its target is still there.
    positional = all(map(is_unnamed, names))
    width, given = len(expected.file_columns or ()), len(layout.names)
    if positional and width > len(names) + 1 and given not in (width, len(names)):
        raise BackpropError(
            f"{layout.path} has {given} columns, and no names to say which they are; give all {width} of"
            f" the training file's, or just the {len(names)} that the model takes"
        )
    has_target = expected.columns and target is not None and target not in columns
    if len(columns) == len(names) and ((has_target and given > len(names)) or not positional):
        return columns, target
    if layout.has_header and not positional and (columns or not expected.image_shape):
        missing = [cells.shown(name) for name, column in zip(names, found) if column is None]
        raise BackpropError(
            f"{layout.path} lacks {len(missing)} of the model's columns: {listed(missing, 5)};"
            " add or rename them"
        )
    return _locate_in_order(layout, len(names), target, expected)


def _locate_in_order(
    layout: Layout, count: int, target: int | None, expected: DataInfo
) -> tuple[list[int], int | None]:
    columns = list(range(len(layout.names)))
    if len(columns) > count and features.named_as_id(layout, 0):
        del columns[0]
    if target is None and layout.has_header:
        target = next((column for column in layout.find(TARGET_NAMES) if column is not None), None)
    if target is None and len(columns) == count + 1:
        target = _guess_target(layout, columns, expected)
    if len(columns) == count and not layout.has_header:
        target = None
    columns = [column for column in columns if column != target]
    if len(columns) != count:
        raise BackpropError(
            f"{layout.path} has {len(columns)} input columns but the model takes {count};"
            " give it just the columns that the model was trained on"
        )
    return columns, target


def _guess_target(layout: Layout, columns: list[int], expected: DataInfo) -> int:
    """Which column is the target, when there is one too many and no name says."""
    if expected.target and is_unnamed(expected.target):
        return columns[min(int(expected.target.split()[1]), len(columns)) - 1]
    if expected.image_shape or not expected.columns:
        return targets.default_target(layout)
    labels = expected.labels or ()
    fitting = [c for c in columns if targets.match_labels(layout.first_cells(c), labels).min() >= 0]
    if len(fitting) != 1:
        raise BackpropError(
            f"{layout.path} has no header to say which of its {len(columns)} columns is {expected.target!r};"
            " add the header that the training file had"
        )
    return fitting[0]

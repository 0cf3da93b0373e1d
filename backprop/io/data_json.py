"""A model's description of its data as JSON, and back."""

import math
from dataclasses import asdict, astuple
from typing import Any

import numpy as np

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import as_shape
from backprop.engine.layers.reshaping import Rescaling
from backprop.errors import BackpropError
from backprop.io.data_info import DataInfo
from backprop.io.features import Feature, unnamed
from backprop.io.idx_folders import FASHION_NAMES
from backprop.io.pixels import BYTES, Framing
from backprop.io.scaling import Binning, Scaling


def data_to_json(info: DataInfo, architecture: Architecture) -> dict[str, Any]:
    try:
        _check(info, architecture)
    except BackpropError as error:  # such a file could not be loaded, and would replace one that can
        raise BackpropError(f"the model cannot be saved, as {error}; correct its data_info") from None
    return asdict(info)


def data_from_json(fields: dict[str, Any], format_version: int, architecture: Architecture) -> DataInfo:
    """The description in a model file, checked against its network."""
    fields = _tuples(_from_format_1(fields, architecture) if format_version == 1 else fields)
    if fields.get("features") is not None:
        fields["features"] = tuple(Feature(*feature) for feature in fields["features"])
    if fields.get("framing") is not None:
        fields["framing"] = Framing(*fields["framing"])
    for name, kind in (("scaling", Scaling), ("binning", Binning), ("target_scaling", Scaling)):
        if fields.get(name) is not None:
            fields[name] = kind(**fields[name])
    if format_version < 3:
        fields["unit_floats"] = fields.get("pixel_range") == BYTES
    info = DataInfo(**fields)
    _check(info, architecture)
    return info


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tuples(item) for name, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, (list, tuple)) else value


def _from_format_1(old: dict[str, Any], architecture: Architecture) -> dict[str, Any]:
    """Format 1 named each input, as in `skin = red`, and left a table's scaling to the network's layers."""
    fields = {key: old.get(key) for key in ("target", "labels", "class_names", "image_shape", "pixel_range")}
    if old.get("columns"):
        categories: dict[str, list[str]] = {}
        for column in old["columns"]:
            name, equals, category = column.partition(" = ")
            categories.setdefault(name, []).extend([category] if equals else [])
        fields["features"] = [(name, values or None) for name, values in categories.items()]
        positions = [unnamed(n) for n in range(min(old.get("table_width") or 0, 100_000))]
        if {*categories} <= {*positions}:
            fields["file_columns"] = positions
    first = architecture.steps[0]
    if old.get("columns") and not old.get("pixel_range") and isinstance(first, Rescaling):
        scale, offset = np.broadcast_arrays(first.scale, first.offset, old["columns"])[:2]
        fields["fill"] = (-offset / np.where(scale == 0, 1, scale)).tolist()  # the means
    if tuple(old.get("image_shape") or ()) == (28, 28):  # MNIST and its relatives are light on black
        fields["framing"] = 0.0, 1.0 if tuple(old.get("class_names") or ()) == FASHION_NAMES else None
    from_arrays = not any(old.get(name) for name in ("columns", "labels", "target", "image_shape"))
    return {**fields, "upright": False, "bytes_only": from_arrays and old.get("pixel_range") is not None}


def _check(info: DataInfo, architecture: Architecture) -> None:
    inputs, outputs = math.prod(architecture.shapes[0]), architecture.shapes[-1][-1]
    if (ramps := info.binning) is not None:
        inputs -= len(ramps.columns)
        edges = ramps.starts, ramps.stops
        is_sound = _are_numbers(edges, (2, len(ramps.columns))) and np.less(*edges).all()
        if not (is_sound and all(isinstance(c, int) and 0 <= c < inputs for c in ramps.columns)):
            raise BackpropError("its bins do not fit its architecture")
    classes, words = max(outputs, 2), (info.target or "", *(info.file_columns or ()), *(info.missing or ()))
    for names, count in ((info.columns, inputs), (info.labels, classes), (info.class_names, classes)):
        if names is not None and not (len(names) == count and all(isinstance(n, str) for n in names + words)):
            raise BackpropError("its column or class names do not fit its architecture")
    for what, values, shape in (
        ("scaling", info.scaling and astuple(info.scaling), (2, inputs)),
        ("target's scaling", info.target_scaling and astuple(info.target_scaling), (2, outputs)),
        ("filling of gaps", info.fill, (inputs,)),
        ("range of each column", info.ranges, (2, inputs)),
        ("range of inputs", info.input_range, (2,)),
    ):
        if values is not None and not _are_numbers(values, shape):
            raise BackpropError(f"its {what} does not fit its architecture")
    if info.framing is not None and not all(0 <= share <= 1 for share in filter(None, info.framing)):
        raise BackpropError("its description of the training images is damaged")
    as_shape("image_shape", info.image_shape or (1,))
    if (ends := info.pixel_range) is not None and not (_are_numbers(ends, (2,)) and ends[0] < ends[1]):
        raise BackpropError("its pixel range is not (low, high)")


def _are_numbers(values: Any, shape: tuple[int, ...]) -> bool:
    return np.shape(values) == shape and bool(np.isfinite(values).all())

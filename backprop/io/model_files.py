"""Model files: a JSON manifest and one array for each tensor. Nothing is ever pickled."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Shape, as_shape, require_finite
from backprop.engine.layers.base import Layer
from backprop.engine.losses import Loss
from backprop.engine.metrics import Metric, get_metrics
from backprop.engine.network import Network
from backprop.engine.optimizers import Optimizer
from backprop.errors import BackpropError, look_up
from backprop.io.archives import Archive, open_archive, write_archive
from backprop.io.configs import decode, encode
from backprop.io.data_info import DataInfo

FORMAT_VERSION = 1
MAX_MANIFEST_BYTES = 32 * 2**20


class SavedModel(NamedTuple):
    network: Network
    data_info: DataInfo
    loss: Loss | None = None
    optimizer: Optimizer | None = None
    metrics: Sequence[Metric] = ()
    name: str | None = None


def write_model(path: str | os.PathLike[str], model: SavedModel) -> None:
    """Write `.npz` or `.h5`, whole or not at all."""
    architecture = model.network.architecture
    manifest = {
        "format_version": FORMAT_VERSION,
        "name": model.name,
        "dtype": model.network.dtype.name,
        "input_shape": architecture.shapes[0],
        "layers": encode(architecture.layers),
        "loss": encode(model.loss),
        "optimizer": encode(model.optimizer),
        "metrics": encode(model.metrics),
        "data": encode(asdict(model.data_info)),
    }
    arrays = {f"weight_{i}": np.ascontiguousarray(t) for i, t in enumerate(model.network.weights())}
    for name, array in arrays.items():
        require_finite(name, array)  # such a file could not be loaded, and would replace one that can
    write_archive(Path(path), {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays})


def read_model(path: str | os.PathLike[str], custom_objects: Mapping[str, Any] | None = None) -> SavedModel:
    """Read a model file. Every array's size is checked against the architecture before it is read."""
    with open_archive(Path(path)) as archive:
        shape, dtype = _header(archive, "manifest")
        if dtype != np.uint8 or len(shape) != 1 or shape[0] > MAX_MANIFEST_BYTES:
            raise BackpropError(f"its manifest is not text of at most {MAX_MANIFEST_BYTES >> 20} MB")
        manifest = json.loads(archive.read("manifest").tobytes())
        if manifest["format_version"] != FORMAT_VERSION:
            raise BackpropError(
                f"it has format {manifest['format_version']!r} and this release reads {FORMAT_VERSION}; "
                "install a newer backprop-softmax"
            )
        known = custom_objects or {}
        layers = decode(manifest["layers"], known)
        if not all(isinstance(layer, Layer) for layer in layers):
            raise BackpropError("its architecture holds something that is not a layer")
        architecture = Architecture(layers, as_shape("input_shape", manifest["input_shape"]))
        precision = look_up("dtype", manifest["dtype"], {"float32": np.float32, "float64": np.float64})
        weights = [_weight(archive, index, shape) for index, shape in enumerate(architecture.weight_shapes())]
        network = Network(architecture, precision)
        for tensor, values in zip(network.weights(), weights):
            tensor[...] = values
        loss, optimizer, metrics = (decode(manifest[key], known) for key in ("loss", "optimizer", "metrics"))
        if not (isinstance(loss, (Loss, type(None))) and isinstance(optimizer, (Optimizer, type(None)))):
            raise BackpropError("its loss or optimiser is something else")
        get_metrics(metrics, loss)
        return SavedModel(
            network, _data_info(manifest["data"], architecture), loss, optimizer, metrics, manifest["name"]
        )


def _header(archive: Archive, name: str) -> tuple[Shape, np.dtype[Any]]:
    if name not in archive:
        raise BackpropError(f"it has no {name}, so it is not a whole backprop model")
    return archive.header(name)


def _weight(archive: Archive, index: int, needed: Shape) -> Array:
    name = f"weight_{index}"
    shape, dtype = _header(archive, name)
    if shape != needed or dtype.kind != "f":
        raise BackpropError(f"{name} is {dtype} {shape}, but the architecture needs floats {needed}")
    values = archive.read(name)
    require_finite(name, values)
    return values


def _data_info(fields: dict[str, Any], architecture: Architecture) -> DataInfo:
    fields = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
    info = DataInfo(**fields)
    inputs, outputs = int(np.prod(architecture.shapes[0])), architecture.shapes[-1][-1]
    classes = max(outputs, 2)
    for names, count in ((info.columns, inputs), (info.labels, classes), (info.class_names, classes)):
        if names is not None and (len(names) != count or not all(isinstance(name, str) for name in names)):
            raise BackpropError("its column or class names do not fit its architecture")
    if info.image_shape is not None:
        as_shape("image_shape", info.image_shape)
    if not isinstance(info.target or "", str) or not isinstance(info.table_width or 0, int):
        raise BackpropError("its description of the training table is damaged")
    if info.pixel_range is not None and not (len(info.pixel_range) == 2 and np.diff(info.pixel_range)[0] > 0):
        raise BackpropError("its pixel range is not (low, high)")
    return info

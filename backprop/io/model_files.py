"""Model files: a JSON manifest and one array for each tensor. Nothing is ever pickled."""

import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from backprop.engine.architecture import Architecture
from backprop.engine.arrays import Array, Shape, as_shape, require_finite
from backprop.engine.layers.base import Layer
from backprop.engine.layers.reshaping import Rescaling
from backprop.engine.losses import Loss
from backprop.engine.metrics import Metric, get_metrics
from backprop.engine.network import Network
from backprop.engine.optimizers import Optimizer
from backprop.engine.stepper import Stepper
from backprop.errors import BackpropError, look_up, real_number, whole_number
from backprop.io.array_files import Archive, check_destination, open_archive, write_archive
from backprop.io.configs import Decoder, encode
from backprop.io.data_info import DataInfo
from backprop.io.features import Feature, unnamed
from backprop.io.idx_folders import FASHION_NAMES
from backprop.io.pixels import BYTES, Framing
from backprop.io.scaling import Binning, Scaling

FORMAT_VERSION = 3
MAX_MANIFEST_BYTES = 32 * 2**20


class TrainingState(NamedTuple):
    """What the next `fit` depends on, besides the weights and the settings."""

    split_seed: int  # picks the rows of a validation split
    random: Mapping[str, Any] | None  # the state of the generator for shuffles, dropout and augmentation
    optimizer: Mapping[str, Array]  # `Stepper.state`, or empty to start afresh
    held_share: float | None = 0.0  # that every fit so far has held out; None before any training


class SavedModel(NamedTuple):
    network: Network
    data_info: DataInfo
    loss: Loss | None = None
    optimizer: Optimizer | None = None
    metrics: Sequence[Metric] = ()
    name: str | None = None
    average_mirrored: bool = False
    training: TrainingState | None = None


def write_model(path: str | os.PathLike[str], model: SavedModel) -> None:
    """Write `.npz`, `.keras` or `.h5`, whole or not at all."""
    architecture, training = model.network.architecture, model.training
    manifest = {
        "format_version": FORMAT_VERSION,
        "name": model.name,
        "dtype": model.network.dtype.name,
        "input_shape": architecture.shapes[0],
        "layers": encode(architecture.layers),
        "average_mirrored": model.average_mirrored,
        "loss": encode(model.loss),
        "optimizer": encode(model.optimizer),
        "metrics": encode(model.metrics),
        "training": training and {**training._asdict(), "optimizer": list(training.optimizer)},
        "data": data_to_json(model.data_info, architecture),
    }
    arrays = _named(model.network.weights())
    if training:
        arrays.update({f"optimizer_{name}": array for name, array in training.optimizer.items()})
    check_destination(Path(path))
    write_with_manifest(Path(path), json.dumps(manifest), arrays)


def write_weights(path: str | os.PathLike[str], weights: Sequence[Array], info: DataInfo) -> None:
    """Write the weights and the description of their data, with nothing of the layers that they belong to."""
    check_destination(Path(path))
    manifest = {"format_version": FORMAT_VERSION, "data": asdict(info)}
    write_with_manifest(Path(path), json.dumps(manifest), _named(weights))


def _named(weights: Sequence[Array]) -> dict[str, Array]:
    arrays = {f"weight_{i}": np.asarray(tensor, order="C") for i, tensor in enumerate(weights)}
    for name, array in arrays.items():
        require_finite(name, array)  # such a file could not be loaded, and would replace one that can
    return arrays


def write_with_manifest(path: Path, manifest: str, arrays: Mapping[str, Array]) -> None:
    write_archive(path, {"manifest": np.frombuffer(manifest.encode(), np.uint8), **arrays})


def read_manifest(archive: Archive, decode: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    shape, dtype = _header(archive, "manifest")
    if dtype != np.uint8 or len(shape) != 1 or shape[0] > MAX_MANIFEST_BYTES:
        raise BackpropError(f"its manifest is not text of at most {MAX_MANIFEST_BYTES >> 20} MB")
    return json.loads(archive.read("manifest").tobytes(), object_hook=decode)


def read_weights(path: str | os.PathLike[str], architecture: Architecture) -> tuple[list[Array], DataInfo]:
    """The weights in either kind of file, fitting `architecture`, and the description of their data."""
    with open_archive(Path(path)) as archive:
        manifest, weights = read_manifest(archive), _weights(archive, architecture.weight_shapes())
        return weights, data_from_json(manifest.get("data", {}), manifest["format_version"], architecture)


def read_model(path: str | os.PathLike[str], decode: Decoder, compiled: bool = True) -> SavedModel:
    """Read a model file. Every array's size is checked against the architecture before it is read."""
    with open_archive(Path(path)) as archive:
        manifest = _in_current_format(read_manifest(archive))
        if not compiled:
            manifest.update(loss=None, optimizer=None, metrics=[])
        network = _network(archive, manifest, decode)
        loss, optimizer, metrics = (decode(manifest[key]) for key in ("loss", "optimizer", "metrics"))
        if not (isinstance(loss, (Loss, type(None))) and isinstance(optimizer, (Optimizer, type(None)))):
            raise BackpropError("its loss or optimiser is something else")
        get_metrics(metrics)
        info = data_from_json(manifest["data"], manifest["format_version"], network.architecture)
        training = manifest["training"] and _training(archive, manifest["training"], network, optimizer)
        mirrored = bool(manifest["average_mirrored"])
        return SavedModel(network, info, loss, optimizer, metrics, manifest["name"], mirrored, training)


def _in_current_format(manifest: Any) -> Any:
    """The manifest as this release would have written it; `format_version` stays the file's own."""
    if "checkpoint_version" in manifest:
        raise BackpropError("it is the checkpoint of an unfinished run; resume the run to get its model")
    if manifest["format_version"] in (2, FORMAT_VERSION):
        if "layers" not in manifest:
            raise BackpropError("it holds only weights; build the model, and call its load_weights")
        return manifest
    if manifest["format_version"] != 1:
        raise BackpropError(
            f"it has format {manifest['format_version']!r} and this release reads up to {FORMAT_VERSION}; "
            "install a newer backprop-softmax"
        )
    layers = [layer for layer in manifest["layers"] if layer["class"] != "Input" or "custom" in layer]
    optimizer, loss, metrics = manifest["optimizer"], manifest["loss"], manifest["metrics"]
    if optimizer and "custom" not in optimizer:  # format 1 left out a schedule of the user's own
        optimizer["config"].setdefault("learning_rate", {"function": "learning_rate"})
    if loss and loss["class"] == "BinaryCrossentropy":  # under which "accuracy" judged each output alone
        as_then = {n: {"class": "metrics.BinaryAccuracy", "config": {"name": n}} for n in ("accuracy", "acc")}
        metrics = [as_then.get(str(metric), metric) for metric in metrics]
    return {**manifest, "layers": layers, "metrics": metrics, "average_mirrored": False, "training": None}


def _network(archive: Archive, manifest: Any, decode: Decoder) -> Network:
    layers = decode(manifest["layers"])
    if not all(isinstance(layer, Layer) for layer in layers):
        raise BackpropError("its architecture holds something that is not a layer")
    architecture = Architecture(layers, as_shape("input_shape", manifest["input_shape"]))
    precision = look_up("dtype", manifest["dtype"], {"float32": np.float32, "float64": np.float64})
    weights = _weights(archive, architecture.weight_shapes())
    network = Network(architecture, precision)
    for tensor, values in zip(network.weights(), weights, strict=True):
        tensor[...] = values
    return network


def _weights(archive: Archive, shapes: Sequence[Shape]) -> list[Array]:
    weights = [_array(archive, f"weight_{index}", shape) for index, shape in enumerate(shapes)]
    if f"weight_{len(shapes)}" in archive:
        raise BackpropError(f"it has more than the {len(shapes)} tensors that the architecture needs")
    return list(_named(weights).values())


def _training(archive: Archive, fields: Any, network: Network, optimizer: Optimizer | None) -> TrainingState:
    if fields["random"] is not None:
        np.random.PCG64().state = fields["random"]  # refuses a damaged one
    state = {}
    if fields["optimizer"] and optimizer is not None:
        for name, like in Stepper(optimizer, network).state().items():
            state[name] = _array(archive, f"optimizer_{name}", like.shape, like.dtype.kind)
        whole_number("its count of steps", state["steps"].item(), minimum=0)
    share = fields.get("held_share", 0.0)  # format 2 drew other rows from its seed
    seed = whole_number("split_seed", fields["split_seed"], minimum=0)
    return TrainingState(seed, fields["random"], state, share and real_number("held_share", share))


def _header(archive: Archive, name: str) -> tuple[Shape, np.dtype[Any]]:
    if name not in archive:
        raise BackpropError(f"it has no {name}, so it is not a whole backprop model (we cannot read Keras')")
    return archive.header(name)


def _array(archive: Archive, name: str, needed: Shape, kind: str = "f") -> Array:
    shape, dtype = _header(archive, name)
    if shape != needed or dtype.kind != kind:
        numbers = "floats" if kind == "f" else "whole numbers"
        raise BackpropError(f"{name} is {dtype} {shape}, but the architecture needs {numbers} {needed}")
    return archive.read(name)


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

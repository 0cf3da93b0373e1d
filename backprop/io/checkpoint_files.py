"""Checkpoint files: nested dicts and lists, whose arrays are stored beside a JSON manifest."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from backprop.engine.architecture import MAX_PARAMETERS
from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.io.archives import Archive, open_archive
from backprop.io.configs import encode
from backprop.io.model_files import read_manifest, write_with_manifest

CHECKPOINT_VERSION = 1


def write_checkpoint(path: Path, content: Mapping[str, Any]) -> None:
    arrays: dict[str, Array] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = f"array_{len(arrays)}"
            arrays[name] = value
            return {"stored_as": name}
        if isinstance(value, Mapping):
            return {name: set_aside(item) for name, item in value.items()}
        return [set_aside(item) for item in value] if isinstance(value, (list, tuple)) else encode(value)

    write_with_manifest(path, {"checkpoint_version": CHECKPOINT_VERSION, **set_aside(content)}, arrays)


def read_checkpoint(path: Path, *keys: str) -> list[Any]:
    """The entries of these names."""
    with open_archive(path) as archive:
        manifest = read_manifest(archive)
        if manifest.get("checkpoint_version") != CHECKPOINT_VERSION:
            raise BackpropError("it is not a checkpoint of this release; move it away")
        return [_with_arrays(manifest[key], archive) for key in keys]


def _with_arrays(value: Any, archive: Archive) -> Any:
    if isinstance(value, list):
        return [_with_arrays(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    if "stored_as" not in value:
        return {name: _with_arrays(item, archive) for name, item in value.items()}
    shape, dtype = archive.header(value["stored_as"])
    if math.prod(shape) > 2 * MAX_PARAMETERS or dtype.kind not in "buif":
        raise BackpropError(f"it holds {dtype} {shape}, which is no part of a network")
    return archive.read(value["stored_as"])

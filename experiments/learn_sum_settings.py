"""Whole-number settings from a YAML file."""

from collections.abc import Mapping
from pathlib import Path

from backprop.errors import BackpropError, look_up, require

MAX_BYTES = 2**20


def read_settings(path: Path, defaults: Mapping[str, int]) -> dict[str, int]:
    """`defaults`, overridden by the file's `name: value` lines."""
    yaml = require("yaml", "yaml")
    if path.stat().st_size > MAX_BYTES:
        raise BackpropError(f"{path} is over {MAX_BYTES >> 20} MB, too large to be a settings file")
    try:
        # Nodes rather than values: they keep repeated keys, and YAML 1.1 would read 010 as 8 and 1e6 as text.
        root = yaml.compose(path.read_text(encoding="utf-8-sig"), yaml.BaseLoader)
    except (yaml.YAMLError, UnicodeDecodeError, RecursionError) as error:
        raise BackpropError(f"{path} is not YAML in UTF-8: {' '.join(str(error).split())}") from error
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise BackpropError(f"{path} must hold `name: value` lines")
    given: dict[str, int] = {}
    for key, value in root.value if root else ():
        name, text = (node.value if isinstance(node.value, str) else "..." for node in (key, value))
        try:
            look_up("setting", name, defaults)
            if name in given:
                raise BackpropError(f"{name} is set twice; keep one")
            given[name] = _whole(name, text)
        except BackpropError as error:
            raise BackpropError(f"{path}, line {key.start_mark.line + 1}: {error}") from error
    return {**defaults, **given}


def _whole(name: str, text: str) -> int:
    try:
        number = float(text)
    except ValueError:
        number = 0.5
    if not number.is_integer() or abs(number) >= 2**53:
        raise BackpropError(f"{name} must be a whole number such as 1000000 or 1e6, not {text!r}")
    return int(number)

"""An assignment: its data, its network, its marks and its rules. A TOML file says how it is not ours."""

import ast
import functools
import json
import re
import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from backprop.course.marks import PART
from backprop.engine.arrays import as_shape
from backprop.errors import BackpropError, look_up, real_number, unknown, whole_number
from backprop.io import pixels
from backprop.io.datasets import Dataset
from backprop.io.idx_folders import load_idx_folder
from backprop.io.loading import read_dataset
from backprop.io.options import Reading

HINTS = "marks", "where", "why"
PAPERS = {"a4": ("A4", 210, 297), "letter": ("US Letter", 216, 279)}  # in millimetres
_KINDS = {str: "text in quotes", int: "a whole number", list: "a list", dict: "a table"}


@dataclass(frozen=True)
class Assignment:
    """Each field is the key of the same name."""

    title: str
    shape: tuple[int, ...]
    hand_in: str
    hints: str
    pages: int
    paper: str
    marks: dict[str, float]  # by part, and for the report
    data: Path | None = None  # None for Fashion-MNIST
    checks: Path | None = None
    later: tuple[str, ...] = ()  # in a student's kit: the lecturer's checks, which only the lecturer can run

    @property
    def parts(self) -> dict[str, float]:
        """The marks that the grader gives."""
        return {name: n for name, n in self.marks.items() if n and name not in ("report", *self.later)}

    def dataset(self) -> Dataset:
        """Its images, as bytes from black to white, which is how a student's loader gives them."""
        return load_idx_folder() if self.data is None else _as_bytes(self.data, self.data.stat().st_mtime_ns)

    def as_toml(self, **changes: object) -> str:
        keys = {name: value for name, value in (vars(self) | changes).items() if value and name != "marks"}
        lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in keys.items()]
        return "\n".join([*lines, "", "[marks]", *(f'"{name}" = {n:g}' for name, n in self.marks.items())])


def read_assignment(file: str | Path | None = None) -> Assignment:
    """That of the file, in which every key is optional; by default, ours."""
    usual = _keys(Path(__file__).with_name("default.toml"))
    if file is None:
        usual["shape"] = tuple(usual["shape"])
        return Assignment(**usual)
    try:
        return _checked(_keys(Path(file)), usual, Path(file).resolve().parent)
    except OSError as error:
        raise BackpropError(f"{file}: cannot read {error.filename}: {error.strerror}") from None
    except (ValueError, SyntaxError) as error:
        raise BackpropError(f"{file}: {error}") from None


def _keys(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text(encoding="utf-8-sig"))


def _checked(given: dict[str, Any], usual: dict[str, Any], folder: Path) -> Assignment:
    kinds: dict[str, type] = {field.name: str for field in fields(Assignment)}
    kinds |= {"shape": list, "later": list, "marks": dict, "pages": int}
    for name, value in given.items():
        if not isinstance(value, kind := look_up("key", name, kinds)):
            raise BackpropError(f"{name} must be {_KINDS[kind]}")
    keys = usual | given | {name: folder / given[name] for name in ("data", "checks") if name in given}
    keys["later"], keys["paper"] = tuple(map(str, given.get("later", ()))), keys["paper"].lower()
    look_up("value of hints", keys["hints"], dict.fromkeys(HINTS))
    look_up("paper", keys["paper"], PAPERS)
    whole_number("pages", keys["pages"])
    if not re.fullmatch(r"\w[\w.-]*", keys["hand_in"]):
        raise BackpropError("hand_in must be a name of letters, digits, dashes and dots")
    own = [*keys["later"], *(_check_names(keys["checks"]) if "checks" in keys else ())]
    for name in {*own} & usual["marks"].keys():
        raise BackpropError(f"check_{name} has the name of one of the usual parts; rename it")
    keys["marks"] = usual["marks"] | dict.fromkeys(own, 1)
    for name, marks in given.get("marks", {}).items():
        if name not in (*PART, "report", *own):
            raise unknown("part in [marks]", name, keys["marks"])
        keys["marks"][name] = real_number(f"the marks of {name}", marks)

    assignment = Assignment(**keys)
    data = assignment.dataset()
    ends = data.train_x.shape[1], data.classes or 0
    shape = as_shape("shape", given.get("shape", [ends[0], *usual["shape"][1:-1], ends[1]]))
    if (shape[0], shape[-1]) != ends or len(shape) < 3:
        needs = f"{ends[0]} inputs, then hidden layers, then {ends[1]} classes"
        raise BackpropError(f"shape {list(shape)} does not fit the data: it needs {needs}")
    return replace(assignment, shape=shape)


def _check_names(file: Path) -> list[str]:
    statements = ast.parse(file.read_bytes(), file.name).body
    functions = (node.name for node in statements if isinstance(node, ast.FunctionDef))
    if not (names := [name.removeprefix("check_") for name in functions if name.startswith("check_")]):
        raise BackpropError(f"{file.name} has no function check_NAME(bp)")
    return names


@functools.lru_cache(maxsize=1)
def _as_bytes(source: Path, changed_at: int) -> Dataset:
    data = read_dataset(source, Reading(task="classify"))
    data = data if data.has_pixels else data.as_images(True)
    if data.test_x is None or not 2 <= (data.classes or 0) <= 256:
        raise BackpropError(f"the data, {source.name}, must be images in 2 to 256 classes, with a test set")
    ends = data.pixel_range or pixels.pixel_range(data.train_x)
    train_x, test_x = (
        np.round(255 * pixels.to_unit_range(x, ends).clip(0, 1)).astype(np.uint8)
        for x in (data.train_x, data.test_x)
    )
    shape = data.image_shape or (1, train_x.shape[1])
    return replace(data, train_x=train_x, test_x=test_x, pixel_range=pixels.BYTES, image_shape=shape)

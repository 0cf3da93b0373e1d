"""Flags that the commands and the script share, so that each has one name and one meaning."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields
from glob import glob
from pathlib import Path
from typing import Any

from backprop.io.options import OPTIONS, TASKS, Reading
from backprop.io.tables.layout import MARKS
from backprop.workflows.settings import ALIASES, Settings, format_setting, parse_setting
from backprop.workflows.splitting import SPLITS

DATA_HELP = "a table, a .npz file, or a folder of pictures or idx files (default: Fashion-MNIST)"
_COLUMN_LISTS = {
    "ignore": "leave these out: names or numbers, with commas between",
    "categorical": "read these as categories, though they hold numbers",
    "keep": "use these, though they count the rows or seldom repeat",
}


def expanded(paths: Sequence[str]) -> list[str]:
    """With patterns such as *.png expanded, which Windows' shells leave to the program."""
    return [each for path in paths for each in ([] if os.path.exists(path) else sorted(glob(path))) or [path]]


def spellings(name: str) -> list[str]:
    """A setting's flag, and any other names for it."""
    return ["--" + each.replace("_", "-") for each in (name, *(a for a in ALIASES if ALIASES[a] == name))]


def add_table_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for a table").add_argument
    add("--target", metavar="COLUMN", help="what to predict (default: label, target or class, else the last)")
    add("--task", choices=TASKS, help="default: follows from the target's values")
    for name, meaning in _COLUMN_LISTS.items():
        add(f"--{name}", action="append", default=[], metavar="COLUMNS", help=meaning)
    add("--missing", metavar="VALUES", help="what marks a gap, as in -999,n.d., in place of NA and its like")
    add("--pixels", action=argparse.BooleanOptionalAction, help="whether the inputs are an image's pixels")
    add("--group", metavar="COLUMN", help="rows that share this value are held out together; it is no input")
    add("--split", choices=SPLITS, help="hold out random rows, or stretches (default: as suits them)")
    add_file_flags(add)


def add_file_flags(add: Callable[..., object]) -> None:
    """How a table was saved."""
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first full row holds the names")
    add("--decimal", choices=MARKS, metavar="MARK", help="point or comma, for a number such as 1.700")
    add("--sheet", metavar="NAME", help="of a spreadsheet (default: the first that is visible)")
    add("--encoding", metavar="NAME", help="of the text, such as cp1252 (default: UTF-8)")


def reading(args: argparse.Namespace) -> Reading:
    return Reading(**{name: value for name, value in vars(args).items() if name in OPTIONS})


def add_setting_flags(parser: argparse.ArgumentParser, description: str, show_defaults: bool) -> None:
    add = parser.add_argument_group("settings", description).add_argument
    for setting in fields(Settings):
        default = f" (default: {format_setting(setting.default)})" if show_defaults else ""
        add(*spellings(setting.name), metavar="X", help=setting.metadata["help"] + default)


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    flags = {setting.name: getattr(args, setting.name) for setting in fields(Settings)}
    return {name: parse_setting(name, text) for name, text in flags.items() if text is not None}


def add_assignment_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--assignment", type=Path, metavar="FILE", help="its TOML file (default: ours)")


def assignment(args: argparse.Namespace, own_folder: Path | None = None) -> Any:
    """That of `--assignment`, or else of the kit in a student's own folder, or else ours."""
    from backprop.course.assignment import read_assignment
    from backprop.course.rules import ASSIGNMENT

    if args.assignment is None and own_folder and (own_folder / ASSIGNMENT).is_file():
        print(f"using {own_folder / ASSIGNMENT}", file=sys.stderr)
        return read_assignment(own_folder / ASSIGNMENT)
    return read_assignment(args.assignment)


def folder_of(path: str | Path | None) -> Path | None:
    """A solution's folder, if `path` is that or the solution itself."""
    path = Path(path or "")
    return path.parent if path.suffix in (".py", ".ipynb") else path if path.is_dir() else None

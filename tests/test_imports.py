"""Imports run one way, and the engine stays silent."""

import ast
import configparser
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "backprop"
SOURCES = [
    path
    for path in sorted(PACKAGE.rglob("*.py"))
    if not path.match("backprop/__*") and not path.match("kit/*")  # the kit is the students' own code
]
LEVELS = {
    "errors": 0,
    "engine": 1,
    "io": 2,
    "course": 4,
    "workflows": 4,
    "sweeps": 5,
    "insight": 5,
    "plots": 6,
    "studies": 7,
    "cli": 8,
    "sklearn": 8,
}
FRONT_END = 3


def part(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imported(path):
    """What a file can import when it runs; a name that only annotations use is no import."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_run_one_way():
    upward = [
        (path.name, ".".join(name))
        for path in SOURCES
        for name in imported(path)
        if name[0] == "backprop" and LEVELS.get(name[1], FRONT_END) > LEVELS.get(part(path), FRONT_END)
    ]
    assert upward == []


def test_every_package_is_installed():
    config = configparser.ConfigParser()
    config.read(PACKAGE.parent / "setup.cfg", encoding="utf-8")
    folders = {".".join(path.relative_to(PACKAGE.parent).parts[:-1]) for path in PACKAGE.rglob("*.py")}
    assert folders <= set(config["options"]["packages"].split())


def test_only_plots_import_matplotlib():
    users = [path for path in SOURCES if any(name[0] == "matplotlib" for name in imported(path))]
    # The grader draws nothing; it stops a student's own plots from waiting.
    assert [path.name for path in users if part(path) != "plots"] == ["surroundings.py"]


@pytest.mark.parametrize("path", sorted(PACKAGE.glob("engine/*.py")), ids=lambda path: path.name)
def test_the_engine_prints_nothing_and_opens_no_file(path):
    names = {
        node.id
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Name)
    }
    assert not names & {"print", "open", "Path"}


def test_import_backprop_needs_only_numpy():
    program = """
import sys, numpy.random
before = set(sys.modules)
import backprop
new = {name.split(".")[0] for name in set(sys.modules) - before}
print(*sorted(name for name in new if "site-packages" in str(getattr(sys.modules.get(name), "__file__", ""))))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=PACKAGE.parent, text=True)
    assert set(printed.split()) <= {"numpy", "backprop"}

"""Imports run one way, with no cycle, and the engine stays silent."""

import ast
import functools
import graphlib
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "backprop"
# The kit is the students' own code, and the package's own two files only hand on other modules' names.
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(PACKAGE.rglob("*.py"))
    if not path.match("backprop/__*") and not path.match("kit/*")
}
# A room may import only those on lower floors.
FLOORS = [
    ["errors"],
    ["engine"],
    ["io"],
    ["graded", "keras", "lenses"],
    ["course", "workflows"],
    ["sweeps", "insight"],
    ["plots"],
    ["studies"],
    ["cli", "sklearn"],
]
FLOOR = {room: number for number, rooms in enumerate(FLOORS) for room in rooms}


def room(module):
    return module.split(".")[1]


@functools.cache
def imported(module):
    """Every import in a file, those inside functions and those for type checking included."""
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            full = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in MODULES or node.module == "backprop" else node.module for name in full}
    return names


def ours(module):
    return {name for name in imported(module) if name.startswith("backprop.")} - {"backprop.__version__"}


def run(program):
    return subprocess.check_output([sys.executable, "-c", program], cwd=PACKAGE.parent, text=True)


def test_imports_run_one_way():
    upward = [
        (module, name)
        for module in MODULES
        for name in ours(module)
        if room(name) != room(module) and FLOOR.get(room(name), len(FLOORS)) >= FLOOR[room(module)]
    ]
    assert upward == []


def test_no_modules_import_each_other():
    assert list(graphlib.TopologicalSorter({module: ours(module) for module in MODULES}).static_order())


def test_every_package_is_installed():
    config = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))
    folders = {".".join(path.relative_to(PACKAGE.parent).parts[:-1]) for path in PACKAGE.rglob("*.py")}
    assert folders <= set(config["tool"]["setuptools"]["packages"])


def test_only_plots_import_matplotlib():
    users = {room(module) for module in MODULES if any(n.startswith("matplotlib") for n in imported(module))}
    assert users == {"plots"}


@pytest.mark.parametrize("module", [module for module in MODULES if room(module) == "engine"])
def test_the_engine_prints_nothing_and_opens_no_file(module):
    nodes = ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8")))
    assert not {node.id for node in nodes if isinstance(node, ast.Name)} & {"print", "open", "Path"}


def test_the_front_ends_need_only_numpy():
    printed = run("""
import sys, numpy.random
before = set(sys.modules)
from backprop import BackPropagation, Sequential, diagnose, lenses, load_dataset, load_examples
new = {name.split(".")[0] for name in set(sys.modules) - before}
print(*sorted(name for name in new if "site-packages" in str(getattr(sys.modules.get(name), "__file__", ""))))
""")
    assert set(printed.split()) <= {"numpy", "backprop"}

"""Loading a student's file, whose name (`backprop-softmax.py`) no `import` statement can spell."""

from __future__ import annotations

import sys
from pathlib import Path
from types import ModuleType

KIT = Path(__file__).resolve().parent / "kit"  # what a teacher hands out, `fnn_utils.py` included


def read_source(path: Path) -> str:
    """A Python file's text. A comment saved in some other encoding does not spoil the code around it."""
    return path.read_text(encoding="utf-8-sig", errors="replace")


def empty_module(path: Path) -> ModuleType:
    """A module to run `path` in. Its imports find the files beside it, then the course's `fnn_utils`."""
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    if str(KIT) not in sys.path:
        sys.path.append(str(KIT))
    module = ModuleType("backprop_softmax")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pickle look classes up here
    return module

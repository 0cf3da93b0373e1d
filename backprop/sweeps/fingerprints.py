"""Short names for data and for code, so that a trial runs again exactly when what made it has changed."""

import ast
import functools
import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

_PACKAGE = Path(__file__).resolve().parents[1]
# Read now, so that they are the files that this process has loaded, whatever is edited later.
_FILES = {path.relative_to(_PACKAGE).as_posix(): path.read_text("utf-8") for path in _PACKAGE.rglob("*.py")}


def digest(*parts: object) -> str:
    """A short name for the content of arrays, and of anything that JSON can hold."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(np.ascontiguousarray(part).data)
            part = part.dtype.str, part.shape
        hashed.update(json.dumps(part, sort_keys=True).encode())
    return hashed.hexdigest()[:20]


def code_digest(tree: ast.AST) -> str:
    """A name for what code does. Comments, docstrings and layout make no difference."""
    return digest(ast.unparse(ast.parse(tree, optimize=2)))  # the optimiser drops docstrings


class OurCode(NamedTuple):
    """Some of this package's files, as one process has them."""

    paths: tuple[str, ...]  # of files and folders
    text: str  # a digest of their text
    key: str  # and of what they do

    def is_loaded_here(self) -> bool:
        return self.text == digest(_texts(self.paths)) or self.key == our_code(*self.paths).key


@functools.cache
def our_code(*paths: str) -> OurCode:
    texts = _texts(paths)
    return OurCode(paths, digest(texts), digest([code_digest(ast.parse(text)) for text in texts]))


def _texts(paths: tuple[str, ...]) -> list[str]:
    return [_FILES[name] for name in sorted(_FILES) if name.startswith(paths)]

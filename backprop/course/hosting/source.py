"""Loading as much of a file as works, so that one bad line costs only the marks that depend on it."""

from __future__ import annotations
import __future__

import ast
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import NamedTuple

MAX_REPAIRS = 40
_DEF = re.compile(r"(\s*)def\s+(\w+)")


class Slip(NamedTuple):
    """A syntax error, and the function that it spoils, if it lies in one."""

    text: str
    function: str | None


class Source:
    """A file in which each function with a syntax error has been swapped for one that raises it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.slips: list[Slip] = []
        self.text = read_source(path)  # as it was written
        self._lines = self.text.replace("\0", "\ufffd").split("\n")
        while (error := _syntax_error(self._lines)) is not None:
            if len(self.slips) == MAX_REPAIRS:
                self._lines = []
            else:
                self._repair(error)

    def tree(self) -> ast.Module:
        return ast.parse("\n".join(self._lines))

    def imports(self) -> Iterator[tuple[int, str]]:
        """(line, top-level name) for each import, even one inside a function that is never called."""
        for node in ast.walk(self.tree()):
            if isinstance(node, ast.Import):
                modules = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules = [node.module or ""]
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(
                ("import_module", "__import__")
            ):
                modules = [str(name.value) for name in node.args[:1] if isinstance(name, ast.Constant)]
            else:
                continue
            for name in sorted({module.partition(".")[0] for module in modules}):
                if name.isidentifier():
                    yield node.lineno, name

    def statements(self) -> Iterator[tuple[int, CodeType]]:
        """Each top-level statement, compiled alone, with its line number."""
        tree = self.tree()
        whole = compile(tree, str(self.path), "exec", dont_inherit=True)
        flags = whole.co_flags & __future__.annotations.compiler_flag
        for node in tree.body:
            yield node.lineno, compile(ast.Module([node], []), str(self.path), "exec", flags, True)

    def _repair(self, error: SyntaxError) -> None:
        lines = self._lines
        at = min(max(error.lineno or 1, 1), len(lines)) - 1
        for start, end, indent, name in self._functions():
            # Python often notices on the line after the function, as when its body is missing.
            # Python 3.9 notices an unclosed string only at the end of the file.
            suspect = start <= at <= end or "EOF" in error.msg
            alone = _syntax_error(["if True:"] * bool(indent) + lines[start:end]) if suspect else None
            if alone is not None:
                line = start + (alone.lineno or 1) - bool(indent)
                text = f"line {line} of {self.path.name}: {re.sub(r' on line [0-9]+', '', alone.msg)}"
                stub = f"{indent}def {name}(*args, **kwargs): raise SyntaxError({text!r})"
                lines[start:end] = [stub] + [""] * (end - start - 1)
                self.slips.append(Slip(text, name))
                return
        self.slips.append(Slip(f"line {at + 1} of {self.path.name}: {error.msg}", None))
        while at > 0 and not lines[at].strip():
            at -= 1
        lines[at] = ""

    def _functions(self) -> Iterator[tuple[int, int, str, str]]:
        """(first line, line after the last, indent, name) for each function, judged by indentation."""
        for start, line in enumerate(self._lines):
            if match := _DEF.match(line):
                outside = re.compile(rf" {{0,{len(match[1].expandtabs())}}}[^\s#)]")
                later = range(start + 1, len(self._lines))
                end = next((i for i in later if outside.match(self._lines[i].expandtabs())), len(self._lines))
                yield start, end, match[1], match[2]


def _syntax_error(lines: list[str]) -> SyntaxError | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile("\n".join(lines), "<solution>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    return None


def read_source(path: Path) -> str:
    """A Python file's text. A comment saved in some other encoding does not spoil the code around it."""
    return path.read_text(encoding="utf-8-sig", errors="replace")

"""Reading a student's file past its syntax errors, so that one bad line costs only what depends on it."""

import ast
import json
import linecache
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from backprop.errors import BackpropError

MAX_REPAIRS = 40
MAX_SOURCE_BYTES = 50_000_000
_IMPORTERS = "import_module", "__import__"
# A notebook's magics, shell commands and calls for help; and the kit's checks.
_NOT_PYTHON = re.compile(
    r"(?m)^([ \t]*)(?:(?:\w+ *= *)?(?:%+[a-z]|![^=])|\?|[\w.]+\?+$|(?:pip|conda) install "
    r"|import check$|check\.task\().*"
)
_DEF = re.compile(r"(\s*)def\s+(\w+)")
_BLANK_TO_FILL = re.compile(r"[^#]*=\s*(#.*)?")  # as in the skeleton's `self.w[l] = # TODO`
_TO_DO = re.compile(r"#.*\s*\n?.*\Z")  # a comment where the block should be, just before the error


class BadLine(NamedTuple):
    """A syntax error, and the function that it spoils, if it does."""

    text: str
    function: str | None


class Source:
    """A file's syntax `tree`, in which each function with a syntax error is swapped for one that raises it.

    `unfinished` has each function that is still empty or holds a blank to fill in, with the blank's line.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.bad_lines: list[BadLine] = []
        self.unfinished: dict[str, int | None] = {}
        # A comment saved in some other encoding does not spoil the code around it.
        self.text = self.file_text = path.read_text(encoding="utf-8-sig", errors="replace")
        self._cells: list[tuple[int, int]] = []  # of a notebook: each code cell's first line, and its number
        if path.suffix.lower() == ".ipynb":
            self._join_cells()
        self._lines = self.text.replace("\0", "\ufffd").split("\n")
        while (error := _syntax_error(self._lines)) is not None:
            if len(self.bad_lines) == MAX_REPAIRS:
                self._lines = []
            else:
                self._repair(error)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tree = ast.parse("\n".join(self._lines))
        stubbed = {bad_line.function for bad_line in self.bad_lines}
        for function in sorted(self.functions(), key=lambda each: each.lineno):
            ends = (i + 1 for i, node in enumerate(function.body) if isinstance(node, ast.Return))
            reached = (node for line in function.body[: next(ends, None)] for node in ast.walk(line))
            blanks = [node.lineno for node in reached if isinstance(node, ast.stmt) and _is_dots(node)]
            if self._cells and function.name not in stubbed:  # a later cell replaces an earlier function
                self.unfinished.pop(function.name, None)
            if blanks or _is_empty(function):
                self.unfinished[function.name] = min(blanks, default=None)

    def _join_cells(self) -> None:
        """Make `text` a notebook's code cells in order, without its magics and the kit's checks."""
        lines: list[str] = []
        try:
            for number, cell in enumerate(json.loads(self.text)["cells"], 1):
                code = "".join(cell["source"])
                if cell["cell_type"] == "code" and not re.match(r"\s*%%(?!time\b|capture)", code):
                    self._cells.append((len(lines) + 1, number))
                    lines += _NOT_PYTHON.sub(r"\1pass", re.sub(r"(?m)^(\s*)%time ", r"\1", code)).split("\n")
        except ValueError, LookupError, TypeError:
            raise BackpropError(f"{self.path.name} is not a readable notebook; save it again") from None
        self.text = "\n".join(lines)
        linecache.cache[str(self.path)] = 0, None, lines, str(self.path)  # for tracebacks

    def place(self, line: int) -> str:
        """Such as "line 3 of fnn_utils.py". Cells count from the top of a notebook, text included."""
        for first, number in reversed(self._cells):
            if first <= line:
                return f"line {line - first + 1} of cell {number}"
        return f"line {line} of {self.path.name}"

    def functions(self) -> Iterator[ast.FunctionDef]:
        return (node for node in ast.walk(self.tree) if isinstance(node, ast.FunctionDef))

    def imports(self) -> Iterator[tuple[int, str]]:
        """(line, top-level name) for each import, even one inside a function that is never called."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                modules = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules = [node.module or ""]
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_IMPORTERS):
                modules = [str(name.value) for name in node.args[:1] if isinstance(name, ast.Constant)]
            else:
                continue
            for name in sorted({module.partition(".")[0] for module in modules}):
                if name.isidentifier():
                    yield node.lineno, name

    def statements(self) -> Iterator[tuple[ast.stmt, CodeType]]:
        """Each top-level statement, and its code compiled alone."""
        for node in self.tree.body:
            yield node, compile(ast.Module([node], []), str(self.path), "exec")

    def _repair(self, error: SyntaxError) -> None:
        lines = self._lines
        at = min(max(error.lineno or 1, 1), len(lines)) - 1
        if not self._reindent(at, error):
            if self._stub_function(at):
                return
            blank = next((i for i in range(at, 0, -1) if lines[i].strip()), 0)
            lines[blank] = ""
        self.bad_lines.append(BadLine(f"{self.place(at + 1)}: {error.msg}", None))

    def _reindent(self, at: int, error: SyntaxError) -> bool:
        """Move a line that has strayed to an indent that is in use above it, if that mends the next too."""
        lines = self._lines
        if not re.match("unexpected indent|unindent", error.msg):
            return False
        above = (line for line in reversed(lines[:at]) if line.strip() and not line.lstrip().startswith("#"))
        indents = dict.fromkeys([*(_indent(line) for line in above), ""])
        following = next((i for i in range(at + 1, len(lines)) if lines[i].strip()), at)
        for indent in sorted(indents, key=lambda each: abs(len(each) - len(_indent(lines[at])))):
            mended = [*lines[:at], indent + lines[at].lstrip(), *lines[at + 1 :]]
            later = _syntax_error(mended)
            if later is None or (later.lineno or 0) > following + 1:
                self._lines = mended
                return True
        return False

    def _stub_function(self, at: int) -> bool:
        lines = self._lines
        for start, end, indent, name in self._function_spans():
            # Python often notices on the line after the function, as when its body is missing.
            function = ["if True:"] * bool(indent) + lines[start:end]
            if not start <= at <= end or (alone := _syntax_error(function)) is None:
                continue
            line = min(start + (alone.lineno or 1) - bool(indent), end)
            message = re.sub(r" on line \d+", "", alone.msg)
            code = [text for text in lines[start + 1 : end] if text.partition("#")[0].strip()]
            is_empty_block = "expected an indented" in message and _TO_DO.search("\n".join(lines[start:line]))
            if not code and (header := lines[start].partition("#")[0].rstrip()).endswith(":"):
                lines[start] = f"{header} pass"  # a body that is only a comment says the same
                return True
            if is_empty_block or _BLANK_TO_FILL.fullmatch(lines[line - 1]):
                self.unfinished[name] = line
            raised = f"SyntaxError({message!r}, ({str(self.path)!r}, {line}, 0, ''))"
            lines[start:end] = [""] * (end - start)
            lines[start] = f"{indent}def {name}(*args, **kwargs): raise {raised}"
            self.bad_lines.append(BadLine(f"{self.place(line)}: {message}", name))
            return True
        return False

    def _function_spans(self) -> Iterator[tuple[int, int, str, str]]:
        """(first line, line after the last, indent, name) for each function, judged by indentation."""
        lines = self._lines
        # A string of several lines may be indented in any way. Its lines are blanked, as it ends nothing.
        strings = re.compile(r'(?s)("""|\'\'\').*?\1')
        hidden = strings.sub(lambda text: "#" + "\n#" * text[0].count("\n"), "\n".join(lines))
        code = hidden.split("\n") if hidden.count('"""') + hidden.count("'''") == 0 else lines
        for start, line in enumerate(code):
            if match := _DEF.match(line):
                outside = re.compile(rf" {{0,{len(match[1].expandtabs())}}}[^\s#)]")
                later = range(start + 1, len(code))
                end = next((i for i in later if outside.match(code[i].expandtabs())), len(code))
                yield start, end, match[1], match[2]


def local_sources(script: Path) -> dict[str, Source]:
    """The script, and every module beside it that it imports, directly or not, by their relative paths."""
    found: dict[str, Source] = {}
    waiting, size = [script], 0
    while waiting:
        file = waiting.pop()
        name = file.relative_to(script.parent).as_posix()
        if name in found:
            continue
        size += file.stat().st_size
        if size > MAX_SOURCE_BYTES:
            raise BackpropError(f"{script} and its imports pass the limit of {MAX_SOURCE_BYTES:,} bytes")
        found[name] = Source(file)
        for module in sorted({module for _, module in found[name].imports()} - {"backprop"}):
            waiting += [*script.parent.glob(f"{module}.py"), *sorted(script.parent.glob(f"{module}/**/*.py"))]
    return found


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _is_dots(statement: ast.stmt) -> bool:
    """Whether it is like `return ...` or `x = ...`."""
    value = getattr(statement, "value", None)
    return isinstance(value, ast.Constant) and value.value is ...


def _is_empty(function: ast.FunctionDef) -> bool:
    body = map(ast.unparse, function.body[bool(ast.get_docstring(function)) :])
    return all(re.fullmatch(r"pass|return( None)?|raise NotImplementedError.*", text) for text in body)


def _syntax_error(lines: list[str]) -> SyntaxError | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile("\n".join(lines), "<solution>", "exec")
    except SyntaxError as error:
        return error
    return None

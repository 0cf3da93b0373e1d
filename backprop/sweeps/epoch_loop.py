"""Finds the loop over epochs in a student's `sgd`, so that one call of it gives a whole learning curve.

Calling `sgd(epochs=1)` again and again would restart whatever it keeps in its variables, such as a decaying
rate or momentum. So each outermost loop of the class's methods, `for t in range(epochs)` say, is recompiled
as `for t in _watched_loop(range(epochs))`. The loop over epochs is one whose first turn changes the weights.
"""

import ast
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sized
from pathlib import Path
from types import CodeType
from typing import Any

_HOOK = "_watched_loop"
_watchers: list[EpochWatcher] = []


class EpochWatcher:
    """Inside its block, calls `on_epoch_end` after each turn of a loop that changes `state()`."""

    def __init__(self, network: type, state: Callable[[], object], on_epoch_end: Callable[[], None]) -> None:
        _recompile(network)
        self.state, self.on_epoch_end = state, on_epoch_end
        self.inside = False  # a turn of a loop that may be the one
        self.used_up = False  # whether the loop over epochs went through its whole range

    def __enter__(self) -> EpochWatcher:
        _watchers.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        _watchers.pop()

    def turns(self, items: Iterable[Any]) -> Iterator[Any]:
        turns, before, trains = iter(items), self.state(), False
        for item in turns:
            self.inside = True
            try:
                yield item
                trains = trains or self.state() != before
                if not trains:
                    break
                self.on_epoch_end()
            finally:
                self.inside = False
        self.used_up |= trains and isinstance(items, Sized)
        yield from turns


def _watched(items: Iterable[Any]) -> Iterable[Any]:
    return _watchers[-1].turns(items) if _watchers and not _watchers[-1].inside else items


@functools.cache
def _recompile(network: type) -> None:
    for owner in network.__mro__:
        for function in map(inspect.unwrap, filter(inspect.isfunction, vars(owner).values())):
            code = function.__code__
            if Path(code.co_filename).is_file():
                function.__code__ = _watched_code(code.co_filename).get(
                    (code.co_name, code.co_firstlineno), code
                )
                function.__globals__[_HOOK] = _watched


@functools.cache
def _watched_code(file: str) -> dict[tuple[str, int], CodeType]:
    """The code of each function in a file, by name and line, with its loops watched."""
    tree = _WatchLoops().visit(ast.parse(Path(file).read_text(encoding="utf-8-sig")))
    codes = [compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
    return {(code.co_name, code.co_firstlineno): code for code in codes}


class _WatchLoops(ast.NodeTransformer):
    def visit_For(self, loop: ast.For) -> ast.AST:
        loop.iter = ast.Call(ast.Name(_HOOK, ast.Load()), [loop.iter], [])
        return loop

    def visit_While(self, loop: ast.While) -> ast.AST:
        if any(isinstance(node, ast.NamedExpr) for node in ast.walk(loop.test)):
            return loop  # `:=` would assign inside the lambda
        as_for: Any = ast.parse(f"for _turn in {_HOOK}(iter(lambda: not ..., True)): pass").body[0]
        for node in ast.walk(as_for):
            ast.copy_location(node, loop.test)
        as_for.iter.args[0].args[0].body.operand = loop.test
        as_for.body, as_for.orelse = loop.body, loop.orelse
        return ast.copy_location(as_for, loop)  # type: ignore[no-any-return]


def only_counts_epochs(sgd: ast.FunctionDef) -> bool:
    """Whether `sgd` uses `epochs` only to end one loop, and to print. A schedule that spans them does not."""
    names = [argument.arg for argument in (*sgd.args.args, *sgd.args.kwonlyargs)]
    epochs = "epochs" if "epochs" in names or len(names) < 4 else names[3]

    def uses(node: ast.AST) -> int:
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "print":
            return 0
        return (isinstance(node, ast.Name) and node.id == epochs) + sum(map(uses, ast.iter_child_nodes(node)))

    counters: tuple[str, ...] = f"range({epochs})", f"range(0, {epochs})", f"range(1, {epochs} + 1)"
    counters += tuple(f"{tqdm}({counter})" for tqdm in ("tqdm", "tqdm.tqdm") for counter in counters)
    loops = [node for node in ast.walk(sgd) if isinstance(node, ast.For)]
    return uses(sgd) == 1 and any(ast.unparse(loop.iter) in counters for loop in loops)

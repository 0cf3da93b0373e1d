"""The `backprop` command.

Each subcommand is the module of its name, with `configure(parser)` and `run(args)`. Only the one
that is asked for is imported, so `--help` is instant.
"""

import argparse
import importlib
import sys
from collections.abc import Sequence

from backprop import __version__
from backprop.cli.console import report_errors

COMMANDS = {
    "train": "train a network on a table or on pictures",
    "evaluate": "score a saved model, class by class",
    "predict": "print a saved model's predictions as CSV",
    "inspect": "diagnose a saved model, and draw what happens inside it",
    "sweep": "compare training settings over several seeds",
    "experiments": "run the five experiments of task 6, within a time budget",
    "report": "draft and build the report from those experiments",
    "starter": "write the coursework's starter kit",
    "grade": "mark solutions of tasks 1 to 5",
    "gradescope": "write an autograder to upload to Gradescope",
    "submit": "build and check the hand-in",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    return report_errors(lambda: _run(sys.argv[1:] if argv is None else argv))


def _run(argv: Sequence[str]) -> int | None:
    parser = argparse.ArgumentParser(prog="backprop", description="Neural networks in plain NumPy.")
    parser.add_argument("--version", action="version", version=f"backprop-softmax {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:
            module = importlib.import_module(f"backprop.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    status: int | None = args.run(args)
    return status

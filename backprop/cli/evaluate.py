"""`backprop evaluate`"""

from __future__ import annotations

import argparse

from backprop.keras.sequential import load_model
from backprop.workflows import scoring


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a saved .npz or .h5 model")
    add("data", nargs="?", metavar="DATA", help="a CSV file or an idx folder (default: Fashion-MNIST)")
    add("--target", metavar="COLUMN", help="the right answers (default: the column that the model learnt)")


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    examples = scoring.examples_for(model, args.data, args.target, answers=True)
    assert examples.y is not None
    part = "test" if examples.is_test_set else ""
    print(*scoring.report(model, examples.x, examples.y, part, by_class=True), sep="\n")

"""`backprop evaluate`"""

import argparse

from backprop.cli import flags
from backprop.keras.models import load_model
from backprop.workflows import using


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a saved .npz or .h5 model")
    add("data", nargs="?", metavar="DATA", help=flags.DATA_HELP)
    add("--target", metavar="COLUMN", help="the right answers (default: the column that the model learnt)")
    flags.add_file_flags(add)


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    x, y, is_test_set, _ = using.examples_for(model, [args.data], flags.reading(args), answers=True)
    assert y is not None
    print(*using.evaluation(model, x, y, "test" if is_test_set else ""), sep="\n")

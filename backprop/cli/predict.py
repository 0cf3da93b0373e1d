"""`backprop predict`"""

import argparse
import sys

from backprop.cli import console, flags
from backprop.io.writing import write_rows
from backprop.keras.models import load_model
from backprop.workflows import scoring


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a saved .npz or .h5 model")
    add(
        "data",
        nargs="+",
        metavar="DATA",
        help="a table, PNG or JPEG pictures, an idx or .npz file, or a folder",
    )
    add("--target", metavar="COLUMN", help="the column that is not an input, where names cannot tell")
    flags.add_decimal_flag(add)


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    sources = flags.expanded(args.data)
    examples = scoring.examples_for(model, sources, answers=False, target=args.target, decimal=args.decimal)
    for rows in scoring.prediction_rows(model, examples):
        write_rows(sys.stdout, rows)
        if console.output_is_closed():
            break

"""`backprop predict`"""

import argparse
import sys

from backprop.cli import console, flags
from backprop.errors import BackpropError
from backprop.io.writing import csv_text
from backprop.keras.models import load_model
from backprop.workflows import using


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a saved .npz or .h5 model")
    add("data", nargs="+", metavar="DATA", help="a table, pictures, an idx or .npz file, or a folder")
    add("--target", metavar="COLUMN", help="the column that is not an input, where names cannot tell")
    add("--with", dest="keep", action="append", default=[], metavar="COLUMNS", help="to print as well")
    add("--probabilities", action="store_true", help="add a column for each class")
    flags.add_file_flags(add)


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    sources = flags.expanded(args.data)
    if args.probabilities and using.labels_of(model) is None:
        raise BackpropError(f"--probabilities is for classes, and {args.model} predicts numbers; drop it")
    examples = using.examples_for(model, sources, flags.reading(args), answers=False)
    for rows in using.prediction_rows(model, examples, args.probabilities):
        sys.stdout.write(csv_text(rows))
        if console.output_is_closed():
            break

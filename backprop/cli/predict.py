"""`backprop predict`"""

from __future__ import annotations

import argparse
import io
import sys

from backprop.io.writing import write_rows
from backprop.keras.sequential import load_model
from backprop.workflows import scoring


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a saved .npz or .h5 model")
    add("data", metavar="DATA", help="a CSV file, an idx file of images, or an idx folder")
    add("--target", metavar="COLUMN", help="the column that is not an input, where names cannot tell")


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    rows = scoring.prediction_rows(
        model, scoring.examples_for(model, args.data, args.target, answers=False).x
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # this is a file's content, whatever the locale
    write_rows(sys.stdout, rows)

"""`backprop inspect`"""

import argparse
from pathlib import Path

from backprop.cli import evaluate
from backprop.insight import diagnose
from backprop.io.writing import check_folder
from backprop.keras.models import load_model
from backprop.plots import gallery
from backprop.workflows.scoring import load_examples


def configure(parser: argparse.ArgumentParser) -> None:
    evaluate.configure(parser)  # the same model and data
    add = parser.add_argument
    add("--out", type=Path, default=Path("out/inspect"), metavar="DIR", help="for the pictures (%(default)s)")


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    check_folder(args.out)
    gallery.check(model, args.out)
    x, y = load_examples(model, args.data, args.target, decimal=args.decimal)
    assert y is not None
    print(diagnose(model, x, y), flush=True)
    print(f"\npictures in {args.out}:", ", ".join(gallery.write(model, x, y, args.out)))

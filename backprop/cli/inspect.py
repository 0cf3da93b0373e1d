"""`backprop inspect`"""

import argparse
from pathlib import Path

from backprop.cli import evaluate, flags
from backprop.insight import diagnose
from backprop.io.text import aligned
from backprop.io.writing import check_folder
from backprop.keras.models import load_model
from backprop.plots import gallery
from backprop.workflows import using

_MOST_INPUTS_RANKED = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    evaluate.configure(parser)  # the same model and data
    add = parser.add_argument
    add("--out", type=Path, default=Path("out/inspect"), metavar="DIR", help="for the pictures (%(default)s)")


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    check_folder(args.out)
    x, y, *_ = using.examples_for(model, [args.data], flags.reading(args), answers=True)
    assert y is not None
    is_ranked = model.data_info.fill and x.shape[1] <= _MOST_INPUTS_RANKED
    falls = using.importances(model, x, y) if is_ranked else {}
    gallery.check(model, args.out, falls)
    if falls:
        measure = "accuracy" if using.labels_of(model) else "R2"
        rows = [[name, f"{fall:.3f}"] for name, fall in falls.items()]
        print(*aligned([["column", f"{measure} lost when it is shuffled"], *rows], "<>"), "", sep="\n")
    y = model.data_info.numbered(y)
    print(diagnose(model, x, y), flush=True)
    names = gallery.write(model, x, y, args.out, falls)
    print(f"\npictures in {args.out}:", ", ".join(names))

"""`backprop train`"""

from __future__ import annotations

import argparse
from pathlib import Path

from backprop.cli import flags
from backprop.errors import listed
from backprop.io.archives import check_destination
from backprop.io.datasets import Dataset
from backprop.io.loading import load_dataset
from backprop.workflows import fitting, scoring
from backprop.workflows.settings import MAIN_SETTINGS, format_setting, refuse_idle


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="?", metavar="DATA", help="a CSV file or an idx folder (default: Fashion-MNIST)")
    add("--validation-split", type=float, metavar="SHARE", help="of the rows to hold out; 0 for none")
    add("--seed", type=int, metavar="N", help="repeats a run exactly (default: drawn, and printed)")
    add("--save", type=Path, metavar="MODEL", help="write the model to this .npz or .h5 file")
    flags.add_table_flags(parser)
    flags.add_setting_flags(parser, "Any left out are chosen to suit the data.", show_defaults=False)


def run(args: argparse.Namespace) -> None:
    given = flags.given_settings(args)
    if args.save:
        check_destination(args.save)
    seed = flags.new_seed() if args.seed is None else args.seed
    data = load_dataset(args.data, args.target, args.task, ignore=args.ignore)
    settings = fitting.settings_for(data, **given)
    refuse_idle([settings])
    prepared = fitting.prepare(data, args.validation_split, seed)
    training, held = prepared.training, prepared.held

    print(_describe(data))
    tests = "" if data.test_x is None else f", {len(data.test_x):,} to test"
    print(f"rows: {len(training):,} to train on, {len(held):,} to validate{tests}")
    shown = {name: format_setting(getattr(settings, name)) for name in [*MAIN_SETTINGS, *given]}
    print(
        "settings:", *(f"{flags.spellings(name)[0]} {text}" for name, text in shown.items()), "--seed", seed
    )
    model, epoch = fitting.fit(prepared, settings, seed)
    if epoch < settings.epochs:
        print(f"keeping the weights of epoch {epoch}, the best on the validation rows")
    if args.save:
        model.save(args.save)
        print(f"saved {args.save}")

    part, rows = ("validation", held) if len(held) else ("training", training)
    print(*scoring.report(model, data.train_x[rows], data.train_y[rows], part), sep="\n")
    if data.test_x is not None and data.test_y is not None:
        print(*scoring.report(model, data.test_x, data.test_y, "test"), sep="\n")


def _describe(data: Dataset) -> str:
    target = "the label" if data.target is None else repr(data.target)
    if data.class_names is None:
        task = f"regressing on {target}"
    else:
        task = f"classifying {target} into {len(data.class_names)} classes: {listed(data.class_names, 12)}"
    if data.image_shape is not None:
        return f"{task}\ninputs: {' x '.join(map(str, data.image_shape))} pixels"
    return f"{task}\ninputs: {data.train_x.shape[1]}" + (
        f" ({listed(data.columns, 12)})" if data.columns else ""
    )

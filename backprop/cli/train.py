"""`backprop train`"""

import argparse
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from backprop.cli import flags
from backprop.errors import BackpropError, DivergenceError, plural
from backprop.io.array_files import check_destination
from backprop.io.loading import read_dataset
from backprop.keras.checkpoint import Checkpoint
from backprop.workflows import fitting, folds, using
from backprop.workflows.describing import describe
from backprop.workflows.scores import Scored
from backprop.workflows.settings import MAIN_SETTINGS, format_setting, refuse_idle
from backprop.workflows.splitting import Order


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="?", metavar="DATA", help=flags.DATA_HELP)
    add("--validation-split", type=float, metavar="SHARE", help="of the rows, to hold out in one split")
    add("--seed", type=int, metavar="N", help="repeats a run exactly (default: drawn, and printed)")
    add("--save", type=Path, metavar="MODEL", help="write the model to this .npz or .h5 file")
    add("--resume", action="store_true", help="carry on an interrupted run of the same command")
    add("--bins", type=int, metavar="N", help="extra inputs for each column of numbers; 0 for none")
    add("--image-size", type=int, metavar="N", help="the longer side, in pixels, to bring pictures to")
    flags.add_table_flags(parser)
    flags.add_setting_flags(parser, "Any left out are chosen to suit the data.", show_defaults=False)


def run(args: argparse.Namespace) -> None:
    given, saving = flags.given_settings(args), _Saving(args)
    data, seed = read_dataset(args.data, flags.reading(args)), saving.seed
    settings = fitting.settings_for(data, **given)
    refuse_idle([settings])
    prepared = fitting.prepare(data, args.validation_split, seed, args.bins, args.split)
    is_folded = args.validation_split is None and folds.suits(data)

    print(*describe(prepared, folds.FOLDS if is_folded else 0), sep="\n")
    shown = {name: format_setting(getattr(settings, name)) for name in [*MAIN_SETTINGS, *given]}
    print("settings:", *(f"{flags.spellings(name)[0]} {shown[name]}" for name in shown), "--seed", seed)
    order, stops = prepared.order or Order(prepared.training, prepared.training), []
    if is_folded:
        result = folds.cross_validate(prepared, settings, seed, args.bins, saving.checkpoint)
        print(f"training on all the rows up to epoch {result.epoch}, the median of the folds' best")
        prepared, stops = fitting.prepare(data, 0, seed, args.bins), [folds.StopAfter(result.epoch)]
    with saving.checkpoint(folds.FOLDS) as checkpoint:
        model, epoch = fitting.fit(prepared, settings, seed, stops, checkpoint=checkpoint)
        if args.save:
            model.save(args.save)
    if epoch < settings.epochs and not is_folded:
        print(f"keeping the weights of epoch {epoch}, the best on the validation rows")
    if args.save:
        print(f"saved {args.save}")

    names, rows = data.class_names, prepared.held if len(prepared.held) else prepared.training
    part, training_y = "validation", data.train_y[prepared.training]
    if is_folded:
        about = f"on all {len(rows):,} rows, each scored by a model that had not seen it"
    elif len(prepared.held):
        about = f"on {plural(len(rows), 'row')} that were held out, and chose the epoch"
    else:
        part = "training"
        about = f"on the {plural(len(rows), 'row')} that it trained on, which says little of new rows"
    x, y = prepared.rows(rows)
    predicted, linear = (result.predicted, result.linear) if is_folded else (using.answers(model, x), None)
    scored = Scored(predicted, y, names, order.groups[rows], order.in_stretches, linear)
    lines = scored.report(part, about, training_y)
    if data.test_x is not None and data.test_y is not None:  # one table of classes is enough
        del lines[: len(names) + 1 if names else 0]
        lines += using.evaluation(model, data.test_x, data.test_y, "test", training_y)
    print(*lines, sep="\n")


class _Saving:
    """The checkpoints of a run's fits, in one file. A run that resumes keeps its drawn seed."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.path, notes = args.save and Checkpoint.beside(args.save), {}
        if args.resume and not args.save:
            raise BackpropError("--resume needs the --save MODEL of the run that it carries on")
        if args.save:
            check_destination(args.save)
            notes = Checkpoint.notes_in(self.path)  # which refuses a file that is someone's own
        if args.resume:
            print(f"resuming from {self.path}" if notes else f"there is no {self.path}; starting afresh")
        notes = notes if args.resume else {}
        self.stopped_in = notes.get("fit", -1)
        drawn = notes.get("seed", secrets.randbelow(1_000_000))  # short enough to print and to type again
        self.seed: int = drawn if args.seed is None else args.seed

    @contextmanager
    def checkpoint(self, fit: int) -> Iterator[Checkpoint | None]:
        """The fits before the one that was interrupted only run again, and leave its checkpoint alone."""
        if not self.path or fit < self.stopped_in:
            yield None
            return
        checkpoint = Checkpoint(self.path, fit == self.stopped_in, {"seed": self.seed, "fit": fit})
        try:
            with checkpoint:
                yield checkpoint
        except (KeyboardInterrupt, DivergenceError) as stop:
            if not checkpoint.saved_epochs:
                raise
            advice = f"{checkpoint.path} keeps epoch {checkpoint.saved_epochs}; add --resume to carry on"
            raise type(stop)("; ".join([*map(str, stop.args), advice])) from None

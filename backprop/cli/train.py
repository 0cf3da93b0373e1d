"""`backprop train`"""

import argparse
from pathlib import Path

from backprop.cli import flags
from backprop.errors import BackpropError, DivergenceError
from backprop.io.array_files import check_destination
from backprop.io.loading import read_dataset
from backprop.keras.checkpoint import Checkpoint
from backprop.workflows import fitting, scoring
from backprop.workflows.fitting import describe
from backprop.workflows.settings import MAIN_SETTINGS, Settings, format_setting, refuse_idle


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="?", metavar="DATA", help=flags.DATA_HELP)
    add("--validation-split", type=float, metavar="SHARE", help="of the rows to hold out; 0 for none")
    add("--seed", type=int, metavar="N", help="repeats a run exactly (default: drawn, and printed)")
    add("--save", type=Path, metavar="MODEL", help="write the model to this .npz or .h5 file")
    add("--resume", action="store_true", help="carry on an interrupted run of the same command")
    add(
        "--bins",
        type=int,
        metavar="N",
        help="extra inputs for each of a table's columns of numbers; 0 for none",
    )
    add("--image-size", type=int, metavar="N", help="the longer side, in pixels, to bring pictures to")
    flags.add_table_flags(parser)
    flags.add_setting_flags(parser, "Any left out are chosen to suit the data.", show_defaults=False)


def run(args: argparse.Namespace) -> None:
    given = flags.given_settings(args)
    seed, checkpoint = _seed_and_checkpoint(args)
    data = read_dataset(args.data, image_size=args.image_size, **flags.table_options(args))
    settings = fitting.settings_for(data, **given)
    refuse_idle([settings])
    prepared = fitting.prepare(data, args.validation_split, seed, args.bins)

    print(*describe(prepared), sep="\n")
    shown = {name: format_setting(getattr(settings, name)) for name in [*MAIN_SETTINGS, *given]}
    print(
        "settings:", *(f"{flags.spellings(name)[0]} {text}" for name, text in shown.items()), "--seed", seed
    )
    if checkpoint is None:
        model, epoch = fitting.fit(prepared, settings, seed)
    else:
        model, epoch = _fit_and_save(prepared, settings, seed, checkpoint, args.save)
    if epoch < settings.epochs:
        print(f"keeping the weights of epoch {epoch}, the best on the validation rows")
    if args.save:
        print(f"saved {args.save}")

    training_y = data.train_y[prepared.training]
    part, rows = ("validation", prepared.held) if len(prepared.held) else ("training", prepared.training)
    print(*scoring.report(model, *prepared.rows(rows), part, training_y=training_y), sep="\n")
    if data.test_x is not None and data.test_y is not None:
        print(*scoring.report(model, data.test_x, data.test_y, "test", training_y=training_y), sep="\n")


def _seed_and_checkpoint(args: argparse.Namespace) -> tuple[int, Checkpoint | None]:
    """A run that resumes takes the seed that was drawn for it."""
    seed = flags.new_seed() if args.seed is None else args.seed
    if args.save is None:
        if args.resume:
            raise BackpropError("--resume needs the --save MODEL of the run that it carries on")
        return seed, None
    check_destination(args.save)
    path = Checkpoint.beside(args.save)
    if args.resume and args.seed is None:
        seed = Checkpoint.notes_in(path).get("seed", seed)
    if args.resume:
        print(f"resuming from {path}" if path.exists() else f"there is no {path} to resume; starting afresh")
    return seed, Checkpoint(path, args.resume, {"seed": seed})


def _fit_and_save(
    prepared: fitting.Prepared, settings: Settings, seed: int, checkpoint: Checkpoint, path: Path
) -> fitting.Fitted:
    try:
        with checkpoint:
            fitted = fitting.fit(prepared, settings, seed, checkpoint=checkpoint)
            fitted.model.save(path)
            return fitted
    except (KeyboardInterrupt, DivergenceError) as stop:
        if not checkpoint.saved_epochs:
            raise
        advice = f"{checkpoint.path} keeps epoch {checkpoint.saved_epochs}; add --resume to carry on"
        raise type(stop)("; ".join([*map(str, stop.args), advice])) from None

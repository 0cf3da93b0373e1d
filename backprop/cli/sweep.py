"""`backprop sweep`"""

import argparse
import logging
from pathlib import Path

from backprop.cli import flags
from backprop.errors import BackpropError
from backprop.studies.sweeping import sweep
from backprop.sweeps.plan import VALIDATION_SPLIT
from backprop.sweeps.space import DEFAULT_SAMPLES

_SETTINGS_HELP = (
    "Vary any of these, or fix it with its flag. The defaults are for images; a table gets those of `train`."
    " With --implementation, --vary also takes any keyword of your sgd or constructor."
)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    values = "a setting and its values, as learning_rate=0.01,0.1, or a log range, as learning_rate=0.001:1"
    add("--vary", action="append", required=True, metavar="NAME=VALUES", help=values)
    add("--out", type=Path, required=True, metavar="DIR", help="for the results; a rerun adds to them")
    add("--repeats", type=int, metavar="N", help="seeds for each setting (default: 3)")
    add("--seed", type=int, metavar="N", help="the first of them (default: 0)")
    add("--samples", type=int, metavar="N", help=f"draw N settings (default with a range: {DEFAULT_SAMPLES})")
    add("--best-rate", action="store_true", help="compare each setting at its own best learning rate")
    add("--rows", type=int, metavar="N", help="train on only N rows, to be quick")
    add("--validation-rows", type=int, metavar="N", help="validate on only N (default: all, or as --rows)")
    add("--jobs", type=int, metavar="N", help="processes to train in (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="train on the Dask cluster at this address")
    add("--implementation", metavar="FILE", help="train with the BackPropagation class of this file")
    add("--no-plots", dest="plots", action="store_false", help="write the tables only")
    add("--data", metavar="DATA", help=flags.DATA_HELP)
    add("--validation-split", type=float, metavar="SHARE", help=f"of the rows ({VALIDATION_SPLIT:.3f})")
    flags.add_assignment_flag(parser)
    flags.add_table_flags(parser)
    flags.add_setting_flags(parser, _SETTINGS_HELP, show_defaults=True)


def run(args: argparse.Namespace) -> None:
    vary: dict[str, str] = {}
    for text in args.vary:
        name, equals, values = text.partition("=")
        if not equals:
            raise BackpropError(f"--vary {text} has no values; write it as --vary learning_rate=0.01,0.1")
        if name in vary:
            raise BackpropError(f"--vary names {name} twice; give all its values in one list")
        vary[name] = values
    if args.scheduler:
        logging.disable(logging.ERROR)  # Dask logs a traceback for each failure that we report in one line
    # Every other flag is a keyword of the same name.
    keywords = vars(args).keys() - {"vary", "run", "assignment"}
    given = {name: value for name, value in vars(args).items() if name in keywords and value is not None}
    if args.assignment or args.implementation:  # its data and its network are the defaults
        assignment = flags.assignment(args, args.implementation and flags.folder_of(args.implementation))
        given = ({} if "hidden" in vary else {"hidden": assignment.shape[1:-1]}) | given
        given = ({"data": assignment.dataset()} if assignment.data else {}) | given
    try:
        sweep(vary, **given)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("finished trials are kept, and the same command carries on") from None
    print(f"results are in {args.out}")

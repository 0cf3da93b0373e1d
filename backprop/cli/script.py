"""What running `backprop-softmax.py` does."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from backprop.cli.flags import spellings
from backprop.engine.layers.activations import ELEMENTWISE
from backprop.errors import BackpropError
from backprop.graded import BackPropagation
from backprop.io.array_files import check_destination
from backprop.io.idx_folders import load_idx_folder
from backprop.io.writing import check_file
from backprop.workflows.settings import Settings, parse_sizes

FIGURES = "training.png", "predictions.png", "confusion.png"


def parse(argv: Sequence[str]) -> argparse.Namespace:
    default = Settings()
    parser = argparse.ArgumentParser("backprop-softmax.py", description="Train the coursework's network.")
    add = parser.add_argument
    add("--epochs", type=int, default=default.epochs, help="passes over the data (%(default)s)")
    add("--batch-size", type=int, default=default.batch_size, help="examples in each step (%(default)s)")
    rate = "--epsilon", *spellings("learning_rate")
    add(*rate, type=float, default=default.learning_rate, help="the step size (%(default)s)")
    sizes = parser.add_mutually_exclusive_group().add_argument
    sizes("--shape", help="every layer's size (784,20,20,20,10, with the two ends following the data)")
    sizes("--hidden", default=default.hidden, help="just the hidden layers' sizes, such as 100-50, or none")
    add("--activation", default=default.activation, help=f"{', '.join(ELEMENTWISE)} (%(default)s)")
    add("--seed", type=int, metavar="N", help="fixes the weights and the shuffles")
    add("--data", type=Path, metavar="DIR", help="a folder of idx files (Fashion-MNIST)")
    add("--out", type=Path, default=Path("out"), metavar="DIR", help="where the figures go (%(default)s)")
    add("--save", type=Path, metavar="MODEL", help="write the trained model to a .npz or .h5 file")
    add("--show", action="store_true", help="follow the training in two windows")
    return parser.parse_args(argv)


def make(options: argparse.Namespace) -> BackPropagation:
    """The untrained network, once everything that could fail later has been checked."""
    data = load_idx_folder(options.data)
    if data.test_x is None:
        raise BackpropError(f"{options.data} has no test set; add its t10k files, or use backprop train")
    inputs, classes = data.train_x.shape[1], data.classes or 0
    if options.shape is None:
        shape = (inputs, *parse_sizes("--hidden", options.hidden), classes)
    else:
        shape = parse_sizes("--shape", options.shape)
    if shape[:1] + shape[-1:] != (inputs, classes):
        raise BackpropError(f"--shape must start with {inputs} and end with {classes} for this data")
    if options.save:
        check_destination(options.save)
    for name in FIGURES:
        check_file(options.out / name)
    return BackPropagation(shape, activation=options.activation, seed=options.seed, data=data)


def train(bp: BackPropagation, options: argparse.Namespace) -> None:
    """Train, then save and score the result. Ctrl-C skips ahead with the weights so far."""
    from backprop import plots

    windows, settings = [], (options.batch_size, options.epsilon, options.epochs)
    if options.show:
        from backprop.plots.live import LiveWindows

        windows.append(LiveWindows())
    try:
        bp.sgd(*settings, verbose=2, track_test=True, callbacks=windows)
    except KeyboardInterrupt:
        print("\ninterrupted; going on with the weights so far", file=sys.stderr)
    if options.save:
        bp.save(options.save)
        print(f"model: {options.save}")

    truth, predicted = bp.testY.argmax(axis=1), bp.predict_all(bp.testX)
    figures = (
        plots.training_panel(bp.history, bp.batch_a),
        plots.predictions(bp),
        plots.confusion_matrix(truth, predicted, bp.data_info.class_names),
    )
    for name, figure in zip(FIGURES, figures, strict=True):
        plots.save(figure, options.out / name)
    print(f"figures: {', '.join(FIGURES)} in {options.out}")
    print(f"test accuracy: {(truth == predicted).mean():.4f}", flush=True)
    for window in windows:
        window.wait()

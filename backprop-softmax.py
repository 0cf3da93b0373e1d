"""Neural Computation coursework 1: backpropagation with softmax, on Fashion-MNIST.

    python3 backprop-softmax.py --help     the options
    python3 -i backprop-softmax.py         train, then stay at the prompt with `bp`

Tasks 1 to 5 are all in one short file, backprop/graded/backpropagation.py: the activations, softmax,
forward, loss, backward and sgd, each beside its equation.
"""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent))  # so that it runs uninstalled, from any folder

from backprop.cli.console import exit_on_interrupt, report_errors

if __name__ == "__main__":
    exit_on_interrupt()
    if not find_spec("threadpoolctl"):  # then only NumPy's import can choose the threads
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # a small network is quickest on one

from backprop.graded.backpropagation import BackPropagation, relu, relu_d, sigmoid, sigmoid_d

__all__ = ["BackPropagation", "main", "relu", "relu_d", "sigmoid", "sigmoid_d"]

bp: BackPropagation


def main(argv: Sequence[str] = ()) -> int:
    """Train `bp` with these command-line options, report on it, and return an exit status."""

    def run() -> None:
        from backprop.cli import script

        global bp
        options = script.parse(argv)
        bp = script.make(options)
        script.train(bp, options)

    return report_errors(run)


if __name__ == "__main__":
    status = main(sys.argv[1:])
    if status and not sys.flags.interactive:
        sys.exit(status)

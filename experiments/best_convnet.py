"""The best accuracy with convolutions. The quick network's candidates compete too."""

from backprop.cli.console import exit_on_interrupt

if __name__ == "__main__":
    exit_on_interrupt()  # the imports below take a moment

import quick_convnet
from best_accuracy import Contest
from recipes import convolutional

CANDIDATES = {
    **quick_convnet.CANDIDATES,
}
CONTEST = Contest("best-convnet", CANDIDATES, convolutional)

if __name__ == "__main__":
    raise SystemExit(CONTEST.main())

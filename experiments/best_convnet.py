"""The best accuracy with convolutions. The quick network's candidates compete too."""

from backprop.cli.console import exit_on_interrupt

if __name__ == "__main__":
    exit_on_interrupt()  # the imports below take a moment

import quick_convnet
from best_accuracy import Contest
from recipes import Recipe, convolutional

CANDIDATES = {
    **quick_convnet.CANDIDATES,
    "wide": Recipe(
        "Four wider convolutions and a dense layer, with more shifts and erasing",
        (32, 64, 96, 128),
        epochs=24,
        batch_size=200,
        pool_after=(0, 2),
        head=128,
        dropout=0.25,
        peak_rate=0.006,
        shift_rate=0.5,
        erase_rate=0.4,
        plain_epochs=2,
    ),
}
CONTEST = Contest("best-convnet", CANDIDATES, convolutional, final_epochs=32)

if __name__ == "__main__":
    raise SystemExit(CONTEST.main())

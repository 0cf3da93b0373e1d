"""A convolutional network that trains in a few minutes."""

from backprop.cli.console import exit_on_interrupt

if __name__ == "__main__":
    exit_on_interrupt()  # the imports below take a moment

from best_accuracy import Contest
from recipes import Recipe, convolutional

CANDIDATES = {
    "four": Recipe(
        "Four convolutions and a dense layer, with flips, shifts and erasing",
        (32, 48, 64, 96),
        epochs=12,
        batch_size=256,
        pool_after=(0, 2),
        head=128,
        peak_rate=0.008,
        shift_rate=0.3,
        erase_rate=0.2,
        plain_epochs=2,
    ),
    "five": Recipe(
        "Five convolutions and a third pooling, with no dense layer",
        (32, 64, 64, 128, 128),
        epochs=12,
        batch_size=256,
        pool_after=(0, 2, 4),
        peak_rate=0.008,
        shift_rate=0.3,
        erase_rate=0.2,
        plain_epochs=2,
    ),
    "fine": Recipe(
        "Five convolutions and a dense layer, with flips, shifts and erasing",
        (24, 32, 48, 64, 96),
        epochs=12,
        batch_size=256,
        pool_after=(1, 3),
        head=128,
        peak_rate=0.008,
        shift_rate=0.3,
        erase_rate=0.2,
        plain_epochs=2,
    ),
}
CONTEST = Contest("quick-convnet", CANDIDATES, convolutional)

if __name__ == "__main__":
    raise SystemExit(CONTEST.main())

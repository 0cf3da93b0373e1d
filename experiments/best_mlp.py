"""The best accuracy with dense layers alone."""

from backprop.cli.console import exit_on_interrupt

if __name__ == "__main__":
    exit_on_interrupt()  # the imports below take a moment

from best_accuracy import Contest
from recipes import Recipe, dense

CANDIDATES = {
    "two": Recipe(
        "Two ReLU layers, with flips and shifts",
        (512, 256),
        epochs=80,
        batch_size=1024,
        dropout=0.1,
        input_dropout=0.1,
        shift_rate=0.4,
        plain_epochs=5,
        peak_rate=0.01,
        weight_decay=0.1,
    ),
    "three": Recipe(
        "Three ReLU layers, with flips, shifts and erasing",
        (512, 512, 256),
        epochs=60,
        batch_size=1024,
        dropout=0.1,
        input_dropout=0.05,
        shift_rate=0.4,
        erase_rate=0.25,
        plain_epochs=4,
        peak_rate=0.01,
        weight_decay=0.2,
    ),
    "wide": Recipe(
        "Two swish layers in large batches, with flips and shifts",
        (1024, 256),
        epochs=60,
        batch_size=2000,
        activation="swish",
        dropout=0.15,
        input_dropout=0.1,
        shift_rate=0.4,
        plain_epochs=4,
        peak_rate=0.015,
        weight_decay=0.2,
    ),
}
CONTEST = Contest("best-mlp", CANDIDATES, dense)

if __name__ == "__main__":
    raise SystemExit(CONTEST.main())

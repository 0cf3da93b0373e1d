"""The best accuracy with convolutions, in about half an hour."""

from recipes import Recipe, main, normalised_relu

import backprop as nn

CANDIDATES = {
    "four": Recipe((32, 48, 64, 96), 22, 128, dropout=0.25, flip_rate=0.5, shift_rate=0.5, plain_epochs=2),
}


def body(recipe: Recipe) -> list[nn.Layer]:
    layers: list[nn.Layer] = []
    for index, filters in enumerate(recipe.widths):
        # Pooling comes before batch norm, which then has a quarter of the numbers to work on.
        pooling = [nn.MaxPooling2D()] if index in (0, 2) else []
        layers += [nn.Conv2D(filters, 3, padding="same"), *pooling, *normalised_relu()]
    return [*layers, nn.Flatten(), nn.Dropout(recipe.dropout), nn.Dense(128), *normalised_relu()]


if __name__ == "__main__":
    raise SystemExit(main("best-convnet", CANDIDATES, body))

"""The best accuracy with dense layers alone, in about five minutes."""

from recipes import Recipe, main, normalised_relu

import backprop as nn

CANDIDATES = {
    "plain": Recipe((512, 256), epochs=30, batch_size=256, dropout=0.15),
    "augmented": Recipe((512, 256), 100, 256, dropout=0.1, flip_rate=0.25, shift_rate=0.5, plain_epochs=8),
}


def body(recipe: Recipe) -> list[nn.Layer]:
    layers: list[nn.Layer] = [nn.Flatten(), nn.Dropout(0.1)]
    for units in recipe.widths:
        layers += [nn.Dense(units), *normalised_relu(), nn.Dropout(recipe.dropout)]
    return layers


if __name__ == "__main__":
    raise SystemExit(main("best-mlp", CANDIDATES, body))

"""How a best-accuracy recipe is chosen and scored; `best_mlp.py` and `best_convnet.py` list the candidates.

With `--validate`, candidates train on 50,000 images and are scored on the other 10,000. Without it,
the one that did best there trains on all 60,000 and is scored, once, on the test set.
"""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from options import REPORT, run_with_options

import backprop as nn
from backprop.engine.arrays import Array
from backprop.engine.metrics import confusion
from backprop.io.data_info import DataInfo
from backprop.io.writing import write_text
from backprop.sweeps.data import VALIDATION_SPLIT, split


@dataclass(frozen=True)
class Recipe:
    widths: tuple[int, ...]
    epochs: int
    batch_size: int
    dropout: float
    flip_rate: float = 0.0
    shift_rate: float = 0.0
    shift_pixels: int = 1
    plain_epochs: int = 0  # the last ones, which see the images unvaried
    peak_rate: float = 0.004
    weight_decay: float = 0.05
    label_smoothing: float = 0.1


Body = Callable[[Recipe], list[nn.Layer]]  # from standardised 28 x 28 x 1 images to the last hidden layer


def normalised_relu() -> list[nn.Layer]:
    return [nn.BatchNormalization(momentum=0.9, epsilon=1e-5), nn.Activation("relu")]


class PlainFinish(nn.Callback):
    """Turns flips and shifts off from `epoch` on, so that training ends on images like the test set's."""

    def __init__(self, epoch: int) -> None:
        self.epoch = epoch

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        for layer in self.model.layers:
            if epoch >= self.epoch and isinstance(layer, (nn.RandomFlip, nn.RandomShift)):
                layer.rate = 0.0


def build(recipe: Recipe, body: Body, x: Array) -> nn.Sequential:
    """A compiled model for rows of 784 pixels in [0, 1], standardised by those of x."""
    mean, deviation = float(x[:5000].mean()), float(x[:5000].std())
    layers: list[nn.Layer] = [nn.Reshape((28, 28, 1), input_shape=(784,))]
    layers += [nn.RandomFlip("horizontal", rate=recipe.flip_rate)] if recipe.flip_rate else []
    layers += [nn.RandomShift(recipe.shift_pixels, rate=recipe.shift_rate)] if recipe.shift_rate else []
    layers += [nn.Rescaling(1 / deviation, -mean / deviation), *body(recipe), nn.Dense(10, "softmax")]
    model = nn.Sequential(layers, seed=0)
    model.compile(
        nn.AdamW(nn.OneCycle(recipe.peak_rate), weight_decay=recipe.weight_decay),
        nn.SparseCategoricalCrossentropy(label_smoothing=recipe.label_smoothing),
        ["accuracy"],
    )
    return model


def train_and_score(
    recipe: Recipe, body: Body, train: tuple[Array, Array], held_out: tuple[Array, Array], quick: bool
) -> tuple[nn.Sequential, dict[str, Any]]:
    (x, y), (held_x, held_y) = ((x[:256], y[:256]) if quick else (x, y) for x, y in (train, held_out))
    model = build(recipe, body, x)
    epochs = 1 if quick else recipe.epochs
    started = time.perf_counter()
    model.fit(
        x, y, recipe.batch_size, epochs, verbose=2, callbacks=[PlainFinish(epochs - recipe.plain_epochs)]
    )
    seconds = time.perf_counter() - started
    counts = confusion(held_y, model.predict(held_x).argmax(axis=1), 10)
    return model, {
        "recipe": asdict(recipe),
        "parameters": model.count_params(),
        "trained_on": len(x),
        "scored_on": len(held_x),
        "seconds": round(seconds, 1),
        "accuracy": np.trace(counts) / len(held_x),
        "confusion": counts.tolist(),
    }


def validate(name: str, candidates: dict[str, Recipe], body: Body, args: argparse.Namespace) -> None:
    data = nn.load_dataset()
    x, y = DataInfo().from_pixels(data.train_x), data.train_y
    kept, held = split(data, VALIDATION_SPLIT)  # the same rows as in every sweep
    for key in args.validate or candidates:
        _, result = train_and_score(candidates[key], body, (x[kept], y[kept]), (x[held], y[held]), args.quick)
        del result["confusion"]
        write_text(args.out / "results" / name / f"validation-{key}.json", json.dumps(result))
        print(f"{key}: validation accuracy: {result['accuracy']:.4f}")


def score_the_best(name: str, candidates: dict[str, Recipe], body: Body, args: argparse.Namespace) -> None:
    validated = {}
    for key in candidates:
        files = [folder / "results" / name / f"validation-{key}.json" for folder in (args.out, REPORT)]
        file = next((file for file in files if file.exists()), None)
        if file is None:
            raise nn.BackpropError(f"{key} has no validation score yet; run with --validate {key}")
        validated[key] = json.loads(file.read_text(encoding="utf-8"))
    chosen = max(candidates, key=lambda key: validated[key]["accuracy"])

    data = nn.load_dataset()
    assert data.test_x is not None and data.test_y is not None
    info = DataInfo.of(data)
    train, test = (info.from_pixels(data.train_x), data.train_y), (info.from_pixels(data.test_x), data.test_y)
    model, result = train_and_score(candidates[chosen], body, train, test, args.quick)
    model.data_info = info
    model.save(args.out / "models" / f"{name}.npz")
    summary = {"chosen": chosen, **result, "class_names": data.class_names, "validation": validated}
    write_text(args.out / "results" / name / "test.json", json.dumps(summary))
    print(f"test accuracy: {result['accuracy']:.4f}")


def main(name: str, candidates: dict[str, Recipe], body: Body) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validate", nargs="*", choices=candidates, help="these candidates; by default, all")

    def run(args: argparse.Namespace) -> None:
        (score_the_best if args.validate is None else validate)(name, candidates, body, args)

    return run_with_options(parser, run)

"""How a best-accuracy recipe is chosen and scored; `best_mlp.py` and `best_convnet.py` list the candidates.

With `--validate`, candidates train on 50,000 images and are scored on the other 10,000. Without it,
the one that did best there trains on all 60,000 and is scored, once, on the test set.
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

import backprop as nn
from backprop.engine.arrays import Array
from backprop.engine.examples import split_rows
from backprop.io.model_files import DataInfo
from backprop.io.writing import atomically

REPORT = Path(__file__).resolve().parents[1] / "report"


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
    confusion = np.zeros((10, 10), int)
    np.add.at(confusion, (held_y, model.predict(held_x).argmax(axis=1)), 1)
    return model, {
        "recipe": asdict(recipe),
        "parameters": model.count_params(),
        "trained_on": len(x),
        "scored_on": len(held_x),
        "seconds": round(seconds, 1),
        "accuracy": np.trace(confusion) / len(held_x),
        "confusion": confusion.tolist(),
    }


def write(path: Path, result: dict[str, Any]) -> None:
    with atomically(path) as temporary:
        temporary.write_text(json.dumps(result) + "\n", encoding="utf-8")


def main(name: str, candidates: dict[str, Recipe], body: Body) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validate", nargs="*", choices=candidates, help="these candidates; by default, all")
    parser.add_argument("--quick", action="store_true", help="a few images, leaving report/ alone")
    parser.add_argument("--out", type=Path, help="write results/ and models/ here instead of in report/")
    args = parser.parse_args()
    out = args.out or (Path(tempfile.mkdtemp()) if args.quick else REPORT)
    results = Path("results") / name

    data = nn.load_dataset()
    assert data.test_x is not None and data.test_y is not None
    info = DataInfo.of(data, pixel_range=(0, 255))
    x, y = info.from_pixels(data.train_x), data.train_y

    if args.validate is not None:
        kept, held = split_rows(len(x), 1 / 6, np.random.default_rng(0), y)
        for key in args.validate or candidates:
            _, result = train_and_score(
                candidates[key], body, (x[kept], y[kept]), (x[held], y[held]), args.quick
            )
            del result["confusion"]
            write(out / results / f"validation-{key}.json", result)
            print(f"{key}: validation accuracy: {result['accuracy']:.4f}")
        return

    validated = {}
    for key in candidates:
        files = [folder / results / f"validation-{key}.json" for folder in (out, REPORT)]
        file = next((file for file in files if file.exists()), None)
        if file is None:
            parser.error(f"{key} has no validation score yet; run with --validate {key}")
        validated[key] = json.loads(file.read_text(encoding="utf-8"))
    chosen = max(candidates, key=lambda key: validated[key]["accuracy"])
    test = info.from_pixels(data.test_x), data.test_y
    model, result = train_and_score(candidates[chosen], body, (x, y), test, args.quick)
    model.data_info = info
    model.save(out / "models" / f"{name}.npz")
    summary = {"chosen": chosen, **result, "class_names": data.class_names, "validation": validated}
    write(out / results / "test.json", summary)
    print(f"test accuracy: {result['accuracy']:.4f}")

"""How a best-accuracy recipe is chosen and scored. Each script lists its own candidates.

With `--validate`, candidates train on 50,000 images and are scored on the other 10,000. Without it,
the one that did best there trains on all 60,000 and is scored, once, on the test set.
"""

import argparse
import gc
import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from recipes import Body, PlainFinish, Recipe, build

import backprop as nn
from backprop.cli.console import report_errors
from backprop.engine.arrays import Array
from backprop.engine.metrics import confusion
from backprop.engine.tuning.threads import usable_threads
from backprop.io.array_files import check_destination
from backprop.io.data_info import DataInfo
from backprop.io.writing import check_file, write_text
from backprop.workflows.fitting import prepare

ROOT = Path(__file__).resolve().parents[1]
QUICK_ROWS, QUICK_EPOCHS = 256, 2

type Rows = tuple[Array, Array]  # images, and their classes


class Stopwatch(nn.Callback):
    """Adds up the epochs' time, across an interruption too."""

    remembers = ("seconds", "cpu_seconds")
    seconds = cpu_seconds = 0.0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._began = time.perf_counter(), time.process_time()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.seconds += time.perf_counter() - self._began[0]
        self.cpu_seconds += time.process_time() - self._began[1]


def train_and_score(
    recipe: Recipe, body: Body, train: Rows, held_out: Rows, checkpoint: nn.Checkpoint | None
) -> tuple[nn.Sequential, dict[str, Any]]:
    (x, y), (held_x, held_y) = train, held_out
    model, stopwatch = build(recipe, body, x), Stopwatch()
    callbacks = [stopwatch, PlainFinish(recipe.epochs - recipe.plain_epochs)]
    model.fit(x, y, recipe.batch_size, recipe.epochs, verbose=2, callbacks=callbacks, checkpoint=checkpoint)
    counts = confusion(held_y, model.predict(held_x).argmax(axis=1), 10)
    return model, {
        "description": recipe.description,
        "recipe": settings(recipe),
        "parameters": model.count_params(),
        "trained_on": len(x),
        "scored_on": len(held_x),
        "seconds": round(stopwatch.seconds, 1),
        "cpu_seconds": round(stopwatch.cpu_seconds, 1),
        "threads": usable_threads(),
        "accuracy": np.trace(counts) / len(held_x),
        "confusion": counts.tolist(),
    }


def settings(recipe: Recipe) -> dict[str, Any]:
    """The recipe as a results file has it."""
    return {
        name: list(v) if isinstance(v, tuple) else v
        for name, v in asdict(recipe).items()
        if name != "description"
    }


def is_a_result(path: Path) -> bool:
    return b'"recipe"' in path.read_bytes()


@dataclass
class Contest:
    """Candidates for one model. The winner trains for `final_epochs`, if that is longer than its trial."""

    name: str
    candidates: dict[str, Recipe]
    body: Body
    final_epochs: int = 0

    def main(self) -> int:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument(
            "--validate", nargs="*", choices=self.candidates, help="these candidates; by default, all"
        )
        parser.add_argument(
            "--resume", action="store_true", help="carry on from where this command was stopped"
        )
        parser.add_argument("--quick", action="store_true", help="a few images, to see that it runs")
        parser.add_argument(
            "--out", type=Path, metavar="DIR", help="by default out/recipes, or with --quick out/quick"
        )
        self.args = args = parser.parse_args()
        self.out = args.out or ROOT / "out" / ("quick" if args.quick else "recipes")

        def run() -> None:
            try:
                self.score_the_best() if args.validate is None else self.validate(
                    args.validate or [*self.candidates]
                )
            except KeyboardInterrupt:
                raise KeyboardInterrupt("add --resume to carry on") from None

        return report_errors(run)

    def validate(self, keys: list[str]) -> None:
        for key in keys:
            check_file(self._file(self.out, f"validation-{key}"), ours=is_a_result)
        data = nn.load_dataset()
        x, y = DataInfo.of(data).scaled(data.train_x), data.train_y
        kept, held = prepare(data, 1 / 6, seed=0)[2:4]  # the same rows as in every sweep
        train, held_out = (x[kept], y[kept]), (x[held], y[held])
        del x
        for key in keys:
            file = self._file(self.out, f"validation-{key}")
            result = self._validated(key, self.out) if self.args.resume else None
            if result is None:
                with nn.Checkpoint(nn.Checkpoint.beside(file), self.args.resume) as checkpoint:
                    result = self._train(self.candidates[key], train, held_out, checkpoint)[1]
                    del result["confusion"]
                    write_text(file, json.dumps(result))
                gc.collect()  # a model and its callbacks hold each other, and its buffers are large
            print(f"{key}: validation accuracy: {result['accuracy']:.4f}")

    def score_the_best(self) -> None:
        model_file, results_file = self.out / "models" / f"{self.name}.npz", self._file(self.out, "test")
        check_destination(model_file)
        check_file(results_file, ours=is_a_result)
        validated = {}
        for key in self.candidates:
            result = self._validated(key, self.out) or self._validated(key, ROOT / "report")
            if result is None:
                raise nn.BackpropError(
                    f"{key} has no validation score as it now stands; run with --validate {key}"
                )
            validated[key] = result
        chosen = max(validated, key=lambda key: validated[key]["accuracy"])
        recipe = self.candidates[chosen]
        recipe = replace(recipe, epochs=max(recipe.epochs, self.final_epochs))
        print(f"{chosen}: {recipe.description}")

        data = nn.load_dataset()
        assert data.test_x is not None and data.test_y is not None
        info = DataInfo.of(data)
        train, test = (
            (info.scaled(data.train_x), data.train_y),
            (info.scaled(data.test_x), data.test_y),
        )
        with nn.Checkpoint(nn.Checkpoint.beside(model_file), self.args.resume) as checkpoint:
            model, result = self._train(recipe, train, test, checkpoint)
            model.data_info = info
            model.save(model_file, include_optimizer=False)
            summary = {"chosen": chosen, **result, "class_names": data.class_names, "validation": validated}
            write_text(results_file, json.dumps(summary))
        print(f"test accuracy: {result['accuracy']:.4f}\nsaved {model_file}")

    def _train(
        self, recipe: Recipe, train: Rows, held_out: Rows, checkpoint: nn.Checkpoint
    ) -> tuple[nn.Sequential, dict[str, Any]]:
        if self.args.quick:
            recipe = replace(recipe, epochs=QUICK_EPOCHS)
            train, held_out = ((x[:QUICK_ROWS], y[:QUICK_ROWS]) for x, y in (train, held_out))
        checkpoint.notes["recipe"] = settings(recipe)
        return train_and_score(recipe, self.body, train, held_out, checkpoint)

    def _file(self, folder: Path, stem: str) -> Path:
        return folder / "results" / self.name / f"{stem}.json"

    def _validated(self, key: str, folder: Path) -> dict[str, Any] | None:
        """The candidate's result in `folder`, unless it is from other settings or a quick run."""
        file = self._file(folder, f"validation-{key}")
        result: dict[str, Any] = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
        return result if result.get("recipe") == settings(self.candidates[key]) else None

"""Separate three classes with Adam as a lens, as in the README of the GAP package MachineLearningForCAP.

It trains under the published rule and under the package's own, and draws the second.
"""

from backprop.cli.console import exit_on_interrupt, report_errors

if __name__ == "__main__":
    exit_on_interrupt()  # the imports below take a moment

import argparse
from pathlib import Path

import lens_figures

from backprop import lenses
from backprop.io.writing import check_folder
from backprop.plots import save

EXAMPLES = [
    *([x, i - 1, 1, 0, 0] for i in range(-2, 4) for x in (i, i + 1)),
    *([i, j, 0, 1, 0] for i in range(-3, 0) for j in range(i + 1, -i)),
    *([j, i, 0, 0, 1] for i in range(1, 4) for j in range(1 - i, i)),
]
THETA = [0.1, -0.1, 0, 0.1, 0.2, 0, -0.2, 0.3, 0]


def train(f: lenses.Para, variant: str) -> lens_figures.TrainingRun:
    print(f'\nAdam, variant="{variant}"')
    loss = lenses.loss_morphism(2, [], 3, "softmax")
    adam = lenses.adam(0.01, variant=variant)
    epoch = lenses.one_epoch_update(loss, adam, EXAMPLES, batch_size=1)
    theta_of = adam(loss.parameters).get
    seen = []
    w = lenses.fit(
        epoch, 4, adam.initial_state(THETA), on_epoch=lambda w, value: seen.append((theta_of(w), value))
    )
    print("theta =", ", ".join(f"{value:.6g}" for value in theta_of(w)))
    for point in (1, -1), (1, 3):
        print(f"f{point} =", ", ".join(f"{p:.5g}" for p in f(theta_of(w), point)))
    return lens_figures.TrainingRun(f, EXAMPLES, *zip(*seen, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="where the figures go")
    out = parser.parse_args().out
    check_folder(out)

    f = lenses.prediction_morphism(2, [], 3, "softmax")
    print(f"network: {f}\nAdam:    {lenses.adam()(f.parameters)}")
    train(f, "published")
    run = train(f, "cap")
    save(lens_figures.regions(run), out / "lens-classes.png", dpi=90)
    save(lens_figures.animation(run, lens_figures.draw_regions, fps=1), out / "lens-classes.gif", dpi=80)
    print(f"\nwrote lens-classes.png and lens-classes.gif in {out}")


if __name__ == "__main__":
    raise SystemExit(report_errors(main))

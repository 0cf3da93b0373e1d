"""Fit a line to three points with lenses, as in the README of the GAP package MachineLearningForCAP."""

from backprop.cli.console import exit_on_interrupt, report_errors

if __name__ == "__main__":
    exit_on_interrupt()  # the imports below take a moment

import argparse
from pathlib import Path

import lens_figures

from backprop import lenses
from backprop.io.writing import check_folder
from backprop.plots import save

EXAMPLES = [[1, 2.9], [2, 5.1], [3, 7.05]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="where the figures go")
    out = parser.parse_args().out
    check_folder(out)

    f = lenses.prediction_morphism(1, [], 1, "identity")
    loss = lenses.loss_morphism(1, [], 1, "identity")
    epoch = lenses.one_epoch_update(loss, lenses.gradient_descent(0.01), EXAMPLES, batch_size=1)
    print(f"network: {f}\nloss:    {loss}\nepoch:   {epoch}")

    seen = []
    theta = lenses.fit(epoch, 15, [0.1, -0.1], on_epoch=lambda w, value: seen.append((w, value)))
    print(f"theta = {theta}")
    for x, y in EXAMPLES:
        print(f"f({x}) = {f(theta, [x])[0]:.6g}, for {y}")

    run = lens_figures.TrainingRun(f, EXAMPLES, *zip(*seen, strict=True))
    save(lens_figures.lines(run), out / "lens-line.png", dpi=90)
    save(lens_figures.animation(run, lens_figures.draw_line, fps=3), out / "lens-line.gif", dpi=80)
    print(f"wrote lens-line.png and lens-line.gif in {out}")

    # Last, since formulas alone need SymPy.
    print("\nThe network:", f.formulas(), sep="\n")
    print("The loss, and its derivatives:", loss.formulas(), loss.derivatives(), sep="\n")


if __name__ == "__main__":
    raise SystemExit(report_errors(main))

"""Fit a line to three points with lenses, as in the README of the GAP package MachineLearningForCAP."""

import argparse
from pathlib import Path

from backprop import lenses
from backprop.cli.console import report_errors
from backprop.plots import lenses as pictures
from backprop.plots import save

EXAMPLES = [[1, 2.9], [2, 5.1], [3, 7.05]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="where the figures go")
    out = parser.parse_args().out

    f = lenses.prediction_morphism(1, [], 1, "identity")
    loss = lenses.loss_morphism(1, [], 1, "identity")
    epoch = lenses.one_epoch_update(loss, lenses.gradient_descent(0.01), EXAMPLES, batch_size=1)
    print(f"network: {f}\nloss:    {loss}\nepoch:   {epoch}")

    seen = []
    theta = lenses.fit(epoch, 15, [0.1, -0.1], on_epoch=lambda w, value: seen.append((w, value)))
    print(f"theta = {theta}")
    for x, y in EXAMPLES:
        print(f"f({x}) = {f(theta, [x])[0]:.6g}, for {y}")

    story = pictures.Story(f, EXAMPLES, *zip(*seen))
    save(pictures.lines(story), out / "lens-line.png", dpi=90)
    pictures.save_animation(story, pictures.draw_line, out / "lens-line.gif", fps=3)
    print(f"wrote lens-line.png and lens-line.gif in {out}")

    # Last, since formulas alone need SymPy.
    print("\nThe network:", f.formulas(), sep="\n")
    names = "theta_1 theta_2 x y"
    print("The loss, and its derivatives:", loss.formulas(names), loss.derivatives(names), sep="\n")


if __name__ == "__main__":
    raise SystemExit(report_errors(main))

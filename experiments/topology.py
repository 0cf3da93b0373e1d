"""How do width and depth affect accuracy, when each shape has its own best learning rate?"""

from lab import EPOCHS, Lab, main, rates

from backprop.plots.sweeps import error_bars

WIDTHS = {width: (width,) for width in (10, 20, 50, 100, 256)}
DEPTHS = {depth: (20,) * depth for depth in (0, 1, 2, 3, 4, 6, 8)}
GRID = [
    {"hidden": list(WIDTHS.values()), "learning_rate": rates(0.02, 0.5)},
    {"hidden": list(DEPTHS.values()), "learning_rate": rates(0.01, 0.5)},
]


def run(lab: Lab) -> None:
    results = lab.sweep("topology", GRID, repeats=4, epochs=EPOCHS)
    lab.note_tuning("topology", results, "hidden")
    tuned = {summary.values["hidden"]: summary for summary in results.best_by("hidden")}
    for name, shapes, label in (
        ("width", WIDTHS, "units in one hidden layer"),
        ("depth", DEPTHS, "hidden layers of 20 units"),
    ):
        points = {size: tuned[hidden] for size, hidden in shapes.items()}
        lab.figure(f"topology_{name}", error_bars({"": points}, label, "each at its best learning rate"))


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))

"""How does the activation affect accuracy, when each has its own best learning rate?"""

from lab import EPOCHS, Lab, main, rates

from backprop.engine.layers.activations import ELEMENTWISE
from backprop.plots.sweeps import factor_plot, heat_map

GRID = [
    {"activation": name, "learning_rate": rates(0.01, 5 if name == "sigmoid" else 1)} for name in ELEMENTWISE
]


def run(lab: Lab) -> None:
    results = lab.sweep("activation", GRID, epochs=EPOCHS)
    lab.note_tuning("activation", results, "activation")
    lab.figure("activation", factor_plot(results, "activation"))
    lab.figure("activation_by_rate", heat_map(results, "learning_rate", "activation"))


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))

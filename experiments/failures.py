"""Why do high rates, deep networks and sigmoids fail? Measure dead units and vanishing gradients."""

import contextlib
import io
import math
import warnings

import numpy as np
from lab import Protocol, main

import backprop
from backprop.engine.health import TrainingWarning
from backprop.errors import DivergenceError
from backprop.plots import Figure
from backprop.plots.style import COLOURS
from backprop.plots.sweeps import add_legend, number_axis, small_figure

RATES = 0.01, 0.1, 0.2, 0.5, 1.0
EPOCHS = 2
DEEP = (20,) * 8
HE = math.sqrt(6)  # He's uniform weights lie within ±√(6/n), and the coursework's within ±√(1/n)
STARTS = {  # hidden layers, activation, scale of the weights
    "ReLU, 3 layers": ((20,) * 3, "relu", 1),
    "sigmoid, 3 layers": ((20,) * 3, "sigmoid", 1),
    "ReLU, 8 layers": (DEEP, "relu", 1),
    "ReLU, 8 layers, He": (DEEP, "relu", HE),
}


def run(protocol: Protocol) -> None:
    data, rows, seeds = protocol.lab.data, protocol.size.rows, range(protocol.seeds)
    x, y = data.train_x[:rows] / np.float32(255), data.train_y[:rows]  # scaled once, for all the networks
    unseen = data.train_x[rows:] / 255, data.train_y[rows:]

    def network(seed: int, hidden: tuple[int, ...], activation: str = "relu") -> backprop.BackPropagation:
        with contextlib.redirect_stdout(io.StringIO()):
            shape = [784, *hidden, 10]
            return backprop.BackPropagation(
                shape, activation=activation, seed=seed, data=(x, y, x[:1], y[:1])
            )

    def dead(rate: float, seed: int) -> float | None:
        """The share of hidden units that are off for every image; None if training diverged."""
        bp = network(seed, protocol.size.baseline()["hidden"])
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", TrainingWarning)
                bp.sgd(epsilon=rate, epochs=EPOCHS, verbose=0)
        except DivergenceError:
            return None
        return round(float(np.mean([layer.dead for layer in backprop.diagnose(bp, *unseen).layers[:-1]])), 4)

    def deltas(seed: int, hidden: tuple[int, ...], activation: str, scale: float) -> list[float]:
        """Before training: the size of delta as a share of the output layer's, from there backwards."""
        bp = network(seed, hidden, activation)
        for w in bp.w:
            w *= scale
        sizes = [layer.delta for layer in reversed(backprop.diagnose(bp, *unseen).layers)]
        return [size / sizes[0] for size in sizes]

    shares = {rate: [share for seed in seeds if (share := dead(rate, seed)) is not None] for rate in RATES}
    flows = {
        name: np.exp(np.log([deltas(seed, *start) for seed in seeds]).mean(axis=0)).tolist()
        for name, start in STARTS.items()
    }
    first_layer = {name: float(f"{flow[-1]:.3g}") for name, flow in flows.items()}
    record = {"epochs": EPOCHS, "dead": {f"{r:g}": each for r, each in shares.items()}, "delta": first_layer}
    protocol.lab.note("failures", record)
    protocol.lab.save_figure("dead_units", dead_units(shares))
    protocol.lab.save_figure("gradient_flow", gradient_flow(flows))

    # If small weights are what holds a deep network back, larger ones should cure it.
    cured = protocol.size.baseline(hidden=DEEP, initializer="he_uniform")
    protocol.sweep("deep_he", [{**cured, "learning_rate": rate} for rate in (0.02, 0.05, 0.1)])


def dead_units(shares: dict[float, list[float]]) -> Figure:
    figure, axes = small_figure("learning_rate", "dead hidden units (%)")
    means = {rate: 100 * np.mean(each) for rate, each in shares.items() if each}
    axes.plot(list(means), list(means.values()), "o-", color=COLOURS[0], ms=3, lw=1, label="mean")
    runs = np.array([(rate, 100 * share) for rate, each in shares.items() for share in each])
    axes.plot(*runs.T, ".", color=COLOURS[0], ms=3, alpha=0.5, label="one seed")
    number_axis(axes, RATES)
    axes.set_ylim(0, 100)
    add_legend(axes, f"the baseline, after {EPOCHS} epochs")
    return figure


def gradient_flow(flows: dict[str, list[float]]) -> Figure:
    figure, axes = small_figure("layers back from the output", "size of δ (output: 1)")
    for (name, flow), colour, marker in zip(flows.items(), COLOURS, "os^D", strict=False):
        axes.semilogy(flow, marker=marker, color=colour, ms=3, lw=1, label=name)
    add_legend(axes, "")
    return figure


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))

"""How does the learning rate affect accuracy?"""

from lab import EPOCHS, RATES, Lab, main

from backprop.plots.sweeps import bands, factor_plot


def run(lab: Lab) -> None:
    results = lab.sweep("learning_rate", {"learning_rate": RATES}, epochs=EPOCHS)
    lab.figure("learning_rate", factor_plot(results, "learning_rate"))
    by_rate = {summary.values["learning_rate"]: summary for summary in results.ranked}
    lines = {f"{rate:g}": by_rate[rate] for rate in (0.002, 0.01, 0.1, 1.0)}
    lab.figure("learning_rate_curves", bands(lines, "val_accuracy", title="learning rate"))


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))

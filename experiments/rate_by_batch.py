"""How does the best learning rate depend on the batch size?"""

from lab import EPOCHS, Lab, main, rates

from backprop.plots.sweeps import heat_map
from backprop.sweeps import Results

GRID = {"learning_rate": rates(0.005, 1), "batch_size": [10, 20, 50, 100, 200, 500, 1000]}


def run(lab: Lab) -> Results:
    results = lab.sweep("rate_by_batch", GRID, epochs=EPOCHS)
    lab.note_tuning("rate_by_batch", results, "batch_size")
    lab.figure("rate_by_batch", heat_map(results, "learning_rate", "batch_size"))
    return results


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))

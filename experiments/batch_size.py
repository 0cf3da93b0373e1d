"""How does the batch size affect accuracy and time, at the default rate and at each size's best?

The best rates come from rate_by_batch.py. They are run again from new seeds, so that the luck that
picked them does not count, and one at a time, so that the seconds are those of a single model.
"""

import rate_by_batch
from lab import EPOCHS, Lab, main

from backprop.plots.sweeps import error_bars


def run(lab: Lab) -> None:
    grid = rate_by_batch.run(lab)
    results = lab.sweep("batch_size", [s.values for s in grid.best_by("batch_size")], seed=5, epochs=EPOCHS)
    default = [s for s in grid.best_by("batch_size", "learning_rate") if s.values["learning_rate"] == 0.01]
    series = {"best rate for each": results.best_by("batch_size"), "rate 0.01": default}
    lines = {label: {s.values["batch_size"]: s for s in summaries} for label, summaries in series.items()}
    lab.figure("batch_size", error_bars(lines, "batch_size"))


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))

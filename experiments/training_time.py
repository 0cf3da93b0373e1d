"""How does training time affect accuracy, and when does over-fitting begin?"""

from lab import Lab, main

from backprop.plots.sweeps import bands
from backprop.sweeps.files import as_json
from backprop.workflows.settings import format_setting

LONGEST = 100
GRID = {"hidden": [(20, 20, 20), (100,)], "epochs": [1, 3, 10, 30, LONGEST]}


def run(lab: Lab) -> None:
    results = lab.sweep("training_time", GRID, repeats=3, learning_rate=0.1)
    longest = [s for s in results.best_by("hidden", "epochs") if s.values["epochs"] == LONGEST]
    lines = {format_setting(summary.values["hidden"]): summary for summary in longest}
    lab.figure("training_time", bands(lines, "val_accuracy", title="layers", training=True))
    lab.figure("training_time_loss", bands(lines, "val_loss", title="layers", training=True))

    scores = "accuracy", "loss", "val_accuracy", "val_loss"
    curves = {
        hidden: {score: [as_json(epoch) for epoch in summary.curve(score)] for score in scores}
        for hidden, summary in lines.items()
    }
    lab.note("training_time", "epochs.json", curves)


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))

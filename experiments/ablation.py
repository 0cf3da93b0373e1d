"""From the coursework's network towards the best one: what does each change add to those before it?"""

from lab import Protocol, main

from backprop.studies.designs import Setting
from backprop.workflows.settings import Settings


def run(protocol: Protocol) -> None:
    changes: dict[str, Setting] = {
        "The coursework's network": {},
        "A tuned learning rate": {"learning_rate": 0.1},
        "One wide layer, larger batches": {"hidden": (200,), "batch_size": 100, "learning_rate": 0.2},
        "A rate that rises, then falls to zero": {"schedule": "one_cycle", "learning_rate": 0.5},
        "AdamW": {"optimizer": "adamw", "learning_rate": 0.004, "weight_decay": 0.05},
        "Batch norm, dropout, label smoothing": {"batch_norm": True, "dropout": 0.15, "label_smoothing": 0.1},
    }
    unchanged = {name: getattr(Settings, name) for change in changes.values() for name in change}
    steps = [{**protocol.size.baseline(), **unchanged}]
    for change in changes.values():
        steps.append({**steps[-1], **change})
    results = protocol.sweep("ablation", steps[1:])
    places = [[summary.values for summary in results.ranked].index(step) for step in steps[1:]]
    protocol.lab.note("ablation_steps", dict(zip(changes, places, strict=True)))


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))

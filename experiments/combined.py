"""Do the five tuned settings add up? The graded class tries them, and trains the best on all the images."""

from dataclasses import replace

from lab import ROOT, Protocol, main

from backprop.course.rules import SCRIPT
from backprop.studies.designs import DESIGNS, combined_settings
from backprop.studies.lab import winner


def run(protocol: Protocol) -> None:
    found = {name: protocol.sweep(name) for name in DESIGNS}
    settings = combined_settings(protocol.size, {name: winner(results) for name, results in found.items()})
    graded = replace(protocol.lab, implementation=ROOT / SCRIPT)
    best = winner(protocol._replace(lab=graded).sweep("combined", settings, most_seeds=3))
    record = graded.final_run({**best, "epochs": protocol.size.final_epochs})
    print(f"test accuracy of the graded class: {record['accuracy']:.4f}")


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))

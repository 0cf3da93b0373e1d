"""The page's one call of `diagnose`."""

import copy
from typing import Any

from backprop import diagnose
from glue.run import Run


def why(run: Run) -> dict[str, Any]:
    examples, model = run.examples, copy.deepcopy(run.model)  # asking must not change the run's shuffles
    diagnosis = diagnose(model, examples.train_x, examples.train_y, (examples.held_x, examples.held_y))
    findings = [
        {"kind": f.kind, "layers": [int(l) for l in f.layers], "evidence": f.evidence, "advice": f.advice}
        for f in diagnosis.findings
    ]
    text = str(diagnosis).rstrip()
    return {"epoch": run.epoch, "findings": findings, "verdict": diagnosis.verdict, "text": text}

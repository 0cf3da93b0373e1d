"""Run all that the report needs but the recipes. Trials that are already in the folder do not run again."""

from lab import experiment, main  # isort: skip - first, as it handles Ctrl-C during the other imports

import ablation
import combined
import failures
import mistakes

from backprop.studies.designs import DESIGNS

if __name__ == "__main__":
    steps = [*map(experiment, DESIGNS), combined.run, failures.run, ablation.run, mistakes.run]
    raise SystemExit(main(steps, __doc__))

"""Run the coursework's experiments. Trials that are already in the results folder do not run again."""

import activation
import batch_size  # which runs rate_by_batch first
import learning_rate
import topology
import training_time
from lab import main

if __name__ == "__main__":
    scripts = learning_rate, batch_size, activation, topology, training_time
    raise SystemExit(main([script.run for script in scripts], __doc__))

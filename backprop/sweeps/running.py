"""Running trials on this computer's cores."""

from __future__ import annotations

import functools
import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import replace

from threadpoolctl import threadpool_limits

from backprop.errors import BackpropError
from backprop.sweeps.trials import Learner, Outcome, Trial

Outcomes = Generator[list[Outcome], None, None]  # a stack's at a time, as they finish


def make_stacks(learner: Learner, trials: Sequence[Trial], workers: int) -> list[list[Trial]]:
    """Group the trials that differ only in their rate, but not so tightly that a worker has nothing to do."""
    groups: dict[Trial, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(Trial(replace(trial.settings, learning_rate=1.0), trial.seed), []).append(trial)
    fewest = math.ceil(workers / len(groups))
    stacks = []
    for shared, group in groups.items():
        count = min(max(math.ceil(len(group) / learner.stack_limit(shared.settings)), fewest), len(group))
        stacks += [group[len(group) * i // count : len(group) * (i + 1) // count] for i in range(count)]
    return stacks


def train(learner: Learner, stack: Sequence[Trial]) -> list[Outcome]:
    with threadpool_limits(1):  # the order of a product's sums can depend on the number of threads
        return learner.train(stack)


def run_locally(learner: Learner, trials: Sequence[Trial], jobs: int) -> Outcomes:
    """joblib maps the learner's arrays into shared memory once, for all the workers."""
    import joblib  # slow, and reading saved results does not need it

    stacks = make_stacks(learner, trials, jobs)
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(min(jobs, len(stacks)), batch_size=1, return_as="generator_unordered")
    outcomes = parallel(joblib.delayed(_work)(learner, stack, os.getpid()) for stack in stacks)
    try:
        for finished in outcomes:  # noqa: UP028  (`yield from` would close it outside the filter below)
            yield finished
    except BrokenExecutor as error:
        raise BackpropError(
            "a worker was killed, perhaps for lack of memory; finished trials are kept: rerun with fewer jobs"
        ) from error
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib remarks on the trials that Ctrl-C cancels
            outcomes.close()


def _work(learner: Learner, stack: Sequence[Trial], parent: int) -> list[Outcome]:
    if os.getpid() != parent:
        _follow_parent(os.getppid() if os.name == "nt" else parent)  # a venv on Windows adds a launcher
    return train(learner, stack)


@functools.cache
def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, which stops its workers; and stop if it is killed before it can."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

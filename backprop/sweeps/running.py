"""Running trials on this computer's cores."""

import contextlib
import functools
import math
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor

from backprop.engine.tuning.threads import one_core
from backprop.errors import BackpropError
from backprop.sweeps.trials import Learner, Outcome, Trial

type Outcomes = Generator[list[Outcome]]  # a stack's at a time, as they finish


def make_stacks(learner: Learner, trials: Sequence[Trial], workers: int) -> list[list[Trial]]:
    """Group the trials that can train together, but not so tightly that a worker has nothing to do.

    Trials that differ only in their epochs are one run. Runs that differ only in their rate are a stack.
    """
    runs: dict[Trial, list[Trial]] = {}
    for trial in trials:
        ignored = ["epochs"] if learner.reads_off_epochs(trial.settings) else []
        runs.setdefault(Trial(trial.settings.without(*ignored), trial.seed), []).append(trial)
    groups: dict[Trial, list[list[Trial]]] = {}
    for run in runs.values():
        settings, seed = max(run, key=lambda trial: trial.epochs)
        groups.setdefault(Trial(settings.without("learning_rate"), seed), []).append(run)
    fewest = math.ceil(workers / len(groups))
    stacks = []
    for group in groups.values():
        needed = math.ceil(len(group) / learner.stack_limit(group[0][0].settings))
        count = min(max(needed, fewest), len(group))
        shares = (group[len(group) * i // count : len(group) * (i + 1) // count] for i in range(count))
        stacks += [[trial for run in share for trial in run] for share in shares]
    return stacks


def train(learner: Learner, stack: Sequence[Trial]) -> list[Outcome]:
    """What every worker does, here or on a cluster."""
    if not learner.our_code.is_loaded_here():
        raise BackpropError(
            f"a worker on {socket.gethostname()} has other backprop code than this program, so its numbers"
            " are refused; install the same code for both, restart them, and rerun"
        )
    with one_core():  # the order of a product's sums can depend on the number of threads
        outcomes = {outcome.trial: outcome for outcome in learner.train(stack)}
        return [outcomes.get(trial) or learner.train([trial])[0] for trial in stack]


def run_locally(learner: Learner, trials: Sequence[Trial], jobs: int) -> Outcomes:
    """joblib maps the learner's arrays into shared memory once, for all the workers."""
    import joblib  # slow, and reading saved results does not need it

    stacks = make_stacks(learner, trials, jobs)
    if min(jobs, len(stacks)) == 1:
        yield from (train(learner, stack) for stack in stacks)
        return
    # This sets each BLAS library's variable for the workers, Apple's VECLIB_MAXIMUM_THREADS among them.
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(min(jobs, len(stacks)), batch_size=1, return_as="generator_unordered")
    # Ctrl-C kills the workers outright, so their temporary files go in a folder that this process clears.
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as ending:
        tasks = (joblib.delayed(_work)(learner, stack, os.getpid(), scratch) for stack in stacks)
        with _ctrl_c_blocked():
            outcomes = parallel(tasks)
            ending.callback(_cancel, outcomes)
        try:
            for finished in outcomes:  # noqa: UP028  (`yield from` would close it before `_cancel` can)
                yield finished
        except BrokenExecutor as error:
            raise BackpropError(
                "a worker was killed, perhaps for lack of memory; finished trials are kept: use fewer jobs"
            ) from error


def _cancel(outcomes: Outcomes) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # joblib remarks on the trials that Ctrl-C cancels
        outcomes.close()


@contextlib.contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Workers that start in here inherit the block, so Ctrl-C cannot break their imports."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    for tracker in (resource_tracker, loky_tracker):
        tracker.ensure_running()  # now, since starting one lifts the block
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def _work(learner: Learner, stack: Sequence[Trial], parent: int, scratch: str) -> list[Outcome]:
    if os.getpid() != parent:  # inside another parallel job, joblib starts no workers
        _follow_parent(parent)
    usual, tempfile.tempdir = tempfile.tempdir, scratch
    try:
        return train(learner, stack)
    finally:
        tempfile.tempdir = usual


@functools.cache
def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, which stops its workers; and stop if it is killed before it can."""

    def watch() -> None:
        if sys.platform == "win32":  # there a process keeps its parent's id for ever
            import _winapi

            try:
                handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            except OSError:  # it has gone already
                os._exit(1)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        else:
            while os.getppid() == parent:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

"""Running trials on a Dask cluster, whose workers have this package installed."""

import contextlib
import socket
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import distributed

from backprop.errors import BackpropError
from backprop.sweeps.fingerprints import digest
from backprop.sweeps.running import Outcomes, make_stacks, train
from backprop.sweeps.trials import Learner, Outcome, Trial

CONNECT_SECONDS = 10
WORKER_SECONDS = 60  # to wait when the cluster has none

dask: Any = distributed  # most of it has no type annotations


class _Holder(distributed.WorkerPlugin):
    """Carries the data to each worker once, late joiners included. Scattered data could die with a worker."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner


def run_on_cluster(learner: Learner, trials: Sequence[Trial], address: str, folder: Path) -> Outcomes:
    """The scheduler gives the trials of a lost worker to the others."""
    # Named by where the results go, so that a rerun replaces what a killed sweep left on the cluster.
    name = "backprop-sweep-" + digest(socket.gethostname(), str(folder.resolve()))
    with _connect(address) as client:
        try:
            _wait_until(client.nthreads, client, address)
            client.register_plugin(_Holder(learner), name=name)
            stacks = make_stacks(learner, trials, sum(client.nthreads().values()))
            finishing = dask.as_completed(loop=client.loop)
            finishing.update(client.submit(_work, name, stack, pure=False) for stack in stacks)
            for _ in stacks:
                _wait_until(finishing.has_ready, client, address)
                future = next(finishing)
                yield future.result()
                future.release()  # or the workers would keep every trial's weights
        except BackpropError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            raise BackpropError(
                f"the cluster at {address} failed ({cause}); see that it has workers with this version of"
                " backprop, and rerun: finished trials are kept"
            ) from error
        finally:
            if client.status == "running":
                with contextlib.suppress(Exception):  # it may be the registering that failed
                    client.unregister_worker_plugin(name)


def _wait_until(ready: Callable[[], object], client: Any, address: str) -> None:
    """Dask itself would wait for ever for a worker to come."""
    deadline, idle = None, f"the cluster at {address} has no workers"
    while not ready():
        if client.nthreads():
            deadline = None
        elif deadline is None:
            deadline = time.monotonic() + WORKER_SECONDS
            warnings.warn(f"{idle}; waiting {WORKER_SECONDS} s", stacklevel=2)
        elif time.monotonic() > deadline:
            raise BackpropError(f"{idle}; start some, and rerun: finished trials are kept")
        time.sleep(0.05)


def _connect(address: str) -> Any:
    try:
        return dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BackpropError(
            f"no Dask scheduler answers at {address!r}; give the address that `dask scheduler` prints"
        ) from error


def _work(name: str, stack: Sequence[Trial]) -> list[Outcome]:
    return train(dask.get_worker().plugins[name].learner, stack)

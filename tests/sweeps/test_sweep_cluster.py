"""A real Dask scheduler with two worker processes, on loopback."""

import contextlib
import ctypes
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from backprop import BackpropError

distributed = pytest.importorskip("distributed")

IN_WINE = hasattr(ctypes, "windll") and hasattr(ctypes.windll.ntdll, "wine_get_version")
pytestmark = pytest.mark.skipif(IN_WINE, reason="Dask waits for ever to calibrate its clock under Wine")

GRID = {"learning_rate": [0.01, 0.1, 1e9], "batch_size": [5, 10, 20]}
PRIVATE = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


def test_a_cluster_gives_the_local_numbers_even_if_a_worker_is_lost(run, helpers, tmp_path):
    expected = helpers.numbers(run(GRID, epochs=10))
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **PRIVATE) as cluster:
        address = cluster.scheduler_address
        assert helpers.numbers(run(GRID, epochs=10, scheduler=address)) == expected
        assert not cluster.scheduler.worker_plugins.keys() - {"shuffle"}  # the data has been taken back

        name, nanny = next(iter(cluster.workers.items()))
        victim = psutil.Process(nanny.pid)
        (state,) = (worker for worker in cluster.scheduler.workers.values() if worker.name == name)
        with ThreadPoolExecutor(1) as thread:
            sweeping = thread.submit(run, GRID, epochs=10, scheduler=address, out=tmp_path)
            helpers.wait_for(lambda: state.processing)
            victim.kill()
            assert helpers.numbers(sweeping.result()) == expected
        assert state.address not in cluster.scheduler.workers
    assert len(helpers.table(tmp_path / "results.csv")) == 18


@contextlib.contextmanager
def one_worker(helpers, folder):
    """A scheduler, and the process of its only worker, which nothing restarts."""
    with distributed.LocalCluster(n_workers=0, **PRIVATE) as cluster:
        flags = "--host=127.0.0.1 --nthreads=1 --no-nanny --no-dashboard --dashboard-address=127.0.0.1:0"
        command = "-m", "distributed.cli.dask_worker", cluster.scheduler_address, *flags.split()
        with helpers.python(*command, cwd=folder) as worker:
            try:
                helpers.wait_for(lambda: cluster.scheduler.workers)
                yield cluster.scheduler, worker
            finally:
                worker.kill()


def test_a_worker_with_other_code_is_refused(run, helpers, tmp_path):
    package = helpers.copy_package(tmp_path)
    helpers.edit(package / "workflows" / "settings.py", "Activation(self.activation)", "Activation('tanh')")
    with (
        one_worker(helpers, tmp_path) as (scheduler, _),
        pytest.raises(BackpropError, match="other backprop"),
    ):
        run(GRID, scheduler=scheduler.address, out=tmp_path / "out")
    assert (tmp_path / "out" / "trials.jsonl").read_text() == ""


def test_a_sweep_that_has_lost_every_worker_says_so_and_ends(run, helpers, tmp_path, monkeypatch):
    monkeypatch.setattr("backprop.sweeps.cluster.WORKER_SECONDS", 0.3)
    with one_worker(helpers, tmp_path) as (scheduler, worker), ThreadPoolExecutor(1) as thread:
        (state,) = scheduler.workers.values()
        thread.submit(lambda: helpers.wait_for(lambda: state.processing) or worker.kill())
        with (
            pytest.warns(UserWarning, match="has no workers"),
            pytest.raises(BackpropError, match="has no workers; start some"),
        ):
            run({"lr": [0.01]}, epochs=10**6, scheduler=scheduler.address)


def test_no_scheduler_is_one_clear_error(run, monkeypatch):
    monkeypatch.setattr("backprop.sweeps.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(BackpropError, match="no Dask scheduler answers"):
            run(GRID, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")

"""A real Dask scheduler with two worker processes, on loopback."""

import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from backprop import BackpropError

distributed = pytest.importorskip("distributed")

GRID = {"learning_rate": [0.01, 0.1, 1e9], "batch_size": [5, 10, 20]}


def test_a_cluster_gives_the_local_numbers_even_if_a_worker_is_lost(run, helpers, tmp_path):
    expected = helpers.numbers(run(GRID, epochs=10))
    private = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **private) as cluster:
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


def test_no_scheduler_is_one_clear_error(run, monkeypatch):
    monkeypatch.setattr("backprop.sweeps.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(BackpropError, match="no Dask scheduler answers"):
            run(GRID, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")

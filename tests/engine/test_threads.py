from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import backprop as nn
from backprop.engine.tuning.threads import one_blas_thread, usable_threads


def blas_threads():
    return max((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=0)


pytestmark = pytest.mark.skipif(not blas_threads(), reason="threadpoolctl cannot see this BLAS")
X, Y = np.random.default_rng(0).random((100, 784)), np.eye(2)[np.arange(100) % 2]


@pytest.mark.parametrize(("limit", "units", "expected"), [(2, 20, 1), (2, 512, 2), (1, 512, 1)])
def test_threads_follow_the_work_within_the_users_limit(limit, units, expected):
    seen = []

    def phi(z):
        if len(z) > 6 and z.size > 6 * units:  # a whole batch
            seen.append(blas_threads())
        return z

    bp = nn.BackPropagation([784, units, 2], data=(X, Y, X, Y))
    bp.phi, bp.phi_d = phi, np.ones_like
    model = nn.Sequential([nn.Dense(units), nn.Activation(phi, np.ones_like), nn.Dense(2)])
    model.compile(nn.SGD(1e-4), "mse")
    calls = (
        lambda: bp.sgd(100, 1e-4, 1),
        lambda: bp.predict_all(X),
        lambda: model.fit(X, Y, 100),
        lambda: model(X),
    )
    with threadpool_limits(limit):
        for call in calls:
            seen.clear()
            call()
            assert (set(seen), blas_threads()) == ({expected}, limit)


def test_the_limit_is_restored_by_the_outermost_block_even_after_an_error():
    with threadpool_limits(2):
        with pytest.raises(KeyboardInterrupt), one_blas_thread():
            with one_blas_thread():
                assert usable_threads() == 2
            assert blas_threads() == 1
            raise KeyboardInterrupt
        assert blas_threads() == 2


def test_a_second_thread_gets_the_limit_while_the_first_holds_one():
    def inside():
        with one_blas_thread():
            return blas_threads()

    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        assert (pool.submit(inside).result(), blas_threads()) == (1, 2)

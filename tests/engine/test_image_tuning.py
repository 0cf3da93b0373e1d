"""Winograd's method against the definition, and the threads that image layers share their work between."""

import multiprocessing
import os
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import backprop as nn
from backprop.engine.layers.convolution import ByWindows
from backprop.engine.layers.windows import Window
from backprop.engine.tuning import chunks, winograd

EIGHT = [slice(start, start + 1) for start in range(8)]


def results(method, window, x, kernel, dy):
    way, y, dx = method(window, x, kernel.shape[3]), np.full_like(dy, np.nan), np.full_like(x, np.nan)
    way.use(kernel)
    for chunk in way.chunks:
        way.forward(chunk, x, y)
    return y, dx, sum(way.backward(chunk, x, dy, dx).reshape(kernel.shape) for chunk in way.chunks)


def problem(rows, image, window, filters):
    rng = np.random.default_rng(0)
    shapes = (rows, *image), (*window.size, image[2], filters), (rows, *window.positions(image), filters)
    return [rng.normal(size=shape) for shape in shapes]


@given(
    st.integers(1, 40),
    st.tuples(st.integers(5, 23), st.integers(5, 23), st.integers(1, 3)),
    st.tuples(st.integers(1, 5), st.integers(1, 5)),
    st.sampled_from(["valid", "same"]),
)
def test_tiles_give_what_windows_give(rows, image, size, padding):
    window = Window(size, 1, padding)
    arrays = problem(rows, image, window, 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_BYTES", 20_000)
        both = [results(method, window, *arrays) for method in (winograd.ByTiles, ByWindows)]
    for tiled, defined in zip(*both, strict=True):
        assert_allclose(tiled, defined, atol=1e-10 * np.abs(defined).max())


@pytest.mark.parametrize("size", [3, 5])
def test_tiles_round_little_in_float32(size):
    window = Window(size, 1, "same")
    arrays = problem(4, (14, 14, 32), window, 32)
    single = [array.astype(np.float32) for array in arrays]
    assert winograd.is_faster(window, single[0], 32)
    for tiled, defined in zip(
        results(winograd.ByTiles, window, *single), results(ByWindows, window, *arrays), strict=True
    ):
        assert np.abs(tiled - defined).max() < 4e-5 * np.abs(defined).max()


def test_tiles_are_not_used_where_they_cannot_work_or_would_be_slower():
    x = np.empty((32, 14, 14, 32))
    assert not winograd.is_faster(Window(3, 2, "same"), x, 32)
    assert not winograd.is_faster(Window(1, 1, "same"), x, 32)
    assert not winograd.is_faster(Window(3, 1, "same"), x[..., :1], 32)


@pytest.fixture
def three_threads(monkeypatch):
    monkeypatch.setattr(chunks, "usable_threads", lambda: 3)


def trained_weights():
    layers = [nn.Conv2D(16, 3, padding="same"), nn.MaxPooling2D(3, 2, "same"), nn.BatchNormalization()]
    layers += [nn.Conv2D(16, 3, activation="relu"), nn.Conv2D(4, 2, 2), nn.Flatten(), nn.Dense(3)]
    model = nn.Sequential([nn.Input((16, 16, 1)), *layers], seed=0)
    model.compile("adam", "mse")
    rng = np.random.default_rng(0)
    model.fit(rng.random((150, 16, 16, 1), np.float32), rng.random((150, 3)), 64, verbose=0)
    return np.concatenate([tensor.ravel() for tensor in model.get_weights()])


def test_training_gives_the_same_bits_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 10_000)
    monkeypatch.setattr(winograd, "TILES_A_CHUNK", 4)
    monkeypatch.setattr(chunks, "usable_threads", lambda: 1)
    alone = trained_weights()
    for threads in (2, 5):
        monkeypatch.setattr(chunks, "usable_threads", lambda threads=threads: threads)
        assert_array_equal(trained_weights(), alone)


def on_three_threads(task):
    """Each of the three chunks waits for the others, so each has a thread of its own."""
    meeting = threading.Barrier(3, timeout=60)
    return chunks.for_each(lambda chunk: (meeting.wait(), task(chunk))[1], EIGHT[:3])


def test_results_come_in_order_and_every_thread_handles_overflow_as_the_caller_does(three_threads):
    with np.errstate(over="ignore"):
        found = on_three_threads(lambda chunk: (chunk.start, np.geterr()["over"]))
    assert found == [(0, "ignore"), (1, "ignore"), (2, "ignore")]


def test_a_limit_of_one_blas_thread_keeps_the_work_on_the_calling_thread(monkeypatch):
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "1")
    with threadpool_limits(1):
        used = chunks.for_each(lambda _: time.sleep(0.002) or threading.get_ident(), EIGHT)
    assert set(used) == {threading.get_ident()}


def test_an_error_on_another_thread_reaches_the_caller(three_threads):
    caller = threading.get_ident()
    with pytest.raises(ZeroDivisionError):
        on_three_threads(lambda _: 1 / (threading.get_ident() == caller))


def test_after_ctrl_c_no_thread_is_still_working(three_threads):
    caller, finished = threading.get_ident(), []

    def task(chunk):
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        time.sleep(0.05)
        finished.append(chunk)

    with pytest.raises(KeyboardInterrupt):
        on_three_threads(task)
    assert len(finished) == 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_gets_threads_of_its_own(three_threads):
    on_three_threads(str)
    child = multiprocessing.get_context("fork").Process(target=on_three_threads, args=(str,))
    child.start()
    child.join()
    assert child.exitcode == 0


def test_a_relu_that_waits_for_the_pooling_changes_no_number(monkeypatch):
    def trained():
        layers = [nn.Conv2D(3, 3, activation="relu"), nn.MaxPooling2D(3, 2), nn.Flatten(), nn.Dense(1)]
        model, x = nn.Sequential(layers, seed=0), np.random.default_rng(0).normal(size=(8, 9, 9, 2))
        model.compile("sgd", "mse")
        model.fit(x, x[:, 0, 0, 0], 4, 2, verbose=0)
        return np.concatenate([*model.get_weights(), *model.hidden_values(x)], axis=None)

    waiting = trained()
    monkeypatch.setattr("backprop.engine.network.with_late_relus", lambda steps, shapes: steps)
    assert_array_equal(waiting, trained())

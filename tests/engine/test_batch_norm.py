"""The statistics that batch normalisation predicts with. Its gradients are checked in test_layers.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import backprop as nn
from backprop.engine.layers.normalization import Moments


def blobs(rows):
    """Two classes, sorted, far from the mean of 0 and variance of 1 that the averages start with."""
    y = np.arange(rows) * 2 // rows
    return np.random.default_rng(0).normal(50 + 10 * y[:, None], 5, (rows, 6)), y


def classifier(*layers, optimizer=None):
    model = nn.Sequential([nn.Input((6,)), *layers, nn.Dense(2, "softmax")], seed=0)
    model.compile(optimizer or nn.Adam(0.05), "sparse_categorical_crossentropy", ["accuracy"])
    return model


@pytest.mark.parametrize("epochs", [2, 5])
def test_a_short_run_scores_in_inference_as_it_did_in_training(epochs):
    x, y = blobs(200)
    model = classifier(nn.Dense(16), nn.BatchNormalization(), nn.ReLU(), nn.Dense(8), nn.BatchNormalization())
    history = model.fit(x, y, epochs=epochs, validation_data=(x, y), verbose=0).history
    assert history["accuracy"][-1] > 0.9
    assert history["val_accuracy"][-1] == model.evaluate(x, y, verbose=0)[1] > 0.95


@pytest.mark.parametrize("optimizer", [nn.Adam(0.05), nn.Adam(0.05, use_ema=True)])
def test_the_statistics_are_those_of_the_final_weights_without_dropout(optimizer):
    x, y = blobs(100)
    model = classifier(nn.Dense(4), nn.Dropout(0.5), nn.BatchNormalization(), optimizer=optimizer)
    model.fit(x, y, epochs=2, verbose=0)
    kernel, bias, _, _, mean, variance, *_ = model.get_weights()
    assert_allclose(mean, (x @ kernel + bias).mean(axis=0))
    assert_allclose(variance, (x @ kernel + bias).var(axis=0))


def test_a_sample_of_many_sorted_rows_stands_for_them_all(monkeypatch):
    monkeypatch.setattr("backprop.engine.statistics.CHEAP_FLOATS", 1)
    x, y = blobs(20_000)
    model = classifier(nn.BatchNormalization())
    model.fit(x, y, 1000, verbose=0)
    assert_allclose(model.get_weights()[2], x.mean(axis=0), rtol=0.02)
    assert_allclose(model.get_weights()[3], x.var(axis=0), rtol=0.15)


def test_a_frozen_layer_trains_as_it_predicts_and_keeps_its_statistics():
    x, y = blobs(40)
    frozen = nn.BatchNormalization(trainable=False)
    model = classifier(nn.Dense(3), frozen)
    weights = [np.full(3, value) for value in (2.0, 1.0, 5.0, 900.0)]
    frozen.set_weights(weights)
    assert nn.gradient_check(model, x, y).ok
    before = model.evaluate(x, y, verbose=0)[0]
    assert model.fit(x, y, 40, verbose=0).history["loss"] == [pytest.approx(before)]
    assert_array_equal(frozen.get_weights(), weights)


def test_moments_of_unequal_parts_pool_to_those_of_the_whole():
    x = np.random.default_rng(0).normal(1000, 1, (7, 4, 5, 3)) + np.arange(7).reshape(-1, 1, 1, 1)
    n, mean, variance = Moments.pooled([Moments.of(part.astype(np.float32)) for part in np.split(x, [1, 3])])
    assert n == 140
    assert_allclose(mean, x.mean(axis=(0, 1, 2)), rtol=1e-6)
    assert_allclose(variance, x.var(axis=(0, 1, 2)), rtol=1e-3)


def test_only_the_last_axis_is_normalised():
    classifier(nn.BatchNormalization(axis=1))
    with pytest.raises(nn.BackpropError, match="last axis"):
        nn.Sequential([nn.Input((4, 4, 3)), nn.BatchNormalization(axis=1)])


def test_training_batch_by_batch_does_not_keep_only_the_last_batchs_statistics():
    x, y = blobs(200)
    model = classifier(nn.BatchNormalization())
    for start in range(0, 200, 8):  # each batch is of one class
        model.train_on_batch(x[start : start + 8], y[start : start + 8])
    assert_allclose(model.get_weights()[2:4], [x.mean(axis=0), x.var(axis=0)])

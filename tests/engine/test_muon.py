import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import backprop as nn
from backprop.engine.optimizers import orthogonalize


def by_singular_values(matrix, steps):
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    s = s / math.hypot(*s)
    for _ in range(steps):
        s = 3.4445 * s - 4.7750 * s**3 + 2.0315 * s**5
    return u * s @ vt


@pytest.mark.parametrize("shape", [(4, 9), (9, 4), (5, 5)])
def test_orthogonalize_keeps_the_directions_and_evens_out_their_sizes(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    assert_allclose(orthogonalize(matrix, 3), by_singular_values(matrix, 3), atol=1e-9)
    assert_allclose(np.linalg.svd(orthogonalize(matrix, 5))[1], 1, atol=0.35)
    assert not orthogonalize(0 * matrix, 5).any()


def test_two_steps_on_a_convolutions_kernel():
    theta, first, second = np.random.default_rng(0).normal(size=(3, 3, 3, 2, 4))
    muon, slots = nn.Muon(momentum=0.5, weight_decay=2, ns_steps=4), list(np.zeros((2, *theta.shape)))
    expected = theta.reshape(18, 4)
    for step, (gradient, ahead) in enumerate([(first, 1.5 * first), (second, 1.5 * second + first / 4)], 1):
        expected = 0.8 * expected - 0.1 * 0.2 * math.sqrt(18) * by_singular_values(ahead.reshape(18, 4), 4)
        muon.update_tensor(0, 4, theta, gradient.copy(), slots, 0.1, step)
    assert_allclose(theta.reshape(18, 4), expected, atol=1e-9)


def after_one_step(optimizer):
    model = nn.Sequential([nn.Input((5,)), nn.Dense(4, "tanh", bias_initializer="ones"), nn.Dense(3)], seed=0)
    model.compile(optimizer, "mse")
    rng = np.random.default_rng(0)
    model.fit(rng.normal(size=(8, 5)), rng.normal(size=(8, 3)), 8, verbose=0)
    return model.get_weights()


def test_biases_and_the_last_layer_take_adams_step_and_only_kernels_decay():
    muon = after_one_step(nn.Muon(0.1, weight_decay=1))
    adam, adamw = after_one_step(nn.Adam(0.1)), after_one_step(nn.AdamW(0.1, weight_decay=1))
    assert not np.allclose(muon[0], adamw[0], atol=0.01)
    for found, expected in zip(muon[1:], (adam[1], adamw[2], adam[3]), strict=True):
        assert_allclose(found, expected)


def test_a_saved_model_carries_on_with_muon(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(16, 6, 6, 1)), rng.normal(size=(16, 2))
    layers = [nn.RandomErasing(), nn.Conv2D(3, 3), nn.AveragePooling2D(), nn.UpSampling2D(), nn.Flatten()]
    model = nn.Sequential([nn.Input((6, 6, 1)), *layers, nn.Dense(2)], seed=0)
    model.compile(nn.Muon(0.01, ns_steps=2, beta_2=0.9), "mse")
    model.fit(x, y, 8, verbose=0)
    model.save(tmp_path / "m.npz")
    loaded = nn.load_model(tmp_path / "m.npz")
    for each in (model, loaded):
        each.fit(x, y, 8, verbose=0)
    assert_allclose(loaded.predict(x), model.predict(x), atol=1e-12)

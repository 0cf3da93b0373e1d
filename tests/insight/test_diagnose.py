import contextlib
import warnings

import numpy as np
import pytest

import backprop as nn

SHAPES = pytest.mark.parametrize("hidden", [[20, 20, 20], [64, 32], [12] * 4], ids=str)
SEEDS = range(4)


def network(fashion, hidden, seed, activation="relu", scale=1):
    bp = nn.BackPropagation([196, *hidden, 10], activation=activation, seed=seed, data=fashion * 2)
    bp.w = [scale * w for w in bp.w]
    return bp


def kinds(model, x, y):
    return [finding.kind for finding in nn.diagnose(model, x, y).findings]


def test_the_table_holds_what_its_columns_say(any_kind, random_weights):
    w, b = random_weights([5, 8, 3])
    b[1][:2] = -100
    x, y = np.random.default_rng(1).random((40, 5)), np.arange(40) % 3
    a = np.maximum((x - 0.5) @ w[1].T + b[1], 0)
    p = np.exp(a @ w[2].T + b[2])
    p /= p.sum(axis=1, keepdims=True)
    delta = (p - np.eye(3)[y]) @ w[2] * (a > 0)
    dw = delta.T @ (x - 0.5) / 40

    found = nn.diagnose(any_kind(w, b), x, y)
    layer = found.layers[0]
    assert (layer.number, layer.units, layer.activation, layer.dead) == (1, 8, "relu", 0.25)
    assert layer.spread == pytest.approx(a.std(axis=0).mean())
    assert layer.delta == pytest.approx(np.sqrt((delta**2).sum(axis=1).mean()))
    assert layer.ratio == pytest.approx(np.linalg.norm(dw) / np.linalg.norm(w[1]))
    assert found.loss == pytest.approx(-np.log(p[np.arange(40), y]).mean())
    assert found.accuracy == np.mean(p.argmax(axis=1) == y)
    assert "25%" in str(found)


@SHAPES
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_a_healthy_network_has_no_findings_before_or_after_training(fashion, hidden, activation):
    for seed in SEEDS:
        bp = network(fashion, hidden, seed, activation)
        assert kinds(bp, *fashion) == []
        bp.sgd(20, 0.1, 6, verbose=0)
        assert kinds(bp, *fashion) == []


@pytest.mark.parametrize("name", ["moons", "spirals", "circles", "xor"])
def test_the_toys_can_be_learnt_and_large_weights_are_then_no_fault(name):
    x, y = nn.toy_data(name)
    assert x.shape == (400, 2) and y.dtype.kind == "i" and np.bincount(y).tolist() == [200, 200]
    model = nn.Sequential([nn.Dense(24, "relu"), nn.Dense(24, "relu"), nn.Dense(1, "sigmoid")], seed=0)
    model.compile(nn.Adam(0.02), "binary_crossentropy")
    model.fit(x, y, 100, 150, verbose=0)
    found = nn.diagnose(model, *nn.toy_data(name, seed=1))
    assert found.accuracy > 0.95 and found.findings == []


@pytest.mark.parametrize(
    ("hidden", "activation"), [([20] * 6, "sigmoid"), ([50] * 4, "sigmoid"), ([40] * 12, "tanh")]
)
def test_vanishing(fashion, hidden, activation):
    for seed in SEEDS:
        (finding,) = nn.diagnose(network(fashion, hidden, seed, activation, 0.9), *fashion).findings
        assert finding.kind == "vanishing" and finding.layers[0] == 1
        assert ("sigmoid" in finding.advice) == (activation == "sigmoid")


@SHAPES
def test_exploding(fashion, hidden):
    for seed in SEEDS:
        assert kinds(network(fashion, hidden, seed, scale=20), *fashion) == ["exploding"]
    assert "exploding" in kinds(network(fashion, hidden, 0, scale=1e200), *fashion)


@SHAPES
def test_dead(fashion, hidden):
    for seed in SEEDS:
        bp = network(fashion, hidden, seed)
        bp.b[2][:] = -10
        (finding,) = nn.diagnose(bp, *fashion).findings
        assert finding.kind == "dead" and 2 in finding.layers
        assert f"{hidden[1]} of {hidden[1]} units in layer 2" in finding.evidence


def test_a_rate_that_is_far_too_high_kills_units(fashion):
    for seed in SEEDS:
        bp = network(fashion, [20, 20, 20], seed)
        with warnings.catch_warnings(), contextlib.suppress(nn.DivergenceError):
            warnings.simplefilter("ignore")
            bp.sgd(10, 1.5, 5, verbose=0)
        assert "dead" in kinds(bp, *fashion)


@SHAPES
@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
def test_saturated(fashion, hidden, activation):
    for seed in SEEDS:
        bp = network(fashion, hidden, seed, activation)
        bp.w[1] *= 100
        assert "saturated" in kinds(bp, *fashion)


@pytest.mark.parametrize("factor", [255, 1 / 255])
def test_unscaled_inputs(fashion, any_kind, random_weights, factor):
    x, y = fashion
    assert kinds(any_kind(*random_weights([196, 20, 10])), x[:200] * factor, y[:200])[0] == "unscaled"


def test_scaling_inside_the_model_counts_and_targets_can_be_unscaled_too():
    x = np.random.default_rng(0).normal(1000, 100, (100, 2))
    model = nn.Sequential([nn.Input((2,)), nn.Rescaling(0.01, -10), nn.Dense(8, "tanh"), nn.Dense(1)], seed=0)
    model.compile("sgd", "mse")
    assert kinds(model, x, x[:, 0] / 1000) == []
    (finding,) = nn.diagnose(model, x, x[:, 0]).findings
    assert finding.kind == "unscaled" and "targets" in finding.evidence


def test_batch_normalisation_is_judged_as_it_trains(fashion):
    layers = [
        layer for _ in range(8) for layer in (nn.Dense(20), nn.BatchNormalization(), nn.Activation("sigmoid"))
    ]
    model = nn.Sequential([nn.Input((196,)), *layers, nn.Dense(10, "softmax")], seed=0)
    before = model.get_weights()
    assert kinds(model, *fashion) == []
    np.testing.assert_equal(model.get_weights(), before)


def test_a_filter_is_one_unit(fashion):
    layers = [
        nn.Input((14, 14, 1)),
        nn.Conv2D(8, 3, activation="relu"),
        nn.Flatten(),
        nn.Dense(10, "softmax"),
    ]
    model = nn.Sequential(layers, seed=0)
    assert kinds(model, *fashion) == []
    model.layers[0].set_weights([model.get_weights()[0], [-50] * 6 + [1] * 2])
    (finding,) = nn.diagnose(model, *fashion).findings
    assert "6 of 8 units in layer 1" in finding.evidence


def test_a_students_activation_is_known_by_what_it_does(student, random_weights, fashion):
    model = student(*random_weights([196, 20, 10]))
    model.w[1] *= 50
    model.phi = np.tanh  # while phi_d is still relu's
    assert "saturated" in kinds(model, *fashion)
    model.phi, model.phi_d = np.sin, np.cos
    assert nn.diagnose(model, *fashion).layers[0].activation == "phi"

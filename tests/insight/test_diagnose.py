import contextlib
import re
import warnings

import numpy as np
import pytest

import backprop as nn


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


@pytest.mark.parametrize(
    ("hidden", "activation"), [([20, 20, 20], "relu"), ([12] * 4, "relu"), ([64, 32], "tanh")]
)
def test_a_healthy_network_has_no_findings_before_or_after_training(fashion, hidden, activation):
    bp = network(fashion, hidden, 0, activation)
    found = nn.diagnose(bp, *fashion)
    assert found.findings == [] and "trained yet" in found.verdict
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
    ("cause", "hidden", "activation", "scale", "rate"),
    [
        ("vanishing", [20] * 7, "sigmoid", 1, 0.1),
        ("weights", [20, 20], "relu", 20, None),
        ("weights", [20, 20], "relu", 1e200, None),
        ("rate", [20, 20, 20], "relu", 1, 3),
        ("rate", [20, 20, 20], "relu", 1, 1e-5),
        ("capacity", [1], "tanh", 1, 0.1),
    ],
)
def test_the_cause_comes_first_and_the_model_is_left_alone(fashion, cause, hidden, activation, scale, rate):
    bp = network(fashion, hidden, 0, activation, scale)
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(nn.DivergenceError):
        if rate:
            bp.sgd(20, rate, 5, verbose=0)
    before = bp.get_weights()
    assert kinds(bp, *fashion)[0] == cause
    np.testing.assert_equal(bp.get_weights(), before)


def test_dead_units_are_counted(fashion):
    bp = network(fashion, [20, 20], 0)
    bp.b[2][:] = -10
    finding = nn.diagnose(bp, *fashion).findings[0]
    assert finding.kind == "dead" and "20 of 20 units in layer 2" in finding.evidence


def test_units_that_are_all_alike(any_kind, fashion):
    w, b = [[], np.zeros((20, 196)), np.zeros((10, 20))], [np.zeros(size) for size in (196, 20, 10)]
    assert kinds(any_kind(w, b), *fashion)[0] == "symmetric"


def test_a_wrong_sign_is_found_and_explain_shows_both_numbers(student, random_weights):
    class Backwards(student):
        def backward(self, y):
            super().backward(2 * self.a[-1] - y)

    model, x = Backwards(*random_weights([2, 3, 2])), np.random.default_rng(0).random((40, 2))
    (finding,) = nn.diagnose(model, x, np.arange(40) % 2).findings
    assert (finding.kind, finding.layers) == ("gradient", (2,))
    (line,) = (line for line in str(nn.explain(model, x[0], 1)).splitlines() if "differs" in line)
    p = model.forward(x[0].copy())[0]
    assert re.search(rf"= \[ ?{p:.4g}\] +but yours is \[-{p:.4g}\]", line)


def test_no_activation_shuffled_labels_and_too_few_examples(fashion):
    def trained(x, y, activation, epochs):
        model = nn.Sequential([nn.Dense(64, activation), nn.Dense(y.max() + 1, "softmax")], seed=0)
        model.compile(nn.Adam(0.01), "sparse_categorical_crossentropy")
        with warnings.catch_warnings(action="ignore"):
            model.fit(x, y, epochs=epochs, verbose=0)
        return model

    x, y = nn.toy_data("circles")
    assert kinds(trained(x, y, None, 10), x, y) == ["linear"]
    y = np.random.default_rng(0).permutation(y)
    assert kinds(trained(x, y, "relu", 10), x, y) == ["labels"]
    x, y = fashion[0], np.reshape(fashion[1], (len(fashion[1]), -1))
    y = y.argmax(axis=1) if y.shape[1] > 1 else y.ravel()
    found = nn.diagnose(trained(x[:60], y[:60], "relu", 100), x[:60], y[:60], validation=(x[60:], y[60:]))
    assert [finding.kind for finding in found.findings] == ["overfit"]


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
    layer = nn.diagnose(model, *fashion).layers[0]
    assert (layer.units, layer.dead) == (8, 6 / 8)


def test_a_students_activation_is_known_by_what_it_does(student, random_weights, fashion):
    model = student(*random_weights([196, 20, 10]))
    model.w[1] *= 50
    model.phi = np.tanh  # while phi_d is still relu's
    assert kinds(model, *fashion) == ["gradient", "saturated"]
    model.phi, model.phi_d = np.sin, np.cos
    assert nn.diagnose(model, *fashion).layers[0].activation == "phi"


@pytest.mark.parametrize(("l2", "rate", "decay"), [(2, 0, 0), (0, 0.97, 0), (0, 0, 30)])
def test_a_penalty_that_is_too_strong_is_the_cause(fashion, l2, rate, decay):
    x, y = fashion
    hidden = [nn.Dense(32, "relu", kernel_regularizer=nn.L2(l2)), nn.Dropout(rate)]
    model = nn.Sequential([nn.Rescaling(1, -0.5), *hidden, nn.Dense(10, "softmax")], seed=0)
    model.compile(nn.AdamW(0.01, weight_decay=decay), "categorical_crossentropy")
    with warnings.catch_warnings(action="ignore"):
        model.fit(x, y, epochs=3, verbose=0)
    assert kinds(model, x, y)[0] == "penalty"

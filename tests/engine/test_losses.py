import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import backprop as nn


def passing_through(width, activation, loss, metrics=None):
    model = nn.Sequential([nn.Dense(width, activation, input_dim=width)])
    model.set_weights([np.eye(width), np.zeros(width)])
    model.compile("sgd", loss, metrics)
    return model


LOGS = np.log(
    [[1.0, 3.0], [4.0, 1.0]]
)  # softmax gives (1/4, 3/4), (4/5, 1/5); sigmoid (1/2, 3/4), (4/5, 1/2)


@pytest.mark.parametrize(
    ("loss", "activation", "x", "y", "expected"),
    [
        ("mse", None, [[1, 2], [3, 5]], [[0, 0], [3, 2]], (1 + 4 + 0 + 9) / 4),
        ("mean_absolute_error", None, [[1, 2], [3, 5]], [[0, 4], [3, 2]], (1 + 2 + 0 + 3) / 4),
        ("categorical_crossentropy", "softmax", LOGS, [[0, 1], [0, 1]], -math.log(3 / 4 * 1 / 5) / 2),
        ("sparse_categorical_crossentropy", "softmax", LOGS, [1, 0], -math.log(3 / 4 * 4 / 5) / 2),
        (nn.SparseCategoricalCrossentropy(True), None, LOGS, [1, 0], -math.log(3 / 4 * 4 / 5) / 2),
        ("binary_crossentropy", "sigmoid", LOGS, [[0, 1], [0, 1]], -math.log(1 / 2 * 3 / 4 * 1 / 5 / 2) / 4),
        (
            nn.CategoricalCrossentropy(label_smoothing=0.2),
            "softmax",
            LOGS[:1],
            [[0, 1]],
            -0.1 * math.log(1 / 4) - 0.9 * math.log(3 / 4),
        ),
    ],
)
def test_values_worked_by_hand(loss, activation, x, y, expected):
    assert passing_through(2, activation, loss).evaluate(x, y, verbose=0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("loss", "activation", "targets"),
    [
        ("mse", None, lambda rng, n, k: rng.normal(size=(n, k))),
        ("mae", "tanh", lambda rng, n, k: rng.normal(size=(n, k))),
        ("binary_crossentropy", "sigmoid", lambda rng, n, k: rng.integers(2, size=(n, k))),
        (nn.BinaryCrossentropy(True, 0.1), None, lambda rng, n, k: rng.random((n, k))),
        ("categorical_crossentropy", "softmax", lambda rng, n, k: rng.dirichlet(np.ones(k), n)),
        ("sparse_categorical_crossentropy", "softmax", lambda rng, n, k: rng.integers(k, size=n)),
        (nn.SparseCategoricalCrossentropy(False, 0.1), "softmax", lambda rng, n, k: rng.integers(k, size=n)),
    ],
)
@given(st.integers(1, 5), st.integers(2, 5))
def test_gradients_by_finite_differences(loss, activation, targets, rows, width):
    rng = np.random.default_rng(rows)
    x, y = rng.normal(size=(rows, width)), targets(rng, rows, width)
    report = nn.gradient_check(passing_through(width, activation, loss), x, y)
    assert report.ok, report


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_huge_logits(dtype):
    z, y = np.array([[1000, 0]], dtype), np.array([[0, 1]], dtype)
    assert nn.CategoricalCrossentropy().value(z, y).tolist() == [1000]
    assert nn.CategoricalCrossentropy().gradient(z, y).tolist() == [[1, -1]]
    z = np.array([[1000, -1000]], dtype)
    assert nn.BinaryCrossentropy().value(z, y).tolist() == [1000]
    assert nn.BinaryCrossentropy().gradient(z, y).tolist() == [[0.5, -0.5]]


def test_regression_metrics():
    model = passing_through(1, None, "mse", ["mae", "r2", "rounded_accuracy"])
    scores = model.evaluate([1.4, 2.0, 4.0], [1, 2, 3], batch_size=2, verbose=0)
    assert_allclose(scores, [1.16 / 3, 1.4 / 3, 1 - 1.16 / 2, 2 / 3])


def test_accuracy_and_a_metric_of_ones_own_see_probabilities():
    def confidence(targets, predictions):
        return predictions.max(axis=-1)

    model = passing_through(2, "softmax", "sparse_categorical_crossentropy", ["accuracy", confidence])
    scores = model.evaluate(LOGS, [1, 1], verbose=0, return_dict=True)
    assert (scores["accuracy"], scores["confidence"]) == pytest.approx((0.5, (3 / 4 + 4 / 5) / 2))
    binary = passing_through(1, "sigmoid", "binary_crossentropy", ["accuracy"])
    assert binary.evaluate([0.2, -0.2, 3, 3], [1, 0, 1, 0], verbose=0)[1] == 0.75


@pytest.mark.parametrize(
    ("loss", "activation", "y", "message"),
    [
        ("mse", None, [1, 2], r"shape \(2,\), but the network needs \(rows, 2\)"),
        ("mse", None, [[1], [2]], r"shape \(2, 1\)"),
        ("mse", None, [["a", "b"], ["c", "d"]], "real numbers"),
        ("mse", None, [[1, 2], [3, np.inf]], r"y\[1, 1\] is inf"),
        ("categorical_crossentropy", "softmax", [0, 1], "use sparse_"),
        ("categorical_crossentropy", "softmax", [[1, 0], [1, 1]], r"y\[1\] must be one-hot"),
        ("categorical_crossentropy", None, np.eye(2), "last activation to be softmax"),
        ("sparse_categorical_crossentropy", "softmax", [1, 2], "classes are 0 to 1"),
        ("sparse_categorical_crossentropy", "softmax", [-1, 0], "classes are 0 to 1"),
        ("sparse_categorical_crossentropy", "softmax", [0.5, 0], "classes are 0 to 1"),
        ("binary_crossentropy", "sigmoid", [[-1, 1], [1, 1]], "needs 0 to 1"),
        (nn.BinaryCrossentropy(from_logits=True), "sigmoid", np.eye(2), "ends in sigmoid"),
    ],
)
def test_unsuitable_targets_are_refused(loss, activation, y, message):
    with pytest.raises(nn.BackpropError, match=message):
        passing_through(2, activation, loss).fit(np.eye(2), y)


def test_metrics_see_unsmoothed_targets_and_may_share_a_name():
    metrics = ["mae", lambda y, p: y[:, 0], lambda y, p: p[:, 0]]
    model = passing_through(1, "sigmoid", nn.BinaryCrossentropy(label_smoothing=0.4), metrics)
    assert model.evaluate([0.0], [1], verbose=0)[1:] == [0.5, 1, 0.5]

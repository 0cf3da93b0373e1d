import copy
import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import backprop as nn

# Worked with a pencil. a[0] = x - 0.5 = (1, 2), so z[1] = (1 + 2 - 1, 1 - 2 + 0.5) = (2, -0.5) and
# a[1] = (2, 0). Then z[2] = (2 + ln 3, 2), whose softmax is (3/4, 1/4). The true class is 1.
W = [[[0], [0]], [[1, 1], [1, -1]], [[2, 5], [-1, 7]]]
B = [[0, 0], [-1, 0.5], [math.log(3) - 2, 4]]
X = [1.5, 2.5]


@pytest.mark.parametrize("y", [1, [0, 1]])
def test_the_numbers_are_those_worked_by_hand(any_kind, y):
    steps = nn.explain(any_kind(W, B), X, y)
    assert steps.loss == pytest.approx(math.log(4))
    for found, expected in [
        (steps.a, [[1, 2], [2, 0], [0.75, 0.25]]),
        (steps.z[1:], [[2, -0.5], [2 + math.log(3), 2]]),
        (steps.delta[1:], [[2 * 0.75 + 0.75, 0], [0.75, -0.75]]),
        (steps.db[1:], [[2.25, 0], [0.75, -0.75]]),
        (steps.dw[1:], [[[2.25, 4.5], [0, 0]], [[1.5, 0], [-1.5, 0]]]),
    ]:
        assert_allclose(found, expected, atol=1e-12)


def test_a_tiny_network_is_written_in_full(any_kind):
    steps = nn.explain(any_kind(W, B), X, 1)
    assert """
  delta[1] = (w[2].T delta[2]) * relu'(z[1])
           = ( [2  -1] [ 0.75] ) * [1] = [2.25]
               [5   7] [-0.75]     [0]   [   0]
""" in str(steps)
    assert "= -log(0.25) = 1.386" in str(steps)
    assert str(steps).isascii()
    latex = steps._repr_latex_()
    assert r"\delta^{[2]} &= a^{[2]} - y = \begin{bmatrix} 0.75 \\ 0.25 \end{bmatrix}" in latex
    assert latex.count("{") == latex.count("}") and latex.count(r"\left") == latex.count(r"\right")


def test_a_large_network_is_written_by_shapes_and_norms(any_kind, random_weights):
    w, b = random_weights([100, 30, 10])
    x = np.linspace(0, 1, 100)
    text = str(nn.explain(any_kind(w, b), x, 3))
    size = np.linalg.norm(w[1] @ (x - 0.5) + b[1])
    assert re.search(rf"\[30x100\] \[100\] \+ \[30\] -> \[30\] +norm {size:.4g}", text)
    assert len(text.splitlines()) < 30


def test_looking_changes_nothing(any_kind, random_weights):
    model = any_kind(*random_weights([4, 3, 2]))
    x, y = np.random.default_rng(0).random((30, 4)), np.eye(2)[np.arange(30) % 2]

    def contents():
        if isinstance(model, nn.Sequential):
            return [model.network.theta, model.network.gradient]
        return {name: value for name, value in vars(model).items() if isinstance(value, (list, np.ndarray))}

    before, names, given = copy.deepcopy(contents()), dict(vars(model)), x.copy()
    nn.explain(model, x[0], y[0])
    nn.diagnose(model, x, y)
    assert nn.gradient_check(model, *((x, y) if isinstance(model, nn.Sequential) else (x[0], y[0])))
    nn.plots.loss_landscape(model, x[:2], y[:2])
    np.testing.assert_equal(contents(), before)
    assert vars(model).keys() == names.keys() and all(vars(model)[name] is names[name] for name in names)
    assert_array_equal(x, given)


def test_a_students_mistake_shows_and_an_unfinished_backward_is_named(student):
    model = student(W, B)
    model.phi_d = np.ones_like
    assert_allclose(nn.explain(model, X, 1).delta[1], [2.25, 0.75 * 5 - 0.75 * 7])
    model.backward = lambda y: None
    with pytest.raises(nn.BackpropError, match="backward leaves the gradients at zero"):
        nn.explain(model, X, 1)


@pytest.mark.parametrize(
    ("last", "loss", "y", "formula"),
    [
        ("tanh", "mse", [0.5, -0.5], "delta[3] = 2 (a[3] - y) / 2 * tanh'(z[3])"),
        ("sigmoid", "binary_crossentropy", [1, 0], "delta[3] = (a[3] - y) / 2"),
        (None, nn.SparseCategoricalCrossentropy(from_logits=True), 1, "a[3] = softmax(z[3])"),
        ("softmax", nn.CategoricalCrossentropy(label_smoothing=0.1), [0, 1], "delta[3] = a[3] - smooth(y)"),
        (None, "mae", [3, 4], "C = MeanAbsoluteError(a[3], y)"),
    ],
)
def test_any_sequentials_gradients_are_the_slopes_of_its_own_loss(last, loss, y, formula):
    image = [nn.Input((6, 6, 1)), nn.Conv2D(2, 3, activation="tanh"), nn.MaxPooling2D(), nn.Flatten()]
    rest = [nn.Dense(4, use_bias=False), nn.BatchNormalization(), nn.Dropout(0.5), nn.Dense(2, last)]
    model = nn.Sequential(image + rest, seed=0)
    model.compile("sgd", loss)
    x = np.random.default_rng(0).random((6, 6, 1))
    steps, weights = nn.explain(model, x, y), model.get_weights()
    assert formula in str(steps)
    assert steps.loss == pytest.approx(model.evaluate(x[None], [y], verbose=0))
    weights[0][1, 2, 0, 1] += 1e-7
    model.set_weights(weights)
    slope = (model.evaluate(x[None], [y], verbose=0) - steps.loss) / 1e-7
    assert steps.dw[1][1, 1, 2, 0] == pytest.approx(slope, rel=1e-4)


def test_a_sequential_need_not_be_compiled():
    model = nn.Sequential([nn.Dense(1, input_dim=1)])
    model.set_weights([[[2.0]], [1.0]])
    steps = nn.explain(model, 3, 5)
    assert (steps.loss, steps.dw[1].item()) == (4, 12)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([X, X], [0, 1], "follows one example"),
        ([1, 2, 3], 0, r"shape \(3,\)"),
        ([1, math.nan], 0, "is nan"),
        (X, 2, "classes are 0 to 1"),
        (X, [0, 1, 0], "y has"),
    ],
)
def test_bad_examples_are_named(any_kind, x, y, message):
    with pytest.raises(nn.BackpropError, match=message):
        nn.explain(any_kind(W, B), x, y)


def test_what_is_no_model_is_named():
    with pytest.raises(nn.BackpropError, match="the class BackPropagation has no"):
        nn.explain(nn.BackPropagation, X, 0)

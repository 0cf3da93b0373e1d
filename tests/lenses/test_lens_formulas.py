"""Formulas, held against SymPy's own derivatives and against the numbers."""

import functools
import io
import operator
import subprocess
import sys

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from backprop import Activation, BackpropError, lenses

LINE = lenses.loss_morphism(1, [], 1, "identity")
MAPS = {
    "line": LINE,
    "softmax": lenses.prediction_morphism(2, [], 3, "softmax"),
    "softmax loss": lenses.loss_morphism(1, [2], 2, "softmax"),
    "sigmoid loss": lenses.loss_morphism(1, [2], 1, "sigmoid"),
    "two tanh layers": lenses.affine(1, 1) >> lenses.tanh(1) >> lenses.affine(1, 1) >> lenses.tanh(1),
    "last layer first": lenses.loss_morphism(1, [2], 1, "IdFunc", variant="cap"),
    "batch": LINE.adjust_to_batch_size(2),
    "tied": LINE.reparametrise(lenses.copy(1)),
    "fixed": LINE.reparametrise([2, 0.5]),
    "parametrised": lenses.parametrised(1, lenses.product(3)),
    "constant": lenses.constant([1.5]) @ lenses.exp(1) >> lenses.affine(2, 1),
    **{name: lenses.activation(1, name) for name in ("tanh", "elu", "leaky_relu", "softplus", "swish")},
    "own activation": lenses.activation(
        1, Activation(lambda z: np.where(z > 0, z, z * z), lambda z: (z > 0) + 2 * z * (z <= 0))
    ),
    "own map": lenses.smooth_map(
        2, 1, lambda x: np.sin(x[0]) * x[1], lambda x, dy: [dy[0] * np.cos(x[0]) * x[1], dy[0] * np.sin(x[0])]
    ),
}


@functools.cache
def compiled(name):
    """Functions for our formulas, our derivatives, and SymPy's derivatives of our formulas."""
    formulas, derivatives = MAPS[name].formulas(), MAPS[name].derivatives()
    off_the_kink = {"DiracDelta": lambda _: 0}
    theirs = [[sympy.diff(formula, variable) for variable in formulas.variables] for formula in formulas]
    return [
        sympy.lambdify(formulas.variables, list(each), [off_the_kink, "math"], cse=True)
        for each in (formulas, derivatives, theirs)
    ]


@pytest.mark.parametrize("name", MAPS)
@given(seed=st.integers(0, 2**32))
def test_sympys_own_derivative_agrees_with_put(name, seed):
    lens, rng = lenses.reverse_derivative(MAPS[name]), np.random.default_rng(seed)
    x, dy = rng.normal(size=lens.source[0]), rng.normal(size=lens.target[1])
    value, ours, theirs = (np.array(function(*x.tolist()), float) for function in compiled(name))
    np.testing.assert_allclose(lens.get(x), value, rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(lens.put(x, dy), theirs.T @ dy, rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


def test_text_and_latex():
    f = lenses.affine(1, 1) >> lenses.relu(1)
    assert repr(f.formulas()) == "f = relu(theta_1*x + theta_2)"
    assert str(f.derivatives("a, b, x")).splitlines()[0] == "df/da = x*step(a*x + b)"
    assert str(lenses.copy(1).formulas(["u"])) == "f_1 = u\nf_2 = u"
    assert str(lenses.mean(3).formulas("a b c")) == "f = a/3 + b/3 + c/3"
    assert str(lenses.sigmoid_cross_entropy(1).formulas("z y")) == "f = -y*z + log(exp(z) + 1)"
    latex = (f >> lenses.power(1, 2)).derivatives()._repr_latex_()
    assert latex.startswith("$$\\begin{aligned}")
    assert r"\frac{\partial f}{\partial \theta_{1}} &= 2 x " in latex
    assert r"\operatorname{step}\left(\theta_{1} x + \theta_{2}\right)" in latex
    assert r"\right)^{2}" in (f >> lenses.power(1, 2)).formulas().latex()


def test_targets_are_called_y():
    def names(f):
        return " ".join(map(str, f.formulas().variables))

    assert str(LINE.formulas()) == "f = (theta_1*x + theta_2 - y)**2"
    assert names(lenses.loss_morphism(2, [], 2, "softmax").reparametrise([0] * 6)) == "x_1 x_2 y_1 y_2"
    assert names(lenses.mean_absolute_error(1) >> lenses.sqrt(1)) == "x y"
    assert names(lenses.exp(1) @ lenses.exp(1) >> lenses.mean_squared_error(1)) == "x_1 x_2"


def test_names_may_be_symbols_numbers_or_sympys_own_words():
    a, gamma = sympy.symbols("a gamma")
    derivatives = lenses.affine(1, 1).derivatives([a, 3, "gamma"])
    assert derivatives.variables == [a, gamma]
    assert list(derivatives) == [[gamma, a]]


def test_lenses_have_formulas_too():
    assert str(lenses.gradient_descent(0.1)(1).put.formulas("theta d")) == "f = 0.1*d + theta"
    assert str(lenses.reverse_derivative(lenses.power(1, 3)).put.formulas()) == "f = 3*dy*x**2"
    assert str(lenses.adagrad(0.5)(1).put.formulas("s theta d")[0]) == "d**2 + s"
    adam = lenses.adam(0.1)(1).put
    formulas = adam.formulas([5, "m", "v", "theta", "d"])
    values = [
        float(formula.subs(zip(formulas.variables, [0.5, 3, 7, 2], strict=True))) for formula in formulas
    ]
    assert values == pytest.approx(adam([5, 0.5, 3, 7, 2]))
    # One example (1, 3): both parameters move by -0.1 * 2 (a + b - 3).
    epoch = lenses.one_epoch_update(LINE, lenses.gradient_descent(0.1), [[1, 3]], 1)
    assert str(epoch.get.formulas("a b")) == "f = (a + b - 3)**2"
    assert str(epoch.put.formulas("a b")) == "f_1 = 0.8*a - 0.2*b + 0.6\nf_2 = -0.2*a + 0.8*b + 0.6"


@pytest.mark.parametrize(
    "f",
    [
        lenses.loss_morphism(784, [20], 10, "softmax"),
        lenses.prediction_morphism(2, [3] * 12, 2, "softmax"),
        lenses.affine(2, 5000).reparametrise(np.ones(15000)) >> lenses.total(5000),
        functools.reduce(operator.rshift, [lenses.tanh(1)] * 2000),
        functools.reduce(operator.rshift, [lenses.activation(1, "swish")] * 30),
    ],
)
def test_a_formula_too_large_to_read_is_refused(f):
    for show in f.formulas, f.derivatives:
        with pytest.raises(BackpropError, match="too large to read"):
            show()


@pytest.mark.parametrize(
    ("names", "message"),
    [("a b", "4 variables, but names has 2"), ("a a x y", "'a' twice"), ("a b x $y$", "names are such as")],
)
def test_bad_names(names, message):
    with pytest.raises(BackpropError, match=message):
        LINE.formulas(names)


@pytest.mark.parametrize("function", [lambda x: x if x[0] > 0 else -x, lambda x: x * (x == 0), np.floor])
def test_code_that_cannot_run_on_symbols_gives_no_wrong_formula(function):
    with pytest.raises(BackpropError, match="needs a number"):
        lenses.smooth_map(1, 1, function, lambda x, dy: dy).formulas()


def test_only_formulas_need_sympy():
    code = (
        "import sys; sys.modules['sympy'] = None\n"
        "from backprop import lenses\n"
        "print(lenses.exp(1)([0])); lenses.exp(1).formulas()"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.strip() == "[1.]"
    assert 'pip install ".[formulas]"' in result.stderr


def test_types_print_on_a_console_that_lacks_the_symbol(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    print(lenses.affine(1, 1), lenses.identity_lens(2))
    assert console.buffer.getvalue().startswith(b"R^1 -> R^1 with parameters in R^2")

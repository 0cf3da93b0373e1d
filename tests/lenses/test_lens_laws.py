"""The laws of composition, on random composites, with finite differences as the outside witness."""

import functools
import itertools
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backprop import BackpropError, lenses
from backprop.lenses import identity, identity_lens
from backprop.lenses import reverse_derivative as lens_of

seeds = st.integers(0, 2**32).map(np.random.default_rng)
dimensions = st.integers(1, 4)


def close(a, b, tolerance=1e-11):
    assert np.shape(a) == np.shape(b)
    np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)


def differences(f, x, h=1e-6):
    return np.column_stack([(f(x + step) - f(x - step)) / (2 * h) for step in h * np.eye(len(x))])


def random_para(rng, m, n, depth=2):
    """A parametrised map ℝ^m -> ℝ^n that may use every way of building one."""
    kind = rng.integers(7) if depth else 0
    inner = functools.partial(random_para, rng, depth=depth - 1)
    if kind == 1:
        middle = int(rng.integers(1, 4))
        return inner(m, middle) >> inner(middle, n)
    if kind == 2:
        return lenses.copy(m) >> inner(m, n) @ inner(m, n) >> lenses.multiply(n)
    if kind == 3:
        f = inner(m, n)
        return f.reparametrise(random_smooth(rng, 2, f.parameters, 0))
    if kind == 4:
        return lenses.copy(m) >> identity(m) @ lenses.tanh(m) >> inner(m, n).adjust_to_batch_size(2)
    if kind == 5:
        return lenses.parametrised(2, random_smooth(rng, m + 2, n, depth - 1))
    return lenses.affine(m, n) >> lenses.activation(n, str(rng.choice(["tanh", "sigmoid", "swish"])))


def random_smooth(rng, m, n, depth=2):
    f = random_para(rng, m, n, depth)
    return f.reparametrise(rng.normal(size=f.parameters))


def random_lens(rng, source, target):
    """One whose put has nothing to do with its get."""
    forward = rng.normal(size=(target[0], source[0]))
    back = rng.normal(size=(source[1], source[0] + target[1]))
    return lenses.make_lens(
        source, target, lambda x: np.sin(forward @ x), lambda x, dy: np.cos(back @ [*x, *dy])
    )


def assert_same_lens(f, g, rng):
    assert (f.source, f.target) == (g.source, g.target)
    x, dy = rng.normal(size=f.source[0]), rng.normal(size=f.target[1])
    close(f.get(x), g.get(x))
    close(f.put(x, dy), g.put(x, dy))


def assert_same_map(f, g, rng):
    assert f.parameters == g.parameters
    assert_same_lens(lens_of(f), lens_of(g), rng)


@pytest.mark.parametrize("make", [random_smooth, random_para])
@given(rng=seeds, a=dimensions, b=dimensions, c=dimensions, d=dimensions)
def test_maps_are_associative_with_identities(make, rng, a, b, c, d):
    f, g, h = make(rng, a, b), make(rng, b, c), make(rng, c, d)
    assert_same_map((f >> g) >> h, f >> (g >> h), rng)
    assert_same_map((f @ g) @ h, f @ (g @ h), rng)
    for same in identity(a) >> f, f >> identity(b), identity(0) @ f, f @ identity(0):
        assert_same_map(same, f, rng)


@given(seeds, st.lists(st.tuples(dimensions, dimensions), min_size=4, max_size=4))
def test_lenses_are_associative_with_identities(rng, ends):
    f, g, h = (random_lens(rng, *pair) for pair in itertools.pairwise(ends))
    assert_same_lens((f >> g) >> h, f >> (g >> h), rng)
    assert_same_lens((f @ g) @ h, f @ (g @ h), rng)
    assert_same_lens(f @ g >> g @ h, (f >> g) @ (g >> h), rng)
    for same in identity_lens(ends[0]) >> f, f >> identity_lens(ends[1]), f @ identity_lens(0):
        assert_same_lens(same, f, rng)
    x, dz = rng.normal(size=ends[0][0]), rng.normal(size=ends[2][1])
    close((f >> g).get(x), g.get(f.get(x)))
    close((f >> g).put(x, dz), f.put(x, g.put(f.get(x), dz)))


@given(seeds, dimensions, dimensions, dimensions)
def test_the_lens_of_a_composite_is_the_composite_of_the_lenses(rng, a, b, c):
    f, g = random_smooth(rng, a, b), random_smooth(rng, b, c)
    assert_same_lens(lens_of(f >> g), lens_of(f) >> lens_of(g), rng)
    assert_same_lens(lens_of(f @ g), lens_of(f) @ lens_of(g), rng)
    assert_same_lens(lens_of(identity(a)), identity_lens(a), rng)
    x = rng.normal(size=a)
    close((f >> g).jacobian(x), g.jacobian(f(x)) @ f.jacobian(x))


@given(seeds, dimensions, dimensions, dimensions)
def test_composites_list_the_first_maps_parameters_first(rng, a, b, c):
    f, g = random_para(rng, a, b), random_para(rng, b, c)
    theta, phi, x, u = (rng.normal(size=n) for n in (f.parameters, g.parameters, a, b))
    close((f >> g)([*theta, *phi], x), g(phi, f(theta, x)))
    close((f @ g)([*theta, *phi], x, u), [*f(theta, x), *g(phi, u)])


@given(seeds, dimensions, dimensions)
def test_put_is_the_transposed_jacobian_times_dy(rng, m, n):
    f = random_para(rng, m, n, depth=3).underlying
    x, dy = rng.normal(size=f.source), rng.normal(size=n)
    close(f.jacobian(x), differences(f, x), 1e-6)
    close(lens_of(f).put(x, dy), f.jacobian(x).T @ dy)
    close(f.reverse(x, dy), f.jacobian(x).T @ dy)


@given(seeds, dimensions, dimensions, dimensions)
def test_rows_batches_and_reparametrisations(rng, m, n, size):
    f = random_para(rng, m, n)
    theta, rows = rng.normal(size=f.parameters), rng.normal(size=(size, m))
    each = np.array([f(theta, row) for row in rows])
    close(f(theta, rows), each)
    close(f.underlying(theta, rows), each)
    close(f.reparametrise(theta)(rows), each)
    close(f.adjust_to_batch_size(size)(theta, rows.ravel()), each.mean(axis=0))
    close(f.reparametrise(lenses.exp(f.parameters))(theta, rows), f(np.exp(theta), rows))


def softmax(z):
    return np.exp(z) / np.exp(z).sum()


PRIMITIVES = {
    "relu": (lenses.scale(4, 1, -1) >> lenses.relu(4), lambda x: np.maximum(x - 1, 0)),
    "sigmoid": (lenses.sigmoid(4), lambda x: 1 / (1 + np.exp(-x))),
    "softmax": (lenses.softmax(4), softmax),
    "exp": (lenses.exp(4), np.exp),
    "log": (lenses.log(4), np.log),
    "sqrt": (lenses.sqrt(4), np.sqrt),
    "sin": (lenses.sin(4), np.sin),
    "cos": (lenses.cos(4), np.cos),
    "power": (lenses.power(4, -1.5), lambda x: x**-1.5),
    "scale": (lenses.scale(4, [1, 2, 3, 4], 5), lambda x: x * [1, 2, 3, 4] + 5),
    "add": (lenses.add(2), lambda x: x[:2] + x[2:]),
    "multiply": (lenses.multiply(2), lambda x: x[:2] * x[2:]),
    "total": (lenses.total(4), lambda x: [sum(x)]),
    "mean": (lenses.mean(4), lambda x: [sum(x) / 4]),
    "product": (lenses.product(4), lambda x: [np.prod(x)]),
    "select": (lenses.select(4, [3, 0, 3]), lambda x: [x[3], x[0], x[3]]),
    "constant": (lenses.constant([7, 8], source=4), lambda x: [7, 8]),
    "affine": (lenses.affine(1, 1).underlying @ identity(1), lambda x: [x[0] * x[2] + x[1], x[3]]),
    "mse": (lenses.mean_squared_error(2), lambda x: [np.mean((x[:2] - x[2:]) ** 2)]),
    "mae": (lenses.mean_absolute_error(2), lambda x: [np.mean(abs(x[:2] - x[2:]))]),
    "softmax loss": (lenses.softmax_cross_entropy(2), lambda x: [-np.mean(x[2:] * np.log(softmax(x[:2])))]),
    "sigmoid loss": (
        lenses.sigmoid_cross_entropy(2),
        lambda x: [np.mean(x[2:] * np.log(1 + np.exp(-x[:2])) + (1 - x[2:]) * np.log(1 + np.exp(x[:2])))],
    ),
}


@pytest.mark.parametrize("name", PRIMITIVES)
def test_a_primitive_its_derivative_and_their_formulas(name):
    f, definition = PRIMITIVES[name]
    x = np.array([0.3, 1.7, 2.2, 0.6])
    close(f(x), definition(x))
    close(f.jacobian(x), differences(f, x), 1e-6)
    formulas, derivatives = f.formulas(), f.derivatives()
    at_x = dict(zip(formulas.variables, x, strict=True))
    close([float(formula.subs(at_x)) for formula in formulas], f(x))
    close([[float(formula.subs(at_x)) for formula in row] for row in derivatives], f.jacobian(x))


def test_awkward_points():
    assert lenses.product(3).jacobian([2, 0, 5]).tolist() == [[0, 10, 0]]
    assert lenses.power(1, 0).jacobian([0]).tolist() == [[0]]
    assert lenses.constant([1, 2])().tolist() == [1, 2]
    loss = lenses.softmax_cross_entropy(2)
    assert loss([1000, 0], [0, 1]).tolist() == [500]
    assert loss.jacobian([1000, 0], [0, 1])[0, :2].tolist() == [0.5, -0.5]
    assert lenses.sigmoid_cross_entropy(1)([[-1000, 1], [1000, 1]]).tolist() == [[1000], [0]]
    assert lenses.add(1)(np.array([200, 100], np.uint8)).tolist() == [300]


@pytest.mark.parametrize("join", [operator.rshift, lambda f, g: g >> f, operator.matmul])
@pytest.mark.parametrize("as_lenses", [False, True])
def test_a_long_composite_runs_each_part_once_each_way(join, as_lenses):
    calls = []
    f = lenses.smooth_map(
        1, 1, lambda x: calls.append("get") or x + 1, lambda x, dy: calls.append("put") or dy
    )
    n = 3000  # beyond Python's recursion limit
    chain = (
        functools.reduce(join, [lens_of(f)] * n) if as_lenses else lens_of(functools.reduce(join, [f] * n))
    )
    assert (chain.put(np.zeros(chain.source[0]), np.ones(chain.target[1])) == 1).all()
    assert calls == ["get"] * n + ["put"] * n


def test_a_users_map_may_overwrite_what_it_is_given():
    def square(x):
        x *= x
        return x

    for rows in False, True:
        f = lenses.smooth_map(2, 2, square, lambda x, dy: 2 * x * dy, rows=rows)
        x = np.array([2.0, 3.0])
        assert (f >> f).reverse(x, [1, 1]).tolist() == [32, 108]
        assert x.tolist() == [2, 3]
    assert not np.shares_memory(identity(2)(x), x)


def nest(depth):
    return functools.reduce(lambda f, _: f.adjust_to_batch_size(1), range(depth), lenses.affine(1, 1))


def test_the_deepest_nesting_runs():
    assert nest(99).underlying.jacobian([2, 1], [3]).tolist() == [[3, 1, 2]]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: lenses.affine(2, 3) >> lenses.relu(4), r"ends in ℝ\^3, but the second starts from ℝ\^4"),
        (lambda: identity_lens((2, 3)) >> identity_lens(2), r"ends in \(ℝ\^2, ℝ\^3\)"),
        (lambda: lenses.relu(2) >> lenses.relu, "must be a map"),
        (lambda: identity_lens(2) @ lenses.relu(2), "reverse_derivative makes one"),
        (lambda: lenses.relu(2)([1, 2, 3]), r"x must be in ℝ\^2, but has length 3"),
        (lambda: lenses.relu(2)([1, np.nan]), r"x\[1\] is nan"),
        (lambda: lenses.relu(2)(["a", "b"]), "real numbers"),
        (lambda: lenses.relu(2)(np.ones((0, 2))), "one row for each point"),
        (lambda: lenses.affine(2, 1)([1, 2], [1, 2, 3]), r"theta must be in ℝ\^3"),
        (lambda: lenses.affine(2, 1).reparametrise([1, 2]), r"theta must be in ℝ\^3"),
        (lambda: lenses.affine(2, 1).reparametrise(lenses.exp(2)), r"a smooth map into ℝ\^3"),
        (lambda: lenses.affine(2, 1).adjust_to_batch_size(0), "batch_size"),
        (lambda: identity_lens(2).put([1, 2, 3], [4]), r"x must be in ℝ\^2"),
        (lambda: lenses.smooth_map(2, 2, sum, None), "reverse must be a function"),
        (lambda: lenses.smooth_map(2, 2, sum, max)([1, 2]), r"function must return shape \(2,\)"),
        (lambda: lenses.smooth_map(1, 1, lambda x: None, max)([1]), "gave None"),
        (lambda: lenses.parametrised(3, lenses.exp(2)), "at least 3 inputs"),
        (lambda: lenses.select(2, [2]), "from 0 to 1"),
        (lambda: lenses.activation(2, "rleu"), "did you mean 'relu'"),
        (lambda: lenses.softmax(1), "one unit"),
        (lambda: lenses.affine(10**6, 10**6), "the limit is"),
        (lambda: lenses.relu(10**5).jacobian(np.ones(10**5)), "too large"),
        (lambda: nest(101), "nest at most"),
        (lambda: functools.reduce(lambda f, _: f >> f, range(40), lenses.exp(1)), "parts; the limit is"),
    ],
)
def test_refusals(job, message):
    with pytest.raises(BackpropError, match=message):
        job()

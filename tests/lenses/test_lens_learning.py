"""Epochs as lenses, held against Sequential, against the literal composite and against hand arithmetic."""

import numpy as np
import pytest

import backprop as nn
from backprop import BackpropError, lenses
from backprop.lenses import affine, identity, relu

OUTPUTS = {"identity": 2, "softmax": 3, "sigmoid": 1}
KERAS_LOSSES = {"identity": "mse", "softmax": "categorical_crossentropy", "sigmoid": "binary_crossentropy"}
RULES = {
    "descent": (lenses.gradient_descent(0.1), lambda: nn.SGD(0.1)),
    "momentum": (lenses.momentum(0.05, 0.8), lambda: nn.SGD(0.05, 0.8)),
    "no momentum": (lenses.momentum(0.05, 0), lambda: nn.SGD(0.05)),
    "nesterov": (lenses.momentum(0.05, 0.8, nesterov=True), lambda: nn.SGD(0.05, 0.8, True)),
    "adam": (lenses.adam(0.01), lambda: nn.Adam(0.01)),
}
LINE = lenses.loss_morphism(1, [], 1, "identity")
POINTS = [[1, 2.9], [2, 5.1], [3, 7.05]]
DESCENT = lenses.gradient_descent(0.01)


def close(a, b):
    np.testing.assert_allclose(a, b, rtol=1e-9, atol=1e-11)


def data(activation):
    rng, k = np.random.default_rng(0), OUTPUTS[activation]
    y = np.eye(k)[rng.integers(k, size=23)] if activation == "softmax" else rng.random((23, k))
    return rng.normal(size=(23, 4)), y


def theta_of(model):
    weights = model.get_weights()
    return np.concatenate(
        [np.vstack(pair).T.ravel() for pair in zip(weights[::2], weights[1::2], strict=True)]
    )


def by_hand(activation):
    """The prediction and the loss of 4-5-3-k, with no ready-made loss."""
    k = OUTPUTS[activation]
    f = affine(4, 5) >> relu(5) >> affine(5, 3) >> relu(3) >> affine(3, k) >> lenses.activation(k, activation)
    if activation == "identity":
        return f, f @ lenses.scale(k, -1) >> lenses.add(k) >> lenses.power(k, 2) >> lenses.mean(k)
    p, y, factor = f, identity(k), -1 / k
    if activation == "sigmoid":  # two classes, p and 1 - p
        both = lenses.copy(1) >> lenses.scale(2, [1, -1], [0, 1])
        p, y, k = f >> both, both, 2
    return f, (p >> lenses.log(k)) @ y >> lenses.multiply(k) >> lenses.total(k) >> lenses.scale(1, factor)


@pytest.mark.parametrize("activation", OUTPUTS)
def test_a_network_composed_by_hand_equals_the_built_in_one(activation):
    shape = 4, [5, 3], OUTPUTS[activation], activation
    f, loss = by_hand(activation)
    (x, y), theta = data(activation), np.random.default_rng(1).normal(size=f.parameters) / 2
    close(f(theta, x), lenses.prediction_morphism(*shape)(theta, x))
    built_in = lenses.loss_morphism(*shape)
    close(loss(theta, x, y), built_in(theta, x, y))
    close(loss.underlying.jacobian(theta, x[0], y[0]), built_in.underlying.jacobian(theta, x[0], y[0]))


@pytest.mark.parametrize("batch_size", [1, 5, 100])
@pytest.mark.parametrize(
    ("activation", "rule"),
    [("softmax", "descent"), *((a, r) for a in ("identity", "sigmoid") for r in RULES)],
)
def test_both_follow_an_unshuffled_sequential(activation, rule, batch_size):
    (x, y), k = data(activation), OUTPUTS[activation]
    ours, theirs = RULES[rule]
    classes = k if activation == "softmax" else 1
    layers = [nn.Dense(5, "relu", input_dim=4), nn.Dense(3, "relu"), nn.Dense(k, activation)]
    model, optimizer = nn.Sequential(layers, seed=3), theirs()
    optimizer.learning_rate /= classes
    model.compile(optimizer, KERAS_LOSSES[activation])
    losses = lenses.loss_morphism(4, [5, 3], k, activation), by_hand(activation)[1]
    epochs = [lenses.one_epoch_update(loss, ours, np.hstack([x, y]), batch_size) for loss in losses]
    states = [ours.initial_state(theta_of(model))] * 2
    for _ in range(3):
        model.fit(x, y, batch_size, shuffle=False, verbose=0)
        states = [epoch.put(w) for epoch, w in zip(epochs, states, strict=True)]
        for epoch, w in zip(epochs, states, strict=True):
            close(ours(losses[0].parameters).get(w), theta_of(model))
            close(epoch.get(w), [model.evaluate(x, y, verbose=0) / classes])


def odd_losses():
    """Losses of rows of 6 that the engine could not have been given as a network and a loss."""
    net, mse = affine(4, 3) >> lenses.tanh(3) >> affine(3, 2), lenses.mean_squared_error(2)
    plain = net @ identity(2) >> mse
    n = plain.parameters
    decay = lenses.parametrised(n, lenses.power(n, 2) >> lenses.mean(n))
    return {
        "plain": plain,
        "last layer first": lenses.loss_morphism(4, [6, 5], 2, "identity", variant="cap"),
        "weight decay": (plain @ decay >> lenses.add(1)).reparametrise(lenses.copy(n)),
        "autoencoder": lenses.copy(6)
        >> (affine(6, 2) >> affine(2, 6)) @ identity(6)
        >> lenses.mean_squared_error(6),
        "two towers": affine(3, 1) @ affine(1, 1) @ identity(2) >> mse,
        "one target for three outputs": affine(5, 3) @ identity(1) >> mse,
        "layer by layer": affine(4, 3) @ identity(2) >> affine(3, 2) @ identity(2) >> mse,
        "no targets": affine(6, 2) >> lenses.softmax(2) >> lenses.product(2),
        "no inputs": lenses.parametrised(6, identity(6)) @ identity(6) >> lenses.mean_absolute_error(6),
        "frozen layer": (affine(4, 4).reparametrise(np.arange(20) / 20) >> net) @ identity(2) >> mse,
    }


@pytest.mark.parametrize("name", odd_losses())
@pytest.mark.parametrize(
    "optimizer", [lenses.momentum(0.05), lenses.adagrad(), lenses.adam(0.01, variant="cap")]
)
def test_the_engines_loop_equals_the_composite_of_lenses(name, optimizer):
    loss, examples = odd_losses()[name], np.hstack(data("identity"))
    theta = np.random.default_rng(2).normal(size=loss.parameters)
    w = expected = optimizer.initial_state(theta)
    for start in range(0, 23, 10):
        batch = examples[start : start + 10]
        step = lenses.one_batch_update(loss, optimizer, len(batch))
        expected = step.put([*expected, *batch.ravel()])[: len(w)]
    epoch = lenses.one_epoch_update(loss, optimizer, examples, 10)
    close(epoch.put(w), expected)
    close(epoch.get(w), loss(theta, examples).mean(axis=0))


def test_a_users_own_optimiser():
    def sign_descent(n):
        return lenses.make_lens(n, n, lambda theta: theta, lambda theta, d: theta + 0.25 * np.sign(d))

    # The line stays below the points, so both parameters rise at each of the two batches.
    assert lenses.one_epoch_update(LINE, sign_descent, POINTS, 2).put([0, 0]).tolist() == [0.5, 0.5]


def test_each_optimisers_put_by_hand():
    close(lenses.gradient_descent(0.1)(2).put([1, 2], [10, -10]), [2, 1])
    close(lenses.momentum(0.1, 0.5)(1).put([4, 7], [10]), [3, 10])
    close(lenses.adagrad(0.1, epsilon=1)(1).put([9, 7], [4]), [25, 7 + 0.1 * 4 / (1 + 5)])
    m, v = 0.9 * 0.5 + 0.1 * 2, 0.999 * 3 + 0.001 * 4
    for variant, beta in ("published", 0.9), ("cap", 0.999):
        step = 0.1 * m / (1 - beta**5) / (np.sqrt(v / (1 - 0.999**5)) + 1e-7)
        close(lenses.adam(0.1, variant=variant)(1).put([5, 0.5, 3, 7], [2]), [6, m, v, 7 + step])


def test_put_is_a_pure_function():
    examples, adam = np.array(POINTS), lenses.adam(0.1)
    epoch, w = lenses.one_epoch_update(LINE, adam, examples, 2), adam.initial_state([1, 1])
    w.flags.writeable = False
    first = epoch.put(w)
    examples[...] = 0
    epoch.put(first)
    assert epoch.put(w).tolist() == first.tolist() != w.tolist()
    assert adam(2).put(w, [1, 1])[0] == 2
    assert lenses.fit(epoch, 0, w, verbose=False) is not w


def test_pixels_do_not_wrap_around():
    pixels = np.array([[200, 10], [3, 250]], np.uint8)
    small, wide = (lenses.one_epoch_update(LINE, DESCENT, rows, 2) for rows in (pixels, pixels.tolist()))
    assert small.get([1, 0]).tolist() == [(190**2 + 247**2) / 2]
    assert small.put([1, 0]).tolist() == wide.put([1, 0]).tolist()


@pytest.mark.parametrize("rate", [0.25, 10, 1e200])
def test_divergence_stops_and_keeps_the_last_sound_state(rate):
    epoch, seen = lenses.one_epoch_update(LINE, lenses.gradient_descent(rate), POINTS, 3), []
    with pytest.raises(nn.DivergenceError, match=r"diverged in epoch \d+ .*learning rate") as caught:
        lenses.fit(epoch, 100, [0, 0], verbose=False, on_epoch=lambda w, loss: seen.append(w))
    assert caught.value.w.tolist() == seen[-1].tolist()


def test_leaving_a_near_perfect_start_is_not_divergence():
    rows = [[1, 100], [2, 200], [3, 300.001]]
    epoch = lenses.one_epoch_update(LINE, lenses.adam(2.0), rows, 3)
    w = lenses.fit(epoch, 1, lenses.adam().initial_state([100, 0]), verbose=False)
    assert epoch.get(w)[0] > 1


def test_dead_relus_are_reported():
    epoch = lenses.one_epoch_update(lenses.loss_morphism(1, [1], 1, "identity"), DESCENT, POINTS, 1)
    with pytest.warns(nn.DeadReLUWarning):
        epoch.put([-1, -1, 1, 0])


def adam_epoch():
    return lenses.one_epoch_update(LINE, lenses.adam(), POINTS, 1)


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: lenses.loss_morphism(2, [], 3, "sofmax"), "did you mean 'softmax'"),
        (lambda: lenses.prediction_morphism(2, [], 3, "relu"), "unknown activation"),
        (lambda: lenses.loss_morphism(2, [], 1, "softmax"), "one unit"),
        (lambda: lenses.loss_morphism(2, 5, 1, "identity"), "hidden_dims must be a list"),
        (lambda: lenses.loss_morphism(2, [0], 1, "identity"), "hidden_dims"),
        (lambda: lenses.adam(variant="gap"), "did you mean 'cap'"),
        (lambda: lenses.logits_morphism(1, [], 1, variant="gap"), "did you mean 'cap'"),
        (lambda: lenses.adagrad()(1).put([-1, 0], [1]), "no s below 0"),
        (
            lambda: lenses.one_epoch_update(lenses.parametrised(1, lenses.sin(1)), DESCENT, [], 1),
            r"give \[\[\]\]",
        ),
        (lambda: lenses.adam(beta_1=1), "beta_1"),
        (lambda: lenses.gradient_descent(-1), "learning_rate"),
        (lambda: lenses.one_epoch_update(LINE, DESCENT, POINTS, 0), "batch_size"),
        (lambda: lenses.one_epoch_update(LINE, DESCENT, [], 1), "rows of 2 numbers"),
        (lambda: lenses.one_epoch_update(LINE, DESCENT, [[1, 2, 3]], 1), "rows of 2 numbers"),
        (lambda: lenses.one_epoch_update(LINE, DESCENT, [[1, 2], [3]], 1), "equal length"),
        (lambda: lenses.one_epoch_update(LINE, DESCENT, [[1, np.nan]], 1), r"examples\[0, 1\] is nan"),
        (lambda: lenses.one_epoch_update(affine(2, 2), DESCENT, POINTS, 1), r"end in ℝ\^1"),
        (lambda: lenses.one_epoch_update(LINE, nn.Adam(), POINTS, 1), "such as lenses.adam"),
        (lambda: lenses.one_epoch_update(LINE, lenses.adam, POINTS, 1), "such as lenses.adam"),
        (lambda: lenses.one_epoch_update(LINE, DESCENT(2), POINTS, 1), "such as lenses.adam"),
        (
            lambda: lenses.one_epoch_update(
                lenses.loss_morphism(1, [], 2, "softmax"), DESCENT, [[1, 1, 1]], 1
            ),
            "one-hot",
        ),
        (
            lambda: lenses.one_epoch_update(lenses.loss_morphism(1, [], 1, "sigmoid"), DESCENT, POINTS, 1),
            "0 to 1",
        ),
        (lambda: lenses.fit(adam_epoch(), 1, [0, 0]), "initial_state"),
        (lambda: adam_epoch().put([0] * 7), "t a whole number from 1"),
        (lambda: adam_epoch().put([1, 0, 0, -1, 0, 0, 0]), "no v below 0"),
        (lambda: lenses.fit(adam_epoch(), -1, [1] * 7), "epochs"),
        (lambda: lenses.fit(LINE, 1, [0, 0]), "a lens from one_epoch_update"),
    ],
)
def test_refusals(job, message):
    with pytest.raises(BackpropError, match=message):
        job()

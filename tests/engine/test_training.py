import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import backprop as nn
from backprop.engine import training
from backprop.engine.architecture import Architecture
from backprop.engine.health import exploded
from backprop.engine.network import Network
from backprop.engine.objective import Objective
from backprop.engine.training_data import places, split_at
from backprop.engine.tuning import batches
from backprop.engine.tuning.stacks import StackTrainer

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 3))
Y = X @ [1.0, -2.0, 0.5]


def line(optimizer, metrics=None):
    model = nn.Sequential([nn.Dense(1, input_dim=3)], seed=0)
    model.compile(optimizer, "mse", metrics)
    return model


@pytest.mark.parametrize("block", [1, 8, 2**15])
@pytest.mark.parametrize("batch_size", [1, 4, 25, 99])
@pytest.mark.parametrize("given", [None, np.linspace(0, 2, 50)])
def test_an_epoch_is_the_textbook_loop(batch_size, block, given, monkeypatch):
    monkeypatch.setattr(batches, "BLOCK_FLOATS", block)
    model, weight = line(nn.SGD(0.05), ["mae"]), np.ones(50) if given is None else given
    (w, b), errors = model.get_weights(), []
    for start in range(0, 50, batch_size):
        rows = slice(start, start + batch_size)
        error = X[rows] @ w[:, 0] + b - Y[rows]
        w[:, 0] -= 0.05 * 2 * (weight[rows] * error) @ X[rows] / len(error)
        b -= 0.05 * 2 * np.mean(weight[rows] * error)
        errors.extend(error)
    history = model.fit(X, Y, batch_size, shuffle=False, sample_weight=given, verbose=0)
    assert_allclose(np.vstack(model.get_weights()), np.vstack([w, b]))
    assert history["loss"] == [pytest.approx(np.mean(weight * np.square(errors)))]
    assert history["mae"] == [pytest.approx(np.mean(np.abs(errors)))]


def test_each_epoch_sees_every_row_once_in_a_new_order():
    seen = []

    class Spy(nn.Layer):
        def forward(self, x, work):
            seen.extend(x[:, 0] if work.training else ())
            return x

    model = nn.Sequential([Spy(), nn.Dense(1)], seed=0)
    model.compile("sgd", "mse")
    model.fit(X, Y, 4, 2, verbose=0)
    assert sorted(seen[:50]) == sorted(seen[50:]) == sorted(X[:, 0])
    assert seen[:50] != seen[50:]


@pytest.mark.parametrize("rate", [2.0, 1e200])
def test_divergence_stops_and_leaves_the_last_sound_weights(rate):
    class Sabotage(nn.Callback):
        def on_epoch_end(self, epoch, logs):
            self.weights = self.model.get_weights()
            self.model.optimizer.learning_rate = rate if epoch == 1 else 0.01

    model, sabotage = line(nn.SGD(0.01, momentum=0.5)), Sabotage()
    with pytest.raises(nn.DivergenceError, match=r"epoch 3 .* learning rate"):
        model.fit(X, Y, 5, 9, verbose=0, callbacks=[sabotage])
    np.testing.assert_equal(model.get_weights(), sabotage.weights)
    model.optimizer.lr = 0.05
    assert model.fit(X, Y, 5, 20, verbose=0)["loss"][-1] < 1e-6


def test_a_rise_from_a_tiny_loss_is_no_divergence():
    model = line(nn.Adam(0.1))
    model.set_weights([[[1.0], [-2.0], [0.5]], [1e-6]])
    assert 1e-6 < model.fit(X, Y, 5, verbose=0)["loss"][0] < 1


def test_a_dead_layer_is_named_once():
    dead = nn.Dense(4, "relu", bias_initializer=(-99, -98), name="second")
    model = nn.Sequential([nn.Dense(4, "relu", input_dim=3), dead, nn.Dense(1)], seed=0)
    model.compile("sgd", "mse")
    with pytest.warns(nn.DeadReLUWarning, match=r"layer 2 \(second\)") as caught:
        model.fit(X, Y, epochs=3, verbose=0)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_a_relu_that_is_silent_on_some_rows_is_not_dead():
    model = nn.Sequential([nn.Dense(1, "relu", input_dim=1, kernel_initializer="ones")])
    model.compile("sgd", "mse")
    assert model.fit([1.0, -1.0], [1.0, 0.0], 1, shuffle=False, verbose=0)["loss"] == [0]


@pytest.mark.parametrize("ending", ["patience", "epochs", KeyboardInterrupt])
def test_early_stopping_restores_the_best_weights_however_training_ends(ending):
    class Script(nn.Callback):
        def on_epoch_end(self, epoch, logs):
            if ending is KeyboardInterrupt and epoch == 3:
                raise KeyboardInterrupt
            logs["score"] = [5, 2, 3, 4, 4, 4][epoch]
            self.model.set_weights([np.zeros((3, 1)), [epoch]])

    model = line("sgd")
    callbacks = [Script(), nn.EarlyStopping("score", mode="min", patience=2 if ending == "patience" else 9)]
    try:
        model.fit(X, Y, epochs=6, verbose=0, callbacks=callbacks)
    except KeyboardInterrupt:
        assert ending is KeyboardInterrupt
    assert len(model.history["loss"]) == {"patience": 4, "epochs": 6, KeyboardInterrupt: 3}[ending]
    assert model.get_weights()[1] == [1]


def test_early_stopping_without_its_figure_is_an_error():
    with pytest.raises(nn.BackpropError, match="need validation data"):
        line("sgd").fit(X, Y, verbose=0, callbacks=[nn.EarlyStopping()])


@pytest.mark.parametrize("make", [nn.SGD, nn.Adam, lambda rate: nn.SGD(rate, 0.5, clipnorm=1e30)])
def test_a_stack_trains_each_model_as_if_alone(make):
    architecture = Architecture([nn.Rescaling(2, 1), nn.Dense(4, "tanh"), nn.Dense(1)], (3,))
    objective = Objective(architecture, nn.MeanSquaredError())

    def trained(optimizer, rates=None):
        network = Network(architecture, stack=(len(rates),) if rates else ()).initialize(
            np.random.default_rng(0)
        )
        parts = network, objective, optimizer
        trainer = StackTrainer(*parts, rates) if rates else training.Trainer(*parts)
        trainer.fit(objective.examples(X, Y), 8, 3, np.random.default_rng(1))
        return trainer

    stack = trained(make(1.0), [0.01, 1e9, 0.03])
    assert stack.diverged.tolist() == [False, True, False]
    assert_array_equal(stack.network.theta[2], trained(make(1.0), [0.03]).network.theta[0])
    assert_allclose(stack.network.predict(X)[0], trained(make(0.01)).network.predict(X))


def test_a_split_of_sorted_classes_is_shuffled_and_stratified():
    classes = np.repeat([0, 1, 2], [70, 20, 10])
    kept, held = split_at(places(np.arange(100), 0, classes), 0.2)
    assert np.bincount(classes[held]).tolist() == [14, 4, 2]
    assert sorted([*kept, *held]) == list(range(100))
    assert held.tolist() != split_at(places(np.arange(100), 1, classes), 0.2)[1].tolist()


@pytest.mark.parametrize("epochs", [1, 2, 5])
def test_an_explosion_in_an_epochs_last_step_is_undone_too(epochs):
    model = line(nn.SGD(1e4))
    with pytest.raises(nn.DivergenceError):
        model.fit(X, Y, 50, epochs, verbose=0)
    np.testing.assert_equal(model.get_weights(), line("sgd").get_weights())


def test_settings_changed_between_fits_take_effect():
    changed, fresh = line(nn.SGD(0.1)), line(nn.SGD(0.1))
    for model in (changed, fresh):
        model.fit(X, Y, verbose=0)
    changed.optimizer.momentum, changed.optimizer.clipnorm, changed.loss = 0.9, 0.5, nn.MeanAbsoluteError()
    fresh.compile(nn.SGD(0.1, 0.9, clipnorm=0.5), "mae")
    assert changed.fit(X, Y, 5, verbose=0)["loss"] == fresh.fit(X, Y, 5, verbose=0)["loss"]


@pytest.mark.parametrize(
    ("loss", "untrained", "expected"),
    [(0.5, None, False), (np.nan, None, True), (np.inf, None, True), (50, 0.1, False), (101, 0.1, True)],
)
def test_an_untrained_network_is_scored_only_when_a_finite_loss_looks_high(loss, untrained, expected):
    assert exploded(loss, 1e-8, lambda: float(untrained)) == expected


@pytest.mark.parametrize("make", [nn.SGD, nn.AdamW, lambda rate: nn.SGD(rate, global_clipnorm=0.5)])
def test_a_frozen_layer_stays_and_the_rest_trains_as_if_alone(make):
    model = nn.Sequential([nn.Dense(3, input_dim=3), nn.Dense(1)], seed=0)
    model.layers[0].trainable = False
    model.compile(make(0.1), "mse")
    w, b, *last = model.get_weights()
    alone = line(make(0.1))
    alone.set_weights(last)
    model.fit(X, Y, 10, 2, shuffle=False, verbose=0)
    alone.fit(X @ w + b, Y, 10, 2, shuffle=False, verbose=0)
    np.testing.assert_equal(model.get_weights()[:2], [w, b])
    assert_allclose(np.vstack(model.get_weights()[2:]), np.vstack(alone.get_weights()))


def test_averaged_weights_follow_the_plain_runs_steps():
    plain, steps = line(nn.SGD(0.05)), []
    for start in [0, 25] * 3:
        plain.fit(X[start : start + 25], Y[start : start + 25], 25, verbose=0)
        steps.append(np.vstack(plain.get_weights()))
    expected = steps[0]
    for weights in steps[1:]:
        expected = 0.8 * expected + 0.2 * weights
    averaged = line(nn.SGD(0.05, use_ema=True, ema_momentum=0.8))
    for epochs in (2, 1):
        averaged.fit(X, Y, 25, epochs, shuffle=False, verbose=0)
    assert_allclose(np.vstack(averaged.get_weights()), expected)


def test_a_run_carries_on_from_its_state_to_the_very_same_weights():
    architecture = Architecture([nn.Dense(4, "tanh"), nn.Dense(1)], (3,))
    objective = Objective(architecture, nn.MeanSquaredError())

    class Stop(nn.Callback):
        def on_epoch_end(self, epoch, logs):
            self.model.stop_training = epoch == 1

    def fit(trainer, **options):
        trainer.fit(objective.examples(X, Y), 8, 4, np.random.default_rng(0), shuffle=False, **options)

    whole, stopped, resumed = (
        training.Trainer(network, objective, nn.Adam(nn.OneCycle(0.1), use_ema=True))
        for network in (Network(architecture).initialize(np.random.default_rng(0)) for _ in range(3))
    )
    fit(whole)
    fit(stopped, callbacks=[Stop()])
    resumed.network.copy_from(stopped.network)
    resumed.stepper.restore(stopped.stepper.state())
    fit(resumed, initial_epoch=2)
    assert_array_equal(resumed.network.theta, whole.network.theta)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("units", "last", "loss", "y"),
    [
        (1, None, "mse", Y),
        (1, "sigmoid", "binary_crossentropy", Y > 1),
        (2, "softmax", "sparse_categorical_crossentropy", Y > 1),
    ],
)
def test_only_a_run_that_ends_at_chance_says_so(units, last, loss, y):
    model = nn.Sequential([nn.Dense(units, last, input_dim=3)], seed=0)
    model.compile(nn.SGD(0.05), loss)
    model.fit(X, y, 5, 10, verbose=0)
    with pytest.warns(UserWarning, match="no better than chance.*diagnose"):
        model.fit(np.zeros_like(X), y, 5, 10, verbose=0)


def test_a_layers_own_term_in_the_gradient_is_scaled_by_the_rate():
    class Decaying(nn.Dense):
        def backward(self, x, y, dy, work):
            dx = super().backward(x, y, dy, work)
            work.grads[0] += work.params[0]
            return dx

    model = nn.Sequential([Decaying(1, input_dim=1, kernel_initializer="ones")])
    model.compile(nn.SGD(0.1), "mse")
    model.fit([[0.0]], [0.0], verbose=0)
    assert model.get_weights()[0].item() == pytest.approx(0.9)


def test_a_rule_that_replaces_its_slot_keeps_it_between_epochs():
    class Momentum(nn.Optimizer):
        slots = 1

        def update(self, theta, gradient, slots, rate, step):
            slots[0] = 0.9 * slots[0] - rate * gradient
            theta += slots[0]

    own, ours = (line(rule).fit(X, Y, 50, 5, verbose=0) for rule in (Momentum(0.05), nn.SGD(0.05, 0.9)))
    assert_allclose(own["loss"], ours["loss"])


def test_batch_norm_has_its_statistics_after_ctrl_c():
    class Interrupt(nn.Callback):
        def on_progress(self, fraction):
            raise KeyboardInterrupt

    model = nn.Sequential([nn.Input((3,)), nn.BatchNormalization(), nn.Dense(1)], seed=0)
    model.compile("sgd", "mse")
    with pytest.raises(KeyboardInterrupt):
        model.fit(X + 10, Y, 10, verbose=0, callbacks=[Interrupt()])
    assert_allclose(model.get_weights()[2], X.mean(axis=0) + 10)

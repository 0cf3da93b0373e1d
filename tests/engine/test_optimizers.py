import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import backprop as nn
from backprop.engine import stepper
from backprop.engine.architecture import Architecture
from backprop.engine.network import Network
from backprop.engine.optimizers import OPTIMIZERS, Adagrad
from backprop.engine.tuning import updates
from backprop.workflows.settings import Settings, refuse_idle

# θ starts at 1 and meets the gradients 2 and then -1, at rate 0.1.
ADAM_SECOND_STEP = 0.1 * ((0.5 * 1 - 0.5) / 0.75) / (math.sqrt((0.8 * 0.8 + 0.2) / 0.36) + 0.5)
ADAM_DEFAULT_SECOND_STEP = 0.1 * (0.08 / 0.19) / (math.sqrt(0.004996 / 0.001999) + 1e-7)
HAND_WORKED = [
    (nn.SGD(0.1), [0.8, 0.9]),
    (nn.SGD(0.1, momentum=0.5), [0.8, 0.8]),  # v = -0.2, then -0.1 + 0.1
    (nn.SGD(0.1, momentum=0.5, nesterov=True), [0.7, 0.8]),
    (Adagrad(0.1, 4, epsilon=1), [1 - 0.2 / 3, 1 - 0.2 / 3 + 0.1 / math.sqrt(10)]),  # s = 4, then 5
    (nn.RMSprop(0.1, rho=0.75, epsilon=3), [1 - 0.2 / 2, 0.9 + 0.1 / 2]),  # v = 1 both times
    (nn.Adam(0.1, 0.5, 0.8, epsilon=0.5), [1 - 0.2 / 2.5, 0.92 - ADAM_SECOND_STEP]),
    (nn.Adam(0.1), [1 - 0.2 / (2 + 1e-7), 1 - 0.2 / (2 + 1e-7) - ADAM_DEFAULT_SECOND_STEP]),
    (nn.AdamW(0.1, 2, 0.5, 0.8, epsilon=0.5), [0.8 - 0.08, 0.72 * 0.8 - ADAM_SECOND_STEP]),
]


class Linear(nn.Loss):
    """L = Σ y a, so that the gradient by the output is the target."""

    def value(self, outputs, targets):
        return (outputs * targets).sum(axis=-1)

    def gradient(self, outputs, targets):
        return targets.copy()


def after_each_step(optimizer, x, gradients):
    """The (weight, bias) of one unit, which both start at 1."""
    model = nn.Sequential([nn.Dense(1, input_dim=1, kernel_initializer="ones", bias_initializer="ones")])
    model.compile(optimizer, Linear())
    for gradient in gradients:
        model.fit([[x]], [gradient], verbose=0)
        yield [tensor.item() for tensor in model.get_weights()]


@pytest.mark.parametrize(("optimizer", "expected"), HAND_WORKED, ids=repr)
def test_two_updates_worked_by_hand(optimizer, expected):
    assert_allclose([bias for _, bias in after_each_step(optimizer, 0.0, [2.0, -1.0])], expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("clipping", "change"),
    [({"clipnorm": 3.5}, [3.5, 3]), ({"global_clipnorm": 1}, [0.8, 0.6]), ({"global_clipnorm": 6}, [4, 3])],
)
def test_clipping_a_gradient_of_4_and_3(clipping, change):
    (weights,) = after_each_step(nn.SGD(0.1, **clipping), 4 / 3, [3.0])
    assert_allclose(weights, 1 - 0.1 * np.array(change))


def stepping(optimizer, count):
    """A stepper for `count` float32 parameters, with views of them and of their gradient."""
    network = Network(Architecture([nn.Dense(1, use_bias=False)], (count,)), np.float32)
    return stepper.Stepper(optimizer, network), network.theta[:count], network.gradient[:count]


def test_clipping_survives_squares_that_overflow_float32():
    steps, theta, gradient = stepping(nn.SGD(global_clipnorm=1), 2)
    gradient[...] = 3e30, 4e30
    with np.errstate(over="ignore"):
        steps.step(1.0)
    assert_allclose(theta, [-0.6, -0.8], rtol=1e-6)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_each_finds_the_bottom_of_a_bowl_whatever_the_chunks(name, monkeypatch):
    monkeypatch.setattr(updates, "PIECE", 3)
    steps, theta, gradient = stepping(OPTIMIZERS[name](), 8)
    bottom = np.linspace(-1, 1, 8)
    for _ in range(600):
        gradient[...] = theta - bottom
        steps.step(0.3 if name == "adagrad" else 0.01)
    assert_allclose(theta, bottom, atol=0.03)


@pytest.mark.parametrize("optimizer", [nn.Adam(beta_2=0.95), nn.RMSprop(), nn.SGD(momentum=0.9)], ids=repr)
def test_decaying_moments_never_linger_as_subnormals(optimizer):
    steps, _, gradient = stepping(optimizer, 50)
    gradient[...] = np.logspace(-12, 0, 50)
    subnormals = 0
    for _ in range(2500):
        steps.step(0.01)
        gradient[...] = 0
        subnormals += np.count_nonzero((np.abs(steps.slots) < np.finfo(np.float32).tiny) * steps.slots)
    assert subnormals == 0


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (nn.StepDecay(1, factor=0.5, every=2), [1, 1, 0.5, 0.5]),
        (nn.CosineDecay(2), [2, 1 + math.sqrt(0.5), 1, 1 - math.sqrt(0.5)]),
        (nn.OneCycle(1, warmup=0.5), [0.04, 0.52, 1, 0.5]),
        (lambda epoch, epochs: epochs - epoch, [4, 3, 2, 1]),
    ],
)
def test_schedules_set_the_step_and_show_in_the_history(schedule, rates):
    model = nn.Sequential([nn.Dense(1, input_dim=1)])
    model.compile(nn.SGD(schedule), Linear())
    assert_allclose(model.fit([[0.0]], [1.0], epochs=4, verbose=0)["learning_rate"], rates)
    assert_allclose(model.get_weights()[1], [-sum(rates)])


def test_lr_is_honoured_and_unknown_options_are_refused():
    assert nn.Adam(lr=0.1).learning_rate == 0.1
    with pytest.raises(ValueError, match="no option decay"):
        nn.SGD(decay=0.1)
    for options in ({"lr": 1, "learning_rate": 1}, {"lr": -1}, {"lr": math.nan}, {"momentum": 1}):
        with pytest.raises(nn.BackpropError):
            nn.SGD(**options)


def test_muon_is_known_by_name_and_takes_the_weight_decay():
    model = nn.Sequential([nn.Dense(1)])
    model.compile("muon", "mse")
    assert type(model.optimizer) is nn.Muon

    settings = Settings(optimizer="muon", weight_decay=0.3)
    refuse_idle([settings])
    optimizer = settings.make_optimizer()
    assert (type(optimizer), optimizer.weight_decay, optimizer.momentum) == (nn.Muon, 0.3, 0.95)

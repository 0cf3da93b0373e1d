import numpy as np

import backprop as nn

X, Y = np.random.default_rng(0).normal(size=(2, 4, 2))


def check(*layers, loss="mse"):
    model = nn.Sequential([nn.Dense(3, input_dim=2), *layers, nn.Dense(2)], seed=0)
    model.compile("sgd", loss)
    before = model.get_weights()
    report = nn.gradient_check(model, X, Y)
    np.testing.assert_equal(model.get_weights(), before)
    return report


def test_names_the_layer_and_entry_of_a_wrong_parameter_gradient():
    class OneWrong(nn.Dense):
        def backward(self, x, y, dy, work):
            dx = super().backward(x, y, dy, work)
            work.grads[0][2, 1] *= 1.01
            return dx

    report = check(OneWrong(3))
    assert not report
    assert [(m.tensor, m.entry) for m in report.mismatches] == [("layer 2 (OneWrong), parameter 0", (2, 1))]
    assert "layer 2 (OneWrong), parameter 0, entry [2, 1]" in repr(report)


def test_blames_a_wrong_derivative_and_not_the_layers_before_it():
    assert check(nn.Activation(np.sin, np.cos))
    assert "first at layer 2 (Activation), dx" in repr(check(nn.Activation(np.sin, np.sin)))


def test_names_a_wrong_loss():
    class Halved(nn.MeanSquaredError):
        def gradient(self, outputs, targets):
            return super().gradient(outputs, targets) / 2

    assert "the loss (Halved)" in repr(check(loss=Halved()))


def test_a_nan_gradient_fails():
    assert not check(nn.Activation(np.sin, lambda z: z * np.nan))


def test_a_relu_exactly_at_its_kink_is_no_false_alarm():
    assert check(nn.Dense(3, "relu", kernel_initializer="zeros"))

import numpy as np
import pytest

import backprop as nn


class Student:
    """A plain solution: one example at a time, the handout's backward(y), and gradients that add up."""

    def __init__(self, w, b):
        self.L = len(w)
        self.w, self.b = [np.array(each, float) for each in w], [np.array(each, float) for each in b]
        self.a, self.z, self.delta, self.db = ([np.zeros_like(each) for each in self.b] for _ in range(4))
        self.dw = [np.zeros_like(each) for each in self.w]
        self.phi, self.phi_d = lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)
        self.calls = []

    def forward(self, x):
        self.calls.append("forward")
        x -= 0.5  # in place, which must not reach the caller's array
        self.a[0] = x
        for l in range(1, self.L):
            self.z[l][:] = self.w[l] @ self.a[l - 1] + self.b[l]
            self.a[l][:] = self.phi(self.z[l])
        self.a[-1] = np.exp(self.z[-1] - np.logaddexp.reduce(self.z[-1]))
        return self.a[-1]

    def loss(self, pred, y):
        return -np.log(pred @ y)

    def backward(self, y):
        self.delta[-1] = self.a[-1] - y
        for l in range(self.L - 1, 0, -1):
            self.dw[l] += np.outer(self.delta[l], self.a[l - 1])
            self.db[l] += self.delta[l]
            self.delta[l - 1] = self.w[l].T @ self.delta[l] * self.phi_d(self.z[l - 1])


class Matrices(Student):
    """np.matrix throughout, columns, backward(x, y), and z and delta in local variables."""

    def __init__(self, w, b):
        super().__init__(w, b)
        self.w = [each.view(np.matrix) for each in self.w]
        self.b = [each[:, None].view(np.matrix) for each in self.b]
        del self.z, self.delta

    def forward(self, x):
        self.a = [(x - 0.5)[:, None].view(np.matrix)]
        for l in range(1, self.L):
            z = self.w[l] * self.a[-1] + self.b[l]
            self.a.append(self.phi(z) if l < self.L - 1 else np.exp(z) / np.exp(z).sum())
        return self.a[-1]

    def loss(self, pred, y):
        return -np.log(pred[y.argmax(), 0])

    def backward(self, x, y):
        delta = self.a[-1] - y[:, None]
        for l in range(self.L - 1, 0, -1):
            self.dw[l], self.db[l] = delta * self.a[l - 1].T, delta
            delta = np.multiply(self.w[l].T * delta, self.a[l - 1] > 0)


def graded(w, b):
    shape = [len(each) for each in b]
    x, y = np.zeros((1, shape[0])), np.eye(shape[-1])[:1]
    bp = nn.BackPropagation(shape, data=(x, y, x, y))
    bp.w[1:], bp.b[1:] = ([np.array(each, float) for each in group[1:]] for group in (w, b))
    return bp


def sequential(w, b):
    hidden = [nn.Dense(len(each), "relu") for each in b[1:-1]]
    model = nn.Sequential(
        [nn.Input((len(b[0]),)), nn.Rescaling(1, -0.5), *hidden, nn.Dense(len(b[-1]), "softmax")]
    )
    model.set_weights(
        [tensor for each, bias in zip(w[1:], b[1:], strict=True) for tensor in (np.transpose(each), bias)]
    )
    model.compile("sgd", "categorical_crossentropy")
    return model


QUIET_MATRICES = pytest.param(Matrices, marks=pytest.mark.filterwarnings("ignore::PendingDeprecationWarning"))


@pytest.fixture(params=[graded, sequential, Student, QUIET_MATRICES])
def any_kind(request):
    """(w, b) as the coursework lists them -> that ReLU network, as each kind of model in turn."""
    return request.param


@pytest.fixture
def student():
    return Student


@pytest.fixture
def random_weights():
    def draw(shape, seed=0):
        rng = np.random.default_rng(seed)
        w = [rng.normal(0, (2 / m) ** 0.5, (n, m)) for m, n in zip([1, *shape], shape, strict=False)]
        return w, [rng.normal(0, 0.1, n) for n in shape]

    return draw


@pytest.fixture(scope="session")
def fashion():
    """2,000 images of a quarter of the size, and their one-hot classes."""
    bp = nn.BackPropagation()
    return bp.testX[:2000].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(2000, -1), bp.testY[:2000]

"""Right: min-max scaling, tanh by default, a backward that reruns forward and stores np.matrix, and an sgd
that works on whole batches without calling forward or backward."""

import fnn_utils
import numpy as np

sigmoid = np.vectorize(lambda x: (1 + np.tanh(x / 2)) / 2)
sigmoid_d = np.vectorize(lambda x: (1 - np.tanh(x / 2) ** 2) / 4)
relu = np.vectorize(lambda x: max(float(x), 0.0))
relu_d = np.vectorize(lambda x: float(x > 0))


def min_max(pixels):
    low, high = pixels.min(axis=-1, keepdims=True), pixels.max(axis=-1, keepdims=True)
    return (pixels - low) / (high - low) - 0.5


class BackPropagation:
    def __init__(self, network_shape=(784, 16, 12, 10)):
        self.trainX, self.trainY, self.testX, self.testY = fnn_utils.read_data()
        self.L = len(network_shape)
        self.w = [np.zeros((784, 1))]
        self.w += [np.random.normal(0, m**-0.5, (n, m)) for m, n in zip(network_shape, network_shape[1:])]
        self.b = [np.zeros(n) for n in network_shape]
        self.a, self.z, self.delta, self.dw, self.db = ([None] * self.L for _ in range(5))
        self.phi, self.phi_d = np.tanh, lambda z: 1 / np.cosh(z) ** 2

    def softmax(self, z):
        e = np.exp(z - z.max(axis=-1, keepdims=True))
        return e / e.sum(axis=-1, keepdims=True)

    def _spread(self, images):
        z, a = [None], [min_max(images)]
        for w, b in zip(self.w[1:], self.b[1:]):
            z.append(a[-1] @ w.T + b)
            a.append(self.phi(z[-1]) if len(z) < self.L else self.softmax(z[-1]))
        return z, a

    def forward(self, x):
        self.z, self.a = self._spread(x)
        return self.a[-1]

    def loss(self, pred, y):
        return float(-np.log(pred @ y))

    def backward(self, x, y):
        column = np.asmatrix(self.forward(x) - y).T
        for l in range(self.L - 1, 0, -1):
            self.delta[l] = self.db[l] = column
            self.dw[l] = column * np.asmatrix(self.a[l - 1])
            if l > 1:
                column = np.diag(self.phi_d(self.z[l - 1])) * (self.w[l].T * column)

    def predict(self, x):
        return int(self.forward(x).argsort()[-1])

    def predict_pct(self, j):
        return float(self.softmax(self.z[-1])[j])

    def evaluate(self, X, Y, N):
        return np.mean(self._spread(X[:N])[1][-1].argmax(axis=1) == Y[:N].argmax(axis=1))

    def sgd(self, batch_size=100, epsilon=0.05, epochs=10):
        generator = np.random.default_rng(0)
        for _ in range(epochs):
            order = generator.permutation(len(self.trainX))
            self.trainX, self.trainY = self.trainX[order], self.trainY[order]
            for start in range(0, len(order), batch_size):
                z, a = self._spread(self.trainX[start : start + batch_size])
                error = (a[-1] - self.trainY[start : start + batch_size]) / len(a[0])
                for l in range(self.L - 1, 0, -1):
                    below = (error @ self.w[l]) * self.phi_d(z[l - 1]) if l > 1 else None
                    self.w[l] -= epsilon * error.T @ a[l - 1]
                    self.b[l] -= epsilon * error.sum(axis=0)
                    error = below


def main():
    network = BackPropagation()
    network.sgd()
    print(network.evaluate(network.testX, network.testY, 10000))


if __name__ == "__main__":
    main()

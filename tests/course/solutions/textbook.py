"""Right, and close to the course's skeleton. faults.py edits this file to make the wrong ones."""

import time

import fnn_utils
import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def sigmoid_d(x):
    return sigmoid(x) * (1 - sigmoid(x))


def relu(x):
    return np.maximum(0, x)


def relu_d(x):
    return np.where(x > 0, 1, 0)


class BackPropagation:
    def __init__(self, network_shape=(784, 20, 20, 20, 10)):
        self.trainX, self.trainY, self.testX, self.testY = fnn_utils.read_data()
        self.L = len(network_shape)
        self.crossings = [(network_shape[l - 1] if l else 1, network_shape[l]) for l in range(self.L)]
        self.w = [np.random.uniform(-1, 1, (n, m)) / m**0.5 for m, n in self.crossings]
        self.dw = [np.zeros((n, m)) for m, n in self.crossings]
        self.b = [np.random.normal(0, 0.1, n) for n in network_shape]
        for name in ("a", "z", "delta", "db", "batch_a"):
            setattr(self, name, [np.zeros(n) for n in network_shape])
        self.phi, self.phi_d = relu, relu_d

    def softmax(self, z):
        powers = np.exp(z - np.max(z))
        return powers / np.sum(powers)

    def forward(self, x):
        self.a[0] = x / 255 - 0.5
        for l in range(1, self.L):
            self.z[l] = np.dot(self.w[l], self.a[l - 1]) + self.b[l]
            self.a[l] = self.phi(self.z[l])
        self.a[-1] = self.softmax(self.z[-1])
        return self.a[-1]

    def loss(self, pred, y):
        return -np.log(pred[np.argmax(y)])

    def backward(self, x, y):
        self.delta[-1] = self.a[-1] - y
        for l in range(self.L - 2, 0, -1):
            self.delta[l] = np.dot(self.w[l + 1].T, self.delta[l + 1]) * self.phi_d(self.z[l])
        for l in range(1, self.L):
            self.dw[l] = np.outer(self.delta[l], self.a[l - 1])
            self.db[l] = self.delta[l]

    def predict(self, x):
        return np.argmax(self.forward(x))

    def predict_pct(self, j):
        return self.a[-1][j]

    def evaluate(self, X, Y, N):
        samples = np.random.randint(min(len(X), len(Y)), size=N)
        return sum(self.predict(x) == np.argmax(y) for x, y in zip(X[samples], Y[samples])) / N

    def sgd(self, batch_size=50, epsilon=0.01, epochs=1000):
        N = min(self.trainX.shape[0], self.trainY.shape[0])
        num_batches = N // batch_size
        loss_log, test_log, train_log = [], [], []
        shown = 0
        for _ in range(epochs):
            permutation = np.random.permutation(N)
            test_log.append(self.evaluate(self.testX, self.testY, 1000))
            train_log.append(self.evaluate(self.trainX, self.trainY, 1000))
            for k in range(num_batches):
                sum_w, sum_b = [0] * self.L, [0] * self.L
                for i in range(batch_size):
                    row = permutation[k * batch_size + i]
                    x, y = self.trainX[row], self.trainY[row]
                    self.forward(x)
                    self.backward(x, y)
                    loss_log.append(self.loss(self.a[-1], y))
                    for l in range(1, self.L):
                        sum_w[l] = sum_w[l] + self.dw[l]
                        sum_b[l] = sum_b[l] + self.db[l]
                for l in range(1, self.L):
                    self.w[l] = self.w[l] - epsilon * sum_w[l] / batch_size
                    self.b[l] = self.b[l] - epsilon * sum_b[l] / batch_size
                if time.time() - shown > 20:
                    shown = time.time()
                    fnn_utils.plot_stats(self.batch_a, loss_log, test_log, train_log)
                    fnn_utils.display_predictions(self, show_pct=True)


def main():
    bp = BackPropagation()
    bp.sgd()


if __name__ == "__main__":
    main()

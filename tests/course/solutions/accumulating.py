"""Right: scales in the constructor, sigmoid by default, the handout's backward(y), gradients that add up,
percentages, relu_d(0) = 1, extra parameters, tqdm, and a log file in a folder that does not exist."""

import numpy as np
from fnn_utils import display_predictions, read_data
from tqdm import tqdm


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def sigmoid_d(x):
    return sigmoid(x) * sigmoid(-x)


def relu(x):
    return x * (x > 0)


def relu_d(x):
    return 1.0 * (x >= 0)


class BackPropagation:
    def __init__(self, network_shape=(784, 32, 10), phi=sigmoid, phi_d=sigmoid_d):
        pixels, self.trainY, test_pixels, self.testY = read_data()
        self.trainX, self.testX = pixels.astype("float32") / 255, test_pixels.astype("float32") / 255
        self.L, self.phi, self.phi_d = len(network_shape), phi, phi_d
        fan_ins = [1, *network_shape[:-1]]
        self.w = [np.random.randn(n, m) / m**0.5 for m, n in zip(fan_ins, network_shape)]
        self.dw = [0 * w for w in self.w]
        self.a, self.z, self.b, self.db, self.delta = ([np.zeros(n) for n in network_shape] for _ in range(5))

    @staticmethod
    def softmax(z):
        return np.exp(z - np.logaddexp.reduce(z))

    def forward(self, x, verbose=False):
        signal = self.a[0] = x - 0.5
        for l in range(1, self.L):
            self.z[l] = self.w[l] @ signal + self.b[l]
            signal = self.a[l] = (self.phi if l < self.L - 1 else self.softmax)(self.z[l])
        return signal

    def loss(self, pred, y):
        return -np.sum(y * np.log(pred + 1e-9))

    def backward(self, y):
        for l in reversed(range(1, self.L)):
            if l == self.L - 1:
                p = self.a[l]
                self.delta[l] = (np.diag(p) - np.outer(p, p)) @ (-y / p)
            else:
                self.delta[l] = self.phi_d(self.z[l]) * (self.delta[l + 1] @ self.w[l + 1])
            self.dw[l] += self.delta[l][:, None] * self.a[l - 1]
            self.db[l] += self.delta[l]

    def predict(self, x):
        probabilities = list(self.forward(x))
        return probabilities.index(max(probabilities))

    def predict_pct(self, j):
        return round(100 * self.a[self.L - 1][j], 1)

    def evaluate(self, X, Y, N):
        return np.mean([Y[i][self.predict(X[i])] for i in np.random.choice(len(X), N, replace=False)])

    def sgd(self, batch_size=32, epsilon=0.1, epochs=20, log="results/run 1/log.txt"):
        for epoch in tqdm(range(epochs)):
            order = np.random.permutation(len(self.trainX))
            for batch in np.array_split(order, len(order) // batch_size):
                for i in batch:
                    self.forward(self.trainX[i])
                    self.backward(self.trainY[i])
                for values, gradient in zip(self.w + self.b, self.dw + self.db):
                    values -= epsilon / len(batch) * gradient
                    gradient.fill(0)
            with open(log, "a") as file:
                print(epoch, self.evaluate(self.trainX, self.trainY, 1000), file=file)
            print("\N{CHECK MARK} epoch", epoch)
            display_predictions(self)


def main():
    BackPropagation().sgd(epochs=5)


if __name__ == "__main__":
    main()

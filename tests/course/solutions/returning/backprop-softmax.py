"""Right: a backward that returns its gradients, an edited fnn_utils that scales, plots that block, pauses,
a prompt, and training with no main guard."""

import math
import random
import time

import fnn_utils
import matplotlib.pyplot as plt
import numpy as np


def sigmoid(x):
    return 1.0 / (1.0 + np.exp(-np.clip(x, -500, 500)))


def sigmoid_d(x):
    s = sigmoid(x)
    return s - s * s


def relu(x):
    return (abs(x) + x) / 2


def relu_d(x):
    return np.heaviside(x, 0.5)


class BackPropagation:
    def __init__(self, network_shape=(784, 20, 20, 20, 10)):
        self.trainX, self.trainY, self.testX, self.testY = fnn_utils.read_data()
        self.L = len(network_shape)
        self.w, self.b, self.a, self.z = [], [], [], []
        for l, size in enumerate(network_shape):
            self.w.append(np.random.uniform(-0.05, 0.05, (size, network_shape[l - 1] if l else 1)))
            for vectors in (self.b, self.a, self.z):
                vectors.append(np.zeros(size))
        self.phi = relu
        self.phi_d = relu_d

    def softmax(self, z):
        biggest = max(z)
        powers = [math.exp(value - biggest) for value in z]
        return np.array([power / sum(powers) for power in powers])

    def forward(self, x):
        self.a[0] = x - 0.5
        for l in range(self.L - 1):
            self.z[l + 1][:] = self.w[l + 1].dot(self.a[l]) + self.b[l + 1]
            self.a[l + 1][:] = self.softmax(self.z[-1]) if l == self.L - 2 else self.phi(self.z[l + 1])
        return self.a[-1]

    def loss(self, pred, y):
        return sum(-math.log(p) for p, wanted in zip(pred, y) if wanted)

    def backward(self, x, y):
        nabla_b = [self.a[-1] - y]
        for l in range(self.L - 2, 0, -1):
            nabla_b = [self.w[l + 1].T.dot(nabla_b[0]) * self.phi_d(self.z[l]), *nabla_b]
        return nabla_b, [np.einsum("i,j", d, a) for d, a in zip(nabla_b, self.a)]

    def predict(self, x):
        self.forward(x)
        return max(range(10), key=self.predict_pct)

    def predict_pct(self, j):
        return self.a[-1][j]

    def evaluate(self, X, Y, N):
        return sum(Y[i][self.predict(X[i])] for i in random.choices(range(len(X)), k=N)) / N

    def sgd(self, batch_size=50, epsilon=0.01, epochs=1000):
        pairs = list(zip(self.trainX, self.trainY))
        self.scores = []
        while len(self.scores) < epochs:
            random.shuffle(pairs)
            for k in range(0, len(pairs), batch_size):
                gradients = []
                for x, y in pairs[k : k + batch_size]:
                    self.forward(x)
                    gradients.append(self.backward(x, y))
                for l in range(1, self.L):
                    self.b[l] -= epsilon * np.mean([nabla_b[l - 1] for nabla_b, _ in gradients], axis=0)
                    self.w[l] -= epsilon * np.mean([nabla_w[l - 1] for _, nabla_w in gradients], axis=0)
            self.scores.append(self.evaluate(self.testX, self.testY, N=1000))
            plt.pause(60)
            time.sleep(60)
        plt.plot(self.scores)
        plt.savefig("C:/Users/me/Desktop/accuracy.png")
        plt.show()
        input("Press Enter")


def main():
    bp = BackPropagation()
    bp.sgd()
    return bp


print(main().scores)

"""How often `diagnose` puts the true cause first, on networks that are broken as beginners break them.

python benchmarks/broken_networks.py [--seeds 3]
"""

import argparse
import contextlib
import time
import warnings
from typing import NamedTuple

import numpy as np

import backprop as nn
from backprop.graded.more_activations import Phi
from backprop.keras.datasets import fashion_mnist


class Case(NamedTuple):
    name: str
    causes: str  # any of these may come first; none, for a sound network
    data: str = "fashion"
    hidden: tuple[int, ...] = (20, 20, 20)
    activation: str = "relu"
    rate: float = 0.1
    epochs: int = 8
    start: object = None  # changes each layer's weights
    scale: float = 1
    shuffled: bool = False
    rows: int = 2000


CASES = [
    Case("fresh", "", epochs=0),
    Case("fresh, tanh", "", activation="tanh", hidden=(64, 32), epochs=0),
    Case("fresh, spirals", "", "spirals", (32, 32), epochs=0),
    Case("trained", ""),
    Case("trained briefly", "", hidden=(64,), epochs=1),
    Case("trained, no hidden layer", "", hidden=()),
    Case("trained, moons", "", "moons", (16, 16), "tanh", 0.3, 200),
    Case("wrong sign", "gradient"),
    Case("no derivative", "gradient", epochs=0),
    Case("large weights", "weights", epochs=0, start=lambda w: 15 * w),
    Case("tiny weights", "weights vanishing", start=lambda w: w / 100),
    Case("zero weights", "symmetric", start=lambda w: 0 * w),
    Case("equal weights", "symmetric", activation="tanh", start=lambda w: 0 * w + 0.01),
    Case("raw pixels", "unscaled", scale=255, rate=0.01),
    Case("raw pixels, fresh", "unscaled", scale=255, epochs=0),
    Case("divided twice", "unscaled", scale=1 / 255),
    Case("rate too high", "rate dead", rate=3),
    Case("rate too low", "rate", rate=1e-5),
    Case("the coursework's sigmoid", "rate vanishing", activation="sigmoid", rate=0.01),
    Case("deep sigmoid", "vanishing", hidden=(20,) * 7, activation="sigmoid"),
    Case("one unit", "capacity", hidden=(1,), activation="tanh"),
    Case("two units, spirals", "capacity", "spirals", (2,), "tanh", epochs=100),
    Case("no activation", "linear", "circles", (16, 16), "identity", epochs=50),
    Case("shuffled labels", "labels", shuffled=True),
    Case("few examples", "overfit", hidden=(128,), rows=100, epochs=300),
]


class Student:
    """A class with the coursework's names, written for one example at a time."""

    def __init__(self, trained, case):
        self.w, self.b, self.L, self.case = trained.w, trained.b, trained.L, case
        self.a, self.z, self.delta, self.db, self.dw = ([np.zeros(1)] * self.L for _ in range(5))
        self.phi, self.phi_d = Phi(case.activation), Phi(case.activation, derivative=True)

    def forward(self, x):
        self.a[0] = x - 0.5
        for l in range(1, self.L):
            self.z[l] = self.w[l] @ self.a[l - 1] + self.b[l]
            self.a[l] = self.phi(self.z[l])
        self.a[-1] = np.exp(self.z[-1] - np.logaddexp.reduce(self.z[-1]))
        return self.a[-1]

    def backward(self, x, y):
        self.delta[-1] = y - self.a[-1] if self.case.name == "wrong sign" else self.a[-1] - y
        for l in range(self.L - 1, 0, -1):
            self.dw[l], self.db[l] = np.outer(self.delta[l], self.a[l - 1]), self.delta[l]
            slope = 1 if self.case.name == "no derivative" or l == 1 else self.phi_d(self.z[l - 1])
            self.delta[l - 1] = self.w[l].T @ self.delta[l] * slope


def examples(case, seed, fashion):
    """(x, y) to train on, and to validate on."""
    rng = np.random.default_rng(seed)
    if case.data == "fashion":
        rows = rng.choice(len(fashion[0]), case.rows + 500, replace=False)
        x, y = fashion[0][rows].reshape(len(rows), -1) / 255, fashion[1][rows]
    else:
        x, y = map(
            np.concatenate, zip(*(nn.toy_data(case.data, seed=seed + n) for n in (0, 99)), strict=True)
        )
    y = np.eye(y.max() + 1)[rng.permutation(y) if case.shuffled else y]
    rows = min(case.rows, len(x) - 400)
    return (x[:rows] * case.scale, y[:rows]), (x[rows:] * case.scale, y[rows:])


def models(case, seed, x, y):
    """The case in each kind of model."""
    start = case.start or (lambda w: w)
    with contextlib.suppress(nn.BackpropError):  # the graded class refuses raw pixels as floats
        shape = [x.shape[1], *case.hidden, y.shape[1]]
        bp = nn.BackPropagation(shape, activation=case.activation, seed=seed, data=(x, y, x, y))
        bp.w, bp.b = [start(w) for w in bp.w], [0 * b if case.start else b for b in bp.b]
        with contextlib.suppress(nn.DivergenceError):
            if case.epochs:
                bp.sgd(20, case.rate, case.epochs, verbose=0)
        yield "student's", Student(bp, case)
        if case.causes != "gradient":
            yield "graded", bp
    if case.causes != "gradient":
        hidden = [nn.Dense(units, case.activation) for units in case.hidden]
        model = nn.Sequential([nn.Input(x.shape[1:]), *hidden, nn.Dense(y.shape[1], "softmax")], seed=seed)
        model.set_weights([start(w) if w.ndim > 1 else w for w in model.get_weights()])
        model.compile(nn.SGD(case.rate), "categorical_crossentropy")
        with contextlib.suppress(nn.DivergenceError):
            if case.epochs:
                model.fit(x, y, 20, case.epochs, verbose=0)
        yield "Sequential", model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    fashion = fashion_mnist.load_data()[0]
    warnings.simplefilter("ignore")
    right, seconds = {True: [], False: []}, []
    for seed in range(parser.parse_args().seeds):
        for case in CASES:
            training, validation = examples(case, seed, fashion)
            for kind, model in models(case, seed, *training):
                start = time.perf_counter()
                found = nn.diagnose(model, *training, validation=validation)
                seconds.append(time.perf_counter() - start)
                first = found.findings[0].kind if found.findings else ""
                right[bool(case.causes)].append(first in (case.causes.split() or [""]))
                if not right[bool(case.causes)][-1]:
                    print(
                        f"{case.name}, {kind}, seed {seed}: {found.verdict or found.findings[0]}", flush=True
                    )
    print(f"cause first: {sum(right[True])} of {len(right[True])}")
    print(f"false alarms: {right[False].count(False)} of {len(right[False])}")
    print(f"seconds: median {np.median(seconds):.1f}, slowest {max(seconds):.1f}")


if __name__ == "__main__":
    main()

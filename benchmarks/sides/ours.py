"""backprop, through the calls that users make."""

import contextlib
import io

import numpy as np
from cases import SWEEP_RATES, SWEEP_SEEDS, Case, Job, load, score, starting_weights

import backprop as nn


def _model(case: Case) -> nn.Sequential:
    last = {"fashion": "softmax", "saddle": None, "sum": "relu"}[case.data]
    layers = [nn.Dense(size, case.activation) for size in case.sizes[1:-1]]
    model = nn.Sequential([nn.Input(case.sizes[:1]), *layers, nn.Dense(case.sizes[-1], last)], seed=0)
    model.set_weights(starting_weights(case))
    optimizer = {"sgd": nn.SGD, "adam": nn.Adam}[case.optimizer]
    loss = "sparse_categorical_crossentropy" if case.classify else "mse"
    model.compile(optimizer(case.rate, global_clipnorm=1 if case.data == "sum" else None), loss)
    return model


def train(case: Case) -> Job:
    data = load(case)

    def job():
        model = _model(case)
        model.fit(data.x, data.y, case.batch, case.epochs, verbose=0)
        return lambda: score(model.predict(data.test_x), data)

    return job


def sgd(case: Case) -> Job:
    with contextlib.redirect_stdout(io.StringIO()):
        bp = nn.BackPropagation(case.sizes, activation=case.activation, seed=0)
    bp.trainX = bp.trainX.astype(case.dtype, copy=False)

    def job():
        bp.set_weights(starting_weights(case))
        bp.sgd(case.batch, case.rate, case.epochs, verbose=0)
        return lambda: bp.evaluate(bp.testX, bp.testY, 10_000)

    return job


def predict(case: Case) -> Job:
    data, model = load(case), _model(case)
    model.fit(data.x, data.y, 50, verbose=0)
    x = data.test_x[: case.batch]

    def job():
        for _ in range(case.epochs):
            model.predict(x)
        return lambda: score(model.predict(data.test_x), data)

    return job


def sweep(case: Case) -> Job:
    def job():
        vary = {"learning_rate": SWEEP_RATES}
        results = nn.sweep(vary, repeats=SWEEP_SEEDS, epochs=case.epochs, jobs=2, plots=False, verbose=0)
        return lambda: np.mean([scores["accuracy"] for scores in results.test])

    return job


def recipe(case: Case) -> Job:
    data = load(case)
    make = {
        "conv": lambda bias, filters, size, stride: nn.Conv2D(filters, size, stride, "same", use_bias=bias),
        "dense": lambda bias, units: nn.Dense(units, use_bias=bias),
        "drop": lambda _, rate: nn.Dropout(rate),
        "pool": lambda _: nn.MaxPooling2D(),
        "norm": lambda _: nn.BatchNormalization(epsilon=1e-5),
        "relu": lambda _: nn.ReLU(),
        "flat": lambda _: nn.Flatten(),
    }

    def job():
        layers = [make[kind](bias, *numbers) for kind, numbers, bias in case.layers()]
        model = nn.Sequential([nn.Input((28, 28, 1)), *layers], seed=0)
        loss = nn.SparseCategoricalCrossentropy(from_logits=True, label_smoothing=0.1)
        model.compile(nn.AdamW(nn.OneCycle(0.004), weight_decay=0.05), loss)
        model.fit(data.x, data.y, case.batch, case.epochs, verbose=0)
        return lambda: score(model.predict(data.test_x[:2000]), data)

    return job

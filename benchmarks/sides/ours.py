"""backprop, through the calls that users make."""

import contextlib
import io
import sys
from dataclasses import replace
from pathlib import Path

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
    sys.path.append(str(Path(__file__).resolve().parents[2] / "experiments"))
    import best_convnet
    import best_mlp
    import recipes

    script = best_mlp if case.batch == 256 else best_convnet
    # The peer has no batched flips and shifts, so neither side does them.
    plain = replace(next(iter(script.CANDIDATES.values())), widths=case.sizes, flip_rate=0, shift_rate=0)
    data = load(case)

    def job():
        model = recipes.build(plain, script.body, data.x)
        model.fit(data.x, data.y, case.batch, case.epochs, verbose=0)
        return lambda: score(model.predict(data.test_x[:2000]), data)

    return job

"""scikit-learn's MLP, with momentum, decay and early stopping off. It draws its own Glorot weights."""

import os
import warnings
from dataclasses import replace

import numpy as np
from cases import SWEEP_RATES, SWEEP_ROWS, SWEEP_SEEDS, Case, Job, load, score
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

set_threads = threadpool_limits
warnings.simplefilter("ignore")  # that it has not converged after the epochs asked for
os.environ["PYTHONWARNINGS"] = "ignore"  # and the same in its workers


def _model(case: Case):
    return (MLPClassifier if case.classify else MLPRegressor)(
        hidden_layer_sizes=case.sizes[1:-1],
        activation={"sigmoid": "logistic"}.get(case.activation, case.activation),
        solver=case.optimizer,
        alpha=0,
        batch_size=case.batch,
        learning_rate_init=case.rate,
        momentum=0,
        nesterovs_momentum=False,
        max_iter=case.epochs,
        n_iter_no_change=case.epochs,
        shuffle=case.data != "saddle",
        random_state=0,
    )


def _scorer(model, data):
    return lambda: score(getattr(model, "predict_proba", model.predict)(data.test_x), data)


def train(case: Case) -> Job:
    if case.data == "sum":
        case = replace(case, rate=1e-5)  # it cannot clip, so it needs a rate at which it does not diverge
    data = load(case)
    return lambda: _scorer(_model(case).fit(data.x, data.y.ravel()), data)


def sweep(case: Case) -> Job:
    data = load(case)
    grid = {"learning_rate_init": SWEEP_RATES, "random_state": range(SWEEP_SEEDS)}
    split = [(np.arange(SWEEP_ROWS), np.arange(SWEEP_ROWS, len(data.x)))]

    def job():
        search = GridSearchCV(_model(case), grid, cv=split, n_jobs=2, refit=False).fit(data.x, data.y)
        return lambda: search.best_score_  # on validation: without a refit there is no model to test

    return job

"""The estimators, held to scikit-learn's own contract and to what `backprop train` gives."""

import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

from backprop import BackpropError, load_examples, load_model
from backprop.cli import main
from backprop.sklearn import BackpropClassifier, BackpropRegressor

# scikit-learn's checks train on noise, which rightly draws this warning.
pytestmark = pytest.mark.filterwarnings("ignore::backprop.engine.health.TrainingWarning")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [BackpropClassifier, BackpropRegressor])
def test_scikit_learns_own_checks(kind):
    results = check_estimator(kind(16, epochs=30), on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_a_prediction_does_not_depend_on_the_other_rows():
    X, y = load_iris(return_X_y=True)
    model = BackpropRegressor(epochs=2, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), [model.predict([row])[0] for row in X], atol=1e-12, rtol=0)


def test_cross_validation_with_named_classes():
    iris = load_iris()
    model = BackpropClassifier(16, epochs=60, random_state=0)
    assert cross_val_score(model, iris.data, iris.target_names[iris.target], cv=3).mean() > 0.9


def test_a_grid_search_over_a_pipeline_finds_that_a_square_needs_its_feature():
    x = np.linspace(-2, 2, 120)[np.random.default_rng(0).permutation(120), None]
    pipeline = make_pipeline(PolynomialFeatures(), BackpropRegressor((), learning_rate=0.1, random_state=0))
    grid = {"polynomialfeatures__degree": [1, 2], "backpropregressor__epochs": np.array([1, 60])}
    search = GridSearchCV(pipeline, grid, cv=2).fit(x, 1e6 + 1000 * x[:, 0] ** 2)
    assert search.best_params_ == {"polynomialfeatures__degree": 2, "backpropregressor__epochs": 60}
    assert search.predict([[1.5]]) == pytest.approx([1_002_250], abs=100)


@pytest.mark.parametrize(("kind", "target"), [(BackpropClassifier, "grade"), (BackpropRegressor, "price")])
@pytest.mark.filterwarnings("ignore:.*treated as missing")
@pytest.mark.filterwarnings("ignore:x. filled in, as missing")
def test_a_table_with_text_and_gaps_gives_the_commands_model(kind, target, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=90).round(2), "town": rng.choice(["Ayr", "Ely", "Rye"], 90)})
    price = X["size"] + (X["town"] == "Ely")
    y = {"price": price, "grade": np.where(price > 0.3, "high", "low")}[target]
    X.loc[::9, "size"] = np.nan
    X.assign(**{target: y}).to_csv(tmp_path / "t.csv", index=False)
    flags = ["--hidden", "8", "--epochs", "5", "--seed", "3", "--save", str(tmp_path / "m.npz")]
    assert main(["train", str(tmp_path / "t.csv"), *flags, "--validation-split=0.2"]) == 0

    fitted = pickle.loads(pickle.dumps(kind(8, epochs=5, random_state=3).fit(X, y)))
    ours = getattr(fitted, "predict_proba", fitted.predict)(X).reshape(90, -1)
    np.testing.assert_allclose(ours, load_model(tmp_path / "m.npz").predict(X), atol=1e-5)


def test_a_saved_model_predicts_the_labels_that_it_was_given(tmp_path, capsys):
    X, y = load_iris(return_X_y=True, as_frame=True)
    fitted = BackpropClassifier(8, epochs=20, random_state=0).fit(X, 30 - 10 * y)
    fitted.model_.save(tmp_path / "m.npz")
    X.to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(tmp_path / "m.npz"), str(tmp_path / "new.csv")]) == 0
    assert (
        pd.read_csv(io.StringIO(capsys.readouterr().out))["prediction"].tolist() == fitted.predict(X).tolist()
    )


def test_a_failed_fit_names_the_cause_and_leaves_no_stale_model():
    X, y = load_iris(return_X_y=True)
    model = BackpropClassifier(4, epochs=1).fit(X, y)
    with pytest.raises(BackpropError, match="did you mean 'relu'"):
        model.set_params(activation="rleu").fit(X, y + 10)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['sklearn'] = None; import backprop.sklearn"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[sklearn]"' in done.stderr.splitlines()[-1]


def test_a_saved_estimator_knows_its_target_and_reads_its_own_table(tmp_path):
    frame = pd.DataFrame({"size": np.arange(30) / 4, "ripe": np.arange(30) % 2 > 0})
    frame["grade"] = 1 + frame["ripe"]
    frame.to_csv(tmp_path / "fruit.csv", index=False)
    model = BackpropClassifier(epochs=50, random_state=0).fit(frame[["size", "ripe"]], frame["grade"]).model_
    assert model.evaluate(frame, frame["grade"], verbose=0)[1] == 1
    x, y = load_examples(model, tmp_path / "fruit.csv")
    assert x[:, 1].tolist() == y.tolist() == [0, 1] * 15


def test_a_subclass_may_take_parameters_of_its_own():
    class Labelled(BackpropClassifier):
        def __init__(self, label="mine", epochs=2):
            super().__init__(epochs=epochs)
            self.label = label

    assert len(Labelled().fit(*load_iris(return_X_y=True)).loss_curve_) == 2

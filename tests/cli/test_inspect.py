import numpy as np
import pytest

import backprop as nn
from backprop import plots

GENERAL = {"network.png", "gradient-flow.png", "weights.png", "loss-landscape.png"}


@pytest.fixture
def moons(backprop, write):
    """A table whose columns are far from 1 in size, and a model of it."""
    x, y = nn.toy_data("moons", 100)
    write([["cost $", "age", "label"], *zip(*(1000 + 100 * x).T, np.array(["no", "yes"])[y], strict=True)])
    backprop("train", "data.csv", "--epochs", 2, "--hidden", 4, "--seed", 0, "--save", "model.npz")
    return 1000 + 100 * x, y


def test_it_prints_the_diagnosis_and_writes_what_suits_the_model(backprop, moons, write, tmp_path):
    lines = backprop("inspect", "model.npz", "data.csv", "--out", "pictures")
    model = nn.load_model("model.npz")
    assert f"accuracy is {np.mean(model.predict(moons[0]).argmax(axis=1) == moons[1]):.1%}" in "".join(lines)
    assert not any(line.startswith("unscaled") for line in lines)
    assert {path.name for path in tmp_path.glob("pictures/*")} == GENERAL | {
        "columns.png",
        "decision-boundary.png",
        "confusion.png",
    }

    write([["size", "price"], *((size, 1e6 * size + 0.5) for size in range(40))])
    backprop("train", "data.csv", "--epochs", 1, "--hidden", 2, "--save", "model.npz")
    lines = backprop("inspect", "model.npz", "data.csv", "--out", "pictures")
    assert not any(line.startswith("unscaled") for line in lines)
    assert {path.name for path in tmp_path.glob("pictures/*")} == GENERAL | {"columns.png"}


def test_a_tables_model_is_shown_in_the_tables_terms(moons):
    x, y = moons
    model, labels = nn.load_model("model.npz"), np.array(["no", "yes"])[y]
    (axes,) = plots.decision_boundary(model, x, labels).axes
    np.testing.assert_allclose(axes.lines[1].get_xydata(), x[y == 1], rtol=1e-6)
    assert axes.get_xlabel() == r"cost \$"
    steps = nn.explain(model, x[0], labels[0])
    assert "a[0] = standardised(x)" in str(steps)
    assert steps.loss == pytest.approx(-np.log(model.predict(x)[0, y[0]]), rel=1e-4)


def test_someones_own_picture_is_not_replaced(backprop, moons, tmp_path):
    own = plots.save(plots.confusion_matrix([0], [0]), "pictures/weights.png")
    before = own.read_bytes()
    assert "weights.png holds something else" in backprop(
        "inspect", "model.npz", "data.csv", "--out", "pictures", fails=True
    )
    assert own.read_bytes() == before and len(list(tmp_path.glob("pictures/*"))) == 1


def test_the_graded_class_is_inspected_on_fashion_mnist(backprop, tmp_path):
    nn.BackPropagation([784, 4, 4, 4, 4, 4, 10], activation="sigmoid", seed=0).save("deep.npz")
    assert any(line.startswith("vanishing:") for line in backprop("inspect", "deep.npz"))
    names = {path.name for path in tmp_path.glob("out/inspect/*")}
    assert names == GENERAL | {"confusion.png", "predictions.png", "mistakes.png", "saliency.png"}

"""The two examples in the README of MachineLearningForCAP, figure by figure."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from backprop import lenses

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
LINE = [[1, 2.9], [2, 5.1], [3, 7.05]]
THETA = [0.1, -0.1, 0, 0.1, 0.2, 0, -0.2, 0.3, 0]
CAP_LOSSES = [
    0.34583622811001763,
    0.6449437167091393,
    0.023811108587716449,
    0.0036371652708073405,
    0.0030655216725219204,
]
PUBLISHED_LOSSES = [
    0.3458362281100177,
    0.26614250415783663,
    0.20550370731698234,
    0.17188026478329904,
    0.1498208612476051,
]


@pytest.fixture(autouse=True)
def as_if_run_from_experiments(monkeypatch):
    monkeypatch.syspath_prepend(EXPERIMENTS)


def digits(values, count=6):
    return [float(f"{value:.{count}g}") for value in values]


def printed_losses(text):
    return [float(line.split("loss = ")[1]) for line in text.splitlines() if line.startswith("Epoch")]


def line_epoch():
    loss = lenses.loss_morphism(1, [], 1, "identity")
    return lenses.one_epoch_update(loss, lenses.gradient_descent(0.01), LINE, 1)


def classes_epoch(**variant):
    examples = runpy.run_path(str(EXPERIMENTS / "lens_classes.py"))["EXAMPLES"]
    assert len(examples) == 30
    adam = lenses.adam(0.01, 0.9, 0.999, **variant)
    return lenses.one_epoch_update(lenses.loss_morphism(2, [], 3, "softmax"), adam, examples, 1)


def test_the_line_before_training():
    f = lenses.prediction_morphism(1, [], 1, "identity")
    assert str(f.formulas("theta_1 theta_2 x")) == "f = theta_1*x + theta_2"
    assert str(f.underlying) == "ℝ^3 -> ℝ^1"
    assert f([2, 1], [2]).tolist() == [5]
    assert line_epoch().get([2, 1]) == pytest.approx([0.0075], rel=1e-9)


def test_the_line_is_learnt(capsys):
    theta = lenses.fit(line_epoch(), 15, [0.1, -0.1])
    text = capsys.readouterr().out
    assert text.splitlines()[3].startswith("Epoch  3/15 - loss = 3.07")
    losses = printed_losses(text)
    assert len(losses) == 16
    expected = [26.7775, 13.002145872163197, 6.3171942035316935, 0.024919378473509772, 0.0047859930295160499]
    assert [losses[epoch] for epoch in (0, 1, 2, 10, 15)] == pytest.approx(expected, rel=1e-9)
    assert digits(theta) == [2.08995, 0.802632]
    line = lenses.prediction_morphism(1, [], 1, "identity").reparametrise(theta)
    assert digits(line([x])[0] for x in (1, 2, 3)) == [2.89259, 4.98254, 7.07249]


def test_the_classes_before_training():
    f = lenses.prediction_morphism(2, [], 3, "softmax")
    assert digits(f(THETA, [1, 2])) == [0.223672, 0.407556, 0.368772]
    adam = lenses.adam(0.01)
    assert (str(adam(9).get), str(adam(9).put)) == ("ℝ^28 -> ℝ^9", "ℝ^37 -> ℝ^28")
    assert adam.initial_state(THETA).tolist() == [1, *[0] * 18, *THETA]


@pytest.mark.parametrize(("variant", "expected"), [({}, PUBLISHED_LOSSES), ({"variant": "cap"}, CAP_LOSSES)])
def test_the_classes_losses(variant, expected, capsys):
    lenses.fit(classes_epoch(**variant), 4, [1, *[0] * 18, *THETA])
    assert printed_losses(capsys.readouterr().out) == pytest.approx(expected, rel=1e-9)


def test_the_classes_states_under_the_packages_rule():
    epoch, w = classes_epoch(variant="cap"), [1, *[0] * 18, *THETA]
    assert digits(epoch.put(w)[:4]) == [31, 0.104642, -0.355463, -0.197135]
    w = lenses.fit(epoch, 4, w, verbose=False)
    assert w[0] == 121
    expected = [5.09137, -4.83379, 3.06257, -5.70976, 0.837175, -4.23622, -1.71171, 5.54301, -4.80856]
    assert digits(w[-9:]) == expected
    f = lenses.prediction_morphism(2, [], 3, "softmax").reparametrise(w[-9:])
    assert digits(f([1, -1]), 5) == [1, 4.7472e-11, 1.3197e-11]
    assert digits(f([1, 3]), 5) == [7.1312e-08, 2.4048e-08, 1]


def test_the_packages_order_lists_the_last_layer_first():
    f = lenses.prediction_morphism(1, [1], 1, "IdFunc", variant="cap")
    assert str(f.formulas()) == "f = theta_1*relu(theta_3*x + theta_4) + theta_2"
    first, second, third = np.split(np.random.default_rng(0).normal(size=9 + 16 + 10), [9, 25])
    for build, row in (lenses.prediction_morphism, [1, 2]), (lenses.loss_morphism, [1, 2, 0, 1]):
        theirs = build(2, [3, 4], 2, "Softmax", variant="cap")([*third, *second, *first], row)
        assert theirs == pytest.approx(build(2, [3, 4], 2, "softmax")([*first, *second, *third], row))


def test_a_loss_with_no_inputs_is_plain_minimisation():
    f = lenses.parametrised(2, lenses.sin(1) @ lenses.log(1) >> lenses.power(2, 2) >> lenses.total(2))
    adam = lenses.adam(variant="cap")
    step = lenses.one_epoch_update(f, adam, [[]], 1)
    w = lenses.fit(step, 5000, adam.initial_state([1.58, 0.1]), verbose=False)
    assert w[-2:] == pytest.approx([np.pi, 1], abs=1e-4)
    by_the_composite = lenses.one_epoch_update(f, lambda n: adam(n), [[]], 1)
    assert by_the_composite.put(w) == pytest.approx(step.put(w))


@pytest.mark.parametrize(
    ("name", "frames", "last_loss"), [("line", 16, 0.0047859930295160499), ("classes", 5, CAP_LOSSES[-1])]
)
def test_the_scripts_draw_every_epoch(name, frames, last_loss, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["script", "--out", str(tmp_path / "new")])
    runpy.run_path(str(EXPERIMENTS / f"lens_{name}.py"))["main"]()
    assert printed_losses(capsys.readouterr().out)[-1] == pytest.approx(last_loss, rel=1e-9)
    with Image.open(tmp_path / "new" / f"lens-{name}.gif") as animation:
        assert animation.n_frames == frames
    with Image.open(tmp_path / "new" / f"lens-{name}.png") as picture:
        assert np.asarray(picture).std() > 0
